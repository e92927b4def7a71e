"""Time mtparity beside Hugging Face's GPT-2, and print Markdown tables.

Each contender lives in a process of its own, so that its start-up and peak memory are its own.
The processes take turns, so that a machine whose speed drifts treats them all alike.
"""

import argparse
import dataclasses
import itertools
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any
from unittest import mock

SHAPES: dict[str, dict[str, int]] = {
    "k=50": {"k": 50},
    "k=10": {"k": 10},
    "k=90": {"k": 90},
    "d=20": {"d": 20, "k": 10},
    "width=256": {"model.width": 256},
    "d=1000": {"d": 1000, "batch_size": 16, "eval.size": 128},  # the peer's memory sets the sizes
}
# Makes glibc keep freed memory, which spares GPT-2's large tensors their page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
Work = dict[str, Callable[[], object]]


@dataclasses.dataclass(frozen=True)
class Contender:
    name: str
    positions: str = "learned"
    attention: str | None = None  # set for the peer
    bf16: bool = False
    compile: str | None = None
    keep_memory: bool = False


def settings(shape: dict[str, Any], device: str, positions: str = "learned") -> Any:
    from mtparity.config.train import train_config

    return train_config(**{**shape, "device": device, "model.positions": positions})


def ours(contender: Contender, config: Any) -> Work:
    from mtparity.task.parity import Parity
    from mtparity.training.evaluation import Evaluator
    from mtparity.training.gradients import Gradients
    from mtparity.training.hardware import choose_hardware, prepare_thread
    from mtparity.training.state import State

    hardware = choose_hardware(config)
    prepare_thread()
    task, state = Parity(config, hardware.device), State(config, hardware.device)
    gradients, steps = Gradients(state.model, config, hardware), itertools.count(1)

    def compile_step() -> None:
        gradients.compile(task.batch(0, config.batch_size))

    def step() -> None:
        gradients(task.batch(number := next(steps), config.batch_size))
        state.optimiser.step(number)

    evaluate = Evaluator(state.predictor, config, hardware)
    return {"step": step, "compile": compile_step, "evaluate": evaluate}


def peer(contender: Contender, config: Any) -> Work:
    import torch
    from peer import gpt2

    from mtparity.model.gpt import GPT
    from mtparity.task.parity import Parity

    device, k, stock = config.device, config.k, contender.name == "stock"
    torch.set_float32_matmul_precision("high" if contender.bf16 else "highest")
    model = gpt2(config, GPT(config), str(contender.attention)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), config.optim.lr, fused=not stock or None)
    task, steps = Parity(config, device), itertools.count(1)
    test = task.batch(0, config.eval.size).inputs

    def loss_of(inputs: torch.Tensor, chains: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, contender.bf16):
            logits = model(torch.cat([inputs, chains[:, :-1]], 1), use_cache=False).logits
        return torch.nn.functional.cross_entropy(
            logits[:, -k:].flatten(0, 1).float(), chains.flatten()
        )

    loss: Callable[..., torch.Tensor] = loss_of

    def compile_step() -> None:
        nonlocal loss
        loss = torch.compile(loss_of, mode=contender.compile)
        step()

    def step() -> None:
        loss(*task.batch(next(steps), config.batch_size)[:2]).backward()
        optimiser.step()
        optimiser.zero_grad()

    def evaluate() -> None:
        with torch.autocast(device, torch.bfloat16, contender.bf16):
            for inputs in test.split(256 if device == "cpu" else len(test)):
                mask = torch.ones_like(inputs)
                model.generate(inputs, attention_mask=mask, max_new_tokens=k, do_sample=False)

    return {"step": step, "compile": compile_step, "evaluate": evaluate}


def serve(pipe: Connection, contender: Contender, shape: dict[str, Any], device: str) -> None:
    """Answer each (work, repeats) with the seconds for one, and the peak memory in MiB."""
    import torch

    sys.stdout = sys.stderr  # the tables own standard output
    config = settings(shape, device, contender.positions)
    work = (peer if contender.attention else ours)(contender, config)
    while True:
        name, repeats = pipe.recv()
        began = time.perf_counter()
        for _ in range(repeats):
            work[name]()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        if device == "cuda":
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_reserved()
        pipe.send(((time.perf_counter() - began) / repeats, peak / 2**20))


class Runner:
    def __init__(self, contender: Contender, shape: dict[str, Any], device: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.contender, self.repeats = contender, 20 if device == "cuda" else 1
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, contender, shape, device))
        self.began = time.perf_counter()
        self.process.daemon = True
        with mock.patch.dict(os.environ, KEEP_MEMORY if contender.keep_memory else {}):
            self.process.start()
        theirs.close()
        self.pipe.send(("step", 1))
        self.start_up = self.compiling = self.peak = 0.0

    def ready(self) -> "Runner":
        """As in a real run, the first step comes before any compiling."""
        self.pipe.recv()
        self.start_up = time.perf_counter() - self.began
        if self.contender.compile:
            self.compiling = self.time("compile")
            self.time("step")
        return self

    def time(self, work: str) -> float:
        self.pipe.send((work, self.repeats if work == "step" else 1))
        seconds, self.peak = self.pipe.recv()
        return float(seconds)


