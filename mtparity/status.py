"""What is done, running and failed: python -m mtparity.status out=runs"""

from pathlib import Path

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.sweep import StatusConfig
from mtparity.sweeps.status import show_status


def main(settings: DictConfig) -> None:
    show_status(Path(checked(StatusConfig, settings).out).expanduser())


if __name__ == "__main__":
    run_command("status", main)
