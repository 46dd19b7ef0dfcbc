package gpu

import (
	"errors"
	"testing"

	"github.com/tokenroof/tokenroof/internal/fault"
)

func TestParseName(t *testing.T) {
	for want, text := range map[string]string{"cuda:0": "cuda:0", "hip:12": " HIP:12\n", "cuda:7": "Cuda:007"} {
		if got, err := ParseName(text); got != want || err != nil {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "cuda", "cuda:", "cuda:-1", "cuda:+1", "cuda:0,1", "rocm:0", "cpu", "hip:99999999999999999999"} {
		var refusal *fault.Error
		if _, err := ParseName(text); !errors.As(err, &refusal) || refusal.Field != "device" {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzParseName(f *testing.F) {
	f.Add("cuda:0")
	f.Add(" HIP:65535")
	f.Fuzz(func(t *testing.T, text string) {
		name, err := ParseName(text)
		if err != nil {
			return
		}
		if again, err := ParseName(name); again != name || err != nil {
			t.Errorf("%q gave %q, which gave %q, %v", text, name, again, err)
		}
	})
}
