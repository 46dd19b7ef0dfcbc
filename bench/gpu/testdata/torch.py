"""As much of PyTorch as compare.py calls, with a clock that only products move.

A product takes 400 ms, but mm on a transposed view 200 and mv 100. Making a
tensor with as many rows as FAKE_TORCH_FAILS_AT says fails.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace

__version__ = "0"
float16 = "float16"
version = SimpleNamespace(hip=None)
clock = SimpleNamespace(ms=0)


@dataclass
class Tensor:
    shape: tuple[int, ...]
    view: bool = False

    def t(self) -> Tensor:
        return Tensor(self.shape[::-1], view=True)

    def contiguous(self) -> Tensor:
        return Tensor(self.shape)

    def __getitem__(self, row: int) -> Tensor:
        return Tensor(self.shape[1:])


def randn(rows: int, cols: int, *, dtype: str, device: str) -> Tensor:
    if str(rows) == os.environ.get("FAKE_TORCH_FAILS_AT"):
        raise RuntimeError("CUDA out of memory\nTry something else.")
    return Tensor((rows, cols))


def multiply(w: Tensor, inner: int, ms: int) -> None:
    if w.shape[1] != inner:
        raise RuntimeError("the shapes cannot be multiplied")
    clock.ms += ms


def mm(w: Tensor, x: Tensor) -> None:
    multiply(w, x.shape[0], 200 if x.view else 400)


def mv(w: Tensor, x: Tensor) -> None:
    multiply(w, x.shape[0], 100)


class CUDAGraph:
    ms = 0

    def replay(self) -> None:
        clock.ms += self.ms


@contextlib.contextmanager
def graph(captured: CUDAGraph, *, stream: object) -> Iterator[None]:
    before = clock.ms
    yield
    captured.ms, clock.ms = clock.ms - before, before


@dataclass
class Event:
    enable_timing: bool
    ms: int = 0

    def record(self) -> None:
        self.ms = clock.ms

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, end: Event) -> int:
        return end.ms - self.ms


nn = SimpleNamespace(functional=SimpleNamespace(linear=lambda x, w: multiply(w, x.shape[1], 400)))
cuda = SimpleNamespace(
    is_available=lambda: True,
    set_device=lambda index: None,
    synchronize=lambda: None,
    current_stream=lambda: None,
    Stream=lambda: SimpleNamespace(wait_stream=lambda other: None),
    stream=contextlib.nullcontext,
    CUDAGraph=CUDAGraph,
    graph=graph,
    Event=Event,
)
