"""The commands that make run folders, and the class of each one's settings."""

from mtparity.config.boost import BoostConfig
from mtparity.config.recover import RecoverConfig
from mtparity.config.train import TrainConfig

RunConfig = TrainConfig | RecoverConfig | BoostConfig

CONFIGS: dict[str, type[RunConfig]] = {
    "train": TrainConfig,
    "recover": RecoverConfig,
    "boost": BoostConfig,
}
