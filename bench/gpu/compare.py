#!/usr/bin/env python3
"""Check every GPU kernel of tokenroof, and set its rates beside their targets.

The BLAS rows need PyTorch, which calls cuBLAS on NVIDIA GPUs and rocBLAS on AMD
ones. The exit status is 1 unless every kernel passed its check and every row
was measured on a GPU and reached its must.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Union

# A figure is a rate in GB/s, or the reason why there is none.
Figure = Union[float, str]
Answer = dict[str, Any]

BLAS_BATCHES = (1, 8, 32, 2, 4, 16, 64)  # those with a target come first
SWEPT_FORMATS = ("F16", "Q8_0", "Q4_K")
MEMORY_BOUND_SHARE = 0.8  # of the read rate, as in `tokenroof gemv sweep`
STEP = "--model llama-3.1-8b --quant Q4_K_M"
CHAINS = {
    "experts": "--model granite-3.1-1b --quant Q4_K_M --depth 300 --batch 3",
    "q8_0 cache": "--model qwen3-0.6b --quant Q8_0 --kv-type q8_0 --depth 3000",
    "latent attention": "--model deepseek-v2-lite --quant Q4_K_M --depth 1000",
    "recurrent": "--model granite-4.0-h-350m --quant Q8_0 --depth 300",
    "prompt": "--model qwen3-0.6b --quant Q4_K_M --prompt-tokens 200",
}
OPTIONAL_PARTS = ("blas", "step", "chains")
BLAS_WORKER = "--blas-worker"


def one_line(text: object) -> str:
    return " ".join(str(text).split()).replace("|", "/")[:300]


def cells(*values: object) -> None:
    print("| " + " | ".join(map(str, values)) + " |")


def heading(title: str, *columns: object) -> None:
    print(f"\n{title}\n")
    cells(*columns)
    print("|---" * len(columns) + "|")


def graph_seconds(torch: Any, one_pass: Callable[[], object]) -> float:
    """Time a graph of the pass, so that Python's overhead is not held against PyTorch."""
    samples, passes = 15, 20
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        one_pass()  # the BLAS library cannot set itself up during a capture
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        one_pass()

    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    seconds: list[float] = []
    for _ in range(1 + samples):
        start.record()
        for _ in range(passes):
            graph.replay()
        end.record()
        end.synchronize()
        seconds.append(start.elapsed_time(end) / 1e3 / passes)
    return statistics.median(seconds[1:])  # the first is the warm-up


def blas_seconds(torch: Any, matrices: list[Any], x: Any) -> float:
    """Time the fastest way to write the product, over the matrices in turn."""
    columns = x.t().contiguous()
    spellings: list[Callable[[], object]] = [
        lambda: [torch.nn.functional.linear(x, w) for w in matrices],
        lambda: [torch.mm(w, x.t()) for w in matrices],
        lambda: [torch.mm(w, columns) for w in matrices],
    ]
    if x.shape[0] == 1:
        spellings.append(lambda: [torch.mv(w, x[0]) for w in matrices])
    return min(graph_seconds(torch, one_pass) for one_pass in spellings)


def blas_worker() -> None:
    """Print a batch and its rate on each line. PyTorch loads at once, but leaves the GPU alone until the order comes."""
    import torch

    device, rows, cols, count = json.load(sys.stdin)
    backend, _, index = device.partition(":")
    if backend != ("hip" if torch.version.hip else "cuda") or not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} cannot use {device}; install its build for that GPU")
    torch.cuda.set_device(int(index))
    matrices = [torch.randn(rows, cols, dtype=torch.float16, device="cuda") for _ in range(count)]
    for batch in BLAS_BATCHES:
        x = torch.randn(batch, cols, dtype=torch.float16, device="cuda")
        print("rate", batch, count * rows * cols * 2 / blas_seconds(torch, matrices, x) / 1e9, flush=True)


