package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokenroof/tokenroof/internal/estimate"
	"github.com/tokenroof/tokenroof/internal/hardware"
)

// eachLine gives a change the line and its number.
func eachLine(change func(i int, line string) string) func(string) string {
	return func(text string) string {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for i, line := range lines {
			lines[i] = change(i, line)
		}
		return strings.Join(lines, "\n") + "\n"
	}
}

// prefixed takes a format with one number, which rises from line to line.
func prefixed(format string) func(string) string {
	return eachLine(func(i int, line string) string { return strings.ReplaceAll(format, "%d", fmt.Sprint(7+i)) + line })
}

// wrapped breaks lines as a terminal does. Some terminals drop the spaces at the end when text is copied.
func wrapped(width int, trim string) func(string) string {
	return eachLine(func(_ int, line string) string {
		var pieces string
		rest := []rune(line)
		for ; len(rest) > width; rest = rest[width:] {
			pieces += strings.TrimRight(string(rest[:width]), trim) + "\n"
		}
		return pieces + string(rest)
	})
}

// wordWrapped breaks lines as a mail does, and drops the space at each break. It may break after a hyphen too.
func wordWrapped(width int, after string) func(string) string {
	return eachLine(func(_ int, line string) string {
		var pieces string
		for len(line) > width {
			at := max(strings.LastIndex(line[:width+1], " "), strings.LastIndexAny(line[:width], after)+1)
			if strings.TrimSpace(line[:at]) == "" {
				break
			}
			pieces, line = pieces+line[:at]+"\n", strings.TrimPrefix(line[at:], " ")
		}
		return pieces + line
	})
}

const loggedSweep = `$ ./llama-sweep-bench --model /models/Meta-Llama-3-8B-Q5_K_M.gguf \
    -c 4096
ggml_cuda_init: found 1 CUDA devices:
  Device 0: NVIDIA GeForce RTX 3090, compute capability 8.6, VMM: yes

main: n_kv_max = 4096, n_batch = 2048, n_ubatch = 512, flash_attn = 1, n_gpu_layers = 12, n_threads = 6, n_threads_batch = 14

|    PP |     TG |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s |
|-------|--------|--------|----------|----------|----------|----------|
|   512 |    128 |      0 |    0.512 |  1000.00 |    8.000 |    16.00 |
|   512 |    128 |    512 |    0.520 |   984.62 |    8.205 |    15.60 |
`

func TestMangledOutputReadsAsTheCleanOne(t *testing.T) {
	compose, quote := prefixed("bench-1  | "), prefixed("> ")
	manglings := map[string]func(string) string{
		"quoted": quote, "quoted twice": prefixed("> > "), "indented": prefixed("    "), "commented": prefixed("# "), "compose": compose,
		"timestamps": prefixed("2026-03-01T10:00:%d.5Z "), "kubelet": prefixed("2026-03-01T10:00:%d.5Z stdout F "),
		"syslog": prefixed("Mar  1 10:00:%d rack7 run.sh[41]: "), "logger": prefixed("2026-03-01 10:00:%d,123 - bench - INFO - "),
		"kubectl": prefixed("[pod/bench-x7k2p/main] "), "slurm": prefixed("0: "),
		"numbered":         eachLine(func(i int, line string) string { return fmt.Sprintf("%6d\t%s", i+1, line) }),
		"coloured":         eachLine(func(_ int, line string) string { return "\x1b[1;32m" + line + "\x1b[0m" }),
		"colours in view":  eachLine(func(_ int, line string) string { return "^[[32m" + line + "^[[0m" }),
		"coloured compose": prefixed("\x1b[36mbench-1  | \x1b[0m"),
		"docker's file": eachLine(func(_ int, line string) string {
			entry, _ := json.Marshal(map[string]string{"log": line + "\n", "stream": "stdout"})
			return string(entry)
		}),
		"no-break spaces":        func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
		"wrapped, then quoted":   func(text string) string { return quote(wrapped(72, "")(text)) },
		"prefixed, then wrapped": func(text string) string { return wrapped(100, "")(compose(text)) },
	}
	for width := 68; width <= 132; width += 4 {
		manglings[fmt.Sprint("wrapped at ", width)] = wrapped(width, "")
		manglings[fmt.Sprint("wrapped and trimmed at ", width+1)] = wrapped(width+1, " ")
	}
	pastes := map[string]string{"sweep": loggedSweep}
	for _, name := range []string{"bench.md", "bench.csv", "bench.json", "bench.jsonl", "vllm.txt", "vllm.json", "sglang.txt", "sglang.jsonl"} {
		pastes[name] = fixture(t, name)
	}
	for name, clean := range pastes {
		want := readAll(t, clean)
		for how, mangle := range manglings {
			if diff := cmp.Diff(want, readAll(t, mangle(clean)), cmp.AllowUnexported(sample{}, setup{}, servingRun{}), cmpopts.IgnoreUnexported(estimate.Request{})); diff != "" {
				t.Errorf("%s, %s: %.600s", name, how, diff)
			}
		}
	}
}

