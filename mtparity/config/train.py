"""Settings of a training run. `conf/train.yaml` documents each key."""

import re
from dataclasses import field
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from mtparity.config.schema import (
    OPERATIONAL,
    STRICT,
    AnyCase,
    Count,
    Fraction,
    Int,
    Positive,
    Real,
    Text,
    defaults,
    parse,
    updated,
)
from mtparity.config.task import TaskConfig
from mtparity.errors import UserError
from mtparity.resources import shipped

MAX_PARAMETERS = 200_000_000
MAX_BITS = 2**26  # in one batch, or in the test set
MAX_ACTIVATIONS = 2**29  # for one sequence

Decay = Annotated[Real, Field(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class ModelConfig:
    depth: Annotated[Count, Field(le=64)]
    width: Count
    heads: Count
    positions: Annotated[Literal["rotary", "learned", "alibi"], AnyCase]
    rotary_base: Annotated[Real, Field(ge=1)]
    init: Positive
    embedding_init: Positive | None = None
    query_init: Annotated[Real, Field(ge=0)] | None = None

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"width={self.width} is not divisible by heads={self.heads}")
        if self.positions == "rotary" and self.head_width % 2:
            raise ValueError(f"rotary positions need an even width / heads, not {self.head_width}")
        if self.parameters > MAX_PARAMETERS:
            raise ValueError(
                f"depth={self.depth} and width={self.width} make {self.parameters:,} "
                f"parameters; the limit is {MAX_PARAMETERS:,}"
            )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def parameters(self) -> int:
        """Entries of the blocks' matrices, which are nearly all of the model."""
        return 12 * self.depth * self.width**2

    def activations(self, length: int) -> int:
        """Roughly how many numbers the backward pass keeps for one sequence."""
        return self.depth * length * (16 * self.width + self.heads * length // 2)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class OptimConfig:
    lr: Positive
    betas: tuple[Decay, Decay]
    eps: Positive
    weight_decay: Annotated[Real, Field(ge=0)]
    name: Annotated[Literal["adamw", "soap"], AnyCase] = "adamw"
    embedding_lr: Positive | None = None
    warmup: Annotated[Int, Field(ge=0)] = 0
    average: Annotated[Real, Field(ge=0, le=1)] = 0.0


@dataclass(frozen=True, kw_only=True, config=STRICT)
class EvalConfig:
    every: Annotated[Literal["auto"] | Count, AnyCase]
    size: Count
    threshold: Fraction
    settle: Count
    early_exit: bool


@dataclass(frozen=True, kw_only=True, config=STRICT)
class WandbConfig:
    mode: Annotated[Literal["auto", "online", "offline", "disabled"], AnyCase]
    project: Text
    entity: Text | None
    group: Text | None


@dataclass(frozen=True, kw_only=True, config=STRICT)
class TrainConfig(TaskConfig):
    recipe: Annotated[str, Field(pattern=r"^[\w-]+$")]
    batch_size: Count
    precision: Annotated[Literal["auto", "bf16", "tf32", "fp32"], AnyCase]
    model: ModelConfig
    optim: OptimConfig
    eval: EvalConfig

    max_steps: Annotated[Count, Field(le=10**9)] = field(metadata=OPERATIONAL)
    min_steps: Annotated[Int, Field(ge=0)] = field(metadata=OPERATIONAL)
    stop: Annotated[Literal["settled", "reached", "never"], AnyCase] = field(metadata=OPERATIONAL)
    save_seconds: Annotated[Real, Field(ge=0)] = field(metadata=OPERATIONAL)
    device: Annotated[str, AnyCase] = field(metadata=OPERATIONAL)
    compile: Annotated[Literal["auto"] | bool, AnyCase] = field(metadata=OPERATIONAL)
    wandb: WandbConfig = field(metadata=OPERATIONAL)
    out: Text = field(metadata=OPERATIONAL)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", self.device):
            raise ValueError(f"device={self.device}: should be auto, cpu, cuda or cuda:N")
        for key, rows in (("batch_size", self.batch_size), ("eval.size", self.eval.size)):
            if rows * self.length > MAX_BITS:
                limit = MAX_BITS // self.length
                raise ValueError(f"{key}={rows}: the limit at this d and k is {limit:,}")
        if self.model.activations(self.length) > MAX_ACTIVATIONS:
            raise ValueError(
                f"one sequence of {self.length} bits is past the limit of {MAX_ACTIVATIONS:,} "
                "activations; lower d, k, model.depth, model.width or model.heads"
            )

    @property
    def label(self) -> str:
        return f"{self.recipe}-d{self.d}-k{self.k}-{self.mode}-seed{self.seed}"

    @property
    def length(self) -> int:
        """The longest sequence that the model reads: the input and all but the last step."""
        return self.d + self.k - 1


def train_config(recipe: str = "paper", **changes: Any) -> TrainConfig:
    """What the command line would give: `train_config(k=10, model={"width": 64})`."""
    recipes = sorted(path.stem for path in (shipped("conf") / "recipe").glob("*.yaml"))
    if recipe not in recipes:
        raise UserError(f"recipe={recipe}: choose from {', '.join(recipes)}")
    return parse(
        TrainConfig, updated(defaults("task", "tracking", "train", f"recipe/{recipe}"), changes)
    )
