"""Train one model: python -m mtparity.train k=50 mode=multi"""

from typing import Any

from mtparity.cli import run_command
from mtparity.config.schema import parse
from mtparity.config.train import TrainConfig
from mtparity.training.run import train


def main(settings: dict[str, Any]) -> None:
    train(parse(TrainConfig, settings))


if __name__ == "__main__":
    run_command("train", main)
