package main

import (
	"slices"
	"testing"

	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/stats"
)

func TestOnlyTheCardsRatesSetTheTwoScoresApart(t *testing.T) {
	for gbps, moved := range map[float64]bool{0.92 * 3350: false, 1500: true} {
		profile := &hardware.Profile{GPUs: []hardware.GPUMeasurement{{Name: "NVIDIA H100 80GB HBM3", ReadGBps: gbps}}}
		scores, err := scoreRuns("NVIDIA H100 SXM 80GB", profile)
		if err != nil {
			t.Fatal(err)
		}
		for _, figure := range []string{"decode_tps", "tpot_ms"} {
			if moves := scores[figure].moves; moved && stats.Median(moves) < 0.1 || !moved && slices.Max(moves) > 1e-9 {
				t.Errorf("at %g GB/s, %s moves by %.3f", gbps, figure, moves)
			}
		}
	}
}
