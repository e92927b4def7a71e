import copy
import json

import pytest
import torch
from helpers import assert_same_run, curve, scrambled, tiny
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mtparity
from mtparity.config.train import train_config
from mtparity.errors import UserError
from mtparity.runs.folder import RunFolder
from mtparity.runs.record import Milestones
from mtparity.task.floor import loss_floor
from mtparity.training import evaluation, hardware
from mtparity.training.optimiser import Optimiser
from mtparity.training.run import train
from mtparity.training.schedule import next_evaluation
from mtparity.training.soap import soap_update


def stored(config):
    return {p.name: p.read_bytes() for p in RunFolder.of(config).path.iterdir() if p.is_file()}


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@pytest.mark.parametrize("mode", ["single", "multi"])
def test_both_modes_learn_a_small_task(tmp_path, mode, recipe):
    rate = {"optim.lr": 3e-3, "model.width": 32, "eval.every": 20, "batch_size": 64}
    config = tiny(tmp_path, recipe=recipe, mode=mode, max_steps=1500, precision="fp32", **rate)
    result = train(config)
    history = curve(config)
    first = next(row for row in history if row["accuracy"] > 0.95)
    assert result["samples_to_threshold"] == first["samples"] == first["step"] * 64
    assert result["steps"] == result["steps_to_settle"] == history[-1]["step"]
    assert all(row["accuracy"] > 0.95 for row in history[-5:])
    # A loss below the floor by more than sampling error would be a leak.
    assert min(row["loss"] for row in history) > loss_floor(config) - 0.02

    model = mtparity.load_model(RunFolder.of(config).path)
    bits = inputs = torch.cartesian_prod(*[torch.arange(2)] * 6)
    for _ in range(3):
        bits = torch.cat([bits, model(bits)[:, -1:].argmax(-1)], dim=1)
    assert (bits[:, -1] == inputs[:, result["support"]].sum(1) % 2).float().mean() > 0.9


def test_a_run_that_hits_max_steps_is_not_reached(tmp_path, capsys):
    config = tiny(tmp_path, max_steps=12)
    train(config)
    folder = RunFolder.of(config).path
    result = json.loads((folder / "result.json").read_text())
    assert (result["reached"], result["samples_to_threshold"], result["steps"]) == (False, None, 12)
    assert {"format", "accuracy", "support", "versions", "commit", "precision"} <= set(result)
    assert [row["step"] for row in curve(config)] == [5, 10]
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(":")[0] for line in lines[:3]] == ["device", "precision", "compile"]
    assert "not reached" in lines[-1] and str(folder) in lines[-1]


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_a_larger_max_steps_continues_and_the_same_command_changes_nothing(tmp_path, recipe):
    whole, parts = (tiny(tmp_path / name, recipe=recipe, max_steps=45) for name in "ab")
    train(whole)
    train(tiny(tmp_path / "b", recipe=recipe, max_steps=23))
    result = train(parts)
    assert_same_run(whole, parts)
    before = stored(parts)
    assert train(parts) == json.loads(json.dumps({"format": 1, **result}))
    assert stored(parts) == before


@pytest.mark.parametrize("damage", ["truncated", "flipped", "empty", "missing"])
def test_a_damaged_checkpoint_is_refused_and_nothing_is_touched(tmp_path, damage):
    train(config := tiny(tmp_path, max_steps=5))
    path = RunFolder.of(config).path / "checkpoint.pt"
    content = bytearray(path.read_bytes())
    weights = mtparity.load_model(path.parent).positions.detach().numpy().tobytes()
    content[content.index(weights)] ^= damage == "flipped"
    path.write_bytes(content[: {"truncated": 1000, "empty": 0}.get(damage)])
    if damage == "missing":
        path.unlink()
    before = stored(config)
    with pytest.raises(UserError, match="checkpoint"):
        train(tiny(tmp_path, max_steps=10))
    assert stored(config) == before


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_a_diverged_run_stores_no_nan(tmp_path, recipe):
    config = tiny(tmp_path, recipe=recipe, save_seconds=0, **{"optim.lr": 1e30})
    with pytest.raises(UserError, match="NaN"):
        train(config)
    folder = RunFolder.of(config)
    assert folder.result() is None and not folder.history()
    assert all(weights.isfinite().all() for weights in folder.checkpoint()["model"].values())


