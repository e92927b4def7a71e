"""Train one model: python -m mtparity.train k=50 mode=multi"""

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.train import TrainConfig
from mtparity.training.run import train


def main(settings: DictConfig) -> None:
    train(checked(TrainConfig, settings))


if __name__ == "__main__":
    run_command("train", main)
