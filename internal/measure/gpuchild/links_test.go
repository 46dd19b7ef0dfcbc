package gpuchild

import (
	"cmp"
	"math"
	"testing"

	"github.com/tokenroof/tokenroof/internal/measure/gpuchild/standin"
)

const copyBytes = 1 << 16

func TestHealthyLinks(t *testing.T) {
	standin.Use(t, standin.Config{CUDA: 2, HIP: 2, MemoryMiB: 1})
	links, err := Runner{}.Links(t.Context(), LinksSpec{CopyBytes: copyBytes, SmallerBytes: []int64{copyBytes / 2}, Timing: brief})
	if err != nil || len(links.Hosts) != 4 || len(links.Pairs) != 4 {
		t.Fatalf("want 4 hosts and no pair across vendors: %+v, %v", links, err)
	}
	isTick := func(us float64) bool { return math.Abs(us-float64(standin.Tick.Microseconds())) < 1 }
	for _, host := range links.Hosts {
		if host.Status != StatusOK || !host.StandIn || !isTick(host.LaunchUS) || host.RoundTripUS <= 0 {
			t.Errorf("%+v", host)
		}
		wantRate(t, host, host.HostToDeviceGBps, copyBytes)
		wantRate(t, host, host.DeviceToHostGBps, copyBytes)
	}
	for _, pair := range links.Pairs {
		if pair.Status != StatusOK || !pair.StandIn || !isTick(pair.LatencyUS) || len(pair.SmallerUS) != 1 || !isTick(pair.SmallerUS[0]) {
			t.Errorf("%+v", pair)
		}
		wantRate(t, pair, pair.GBps, copyBytes)
	}
}

func TestABadPairDoesNotStopTheOthers(t *testing.T) {
	for _, backend := range []string{"cuda:", "hip:"} {
		standin.Use(t, standin.Config{CUDA: 4, HIP: 4, Traits: []standin.Trait{
			standin.Hang.Pair(0, 1), standin.Corrupt.Pair(0, 2), standin.Fail.Pair(1, 0), standin.Refuse.Pair(0, 3), standin.Decline.Pair(1, 3),
		}})
		unusual := map[string]Status{
			"01": StatusHung, "02": StatusCorrupt, "10": StatusFailed,
			"03": StatusRefused, "30": StatusRefused, "13": StatusRefused, "31": StatusRefused,
		}
		devices := []string{backend + "0", backend + "1", backend + "2", backend + "3"}
		links, err := impatient.Links(t.Context(), LinksSpec{Devices: devices, CopyBytes: copyBytes, Timing: brief})
		if err != nil || len(links.Pairs) != 12 {
			t.Fatalf("%d pairs: %v", len(links.Pairs), err)
		}
		for _, pair := range links.Pairs {
			want := cmp.Or(unusual[pair.From[len(backend):]+pair.To[len(backend):]], StatusOK)
			if pair.Status != want || want.Broken() != (pair.GBps == 0) || want.Broken() != (pair.Error != "") {
				t.Errorf("want %s: %+v", want, pair)
			}
		}
	}
}

func TestHostLinksThatCannotBeTrusted(t *testing.T) {
	for trait, want := range map[standin.Trait]Status{standin.CorruptUploads: StatusCorrupt, standin.OutOfMemory: StatusSkipped} {
		standin.Use(t, standin.Config{CUDA: 1, Traits: []standin.Trait{trait}})
		links, err := Runner{}.Links(t.Context(), LinksSpec{CopyBytes: copyBytes, Timing: brief})
		if err != nil || len(links.Hosts) != 1 || links.Hosts[0].Status != want || links.Hosts[0].HostToDeviceGBps != 0 {
			t.Errorf("%s: %+v, %v", trait, links, err)
		}
	}
}
