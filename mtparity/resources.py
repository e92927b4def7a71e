"""What the installation and the machine provide: shipped folders and CPU cores."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def shipped(name: str) -> Path:
    """`conf` or `slurm`: inside the package in a wheel, beside it in a clone."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def usable_cores() -> int:
    """Cores that this process may run on, which under Slurm are fewer than the node has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
