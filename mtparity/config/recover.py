"""Settings of a support recovery. `conf/recover.yaml` documents each key."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from mtparity.config.schema import OPERATIONAL, STRICT, AnyCase, Count, Fraction, Text
from mtparity.config.task import TaskConfig

MAX_STATISTICS = 2**26  # numbers kept over all trials


@dataclass(frozen=True, kw_only=True, config=STRICT)
class RecoverConfig(TaskConfig):
    learner: Annotated[Literal["correlation", "stepwise", "least_squares"], AnyCase]
    trials: Annotated[Count, Field(le=10_000)]
    threshold: Fraction
    max_samples: Count
    out: Text = field(metadata=OPERATIONAL)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "e2e":
            raise ValueError("mode=e2e has no chains for these learners to read")
        if self.learner == "stepwise" and not self.thinker_is_known:
            raise ValueError(
                "learner=stepwise needs the chains of one thinker: "
                "use mode=single, or a pool with thinkers.identities=given"
            )
        rows = {"correlation": 1, "stepwise": self.k, "least_squares": self.d}[self.learner]
        pool = 0 if self.thinkers.pool == "all" else self.thinkers.pool * self.k
        if self.trials > (limit := max(1, MAX_STATISTICS // (rows * self.d + pool))):
            raise ValueError(f"trials={self.trials}: the limit at these sizes is {limit:,}")

    @property
    def label(self) -> str:
        return f"{self.learner}-d{self.d}-k{self.k}-{self.mode}-seed{self.seed}"
