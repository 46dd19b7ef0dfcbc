package smi

import "testing"

func TestPowerIsNotTakenFromAVoltage(t *testing.T) {
	const millivolts = 737
	for release, c := range map[string]struct{ version, info amdStruct }{
		"6.2":   {amdStruct{24, 6}, amdStruct{0xffff, 130, millivolts}},
		"6.3.3": {amdStruct{25, 1}, amdStruct{130, 0xffff, millivolts}},
		"6.4":   {amdStruct{25, 25, 5}, amdStruct{0, 0, 0xffff, 130, millivolts}},
		"7.0":   {amdStruct{26, 0}, amdStruct{130, 0, 130, 0xffffffff, millivolts}},
	} {
		if got := amdWatts(&c.version, &c.info); got == nil {
			t.Errorf("ROCm %s gives no power", release)
		} else if *got != 130 {
			t.Errorf("ROCm %s gives %v W", release, *got)
		}
	}
}
