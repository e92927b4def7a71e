"""Choosing the device, the precision and when to compile, each with its reason."""

import contextlib
import math
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from mtparity.config.train import TrainConfig
from mtparity.errors import UserError
from mtparity.resources import usable_cores

# Arithmetic done before `compile=auto` compiles: about what compiling itself costs. Counting
# work instead of seconds makes a resumed run switch at the same step as an unbroken one.
FLOPS_BEFORE_COMPILING = {"cpu": 2e13, "cuda": 4e14}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    name: str
    threads: int
    precision: str
    compile_from: int | None  # the step, or None for never
    reasons: tuple[str, ...]

    def autocast(self) -> torch.autocast:
        # The cast cache cannot be captured in a CUDA graph.
        cache = self.device.type == "cpu"
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16", cache)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Set torch's global switches for a run, and put them back afterwards."""
        threads, matmul = torch.get_num_threads(), torch.get_float32_matmul_precision()
        prepare_thread()
        torch.set_float32_matmul_precision("high" if self.precision == "tf32" else "highest")
        try:
            with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
                yield
        finally:
            torch.set_num_threads(threads)
            torch.set_flush_denormal(False)
            torch.set_float32_matmul_precision(matmul)


def prepare_thread() -> None:
    # Each core takes whole micro-batches: that beats splitting every small product.
    torch.set_num_threads(1)
    # Sharp attention yields weights below 1e-38, which some CPUs multiply very slowly.
    torch.set_flush_denormal(True)
    # Once glibc has freed a block this large, it keeps smaller ones instead of handing them back
    # to the kernel, and so spares each micro-batch a thousand page faults.
    torch.empty(31 * 2**20, dtype=torch.uint8)


def choose_hardware(config: TrainConfig) -> Hardware:
    device, why_device = _choose_device(config.device)
    precision, why_precision = _choose_precision(config.precision, device)
    compile_from, why_compile = _choose_compilation(config, device)
    threads = min(torch.get_num_threads(), usable_cores())
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = str(torch.cpu.get_capabilities().get("cpu_name", "CPU"))
    size = f", {threads} thread{'s' * (threads > 1)}" if device.type == "cpu" else ""
    reasons = (
        f"device: {device}, {name}{size} ({why_device})",
        f"precision: {precision} ({why_precision})",
        f"compile: {why_compile}",
    )
    return Hardware(device, name, threads, precision, compile_from, reasons)


def _choose_device(asked: str) -> tuple[torch.device, str]:
    cards = torch.cuda.device_count() if asked != "cpu" and torch.cuda.is_available() else 0
    if asked == "auto":
        if cards:
            return torch.device("cuda"), "CUDA is available"
        return torch.device("cpu"), "no CUDA device found"
    device = torch.device(asked)
    if device.type == "cuda" and (device.index or 0) >= cards:
        raise UserError(f"device={asked}: no such device; torch sees {cards} CUDA devices here")
    return device, "as asked"


def native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        # Older cards claim bf16 but emulate it.
        return torch.cuda.get_device_capability(device) >= (8, 0)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _choose_precision(asked: str, device: torch.device) -> tuple[str, str]:
    native = native_bf16(device)
    if asked == "auto":
        return ("bf16", "native here") if native else ("fp32", "no native bf16 here")
    if asked == "tf32" and not (device.type == "cuda" and native):
        raise UserError("precision=tf32 needs a CUDA device of compute capability 8.0 or later")
    emulated = asked == "bf16" and not native
    return asked, "as asked; emulated here, so slow" if emulated else "as asked"


def _choose_compilation(config: TrainConfig, device: torch.device) -> tuple[int | None, str]:
    if config.compile is False:
        return None, "no (compile=false)"
    if config.compile is True:
        return 0, "yes (compile=true)"
    if device.type == "cpu" and not shutil.which(os.environ.get("CXX", "c++")):
        return None, "no (no C++ compiler found)"
    step_flops = 6 * config.model.parameters * config.length * config.batch_size
    step = math.ceil(FLOPS_BEFORE_COMPILING[device.type] / step_flops)
    return step, f"after step {step:,} (a shorter run would not gain)"
