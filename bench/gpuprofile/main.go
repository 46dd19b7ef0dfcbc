// Command gpuprofile scores the published runs of a calibrated GPU's model twice:
// from the datasheet, and from the calibration. A healthy card should do about as well in both.
package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/tokenroof/tokenroof/internal/cost"
	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/evidence/runs"
	"github.com/tokenroof/tokenroof/internal/hardware"
	"github.com/tokenroof/tokenroof/internal/model"
	"github.com/tokenroof/tokenroof/internal/stats"
)

func main() {
	if err := command(os.Stdout, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "gpuprofile:", err)
		os.Exit(1)
	}
}

func command(out io.Writer, args []string) error {
	if len(args) != 1 {
		return errors.New("give one file from `tokenroof machines export`")
	}
	card, profile, err := firstCard(args[0])
	if err != nil {
		return err
	}
	scores, err := scoreRuns(card.Name, profile)
	if err != nil {
		return err
	}
	slow := cost.ConditionOf(card)
	report := fmt.Sprintf("%s, over a healthy card's time: memory %.2f, arithmetic %.2f, launches %.2f\n\n", card.Name, slow.Memory, slow.Arithmetic, slow.Launches) +
		"| figure | runs | median error, datasheet | calibrated | most that a run moves |\n|---|---|---|---|---|\n"
	for _, figure := range slices.Sorted(maps.Keys(scores)) {
		s := scores[figure]
		report += fmt.Sprintf("| %s | %d | %.1f%% | %.1f%% | %.1f%% |\n", figure, len(s.moves),
			100*stats.Median(s.datasheet), 100*stats.Median(s.calibrated), 100*slices.Max(s.moves))
	}
	_, err = io.WriteString(out, report)
	return err
}

// firstCard keeps of a profile only its first GPU, since the runs had other hosts and links.
func firstCard(path string) (*hardware.GPU, *hardware.Profile, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, nil, err
	}
	whole, err := hardware.ReadProfile(data)
	if err != nil {
		return nil, nil, err
	}
	if len(whole.GPUs) == 0 {
		return nil, nil, errors.New("the profile has no calibrated GPU")
	}
	profile := &hardware.Profile{FormatVersion: whole.FormatVersion, GPUs: whole.GPUs[:1]}
	profile.GPUs[0].Index = 0
	machine, err := hardware.Resolve(hardware.Spec{}, profile)
	if err != nil {
		return nil, nil, err
	}
	if len(machine.GPUs) == 0 || machine.GPUs[0].Measured == nil {
		return nil, nil, errors.New("the profile's first GPU has no rates")
	}
	return &machine.GPUs[0], profile, nil
}

// A score has the relative errors of one figure's runs, and how far apart each one's two estimates are.
type score struct{ datasheet, calibrated, moves []float64 }

func scoreRuns(card string, profile *hardware.Profile) (map[string]score, error) {
	scores := map[string]score{}
	for _, run := range slices.Concat(runs.All(), runs.UnderLoad()) {
		// Workers of two sizes would need two saved machines.
		if !run.Scored() || run.Fields["gpu"] != card || run.Count("prefill_workers") > 0 {
			continue
		}
		listed, calibrated, err := estimateTwice(&run, profile)
		if err != nil {
			return nil, fmt.Errorf("%s.csv, line %d: %w", run.Table, run.Line, err)
		}
		add := func(figure string, measured float64, listed, calibrated *float64) {
			if s := scores[figure]; measured > 0 && listed != nil && calibrated != nil {
				off := func(a, b float64) float64 { return math.Abs(a/b - 1) }
				scores[figure] = score{
					append(s.datasheet, off(*listed, measured)), append(s.calibrated, off(*calibrated, measured)), append(s.moves, off(*calibrated, *listed)),
				}
			}
		}
		add("decode_tps", run.DecodeTPS, listed.DecodeTPS, calibrated.DecodeTPS)
		add("prefill_tps", run.PrefillTPS, listed.PrefillTPS, calibrated.PrefillTPS)
		if run.Table == runs.Load {
			add("tpot_ms", run.TPOTMS, listed.TPOTMS, calibrated.TPOTMS)
			add("output_tps", run.OutputTPS, listed.OutputTPS, calibrated.OutputTPS)
			add("ttft_median_ms", run.TTFTMedianMS, listed.TTFTMedianMS, calibrated.TTFTMedianMS)
		}
	}
	if len(scores) == 0 {
		return nil, fmt.Errorf("no published run is of the %s", card)
	}
	return scores, nil
}

func estimateTwice(run *runs.Run, profile *hardware.Profile) (listed, calibrated estimate.Result, err error) {
	var req estimate.Request
	for name, text := range run.Fields {
		if err := req.Set(name, text); err != nil {
			return listed, calibrated, err
		}
	}
	m, err := model.Find(req.Model)
	if err != nil {
		return listed, calibrated, err
	}
	req.Brief = true
	if listed, err = estimate.Estimate(req, m, nil); err != nil {
		return listed, calibrated, err
	}
	// A saved machine does not grow to suit a layout.
	req.GPUCount, req.Nodes, req.Network = listed.GPUCount, listed.Nodes, listed.Network
	calibrated, err = estimate.Estimate(req, m, profile)
	return listed, calibrated, err
}
