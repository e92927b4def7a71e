"""Run Algorithm 1: python -m mtparity.boost inputs=20 gates=4"""

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.boost import BoostConfig


def main(settings: DictConfig) -> None:
    config = checked(BoostConfig, settings)

    from mtparity.boosting.experiment import run_experiment

    run_experiment(config)


if __name__ == "__main__":
    run_command("boost", main)
