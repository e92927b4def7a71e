"""Independent random streams from one seed."""

import enum

import numpy as np
import torch


class Stream(enum.IntEnum):
    SUPPORT = 0
    WEIGHTS = 1
    TEST = 2
    BATCHES = 3
    TRIALS = 4


def stream_seed(seed: int, stream: Stream, index: int = 0) -> int:
    # torch's CPU generator keeps 32 bits of its seed. Hashing the index as well would repeat
    # a batch within some 65,000 steps; counting up from a hashed start never does.
    return int(np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)[0] >> 2) + index


def generator(
    seed: int, stream: Stream, index: int = 0, device: torch.device | str = "cpu"
) -> torch.Generator:
    return torch.Generator(device).manual_seed(stream_seed(seed, stream, index))
