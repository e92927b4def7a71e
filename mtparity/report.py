"""Tables and figures from run folders: python -m mtparity.report out=runs"""

from omegaconf import DictConfig

from mtparity.cli import checked, run_command
from mtparity.config.sweep import ReportConfig


def main(settings: DictConfig) -> None:
    config = checked(ReportConfig, settings)

    from mtparity.reports.build import build_report

    build_report(config)


if __name__ == "__main__":
    run_command("report", main)
