"""Algorithm 1 on a random circuit, beside one thinker alone and beside pooling all chains."""

import time
from typing import Any

import numpy as np

from mtparity.bits import Bits
from mtparity.boosting.algorithm import WEAK_ERROR, Round, boost, vote
from mtparity.boosting.circuit import embed, random_circuit, thinker_count, thinkers
from mtparity.boosting.oracle import consistent_threshold
from mtparity.boosting.threshold import LinearThreshold
from mtparity.config.boost import BoostConfig
from mtparity.display import Bar, say
from mtparity.runs.folder import RunFolder, recorded
from mtparity.runs.provenance import provenance
from mtparity.runs.record import Result


def run_experiment(config: BoostConfig) -> Result:
    """Run or look up the experiment with these settings, and return its result."""
    folder = RunFolder.of(config)
    if (result := folder.result()) is None:
        with folder.writing("boost", config):
            result = _measure(config)

            from mtparity.reports.boosting import draw_boosting

            draw_boosting(folder.path / "boosting", [result])
            folder.write_result(result)
    if missed := sum(round_["weak_error"] > WEAK_ERROR for round_ in result["rounds"]):
        say(
            f"budget={config.budget} is too small for the guarantee: no weak learner turned up "
            f"in {missed} of {len(result['rounds'])} rounds"
        )
    say(
        f"test error {result['test_error']:.3%} after {len(result['chains_per_thinker'])} thinkers "
        f"({result['ended']}); one thinker alone: {result['single_test_error']:.2%}; "
        f"in {folder.path}"
    )
    return result


def _measure(config: BoostConfig) -> Result:
    began = time.perf_counter()
    for_circuit, for_train, for_test, for_thinkers, for_draws = np.random.default_rng(
        config.seed
    ).spawn(5)
    circuit = random_circuit(config.inputs, config.gates, config.max_weight, for_circuit)

    def labelled(size: int, rng: np.random.Generator) -> tuple[Bits, Bits]:
        x = rng.integers(2, size=(size, config.inputs), dtype=np.uint8)
        return embed(x, config.gates), circuit(x)

    inputs, answers = labelled(config.samples, for_train)
    test_inputs, test_answers = labelled(config.test_size, for_test)
    votes = np.zeros(config.test_size)
    curve: list[dict[str, Any]] = []
    answered: list[tuple[Bits, Bits]] = []

    def fit(asked: Bits, chains: Bits) -> LinearThreshold | None:
        answered.append((asked, chains))
        return consistent_threshold(asked, chains)

    with Bar("round", config.rounds) as bar:

        def record(round_: Round) -> None:
            votes[:] += vote(round_, test_inputs)
            error = float(np.mean((votes > 0) != test_answers))
            curve.append(
                {"thinkers": round_.thinkers, "weak_error": round_.error, "test_error": error}
            )
            bar.update(len(curve), f"{round_.thinkers} thinkers  test error {error:.3%}")

        ensemble = boost(
            inputs,
            answers,
            thinkers(circuit, for_thinkers),
            fit,
            budget=config.budget,
            rounds=config.rounds,
            delta=config.delta,
            rng=for_draws,
            on_round=record,
        )
    seconds = time.perf_counter() - began

    # The first thinker alone, then the chains of the first two pooled, and so on. More chains
    # cannot make an impossible fit possible, so this ends at the first that fails.
    pooled_errors = []
    for count in range(1, len(answered) + 1):
        asked, chains = map(np.concatenate, zip(*answered[:count], strict=True))
        threshold = consistent_threshold(asked, chains)
        if threshold is None:
            break
        pooled_errors.append(float(np.mean(threshold.predict(test_inputs) != test_answers)))

    if not ensemble.rounds[-1].error:
        ended = "a predictor made no training error"
    elif len(ensemble.rounds) < config.rounds:
        ended = f"all {thinker_count(config.gates)} thinkers were asked"
    else:
        ended = "all rounds done"
    return {
        "test_error": curve[-1]["test_error"],
        "single_test_error": pooled_errors[0],
        "pooled_test_errors": pooled_errors,
        "pooling_fails_at": len(pooled_errors) + 1 if threshold is None else None,
        "chains_per_thinker": ensemble.chains_per_thinker,
        "share_of_ones": float(test_answers.mean()),
        "ended": ended,
        "seconds": round(seconds, 3),
        "rounds": curve,
        **provenance(),
        "config": recorded(config),
    }
