"""Settings of a sweep and of its report. `conf/sweep.yaml` documents each key."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.dataclasses import dataclass

from mtparity.config.schema import STRICT, AnyCase, Count, Int, Text
from mtparity.config.train import WandbConfig

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Natural = Annotated[Int, Field(ge=0)]


@dataclass(frozen=True, kw_only=True, config=STRICT)
class SlurmConfig:
    partition: Text | None
    account: Text | None
    gpus: Natural
    cpus: Annotated[Literal["auto"] | Count, AnyCase]
    time: Text
    memory: Text
    concurrency: Count | None
    runs_per_task: Count
    max_requeues: Natural
    setup: Annotated[tuple[str, ...], OneOrMore]
    options: Annotated[tuple[Annotated[str, Field(pattern="^-")], ...], OneOrMore]
    python: Text | None
    offset: Natural


@dataclass(frozen=True, kw_only=True, config=STRICT)
class SweepConfig:
    command: Literal["train", "recover", "boost"]
    grid: dict[str, Any]
    align: bool
    dry_run: bool
    launcher: Annotated[Literal["local", "slurm", "task"], AnyCase]
    workers: Annotated[Literal["auto"] | Count, AnyCase]
    runs_per_gpu: Count
    slurm: SlurmConfig


@dataclass(frozen=True, kw_only=True, config=STRICT)
class ReportConfig:
    out: Text
    wandb: WandbConfig
    figure4_k: Literal["auto"] | Annotated[tuple[Count, ...], OneOrMore] = "auto"


@dataclass(frozen=True, kw_only=True, config=STRICT)
class StatusConfig:
    out: Text
