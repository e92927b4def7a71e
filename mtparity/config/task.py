"""Settings of the data. `conf/task.yaml` documents each key."""

import math
from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from mtparity.config.schema import STRICT, AnyCase, Count, Real, Seed

MAX_D = 2048
MAX_POOL = 2**16


@dataclass(frozen=True, kw_only=True, config=STRICT)
class ThinkersConfig:
    pool: Annotated[Literal["all"] | Annotated[Count, Field(le=MAX_POOL)], AnyCase] = "all"
    choice: Annotated[str, AnyCase] = "uniform"
    identities: Annotated[Literal["hidden", "given"], AnyCase] = "hidden"

    def __post_init__(self) -> None:
        if self.identities == "given" and self.pool == "all":
            raise ValueError("identities=given needs a numbered pool, such as thinkers.pool=8")


@dataclass(frozen=True, kw_only=True, config=STRICT)
class TaskConfig:
    d: Annotated[Count, Field(le=MAX_D)]
    k: Count
    mode: Annotated[Literal["single", "multi", "e2e"], AnyCase]
    seed: Seed
    noise: Annotated[Real, Field(ge=0, lt=0.5)] = 0.0
    thinkers: ThinkersConfig = ThinkersConfig()

    def __post_init__(self) -> None:
        if self.k > self.d:
            raise ValueError(f"k={self.k} is larger than d={self.d}: the support must fit")
        if self.mode != "multi" and self.thinkers != ThinkersConfig():
            raise ValueError(f"thinkers.* applies to mode=multi only, not mode={self.mode}")
        if self.thinkers.pool != "all" and self.thinkers.pool > math.factorial(self.k):
            raise ValueError(
                f"thinkers.pool={self.thinkers.pool} is more than the "
                f"{math.factorial(self.k)} orders of k={self.k} bits"
            )

    @property
    def chain_length(self) -> int:
        return 1 if self.mode == "e2e" else self.k

    @property
    def uniform_multi(self) -> bool:
        """The paper's multi: each chain from any of the k! thinkers, with equal chance."""
        return self.mode == "multi" and self.thinkers == ThinkersConfig()

    @property
    def thinker_is_known(self) -> bool:
        """There is only one, or the learner is told which one wrote each chain."""
        return self.mode == "single" or self.thinkers.pool == 1 or self.identities > 0

    @property
    def identities(self) -> int:
        """How many thinker identities the learner is given; 0 when they are hidden."""
        return int(self.thinkers.pool) if self.thinkers.identities == "given" else 0
