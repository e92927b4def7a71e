"""Checking the arrays of bits that users bring."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtparity.errors import UserError

Bits = NDArray[np.uint8]


def as_bits(name: str, values: ArrayLike, ndim: int = 2, rows: int | None = None) -> Bits:
    return checked_bits(name, values, ndim, rows).astype(np.uint8, copy=False)


def checked_bits(
    name: str, values: ArrayLike, ndim: int = 2, rows: int | None = None
) -> NDArray[Any]:
    """`values` without a copy, or a UserError that says why they are not 0s and 1s."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UserError(f"{name} must have rows of equal length") from None
    if array.ndim != ndim or array.size == 0:
        raise UserError(f"{name} must be a non-empty {ndim}-D array, not of shape {array.shape}")
    if rows is not None and len(array) != rows:
        raise UserError(f"{name} has {len(array)} rows for {rows} inputs")
    if array.dtype.kind not in "biuf":
        raise UserError(f"{name} must hold the numbers 0 and 1, not values of type {array.dtype}")
    for part in np.array_split(array, 1 + array.size // 2**22):  # bounds the temporaries
        if (wrong := (part != 0) & (part != 1)).any():
            raise UserError(f"{name} must hold only 0 and 1, but holds {part[wrong][0]}")
    return array
