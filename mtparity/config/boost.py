"""Settings of a boosting experiment. `conf/boost.yaml` documents each key."""

from dataclasses import field
from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from mtparity.config.schema import OPERATIONAL, STRICT, Count, Fraction, Seed, Text

MAX_BITS = 200_000_000  # in the compiled inputs of the training set, or of the test set
MAX_PROGRAM = 20_000_000  # entries in one thinker's linear program


@dataclass(frozen=True, kw_only=True, config=STRICT)
class BoostConfig:
    inputs: Annotated[Count, Field(le=1000)]
    gates: Annotated[Count, Field(le=32)]
    max_weight: Annotated[Count, Field(le=10_000)]
    budget: Count
    samples: Count
    rounds: Annotated[Count, Field(le=10_000)]
    delta: Fraction
    test_size: Count
    seed: Seed
    out: Text = field(metadata=OPERATIONAL)

    def __post_init__(self) -> None:
        steps = 2 * self.gates + 1
        window = (self.inputs + 2) * steps
        limits = {
            "samples": MAX_BITS // window,
            "test_size": MAX_BITS // window,
            "budget": MAX_PROGRAM // (steps * (self.inputs + steps)),
        }
        for key, limit in limits.items():
            if getattr(self, key) > limit:
                raise ValueError(
                    f"{key}={getattr(self, key)}: the limit at these inputs and gates is {limit:,}"
                )

    @property
    def label(self) -> str:
        return f"boost-inputs{self.inputs}-gates{self.gates}-budget{self.budget}-seed{self.seed}"
