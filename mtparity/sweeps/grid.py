"""From lists of values to the points of a grid."""

import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any

from mtparity.config.schema import flatten
from mtparity.errors import UserError

MAX_RUNS = 10_000


def grid_points(grid: Mapping[str, Any], typed: Collection[str] = ()) -> list[dict[str, Any]]:
    """Every combination, a whole seed at a time, so that a sweep cut short covers the grid.

    A key among `typed`, those on the command line, replaces an experiment's list for it.
    """
    axes = {}
    for key, values in flatten(grid).items():
        if key in typed and f"grid.{key}" in typed:
            raise UserError(f"both {key} and grid.{key} are set; keep one")
        if key == "out":
            raise UserError("grid.out: the runs of a sweep share one out")
        if values == []:
            raise UserError(f"grid.{key} is empty")
        if key not in typed:
            axes[key] = values if isinstance(values, list) else [values]
    if not flatten(grid):
        raise UserError("nothing to sweep: give experiment=fig5, or a list such as grid.k=[10,50]")
    if (size := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise UserError(f"the grid has {size:,} runs; the limit is {MAX_RUNS:,}")
    keys = sorted(axes, key=lambda key: key != "seed")
    combinations = itertools.product(*(axes[key] for key in keys))
    return [dict(zip(keys, values, strict=True)) for values in combinations]
