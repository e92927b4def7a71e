"""Running one function over the rows of a batch, as fast as the device allows."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import torch
from torch import Tensor

from mtparity.display import say
from mtparity.errors import one_line
from mtparity.training.hardware import Hardware, prepare_thread

T = TypeVar("T")


class Executor(Generic[T]):
    """Applies `function` to pieces of at most `rows` rows, and yields the results in order.

    On a CPU each core takes whole pieces. The pieces do not depend on the number of cores, so
    neither does any result. On CUDA each piece replays a graph, and its result is valid only
    until the next one is asked for.
    """

    def __init__(self, function: Callable[..., T], rows: int, hardware: Hardware) -> None:
        self.function, self.rows, self.hardware = function, rows, hardware
        self._graphs: dict[int, Callable[..., T]] = {}

    def pieces(self, *tensors: Tensor | None) -> list[tuple[Tensor, ...]]:
        return list(zip(*(t.split(self.rows) for t in tensors if t is not None), strict=True))

    def __call__(self, *tensors: Tensor | None) -> Iterator[T]:
        pieces = self.pieces(*tensors)
        if self.hardware.device.type == "cuda":
            return (self._graph(piece)(*piece) for piece in pieces)
        if self.hardware.threads == 1 or len(pieces) == 1:
            return (self.function(*piece) for piece in pieces)
        return _workers(self.hardware.threads).map(lambda piece: self.function(*piece), pieces)

    def _graph(self, piece: tuple[Tensor, ...]) -> Callable[..., T]:
        rows = len(piece[0])
        if rows not in self._graphs:
            try:
                self._graphs[rows] = capture(self.function, piece)
            except RuntimeError as error:
                say(f"CUDA graph: capture failed, going on without ({one_line(error)})")
                self._graphs[rows] = self.function
        return self._graphs[rows]


@functools.cache
def _workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, initializer=prepare_thread)


def capture(function: Callable[..., T], example: tuple[Tensor, ...]) -> Callable[..., T]:
    """`function` as a CUDA graph. It must change nothing but its result, as it runs extra times."""
    inputs = [tensor.clone() for tensor in example]
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    side.wait_stream(main)
    graph = torch.cuda.CUDAGraph()
    # The outer block restores the main stream even if the capture fails half-way.
    with torch.cuda.stream(side):
        for _ in range(3):  # libraries allocate their workspaces on first use
            function(*inputs)
        with torch.cuda.graph(graph, stream=side):
            result = function(*inputs)
    main.wait_stream(side)

    def replay(*tensors: Tensor) -> T:
        for static, tensor in zip(inputs, tensors, strict=True):
            static.copy_(tensor)
        graph.replay()
        return result

    return replay