func TestWordWrappedOutputKeepsItsSpaces(t *testing.T) {
	const card = "NVIDIA GeForce RTX 3090"
	pastes := map[string]string{"four cards": strings.ReplaceAll(fixture(t, "bench.json"), card, strings.Repeat(card+", ", 3)+card)}
	for _, name := range []string{"bench.json", "bench.jsonl", "vllm.json", "sglang.jsonl"} {
		pastes[name] = fixture(t, name)
	}
	// Where both "RTX 3090" and "RTX3090" name the card, nothing tells which was printed.
	sameCards := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".gpu" }, cmp.Comparer(func(a, b string) bool {
		return slices.EqualFunc(cardsOf(a).known, cardsOf(b).known, func(a, b hardware.GPU) bool { return a.Name == b.Name })
	}))
	for name, clean := range pastes {
		want := readAll(t, clean)
		for width := 60; width <= 140; width++ {
			for how, wrap := range map[string]func(string) string{"words": wordWrapped(width, ""), "hyphens": wordWrapped(width, "-"), "the margin": wrapped(width, "")} {
				if diff := cmp.Diff(want, readAll(t, wrap(clean)), sameCards, cmp.AllowUnexported(sample{}, setup{}, servingRun{}), cmpopts.IgnoreUnexported(estimate.Request{})); diff != "" {
					t.Errorf("%s, at %s within %d: %.600s", name, how, width, diff)
				}
			}
		}
	}
}

// readAll gives all that is read from a paste, but for the numbers of its lines.
func readAll(t *testing.T, paste string) (all []any) {
	t.Helper()
	text, err := textOf([]byte(paste))
	if err != nil {
		t.Fatal(err)
	}
	runs, broken, err := readServing(text)
	for _, r := range runs {
		r.line = 0
		run, err := r.servingRun()
		all = append(all, run, r.modelName(), err)
	}
	if len(runs) == 0 {
		runs, broken, err = readRecords(text)
		for _, r := range runs {
			r.line = 0
			s, err := r.sample()
			all = append(all, s, r.cells["cpu_info"], err)
		}
	}
	return append(all, len(broken), fmt.Sprint(err))
}

func TestAWrappedRowKeepsItsLineAndACutOneIsReported(t *testing.T) {
	lines := strings.Split(wrapped(80, "")(fixture(t, "bench.md")), "\n")
	const endOfSecondRow = 10
	result := run(t, on3090, strings.Join(append(lines[:endOfSecondRow:endOfSecondRow], lines[endOfSecondRow+1:]...), "\n"), nil)
	skipped := findings(result, "rows_skipped")
	if len(result.Rows) != 2 || result.Rows[0].Line != 8 || result.Rows[1].Line != 11 || len(skipped) != 1 || !strings.Contains(skipped[0].Message, "[10]") {
		t.Errorf("%+v", result)
	}
}