def test_a_second_writer_is_refused(tmp_path):
    config = tiny(tmp_path)
    with RunFolder.of(config).writing("train", config):
        assert RunFolder.of(config).is_live()
        with pytest.raises(UserError, match="already writing"):
            train(config)
    assert not RunFolder.of(config).is_live()


def test_a_failed_compile_does_not_cost_the_run(tmp_path, monkeypatch, capsys):
    def broken(*args, **options):
        raise RuntimeError("no compiler")

    monkeypatch.setattr(torch, "compile", broken)
    forced = tiny(tmp_path / "a", compile=True)
    assert not train(forced)["compiled"]
    assert "compile: failed" in capsys.readouterr().out
    train(plain := tiny(tmp_path / "b"))
    assert_same_run(forced, plain)


def test_automatic_choices(monkeypatch):
    for native, precision in ((True, "bf16"), (False, "fp32")):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda n=native: {"avx512_bf16": n})
        assert hardware.choose_hardware(tiny()).precision == precision
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert hardware.choose_hardware(tiny()).compile_from is None


def test_the_papers_recipe_is_torchs_adamw_at_its_defaults():
    ours = scrambled(config := tiny())
    theirs = copy.deepcopy(ours)
    optimiser, reference = (
        Optimiser(ours, config.optim),
        torch.optim.AdamW(theirs.parameters(), 1e-4),
    )
    rng = torch.Generator().manual_seed(0)
    for step in range(1, 30):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = other.grad = torch.randn(one.shape, generator=rng) * step
        optimiser.step(step)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=1e-6, atol=1e-7)


def test_soap_does_not_depend_on_the_basis():
    rng, config = torch.Generator().manual_seed(0), train_config("fast").optim
    left, right = torch.linalg.qr(torch.randn(2, 4, 4, generator=rng)).Q
    plain, turned = {}, {}
    for step in range(1, 25):
        grad = torch.randn(1, 4, 4, generator=rng)
        expected = left @ soap_update(grad, plain, step, config) @ right
        found = soap_update(left @ grad @ right, turned, step, config)
        torch.testing.assert_close(found, expected, rtol=1e-2, atol=1e-3)
    assert found.abs().max() > 0.01


def test_the_default_schedule_is_within_three_percent_or_ten_steps():
    config, history = train_config().eval, [{"step": 0}]
    while history[-1]["step"] < 30_000:
        step = next_evaluation(history, config)
        assert 0 < step - history[-1]["step"] <= max(10, 0.03 * step)
        history.append({"step": step})
    assert len(history) < 200


def test_a_crossing_counts_only_on_the_full_test_set():
    scores = [(1.0, 32), (0.95, 64), (0.96, 64), (0.1, 64), *[(0.97, 64)] * 5, (0.0, 64)]
    rows = [{"step": i, "accuracy": a, "tested": n} for i, (a, n) in enumerate(scores, 1)]
    milestones = Milestones.of(rows, tiny().eval)
    assert (milestones.reached, milestones.settled) == (3, 9)


@given(st.integers(1, 15), st.floats(0, 0.3))
def test_an_early_exit_is_safe(stages, rate):
    tested = 128 * stages
    errors = int(rate * tested)
    if evaluation.ruled_out(errors, tested, 2048, 0.95):
        # 102 errors are the most that a passing test set can hold.
        assert stats.hypergeom.sf(errors - 1, 2048, 102, tested) < 1e-9
    else:
        assert rate < 0.25


def test_evaluation_scores_the_last_bit_and_the_miscount(monkeypatch):
    config = tiny(d=8, k=8, **{"eval.size": 300})

    def overcounts(model, inputs, steps, identities):
        """Counts two too many if bit 0 is set, and one if bit 1 is, where the chain has room."""
        count = (inputs.sum(1) + 2 * inputs[:, 0] + inputs[:, 1]).clamp(max=8)
        return (torch.arange(8) < count[:, None]).cumsum(1) % 2

    monkeypatch.setattr(evaluation, "greedy_chains", overcounts)
    evaluator = evaluation.Evaluator(None, config, hardware.choose_hardware(config))
    over = [min(8 - sum(x), 2 * x[0] + x[1]) for x in evaluator.inputs.tolist()]
    assert evaluator() == {
        "accuracy": sum(n % 2 == 0 for n in over) / 300,
        "tested": 300,
        "miscount_rate": sum(n > 0 for n in over) / 300,
        "miscount_mean": sum(over) / 300,
        "miscount_size": sum(over) / 300,
    }
    assert evaluator(early_exit=True)["tested"] == 256  # one piece, for a model this small
