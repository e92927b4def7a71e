"""Create the wandb dashboard: python -m mtparity.dashboard wandb.entity=TEAM"""

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.sweep import ReportConfig
from mtparity.runs.wandb_dashboard import publish_dashboard


def main(settings: DictConfig) -> None:
    publish_dashboard(checked(ReportConfig, settings).wandb)


if __name__ == "__main__":
    run_command("dashboard", main)