class Visit:
    """The measurements of one run. A part that fails gives reasons, and the others go on."""

    def __init__(self, args: argparse.Namespace, data_dir: str) -> None:
        self.args, self.data_dir = args, data_dir
        self.deadline: float = time.monotonic() + args.limit_s
        self.passed = True
        self.stand_in = False
        self.rows: dict[tuple[str, int], Answer] = {}
        self.no_rows = "the selftest has no such row"

    def seconds_left(self, most: float) -> float:
        return max(0.0, min(most, self.deadline - time.monotonic()))

    def tokenroof(self, label: str, most_s: float, *words: str) -> Answer | str:
        """Return a command's answer, or why it gave none. A failed selftest still answers."""
        command = [self.args.tokenroof, *words, "--json", "--data-dir", self.data_dir]
        limit = self.seconds_left(most_s)
        if limit == 0:
            return "--limit-s had passed"
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=limit, check=False)
        except subprocess.TimeoutExpired:
            return f"{words[0]} was stopped after {limit:.0f} s"
        except OSError as error:
            return one_line(error)
        if self.args.keep:
            (self.args.keep / f"{label.replace(' ', '-')}.txt").write_text(done.stdout + done.stderr)
        try:
            answer: Answer = json.loads(done.stdout)
            if done.returncode == 0 or "passed" in answer:
                return answer
        except ValueError:
            pass
        return one_line(done.stderr or done.stdout or f"{words[0]} ended with status {done.returncode}")

    def card(self) -> tuple[str, Figure]:
        """Return the card's name and its datasheet's rate."""
        host = self.tokenroof("topology", 60, "topology")
        gpus = [] if isinstance(host, str) else host["gpus"]
        name = next((g.get("name", "") for g in gpus if g.get("device") == self.args.device), "")
        if self.args.datasheet_gbps:
            return name, float(self.args.datasheet_gbps)
        # An estimate looks a driver's name up in the catalog.
        known = self.tokenroof("datasheet", 20, "estimate", "--parameters-b", "1", "--gpu", name) if name else ""
        if isinstance(known, str):
            return name, "no datasheet was found for the card; give --datasheet-gbps"
        return f"{name} (in the catalog, {known['gpu']})", float(known["gpu_bandwidth_gbps"])

    def selftest(self) -> None:
        a = self.args
        words = ["--devices", a.device, "--rows", str(a.rows), "--cols", str(a.cols), "--duration-s", str(a.duration_s)]
        answer = self.tokenroof("selftest", a.limit_s, "selftest", *words, *(["--size-mib", str(a.size_mib)] if a.size_mib else []))
        if isinstance(answer, str):
            self.passed, self.no_rows = False, answer
            return
        self.rows = {(r["format"] or r["kernel"], r["batch"]): r for r in answer["rows"]}
        self.stand_in = any(r["stand_in"] for r in answer["rows"])
        self.passed &= answer["passed"] and not self.stand_in

    def rate(self, kernel: str, batch: int = 0) -> Figure:
        row = self.rows.get((kernel, batch))
        if row is None:
            return self.no_rows
        return float(row["gbps"]) if row["status"] == "ok" else one_line(f"{row['status']}: {row['error']}")

    def blas(self, worker: subprocess.Popen[str] | None) -> dict[int, Figure]:
        if worker is None:
            return dict.fromkeys(BLAS_BATCHES, "skipped")
        a = self.args
        size_mib = self.rows.get(("F16", 1), {}).get("size_mib") or a.size_mib or 1024
        count = max(1, round(size_mib * 2**20 / (2 * a.rows * a.cols)))
        try:
            out, err = worker.communicate(json.dumps([a.device, a.rows, a.cols, count]), timeout=self.seconds_left(60))
            lines = err.strip().splitlines() or [f"status {worker.returncode}"]
            reason = next((line for line in reversed(lines) if "Error: " in line), lines[-1])
        except subprocess.TimeoutExpired:
            worker.kill()
            out, reason = worker.communicate()[0], "it ran out of time"
        rates: dict[int, Figure] = dict.fromkeys(BLAS_BATCHES, one_line(f"PyTorch: {reason}"))
        for words in map(str.split, out.splitlines()):
            if len(words) == 3 and words[0] == "rate":
                rates[int(words[1])] = float(words[2])
        return rates

    def decode(self, label: str, most_s: float, flags: str) -> Answer | str:
        return self.tokenroof(label, most_s, "decode", "--device", self.args.device, *flags.split())

    def target(self, label: str, ours: Figure, theirs: Figure, must: float, aim: float) -> None:
        shown = ["" if isinstance(f, str) else f"{f:.5g}" for f in (ours, theirs)]
        if isinstance(ours, str) or isinstance(theirs, str):
            ratio, verdict = "", f"not measured: {ours if isinstance(ours, str) else theirs}"
            self.passed = False
        else:
            share = ours / theirs
            ratio, verdict = f"{share:.3f}", "aim met" if share >= aim else "must met" if share >= must else "MISSED"
            self.passed &= share >= must
            if self.stand_in:
                verdict = "no GPU's figure"
        cells(label, *shown, ratio, f"{must:.2f}", f"{aim:.2f}", verdict)

    def formats(self) -> list[str]:
        return [kernel for kernel, batch in self.rows if batch == 1]

    def print_kernels(self, blas: dict[int, Figure]) -> None:
        batches = sorted({batch for _, batch in self.rows if batch})
        read = self.rate("read")

        def shown(name: str, batch: int, field: str, scale: float = 1, form: str = ".5g") -> str:
            row = self.rows[name, batch]
            return format(row[field] * scale, form) if row["status"] == "ok" and row[field] else str(row["status"])

        heading("Every GEMV kernel, over the read rate", "batch", *batches, "GEMM from")
        for name in self.formats():
            turn = "unknown"
            rates = [r for batch in batches if not isinstance(r := self.rate(name, batch), str)]
            if not isinstance(read, str) and len(rates) == len(batches):
                bound = max((b for b, r in zip(batches, rates) if r >= MEMORY_BOUND_SHARE * read), default=0)
                turn = next((str(b) for b in batches if b > bound), f"beyond {bound}")
            cells(name, *(shown(name, batch, "share_of_read", form=".3f") for batch in batches), turn)

        heading("Batch sweep", "batch", "BLAS F16 GB/s", *(f"{name} {unit}" for name in SWEPT_FORMATS for unit in ("GB/s", "TFLOP/s")))
        for batch in batches:
            theirs = blas.get(batch, "")
            ours = [c for name in SWEPT_FORMATS for c in (shown(name, batch, "gbps"), shown(name, batch, "gflops", 1e-3, ".3g"))]
            cells(batch, "" if isinstance(theirs, str) else f"{theirs:.5g}", *ours)
        print("\nGB/s of " + ", ".join(f"{name}: {shown(name, 0, 'gbps')}" for name, batch in self.rows if not batch))

        # One fault fails many rows, so each format gives only its first error, and each warning comes once.
        remarks: dict[str, str] = {}
        for (name, batch), row in self.rows.items():
            where = f"{name} at batch {batch}" if batch else name
            if row["status"] not in ("ok", "skipped"):
                remarks.setdefault(name, f"{where}, {self.rate(name, batch)}")
            for warning in row["warnings"]:
                remarks.setdefault(warning["code"], f"first on {where}: {one_line(warning['message'])}")
        for remark in remarks.values():
            print(f"- {remark}")

    def print_decode(self, label: str, answer: Answer | str) -> None:
        if isinstance(answer, str):
            self.passed = False
            cells(label, "", "", "", f"FAILED: {answer}")
            return
        parts = [f"{part['kind']} {part['ms']:.3g} ms" for part in answer["breakdown"] or []]
        if answer.get("prefill_tps"):
            parts.append(f"prompt {answer['prefill_tps']:.5g} tokens/s")
        parts += [warning["code"] for warning in answer["warnings"] or []]
        cells(label, f"{answer['step_ms']:.4g}", f"{answer['decode_tps']:.5g}", f"{answer['layers_run']} of {answer['layers']}", ", ".join(parts))

    def run(self, worker: subprocess.Popen[str] | None) -> None:
        a = self.args
        name, datasheet = self.card()
        print(f"{a.device}: {name or 'no name'}, matrices of {a.rows} x {a.cols}")
        self.selftest()
        print(f"{sum(r['status'] == 'ok' for r in self.rows.values())} of {len(self.rows)} kernels passed their check")

        read = self.rate("read")
        heading("Targets", "row", "GB/s", "against", "ratio", "must", "aim", "verdict")
        if not isinstance(read, str) and not isinstance(datasheet, str) and read > datasheet:
            datasheet = "the rate is above the datasheet's, so a cache served it or the datasheet is another card's"
        self.target("read, over the datasheet", read, datasheet, 0.90, 0.93)
        for name in self.formats() or ["every format"]:
            self.target(f"{name} at batch 1, over read", self.rate(name, 1), read, 0.88, 0.97)
        for name in ("Q4_K", "Q8_0"):
            self.target(f"{name} at batch 8, over read", self.rate(name, 8), read, 0.75, 0.90)
        blas = self.blas(worker)
        for batch in BLAS_BATCHES[:3]:
            self.target(f"F16 at batch {batch}, over BLAS", self.rate("F16", batch), blas[batch], 0.95, 1.05)
        step = "skipped" if "step" in a.skip else self.decode("step", 90, STEP)
        self.target("a step of Llama 3.1 8B in Q4_K_M, over read", step if isinstance(step, str) else float(step["gbps"]), read, 0.60, 0.80)

        if self.rows:
            self.print_kernels(blas)
        heading("Decode steps", "checks", "ms", "tokens/s", "layers run", "where the time goes")
        if "step" not in a.skip:
            self.print_decode("Llama 3.1 8B", step)
        if "chains" not in a.skip:
            for label, flags in CHAINS.items():
                self.print_decode(label, self.decode(label, 45, f"{flags} --duration-s 0.1"))


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("it must be above 0")
    return float(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasheet-gbps", type=positive, help="the card's memory bandwidth; default: the catalog's")
    parser.add_argument("--device", default="cuda:0", type=str.lower, help="cuda:N or hip:N")
    parser.add_argument("--rows", type=int, default=28672)
    parser.add_argument("--cols", type=int, default=8192)
    parser.add_argument("--size-mib", type=positive, help="the working set; default: tokenroof's")
    parser.add_argument("--duration-s", type=positive, default=0.1, help="time spent on each kernel's rate")
    parser.add_argument("--limit-s", type=positive, default=280, help="what has not run by then is not measured")
    parser.add_argument("--skip", nargs="+", choices=OPTIONAL_PARTS, default=[], help="parts to leave out")
    parser.add_argument("--keep", type=Path, help="a folder for tokenroof's own answers")
    parser.add_argument("--tokenroof", default="tokenroof", help="the binary")
    args = parser.parse_args()
    if args.rows < 1 or args.cols < 1:
        parser.error("--rows and --cols must be above 0")
    try:
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--keep: {error}")
    return args


def main() -> int:
    args, start = parse(), time.monotonic()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # PyTorch has a process of its own, so that a crash or a hang in it costs only its rows.
    worker = None
    if "blas" not in args.skip:
        pipe = subprocess.PIPE
        worker = subprocess.Popen([sys.executable, __file__, BLAS_WORKER], stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace")
    try:
        with tempfile.TemporaryDirectory() as data_dir:
            visit = Visit(args, data_dir)
            visit.run(worker)
    finally:
        if worker:
            worker.kill()
    print(f"\n{'passed' if visit.passed else 'NOT passed'}, in {time.monotonic() - start:.0f} s")
    return int(not visit.passed)


if __name__ == "__main__":
    if sys.argv[1:] == [BLAS_WORKER]:
        blas_worker()
    else:
        sys.exit(main())
