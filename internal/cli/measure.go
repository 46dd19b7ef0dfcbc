package cli

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tokenroof/tokenroof/api"
	"github.com/tokenroof/tokenroof/internal/cli/view"
)

func (a *app) measureCommands() []*cobra.Command {
	bandwidth := a.command(route{use: "bandwidth", operation: "measureBandwidth", show: view.Bandwidth,
		example: "  tokenroof bandwidth --kernel triad --numa-node 0 --memory remote"})
	bandwidth.AddCommand(
		a.command(route{use: "sweep", operation: "sweepBandwidth", show: view.BandwidthSweep,
			example: "  tokenroof bandwidth sweep --by l3_domain"}),
		a.command(route{use: "history", operation: "listBandwidth", show: view.BandwidthHistory}))

	gemv := a.command(route{use: "gemv", operation: "measureGEMV", show: view.GEMV,
		example: "  tokenroof gemv --format Q4_0 --rows 768 --cols 2048 --batch 4"})
	gemv.AddCommand(
		a.command(route{use: "sweep", operation: "sweepGEMV", show: view.GEMVSweep,
			example: "  tokenroof gemv sweep --by format"}),
		a.command(route{use: "history", operation: "listGEMV", show: view.GEMVHistory}))

	decode := a.command(route{use: "decode", operation: "measureDecode", show: view.Decode,
		example: "  tokenroof decode --model deepseek-r1 --quant Q4_K_M --depth 4096 --prompt-tokens 512\n" +
			"  tokenroof decode --model llama-3.1-8b --quant Q4_K_M --device cuda:0"})
	decode.AddCommand(a.command(route{use: "history", operation: "listDecode", show: view.DecodeHistory}))

	return []*cobra.Command{
		bandwidth,
		gemv,
		decode,
		a.command(route{use: "topology", operation: "getTopology", show: view.Topology}),
		a.command(route{use: "calibrate", operation: "calibrate", show: view.Calibration}),
		a.command(route{use: "soak", operation: "soak", show: view.Soak, example: "  tokenroof soak --duration-s 600"}),
		a.command(route{use: "links", operation: "measureLinks", show: view.Links}),
		a.selftestCommand(),
	}
}

// selftestCommand has no CSV, whose rows would not carry the verdict.
func (a *app) selftestCommand() *cobra.Command {
	return a.command(route{use: "selftest", operation: "selftest", show: view.Selftest, verdict: func(answer []byte) error {
		var selftest api.Selftest
		if err := json.Unmarshal(answer, &selftest); err != nil || selftest.Passed {
			return err
		}
		return errors.New("the selftest failed; the rows that are not ok say why")
	}})
}