def in_turns(runners: list[Runner], work: str, rounds: int) -> list[float]:
    times = [[runner.time(work) for runner in runners] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def matrix_peak(device: str, bf16: bool) -> float:
    """Operations a second in one large product."""
    import torch

    size = 8192 if device == "cuda" else 2048
    matrix = torch.randn(size, size, device=device, dtype=torch.bfloat16 if bf16 else None)
    best = float("inf")
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        best = min(best, time.perf_counter() - began)
    return 2 * size**3 / best


def step_operations(config: Any) -> float:
    """In the products that our step needs: forward and backward, causal attention halved."""
    width, depth, length, k = config.model.width, config.model.depth, config.length, config.k
    dense = width**2 * (length * (12 * depth - 3 - 10) + 10 * k)
    attention = width * ((depth - 1) * length**2 + k * (2 * length - k))
    return float(6 * config.batch_size * (dense + attention))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def tune_peer(shape: dict[str, Any], args: argparse.Namespace, bf16: bool) -> Contender:
    modes: list[str | None] = [None]
    if not args.no_compile:
        modes += ["default", "reduce-overhead"] if args.device == "cuda" else ["default"]
    table("GPT-2 set-up", "step (ms)")
    times: dict[Contender, float] = {}

    def attempt(contender: Contender) -> None:
        runner = Runner(contender, shape, args.device).ready()
        times[contender] = min(runner.time("step") for _ in range(3))
        runner.process.kill()
        row(
            f"{contender.attention} attention, {'bf16' if bf16 else 'fp32'}, "
            f"compile={contender.compile}{', freed memory kept' * contender.keep_memory}",
            f"{times[contender] * 1e3:.1f}",
        )

    for attention, mode in itertools.product(("sdpa", "eager"), modes):
        attempt(Contender("tuned", attention=attention, bf16=bf16, compile=mode))
    if args.device == "cpu":
        attempt(dataclasses.replace(min(times, key=times.__getitem__), keep_memory=True))
    return min(times, key=times.__getitem__)


def compare(shape: dict[str, Any], args: argparse.Namespace, tuned: Contender, peak: float) -> None:
    mode = None if args.no_compile else "default"
    contenders = [
        Contender("stock", attention="sdpa"),
        tuned,
        Contender("mtparity", compile=mode),
        Contender("mtparity, default positions", "rotary", compile=mode),
    ]
    runners = [Runner(contender, shape, args.device).ready() for contender in contenders]
    if args.device == "cuda":  # graphs are captured on first use
        in_turns(runners, "evaluate", 1)
    steps = in_turns(runners, "step", args.rounds)
    evaluations = in_turns(runners, "evaluate", 1)
    operations = step_operations(settings(shape, args.device))
    for runner, step, evaluation in zip(runners, steps, evaluations, strict=True):
        runner.process.kill()
        is_peer = runner.contender.attention
        row(
            f"GPT-2, {runner.contender.name}" if is_peer else runner.contender.name,
            f"{step * 1e3:.1f}",
            f"{steps[0] / step:.2f}x, {steps[1] / step:.2f}x",
            "" if is_peer else f"{operations / step / peak:.0%}",
            f"{evaluation:.3g}",
            f"{min(evaluations[:2]) / evaluation:.2f}x",
            f"{runner.start_up:.1f}",
            f"{runner.compiling:.0f}",
            f"{runner.peak:,.0f}",
        )


def packed(shape: dict[str, Any], args: argparse.Namespace) -> None:
    """Several runs at once on one device, as the sweeper packs them."""
    contender = Contender("mtparity", compile=None if args.no_compile else "default")
    runners = [Runner(contender, shape, args.device) for _ in range(args.packed)]
    for runner in runners:
        runner.ready()
    steps = 10 * runners[0].repeats
    for runner in runners:
        runner.pipe.send(("step", steps))
    seconds = max(runner.pipe.recv()[0] for runner in runners)
    for runner in runners:
        runner.process.kill()
    samples = args.packed * settings(shape, args.device).batch_size / seconds
    print(f"\n{args.packed} runs at once: {samples:,.0f} samples a second in all", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=5, help="turns that each takes at a step")
    parser.add_argument("--eval-size", type=int, help="instead of 2,048 inputs")
    parser.add_argument("--no-compile", action="store_true", help="for either side")
    parser.add_argument("--packed", type=int, default=0, help="also time so many runs at once")
    args = parser.parse_args()

    import torch
    import transformers

    from mtparity.training.hardware import choose_hardware

    hardware = choose_hardware(settings({}, args.device))
    bf16 = hardware.precision == "bf16"
    peak = matrix_peak(args.device, bf16)
    print(
        f"{hardware.name}, {hardware.threads} threads, {hardware.precision}; torch "
        f"{torch.__version__}, transformers {transformers.__version__}; "
        f"matrix peak {peak / 1e9:,.0f} GFLOP/s"
    )
    size = {"eval.size": args.eval_size} if args.eval_size else {}
    tuned = tune_peer(SHAPES[args.shapes[0]], args, bf16)
    for name in args.shapes:
        table(
            name,
            "step (ms)",
            "against stock, tuned",
            "of matrix peak",
            "evaluation (s)",
            "against the faster GPT-2",
            "to first step (s)",
            "compiling (s)",
            "peak memory (MiB)",
        )
        compare(SHAPES[name] | size, args, tuned, peak)
        if args.packed and name == args.shapes[0]:
            packed(SHAPES[name], args)


if __name__ == "__main__":
    main()
