import itertools
import math

import numpy as np
import pytest
from helpers import command
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mtparity.boosting.algorithm import boost
from mtparity.boosting.circuit import Circuit, embed, random_circuit, thinkers
from mtparity.boosting.oracle import consistent_threshold
from mtparity.boosting.threshold import LinearThreshold
from mtparity.errors import UserError
from mtparity.runs.folder import RunFolder

small = st.integers(-3, 3)
biases = small | st.sampled_from([-(10**6), 10**6])


def every_input(bits):
    return np.array(list(itertools.product((0, 1), repeat=bits)), dtype=np.uint8)


def plain_chain(weights, bits, steps):
    text = list(bits)
    for _ in range(steps):
        text.append(int(sum(w * b for w, b in zip(weights[::-1], text[::-1], strict=False)) >= 0))
    return text[len(bits) :]


@st.composite
def circuits(draw):
    inputs, gates = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    shapes = (((gates, inputs), small), (gates, biases), (gates, small))
    parts = [draw(arrays(np.int64, shape, elements=values)) for shape, values in shapes]
    return Circuit(*parts, draw(biases))


@given(st.lists(small, min_size=1, max_size=8), st.integers(1, 5), st.integers(1, 6))
def test_chains_match_plain_python_and_the_oracle_finds_them_again(weights, length, steps):
    inputs = every_input(length)
    chains = LinearThreshold(np.array(weights, dtype=float), steps).chains(inputs)
    assert chains.tolist() == [plain_chain(weights, x, steps) for x in inputs.tolist()]
    found = consistent_threshold(inputs, chains, window=len(weights))
    assert np.array_equal(found.chains(inputs), chains)


def test_the_oracle_agrees_with_brute_force_on_every_function_of_three_bits():
    inputs = every_input(3)
    every_weight = itertools.product(range(-4, 5), repeat=3)
    possible = {
        tuple((inputs @ weights >= 0).astype(int)) for weights in map(np.array, every_weight)
    }
    for answers in itertools.product((0, 1), repeat=8):
        found = consistent_threshold(inputs, np.array(answers)[:, None])
        assert (found is not None) == (answers in possible)


def test_the_oracle_fits_chains_written_with_ties():
    rng = np.random.default_rng(0)
    for _ in range(20):
        inputs = rng.integers(2, size=(12, 6))
        chains = LinearThreshold(rng.integers(-2, 3, 6).astype(float), 4).chains(inputs)
        assert np.array_equal(consistent_threshold(inputs, chains).chains(inputs), chains)


@given(circuits())
def test_lemma_6_2_for_every_input_and_every_thinker(circuit):
    gates, inputs = circuit.weights.shape
    x = every_input(inputs)
    hidden = [
        [int(w @ row + b >= 0) for w, b in zip(circuit.weights, circuit.biases, strict=True)]
        for row in x
    ]
    answers = [int(circuit.output_weights @ y + circuit.output_bias >= 0) for y in hidden]
    embedded = embed(x, gates)
    assert (
        embedded.shape[1]
        == len(circuit.thinker().weights)
        == inputs * (2 * gates + 1) + 4 * gates + 1
    )
    for order in itertools.permutations(range(gates)):
        for negated in itertools.product((0, 1), repeat=gates):
            expected = [
                [y[gate] ^ flip for gate, flip in zip(order, negated, strict=True)]
                + [0] * gates
                + [answer]
                for y, answer in zip(hidden, answers, strict=True)
            ]
            assert circuit.variant(order, negated).thinker().chains(embedded).tolist() == expected


def test_four_gates_give_384_thinkers_with_different_chains():
    rng = np.random.default_rng(0)
    circuit, x = random_circuit(8, 4, 10, rng), every_input(8)
    chains = [thinker.chains(embed(x, 4)) for thinker in thinkers(circuit, rng)]
    assert len(chains) == len({chain.tobytes() for chain in chains}) == 384
    assert all(np.array_equal(chain[:, -1], circuit(x)) for chain in chains)


@given(st.integers(1, 10), st.integers(1, 8), st.integers(0, 1000))
def test_random_circuits_are_not_nearly_constant(inputs, gates, seed):
    circuit = random_circuit(inputs, gates, 10, np.random.default_rng(seed))
    assert 0.3 < circuit(every_input(inputs)).mean() < 0.7


class Recorder:
    """A user's own thinker, on inputs that are plain numbers."""

    def __init__(self):
        self.asked = []

    def chains(self, inputs):
        self.asked.append(len(inputs))
        return inputs % 2


class WrongOn:
    def __init__(self, wrong):
        self.wrong = wrong

    def predict(self, inputs):
        return inputs % 2 ^ np.isin(inputs, self.wrong)


def scripted(mistakes, offered=None, **settings):
    inputs, predictors = np.arange(10), (WrongOn(wrong) for wrong in mistakes)
    offered = [Recorder() for _ in range(50)] if offered is None else offered
    settings = {"budget": 4, "rounds": 3, "rng": np.random.default_rng(0)} | settings
    return boost(inputs, inputs % 2, offered, lambda *_: next(predictors), **settings)


def test_algorithm_1_worked_by_hand():
    offered = [Recorder() for _ in range(9)]
    # After round 1, input 0 holds half the weight, so round 2 has to try again.
    ensemble = scripted([[0], [0], [1, 2], [3]], offered)
    assert [round_.error for round_ in ensemble.rounds] == pytest.approx([1 / 10, 1 / 9, 1 / 32])
    assert [round_.weight for round_ in ensemble.rounds] == pytest.approx(np.log([9, 8, 31]) / 2)
    assert [round_.thinkers for round_ in ensemble.rounds] == [1, 3, 4]
    assert ensemble.predict(np.arange(10)).tolist() == [0, 1] * 5
    assert [thinker.asked for thinker in offered if thinker.asked] == [
        [count] for count in ensemble.chains_per_thinker
    ]
    assert max(ensemble.chains_per_thinker) <= 4


def test_a_predictor_without_errors_ends_the_loop_and_decides_alone():
    ensemble = scripted([[0, 10], [], [1]])
    assert [round_.weight for round_ in ensemble.rounds][1:] == [math.inf]
    assert ensemble.predict(np.arange(12)).tolist() == [0, 1] * 6


def test_retries_are_bounded_and_the_last_try_is_kept():
    ensemble = scripted([[0], *[[1, 2, 3, 4, 5]] * 99], rounds=2)
    assert ensemble.rounds[1].thinkers == 1 + math.ceil(math.log(2 * 2 / 0.05))
    assert ensemble.rounds[1].error == pytest.approx(5 / 18)


def test_thinkers_are_never_asked_twice():
    assert len(scripted([[0], [1], [2]], [Recorder(), Recorder()]).rounds) == 2
    with pytest.raises(UserError, match="twice"):
        scripted([[0], [1]], [Recorder()] * 2)


def test_the_command_beats_one_thinker_within_its_budget(tmp_path):
    command("boost", "inputs=10", "gates=3", "budget=60", "samples=3e3", f"out={tmp_path}")
    (folder,) = RunFolder.under(tmp_path)
    result = folder.result()
    assert result["test_error"] < result["single_test_error"] / 5
    assert max(result["chains_per_thinker"]) <= 60 and result["pooling_fails_at"] == 2
    assert (folder.path / "boosting.png").exists()


def test_a_budget_too_small_says_so(tmp_path):
    _, err = command("boost", "budget=1", "rounds=3", f"out={tmp_path}", status=1)
    assert "budget=1 is too small" in err
