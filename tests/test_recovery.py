import math
import tracemalloc

import numpy as np
import pytest
import torch
from helpers import command, read_csv, tiny
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from mtparity.config.recover import RecoverConfig
from mtparity.config.schema import defaults, parse, updated
from mtparity.errors import UserError
from mtparity.recovery import learners
from mtparity.recovery.bounds import fano_bound
from mtparity.recovery.learners import correlation, least_squares, stepwise
from mtparity.recovery.run import recover
from mtparity.recovery.simplex import least_squares_in_box
from mtparity.recovery.trials import Trials, wilson_interval
from mtparity.task.parity import Parity


def config(out="unused", **changes):
    return parse(RecoverConfig, updated(defaults("task", "recover"), {"out": str(out), **changes}))


@given(st.integers(0, 1000), st.integers(1, 40))
def test_correlation_is_algorithm_2_as_printed(seed, examples):
    inputs, chains, _ = Parity(tiny(d=9, k=4, seed=seed, noise=0.2)).batch(0, examples)
    scores = [0] * 9
    for x, z in zip(inputs.tolist(), chains.tolist(), strict=True):
        total = sum(1 - 2 * (now ^ before) for now, before in zip(z, [0, *z], strict=False))
        scores = [score + (1 - 2 * bit) * total for score, bit in zip(scores, x, strict=True)]
    expected = sorted(sorted(range(9), key=lambda j: -scores[j])[:4])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learners, "CHUNK", 20)
        assert correlation(inputs.tolist(), chains.numpy().astype(bool)).tolist() == expected


@pytest.mark.parametrize(
    ("learner", "examples", "task"),
    [
        (stepwise, 200, {"mode": "single", "noise": 0.2}),
        (correlation, 3000, {"noise": 0.1, "thinkers.choice": "adversary"}),
        (correlation, 3000, {"thinkers.choice": "zeros_first", "thinkers.pool": 5}),
        (least_squares, 30, {}),
    ],
)
def test_the_learners_find_the_support(learner, examples, task):
    parity = Parity(tiny(d=30, k=12, **task))
    assert learner(*parity.batch(0, examples)[:2]).tolist() == parity.support.tolist()


def test_the_box_solver_matches_scipy():
    rng = np.random.default_rng(0)
    signs, targets = rng.choice([-1.0, 1.0], (3, 25, 10)), rng.normal(0, 3, (3, 25))
    gram, moment = signs.swapaxes(1, 2) @ signs / 25, np.einsum("tmd,tm->td", signs, targets) / 25
    found = least_squares_in_box(torch.tensor(gram), torch.tensor(moment), 4)
    for x, y, weights in zip(signs, targets, found.numpy(), strict=True):
        expected = optimize.minimize(
            lambda w, x=x, y=y: ((x @ w - y) ** 2).mean(),
            np.full(10, 0.4),
            bounds=[(0, 1)] * 10,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 4},
            tol=1e-12,
        )
        assert weights == pytest.approx(expected.x, abs=2e-3)


@pytest.mark.parametrize("learner", [correlation, stepwise, least_squares])
@pytest.mark.parametrize(
    ("inputs", "chains", "cause"),
    [
        ([0, 1], [[0]], "2-D"),
        ([[0, 1], [1, 1]], [[0]], "1 rows for 2"),
        ([[0, 1], [1]], [[0], [1]], "equal length"),
        ([[0, -1]], [[0]], "holds -1"),
        ([[0, 1]], [[math.nan]], "holds nan"),
        ([["0", "1"]], [[0]], "numbers"),
        ([[0, 1]], [[0, 1, 1]], "more than the 2 bits"),
        (np.zeros((0, 2)), np.zeros((0, 1)), "non-empty"),
    ],
)
def test_bad_arrays_name_their_cause(learner, inputs, chains, cause):
    with pytest.raises(UserError, match=cause):
        learner(inputs, chains)


def test_algorithm_2_copies_only_a_bounded_part_of_its_input():
    inputs = np.broadcast_to(
        np.ones(1000, dtype=np.int64), (100_000, 1000)
    )  # 800 MB if it were real
    tracemalloc.start()
    correlation(inputs, inputs[:, :10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_theorem_9_and_the_wilson_interval():
    assert [math.ceil(fano_bound(100, 50)), round(fano_bound(100, 90)), fano_bound(5, 5)] == [
        16,
        6,
        0,
    ]
    expected = stats.binomtest(190, 200).proportion_ci(method="wilson")
    assert wilson_interval(190, 200) == pytest.approx(tuple(expected), abs=1e-4)


def test_vectorised_trials_equal_the_plain_function():
    trials = Trials(config(d=12, k=5, trials=20, noise=0.1))
    trials.successes(50)
    right = 0
    for task in trials.tasks:
        batches = task.batch(0, 64)[:2], task.batch(1, 128)[:2]
        inputs, chains = (torch.cat(parts)[:100] for parts in zip(*batches, strict=True))
        right += correlation(inputs, chains).tolist() == task.support.tolist()
    assert trials.successes(100) == right and 0 < right < 20


def test_the_threshold_of_stepwise_matches_its_closed_form(tmp_path):
    # A step goes wrong if an earlier one of the bits ties with the right one in all m examples.
    expected = math.log2(50 * 99 / 2 / -math.log(0.95))
    result = recover(config(tmp_path, learner="stepwise", mode="single"))
    assert result["samples_to_threshold"] == pytest.approx(expected, abs=1.5)
    assert result["samples_low"] <= math.ceil(expected) <= result["samples_high"]
    assert result["lower_bound"] is None


def test_given_identities_cost_stepwise_a_factor_of_the_pool(tmp_path):
    sizes = {"learner": "stepwise", "d": 20, "k": 8, "trials": 100}
    pool = {"thinkers.pool": 4, "thinkers.identities": "given"}
    alone, pooled = (
        recover(config(tmp_path, **sizes, **more)) for more in ({"mode": "single"}, pool)
    )
    assert 3 < pooled["samples_to_threshold"] / alone["samples_to_threshold"] < 7


def test_recoveries_go_through_the_sweeper_and_the_report(tmp_path):
    args = ["command=recover", "d=16", "trials=20", "max_samples=400", "grid.noise=[0,0.4]", "k=4"]
    command("sweep", *args, f"out={tmp_path}")
    clean, noisy = read_csv(tmp_path / "runs.csv")
    assert int(clean["samples_to_threshold"]) > fano_bound(16, 4)
    assert (noisy["reached"], noisy["samples_at_least"]) == ("False", "400")
    assert (tmp_path / "limits.png").exists() and (tmp_path / "theorem8.png").exists()
