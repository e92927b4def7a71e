"""One recovery threshold from end to end. Importing this module does not import torch."""

import time

from mtparity.config.recover import RecoverConfig
from mtparity.display import Bar, say
from mtparity.recovery.bounds import fano_bound
from mtparity.runs.folder import RunFolder, recorded
from mtparity.runs.provenance import provenance
from mtparity.runs.record import Result


def recover(config: RecoverConfig) -> Result:
    """Measure or look up the samples that this learner needs, and return the result."""
    folder = RunFolder.of(config)
    if (result := folder.result()) is None:
        with folder.writing("recover", config):
            folder.write_result(result := _measure(config))
    goal = f"recovers the support in {config.threshold * 100:g}% of trials"
    if result["reached"]:
        high = f"to {result['samples_high']:,}" if result["samples_high"] else "or more"
        outcome = (
            f"{config.learner} {goal} with {result['samples_to_threshold']:,} samples "
            f"(95% interval: {result['samples_low']:,} {high})"
        )
    else:
        outcome = f"not reached: {config.learner} never {goal} up to {config.max_samples:,} samples"
    bound = f"; Theorem 9's bound is {result['lower_bound']:.1f}" if result["lower_bound"] else ""
    say(f"{outcome}{bound}; in {folder.path}")
    return result


def _measure(config: RecoverConfig) -> Result:
    from mtparity.recovery.trials import success_curve

    began, curve = time.perf_counter(), []
    with Bar("samples", config.max_samples) as bar:
        for row in success_curve(config):
            curve.append(row)
            bar.update(row["samples"], f"{row['success']:.1%} of trials recover the support")

    def first(rate: str) -> int | None:
        return next((row["samples"] for row in curve if row[rate] >= config.threshold), None)

    bound = fano_bound(config.d, config.k, 1 - config.threshold) if config.uniform_multi else None
    return {
        "reached": first("success") is not None,
        "samples_to_threshold": first("success"),
        "samples_low": first("success_high"),
        "samples_high": first("success_low"),
        "samples": curve[-1]["samples"],
        "lower_bound": bound,
        "seconds": round(time.perf_counter() - began, 3),
        "curve": curve,
        **provenance(),
        "config": recorded(config),
    }
