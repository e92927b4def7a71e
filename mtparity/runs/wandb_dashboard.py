"""The wandb dashboard: Figures 4 and 5, live."""

from importlib.util import find_spec
from typing import Any

from mtparity.config.train import WandbConfig
from mtparity.display import say
from mtparity.errors import UserError, one_line
from mtparity.runs.wandb_mirror import choose_mode


def dashboard(entity: str, project: str) -> Any:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    def curves(title: str, metric: str) -> Any:
        return panels.LinePlot(
            title=title, x="step", y=[metric], groupby_aggfunc="mean", groupby_rangefunc="stddev"
        )

    sections = {
        "Figure 4": [
            curves("Single thinker", "single/accuracy"),
            curves("Multiple thinkers", "multi/accuracy"),
        ],
        "Figure 5": [
            panels.ScatterPlot(
                title="Samples to the threshold (runs that reached it)",
                x=panels.Config("k"),
                y=panels.SummaryMetric("samples_to_threshold"),
                log_y=True,
            )
        ],
        "Training": [curves("Loss", "loss"), curves("Chains that miscount", "miscount_rate")],
        "Report": [panels.MediaBrowser(media_keys=[name]) for name in ("figure4", "figure5")],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Learning from multiple thinkers",
        sections=[
            workspaces.Section(name, shown, is_open=True) for name, shown in sections.items()
        ],
        # A cell is the runs that differ in their seed alone, so nothing else is averaged.
        runset_settings=workspaces.RunsetSettings(groupby=[workspaces.Config("cell")]),
    )


def publish_dashboard(config: WandbConfig) -> None:
    if not find_spec("wandb_workspaces"):
        raise UserError('the dashboard needs an extra: run pip install ".[dashboard]" in a clone')
    if config.entity is None:
        raise UserError("name the wandb user or team: wandb.entity=NAME")
    mode, reason = choose_mode(config.mode)
    if mode != "online":
        raise UserError(f"a dashboard is saved on the server, but wandb is {mode} ({reason})")
    workspace = dashboard(config.entity, config.project)
    try:
        say(f"dashboard: {workspace.save().url}")
    except Exception as error:
        raise UserError(f"wandb did not save the dashboard: {one_line(error)}") from None
