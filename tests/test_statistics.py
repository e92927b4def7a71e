import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mtparity.reports.statistics import Threshold, median, power_law

KS = np.repeat([10, 25, 50, 75, 90], 3)


def observed(values, limit=np.inf):
    return [Threshold(min(value, limit), bool(value <= limit)) for value in values]


def test_three_seeds_give_their_range_at_75_percent():
    assert median(observed([30, 10, 20])) == (20, 20, 10, 30, 0.75)


def test_a_run_that_did_not_reach_is_a_lower_bound():
    assert median(observed([10, 20, 99], limit=50))[:4] == (20, 20, 10, None)
    assert median(observed([10, 70, 99], limit=50))[:4] == (None, 50, 10, None)
    # A run stopped early might have ended on either side of the others.
    assert median([*observed([10, 20]), Threshold(5, False)]).value is None


@given(st.lists(st.integers(1, 100), min_size=1, max_size=15), st.integers(1, 100))
def test_cutting_runs_short_never_changes_a_reported_median(values, limit):
    found = median(observed(values, limit))
    assert found.value in (None, np.median(values))
    assert found.low <= found.at_least <= np.median(values) <= (found.high or np.inf)


def test_the_medians_interval_has_its_stated_coverage():
    medians = [median(observed(row)) for row in np.random.default_rng(0).lognormal(size=(2000, 12))]
    covered = np.mean([found.low <= 1 <= found.high for found in medians])
    assert covered == pytest.approx(medians[0].confidence, abs=0.015) and covered > 0.94


@pytest.mark.parametrize("exponent", [0, 1, 1.5])
@pytest.mark.parametrize("limit", [np.inf, 30_000])
def test_an_exact_power_law_is_recovered(exponent, limit):
    law = power_law(KS, observed(100.0 * KS**exponent, limit))
    assert law.scale == pytest.approx(100, rel=0.01)
    assert law[1:] == pytest.approx([exponent] * 3, abs=0.01)


def test_the_fit_matches_ordinary_regression_when_no_bound_matters():
    values = 100 * KS * np.random.default_rng(0).lognormal(0, 0.3, len(KS))
    line = stats.linregress(np.log(KS), np.log(values))
    margin = stats.t.ppf(0.975, len(KS) - 2) * line.stderr
    expected = pytest.approx([line.slope, line.slope - margin, line.slope + margin], abs=1e-3)
    assert power_law(KS, observed(values))[1:] == expected
    assert power_law([*KS, 50], [*observed(values), Threshold(0, False)])[1:] == expected


def test_lower_bounds_do_not_flatten_the_exponent():
    rng = np.random.default_rng(0)
    samples = [observed(100 * KS * rng.lognormal(0, 0.3, len(KS)), 6000) for _ in range(25)]
    laws = [power_law(KS, thresholds) for thresholds in samples]
    assert np.mean([law.exponent for law in laws]) == pytest.approx(1, abs=0.06)
    assert sum(law.low <= 1 <= law.high for law in laws) >= 22


def test_too_little_data_gives_no_fit():
    assert power_law([10, 10, 10, 50], observed([1, 2, 3, 99], limit=9)) is None
