"""The consistency oracle for linear thresholds: a linear program."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import connected_components

from mtparity.bits import Bits, as_bits
from mtparity.boosting.threshold import LinearThreshold
from mtparity.errors import UserError

UNBOUNDED = 3  # linprog's status
SIMPLEX_ROWS = 4000  # beyond this, the interior-point method is faster


def consistent_threshold(
    inputs: ArrayLike, chains: ArrayLike, window: int | None = None
) -> LinearThreshold | None:
    """A threshold that agrees with every step of the chains, or None if there is none.

    `window` is the number of weights: by default, the length of the inputs.
    """
    inputs = as_bits("inputs", inputs)
    chains = as_bits("chains", chains, rows=len(inputs))
    window = inputs.shape[1] if window is None else window
    if window < 1:
        raise UserError(f"window={window}: should be at least 1")
    seen, written = _windows(inputs, chains, window), chains.T.ravel()

    # A window of zeros sums to 0 and writes 1, whatever the weights.
    blank = np.diff(seen.indptr) == 0
    if not written[blank].all():
        return None
    seen, written = seen[~blank], written[~blank]

    # Steps that share no weight are separate programs, and small programs solve much faster.
    weights = np.zeros(window)
    _, parts = connected_components(sparse.block_array([[None, seen], [seen.T, None]]))
    of_row, of_weight = np.split(parts, [len(written)])
    for part in np.unique(of_row):
        rows, columns = of_row == part, of_weight == part
        found = _separate(seen[rows][:, columns], written[rows])
        if found is None:
            return None
        weights[columns] = found

    threshold = LinearThreshold(weights, chains.shape[1])
    if not np.array_equal(threshold.chains(inputs), chains):
        raise UserError("the chains need weights too far apart for the solver's precision")
    return threshold


def _windows(inputs: Bits, chains: Bits, window: int) -> sparse.csr_array:
    """What each step of each chain saw: [steps * examples, window]."""
    text = np.hstack([np.zeros((len(inputs), window), np.uint8), inputs, chains[:, :-1]])
    views = sliding_window_view(text, window, axis=1)[:, -chains.shape[1] :]
    steps = [sparse.csr_array(view) for view in views.swapaxes(0, 1)]
    return sparse.vstack(steps, format="csr", dtype=np.float64)


def _separate(seen: sparse.csr_array, written: Bits) -> NDArray[np.float64] | None:
    # Asking for a margin on both sides loses no solution: raising every weight a little turns
    # each tie into a positive sum. Of those, take the one with the least total margin, which
    # stands in for the widest gap and generalises better than an arbitrary corner.
    margins = sparse.diags_array(2.0 * written - 1) @ seen
    # The dual program is several times faster to solve, and its multipliers are the weights.
    # It is unbounded exactly when no weights exist.
    solved = linprog(
        -np.ones(len(written)),
        A_eq=margins.T,
        b_eq=margins.sum(axis=0),
        method="highs-ds" if len(written) <= SIMPLEX_ROWS else "highs-ipm",
        options={"presolve": False},
    )
    if solved.status == UNBOUNDED:
        return None
    if not solved.success:
        raise UserError(f"the linear program could not be solved: {solved.message}")
    return -solved.eqlin.marginals
