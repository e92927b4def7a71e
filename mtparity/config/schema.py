"""How settings are checked, and how they identify a run.

Defaults live in `conf/`. A dataclass field has a default of its own only when the key is
optional in stored runs: that default is the behaviour without the key, and a run that leaves
it alone is named as if the key did not exist. So a new key never renames old folders.
"""

import dataclasses
import difflib
import functools
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar, cast

from omegaconf import OmegaConf
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from mtparity.errors import UserError
from mtparity.resources import shipped

T = TypeVar("T")

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Int = Annotated[int, BeforeValidator(_number)]
Count = Annotated[Int, Field(ge=1)]
Seed = Annotated[Int, Field(ge=0, lt=2**63)]
Real = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
Fraction = Annotated[Real, Field(gt=0, lt=1)]
Text = Annotated[str, Field(min_length=1)]


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def parse(kind: type[T], settings: Mapping[str, Any]) -> T:
    """Check nested settings into the dataclass `kind`, or raise a one-line UserError."""
    try:
        return cast(T, _adapter(cast(type, kind)).validate_python(settings))
    except ValidationError as error:
        raise UserError(_describe(error, flatten(settings))) from None


def _describe(error: ValidationError, flat: Mapping[str, Any]) -> str:
    first, *others = error.errors()
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "unexpected_keyword_argument":
        close = difflib.get_close_matches(key, flat.keys() - {key}, n=1)
        return f"unknown key '{key}'" + (f"; did you mean '{close[0]}'?" if close else "")
    # A key that accepts several types fails once for each, under a longer location.
    key = next((known for known in flat if f"{key}.".startswith(f"{known}.")), key)
    same = [e for e in others if ".".join(map(str, e["loc"])).startswith(f"{key}.")]
    causes = (e["msg"].removeprefix("Value error, ").removeprefix("Input ") for e in [first, *same])
    cause = ", or ".join(dict.fromkeys(causes))
    if key in flat:
        return f"{key}={flat[key]}: {cause}"
    return f"{key}: {cause}" if key else cause


def _leaves(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{inner}", leaf) for inner, leaf in _leaves(value))
        else:
            yield key, value


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """{"model": {"width": 8}} -> {"model.width": 8}"""
    return dict(_leaves(settings))


def updated(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested `settings` with `changes`, whose keys may be nested or dotted."""
    result = dict(settings)
    for key, value in flatten(changes).items():
        head, dot, rest = key.partition(".")
        section = result.get(head)
        inner = section if isinstance(section, Mapping) else {}
        result[head] = updated(inner, {rest: value}) if dot else value
    return result


def defaults(*names: str) -> dict[str, Any]:
    """The named files of `conf/`, merged in order, for callers that do not go through Hydra."""
    merged: dict[str, Any] = {}
    for name in ("base", *names):
        file = OmegaConf.to_container(OmegaConf.load(shipped("conf") / f"{name}.yaml"))
        merged = updated(merged, cast(dict[str, Any], file))
    return {key: value for key, value in merged.items() if key not in ("defaults", "hydra")}


# Marks a key that changes where or how long a run is made, not what it computes.
OPERATIONAL = {"operational": True}


def identity(config: Any) -> dict[str, Any]:
    """The settings that name a run, with dotted keys."""
    named: dict[str, Any] = {}
    for field in dataclasses.fields(config):
        value = getattr(config, field.name)
        if field.metadata == OPERATIONAL or value == field.default:
            continue
        named[field.name] = identity(value) if dataclasses.is_dataclass(value) else value
    return flatten(named)
