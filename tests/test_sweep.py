import signal

import pytest
from helpers import arguments, command, read_csv, start, tiny, wait_until

from mtparity.config.schema import defaults, parse
from mtparity.config.sweep import SweepConfig
from mtparity.errors import UserError
from mtparity.runs.folder import RunFolder
from mtparity.sweeps.grid import grid_points
from mtparity.sweeps.local import slots
from mtparity.sweeps.plan import Plan
from mtparity.training.run import train


def listed(*args, **options):
    out, _ = command("sweep", *args, "dry_run=true", **options)
    return [line.split()[1] for line in out.splitlines() if line.startswith("new")]


def test_the_grid_goes_a_seed_at_a_time():
    points = grid_points({"k": [1, 2], "model": {"width": 8}, "seed": [0, 1]})
    assert [(point["seed"], point["k"]) for point in points] == [(0, 1), (0, 2), (1, 1), (1, 2)]
    assert {point["model.width"] for point in points} == {8}
    with pytest.raises(UserError, match="limit"):
        grid_points({"k": list(range(200)), "seed": list(range(200))})


def test_figures_4_and_5_share_runs_and_a_dry_run_writes_nothing(tmp_path):
    fig4, fig5 = (listed(f"experiment={name}", cwd=tmp_path) for name in ("fig4", "fig5"))
    assert (len(fig4), len(fig5)) == (18, 30) and set(fig4) < set(fig5)
    assert listed("experiment=fig5", "seed=0", cwd=tmp_path) == fig5[:10]
    assert listed("experiment=counting", cwd=tmp_path)[1].startswith("paper-d25-k25-multi")
    assert not list(tmp_path.iterdir())


def test_a_grid_names_the_same_runs_as_train(tmp_path):
    grid = ["grid.recipe=[paper,fast]", "grid.optim.eps=[1e-3,0.001]"]
    runs = [tiny(recipe=recipe, **{"optim.eps": 1e-3}) for recipe in ("paper", "fast")]
    assert listed(*arguments(tmp_path), *grid) == [RunFolder.of(run).path.name for run in runs]


def test_slots_fill_the_machine():
    settings = defaults("sweep")
    del settings["out"]
    config = parse(SweepConfig, settings | {"command": "train", "grid": {}})
    assert slots(config, "auto", cards=0, cores=3) == ["auto"] * 3
    assert slots(config, "auto", cards=2, cores=16) == ["cuda:0", "cuda:1"] * 4
    assert slots(config, "cuda:1", cards=0, cores=16) == ["cuda:1"] * 4


def test_a_failed_run_is_listed_and_finished_runs_are_not_repeated(tmp_path):
    args = [*arguments(tmp_path), "grid.optim.lr=[1e30,1e-4]"]
    out, err = command("sweep", *args, status=1)
    assert "NaN" in out and "1 of the runs failed" in err
    assert [row["status"] for row in read_csv(tmp_path / "runs.csv")] == ["done", "failed"]
    status, _ = command("status", f"out={tmp_path}")
    assert "1 failed, 1 done" in status and "NaN" in status
    plan = Plan.saved_in(tmp_path)[0]
    assert [plan.owed(name) is None for name in plan.runs] == [False, True]


def test_aligned_seeds_end_where_the_last_one_settled(tmp_path):
    settings = {"recipe": "fast", "mode": "single", "max_steps": 1000}
    command("sweep", *arguments(tmp_path, **settings), "grid.seed=[0,1]", "align=true")
    results = [RunFolder.of(tiny(tmp_path, seed=seed, **settings)).result() for seed in (0, 1)]
    settled = [result["steps_to_settle"] for result in results]
    assert len(set(settled)) == 2 and [result["steps"] for result in results] == [max(settled)] * 2


def test_aligning_leaves_runs_without_checkpoints_as_they_ended(tmp_path):
    settings = {"recipe": "fast", "mode": "single", "max_steps": 1000}
    runs = [tiny(tmp_path, seed=seed, **settings) for seed in (0, 1)]
    for run in runs:
        train(run)
    plan = Plan("train", runs, align=True)
    (lagging,) = filter(plan.owed, plan.runs)
    (tmp_path / lagging / "checkpoint.pt").unlink()
    assert not any(map(plan.owed, plan.runs))


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_sweep_saves_and_stops_its_workers(tmp_path, signum):
    folder = RunFolder.of(tiny(tmp_path))
    endless = arguments(tmp_path, max_steps=10**5, stop="never", save_seconds=10**6)
    process = start("sweep", *endless, "grid.seed=[0]")
    try:
        wait_until(folder.history)
        assert "1 running" in command("status", f"out={tmp_path}")[0]
    finally:
        process.send_signal(signum)
    process.communicate(timeout=60)
    assert process.returncode in (128 + signum, -signal.SIGKILL)
    wait_until(lambda: not folder.is_live())
    assert folder.checkpoint()["step"] >= folder.history()[-1]["step"]
