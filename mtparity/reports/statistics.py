"""Medians and power laws for thresholds, some of which are known only from below."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

CONFIDENCE = 0.95
STEEPEST = 50  # an interval that is still open at this exponent is unbounded


class Threshold(NamedTuple):
    samples: float
    reached: bool  # if not, the true value is above `samples`


class Median(NamedTuple):
    value: float | None  # None if it depends on runs that have not reached the threshold
    at_least: float
    low: float
    high: float | None  # None if unbounded
    confidence: float  # the chance that [low, high] holds the median over all seeds


def median(thresholds: Sequence[Threshold]) -> Median:
    """The interval is a pair of order statistics: the narrowest with 95%, else the whole range."""
    least = np.sort([samples for samples, _ in thresholds])
    most = np.sort([samples if reached else math.inf for samples, reached in thresholds])
    count = len(least)
    coverage = 1 - 2 * special.bdtr(np.arange((count + 1) // 2), count, 0.5)
    cut = max(0, int((coverage >= CONFIDENCE).sum()) - 1)
    middle, high = float(np.median(least)), float(most[-1 - cut])
    return Median(
        middle if middle == np.median(most) else None,
        middle,
        float(least[cut]),
        high if math.isfinite(high) else None,
        float(coverage[cut]),
    )


class PowerLaw(NamedTuple):
    """samples = scale * k ** exponent"""

    scale: float
    exponent: float
    low: float  # the 95% interval of the exponent
    high: float


def power_law(ks: Sequence[float], thresholds: Sequence[Threshold]) -> PowerLaw | None:
    """A line through log samples against log k, with normal scatter between runs.

    A lower bound counts through its chance of being exceeded (a Tobit fit). None if fewer than
    three runs, or fewer than two values of k, reached the threshold.
    """
    x, y = np.log(ks), np.log([max(1, samples) for samples, _ in thresholds])
    reached = np.array([threshold.reached for threshold in thresholds])
    count = int(reached.sum())
    if count < 3 or len(set(x[reached])) < 2:
        return None
    slope, intercept = np.polyfit(x[reached], y[reached], 1)
    scatter = math.sqrt(((y - intercept - slope * x)[reached] ** 2).sum() / (count - 2))
    t = special.stdtrit(count - 2, (1 + CONFIDENCE) / 2)
    if reached.all():
        margin = float(t * scatter / (x.std() * math.sqrt(count)))
        return PowerLaw(math.exp(intercept), float(slope), slope - margin, slope + margin)
    # This drop in likelihood gives exactly the t interval when no bound matters.
    return _censored_fit(x, y, reached, slope, drop=count / 2 * math.log1p(t**2 / (count - 2)))


def _censored_fit(
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    reached: NDArray[np.bool],
    guess: float,
    drop: float,
) -> PowerLaw:
    from scipy import optimize

    def best_for(slope: float) -> tuple[float, float]:
        """The least negative log-likelihood at this slope, and its intercept."""
        rest = y - slope * x
        centre, unit = rest[reached].mean(), max(rest[reached].std(), 1e-3)
        rest = (rest - centre) / unit

        def cost(point: NDArray[np.float64]) -> tuple[float, list[float]]:
            shift, sharpness = point  # mean / σ and 1 / σ, in which the cost is convex
            z = sharpness * rest - shift
            tail = special.log_ndtr(-z)
            value = np.where(reached, z**2 / 2 - math.log(sharpness / unit), -tail).sum()
            pull = np.where(reached, z, math.sqrt(2 / math.pi) / special.erfcx(z / math.sqrt(2)))
            return value, [-pull.sum(), pull @ rest - reached.sum() / sharpness]

        found = optimize.minimize(cost, [0, 1], jac=True, bounds=[(None, None), (1e-6, 2)])
        return found.fun, centre + unit * found.x[0] / found.x[1]

    slope = optimize.minimize_scalar(lambda s: best_for(s)[0], bracket=(guess, guess + 0.1)).x
    least, intercept = best_for(slope)

    def end(far: float) -> float:
        if best_for(far)[0] < least + drop:
            return math.copysign(math.inf, far)
        return optimize.brentq(lambda s: best_for(s)[0] - least - drop, slope, far, xtol=1e-4)

    return PowerLaw(math.exp(intercept), float(slope), end(-STEEPEST), end(STEEPEST))
