import dataclasses

import pytest
import torch
from helpers import curve, scrambled, tiny

import mtparity
from mtparity.config.train import train_config
from mtparity.model.gpt import GPT
from mtparity.runs.folder import RunFolder
from mtparity.task.parity import Parity, increments
from mtparity.training import executor
from mtparity.training.evaluation import Evaluator
from mtparity.training.gradients import Gradients
from mtparity.training.hardware import choose_hardware
from mtparity.training.run import train

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def test_a_failed_capture_falls_back_to_plain_calls(monkeypatch, capsys):
    def broken(function, example):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(executor, "capture", broken)
    hardware = dataclasses.replace(choose_hardware(tiny()), device=torch.device("cuda"))
    sums = executor.Executor(torch.sum, 2, hardware)(torch.arange(6))
    assert list(map(int, sums)) == [1, 5, 9]
    assert capsys.readouterr().out.count("capture failed") == 1


@needs_cuda
def test_batches_are_made_on_the_card():
    task = Parity(tiny(), "cuda")
    inputs, chains, _ = task.batch(3, 256)
    assert inputs.is_cuda and torch.equal(chains, task.batch(3, 256).chains)
    assert torch.equal(task.support.cpu(), Parity(tiny()).support)
    assert torch.equal(increments(chains).sum(dim=1), task.ones(inputs))


@needs_cuda
@pytest.mark.parametrize("compiled", [False, True])
def test_the_graphed_step_equals_the_cpus(compiled, capsys):
    config, on_card = tiny(precision="fp32"), tiny(precision="fp32", device="cuda")
    cpu = Gradients(scrambled(config), config, choose_hardware(config))
    cuda = Gradients(scrambled(config).cuda(), on_card, choose_hardware(on_card))
    for step in range(3):  # a replay must see new data
        batch = Parity(config).batch(step, 16)
        moved = batch._replace(inputs=batch.inputs.cuda(), chains=batch.chains.cuda())
        if compiled and step == 0:
            cuda.compile(moved)
        found, expected = [cuda(moved)], [cpu(batch)]
        found += [p.grad for p in cuda.parameters]
        expected += [p.grad for p in cpu.parameters]
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4, check_device=False)
    assert "failed" not in capsys.readouterr().out


@needs_cuda
@pytest.mark.parametrize("positions", ["rotary", "alibi"])
@pytest.mark.parametrize("compiled", [False, True])
def test_the_papers_shape_in_bf16_is_close_to_the_cpus_fp32(positions, compiled, capsys):
    """Only this shape and precision reach the fused attention kernels that real runs use."""
    settings = {"batch_size": 16, "model.positions": positions, "model.init": 0.1}
    gradients = []
    for device, precision in (("cpu", "fp32"), ("cuda", "bf16")):
        config = train_config(device=device, precision=precision, **settings)
        step = Gradients(GPT(config).to(device), config, choose_hardware(config))
        batch = Parity(config).batch(0, 16)
        batch = batch._replace(inputs=batch.inputs.to(device), chains=batch.chains.to(device))
        if compiled and device == "cuda":
            step.compile(batch)
        step(batch)
        gradients.append([p.grad.cpu() for p in step.parameters if p.ndim == 2])
    for exact, rounded in zip(*gradients, strict=True):
        assert (rounded - exact).norm() < 0.05 * exact.norm()
    assert "failed" not in capsys.readouterr().out


@needs_cuda
def test_the_graphed_decoder_equals_the_cpus(capsys):
    scores = []
    for device in ("cpu", "cuda"):
        config = tiny(device=device, precision="fp32", **{"eval.size": 1100})
        scores.append(Evaluator(scrambled(config).to(device), config, choose_hardware(config))())
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    assert "failed" not in capsys.readouterr().out


@needs_cuda
@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_a_run_moves_from_the_cpu_to_the_card_and_learns(tmp_path, recipe):
    settings = {"recipe": recipe, "optim.lr": 3e-3, "model.width": 32, "batch_size": 64}
    train(tiny(tmp_path, **settings))
    config = tiny(tmp_path, device="cuda", max_steps=3000, **settings)
    result = train(config)
    assert result["reached"] and result["device"] == "cuda"
    assert [row["step"] for row in curve(config)] == list(range(5, result["steps"] + 1, 5))
    assert mtparity.load_model(RunFolder.of(config).path).tokens.is_cpu
