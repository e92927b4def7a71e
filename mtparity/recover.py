"""Samples needed to recover the support: python -m mtparity.recover learner=correlation"""

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.recover import RecoverConfig
from mtparity.recovery.run import recover


def main(settings: DictConfig) -> None:
    recover(checked(RecoverConfig, settings))


if __name__ == "__main__":
    run_command("recover", main)
