import dataclasses
import shutil

import pytest
import torch
from helpers import ROOT, read_csv, tiny

import mtparity
from mtparity.config.schema import parse
from mtparity.config.sweep import ReportConfig
from mtparity.config.train import TrainConfig
from mtparity.errors import UserError
from mtparity.reports import build, style
from mtparity.reports.collect import collect
from mtparity.reports.curves import seed_curves, seed_tails
from mtparity.runs.folder import RunFolder
from mtparity.training import hardware
from mtparity.training.run import train


def report(out):
    build.build_report(ReportConfig(out=str(out), wandb=tiny().wandb))


@pytest.fixture
def tables_only(monkeypatch):
    monkeypatch.setattr(build, "_figures", lambda *_: [])


def make_run(out, crossing, steps=100, **changes):
    """An unfinished run that is at chance before step `crossing` and perfect from it on."""
    config = tiny(out, **changes)
    folder = RunFolder.of(config)
    with folder.writing("train", config):
        folder.reopen(
            [
                {"step": s, "loss": 0.6, "accuracy": 1.0 if s >= crossing else 0.5, "tested": 64}
                for s in range(5, steps + 1, 5)
            ]
        )
    return folder


def test_known_curves_give_known_tables_and_all_figures(tmp_path):
    for k in (2, 4, 6):
        for seed in range(3):
            make_run(tmp_path, 20, k=k, seed=seed, mode="single")
            make_run(tmp_path, 10 * k, k=k, seed=seed)
    report(tmp_path)
    assert len(read_csv(tmp_path / "runs.csv")) == 18
    medians = [row["median_samples"] for row in read_csv(tmp_path / "thresholds.csv")]
    assert medians == ["320", "320", "320", "320", "640", "960"]
    fits = {row["mode"]: float(row["exponent"]) for row in read_csv(tmp_path / "fits.csv")}
    assert fits == pytest.approx({"single": 0, "multi": 1})
    for name in ("figure4", "figure5", "loss"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_runs_that_did_not_reach_stay_in_as_bounds(tmp_path):
    for seed, crossing in enumerate((10, 999, 999)):
        make_run(tmp_path, crossing, seed=seed)
    make_run(tmp_path, 10, steps=0, k=4)
    report(tmp_path)
    runs = read_csv(tmp_path / "runs.csv")
    assert [row["samples_to_threshold"] for row in runs] == ["160", "", "", ""]
    cell = read_csv(tmp_path / "thresholds.csv")[0]
    keys = ("runs", "reached", "median_samples", "median_at_least", "high")
    assert [cell[key] for key in keys] == ["3", "1", "", "1600", ""]


def test_pools_and_noise_get_figures_of_their_own(tmp_path):
    for pool, crossing in ((1, 10), (2, 999), ("all", 30)):
        make_run(tmp_path, crossing, **{"thinkers.pool": pool})
    make_run(tmp_path, 50, noise=0.01)
    report(tmp_path)
    drawn = {path.name for path in tmp_path.glob("against_*.png")}
    assert drawn == {"against_noise.png", "against_thinkers.pool.png"}


def test_only_seeds_are_averaged_and_a_copy_is_not_a_seed(tmp_path, tables_only):
    make_run(tmp_path, 10)
    make_run(tmp_path / "=copy", 10, steps=200)
    make_run(tmp_path, 20, seed=1, device="cuda", max_steps=7)
    make_run(tmp_path, 50, seed=2, **{"optim.lr": 0.01})
    report(tmp_path)
    cells = read_csv(tmp_path / "thresholds.csv")
    assert [(row["optim.lr"], row["runs"]) for row in cells] == [("0.0001", "2"), ("0.01", "1")]
    assert read_csv(tmp_path / "runs.csv")[0]["folder"].startswith("'=copy/")


def test_the_largest_fall_is_between_neighbouring_evaluations(tmp_path, tables_only):
    curve = enumerate([0.5, 0.875, 0.75, 0.125, 1.0], start=1)
    rows = [{"step": 5 * i, "loss": 0.6, "accuracy": value, "tested": 64} for i, value in curve]
    make_run(tmp_path, 10).reopen(rows)
    make_run(tmp_path, 10, seed=1)
    report(tmp_path)
    assert [row["largest_fall"] for row in read_csv(tmp_path / "runs.csv")] == ["0.625", "0"]


def test_a_row_says_where_its_run_was_trained_even_if_it_moved(tmp_path, tables_only, monkeypatch):
    def where():
        report(tmp_path)
        (row,) = read_csv(tmp_path / "runs.csv")
        return row["status"], row["device"], row["precision"]

    folder = RunFolder.of(tiny(tmp_path))
    monkeypatch.setattr(hardware, "native_bf16", lambda _: False)
    train(tiny(tmp_path, max_steps=5))
    (folder.path / "result.json").unlink()
    assert where() == ("unfinished", "cpu", "fp32")

    monkeypatch.setattr(hardware, "native_bf16", lambda _: True)
    train(tiny(tmp_path, max_steps=10))
    assert where() == ("done", "cpu", "fp32 + bf16")
    assert [attempt["step"] for attempt in folder.attempts()] == [0, 5]

    for name in ("result.json", "checkpoint.pt"):
        (folder.path / name).unlink()
    train(tiny(tmp_path, max_steps=5))
    assert where() == ("done", "cpu", "bf16")


def test_a_mean_curve_keeps_its_seeds(tmp_path):
    make_run(tmp_path, 10, steps=20)
    make_run(tmp_path, 20, steps=50, seed=1)
    steps, values = seed_curves(collect(tmp_path).training[0], "accuracy")
    assert steps == [5, 10, 15, 20] and values.mean(axis=0).tolist() == [0.5, 0.75, 0.75, 1]


def test_a_seed_that_outlasts_the_mean_is_still_drawn(tmp_path):
    make_run(tmp_path, 10, steps=20)
    make_run(tmp_path, 30, steps=35, seed=1)
    tails = seed_tails(collect(tmp_path).training[0], "accuracy", 20)
    assert tails == [([20, 25, 30, 35], [0.5, 0.5, 1, 1])]


@pytest.mark.parametrize(
    ("count", "rows", "letters"),
    [(1, 1, 14), (2, 3, 14), (1, 6, 55), (2, 2, 90), (3, 16, 15), (2, 16, 60)],
)
def test_legends_are_whole_and_cover_nothing(tmp_path, count, rows, letters):
    with style.figure(tmp_path / "curves", ["png"]) as drawn:
        drawn.set_dpi(style.STYLE["savefig.dpi"])
        for axes in style.panels(drawn, count):
            axes.set(xlabel="training steps", ylabel="training\nloss")
            for _ in range(rows):
                axes.plot([0, 1], label=("model.width=128, " * 9)[:letters])
        style.panel_legends(drawn)
    legends = [axes.get_legend().get_window_extent() for axes in drawn.axes]
    others = [part.get_window_extent() for axes in drawn.axes for part in (axes, axes.xaxis.label)]
    for box in legends:
        assert all(drawn.bbox.contains(*corner) for corner in box.corners())
        assert sum(map(box.overlaps, legends + others)) == 1  # itself


def test_d_equal_to_k_is_a_series_of_its_own(tmp_path, tables_only):
    for k in (2, 3, 4):
        make_run(tmp_path, 10 * k, k=k, d=k)
        make_run(tmp_path, 10, k=k)
    report(tmp_path)
    fits = {row["d"]: float(row["exponent"]) for row in read_csv(tmp_path / "fits.csv")}
    assert fits == pytest.approx({"6": 0, "k": 1})


def test_a_damaged_run_is_named_and_the_rest_reported(tmp_path, tables_only):
    windows = make_run(tmp_path, 10).path / "metrics.jsonl"
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n\r\n"))
    (make_run(tmp_path, 10, seed=1).path / "metrics.jsonl").write_text("nonsense\n")
    with pytest.raises(UserError, match=r"seed1.*metrics\.jsonl is damaged"):
        report(tmp_path)
    assert [row["samples_to_threshold"] for row in read_csv(tmp_path / "runs.csv")] == ["160"]


@pytest.mark.parametrize(
    "table", sorted(ROOT.glob("results/**/runs.csv")), ids=lambda p: p.parent.name
)
def test_published_tables_follow_from_the_published_runs(tmp_path, table, tables_only):
    skipped = shutil.ignore_patterns("*.csv", "*.pt", "wandb")
    report(shutil.copytree(table.parent, tmp_path / "copy", ignore=skipped))
    for published in table.parent.glob("*.csv"):
        assert read_csv(tmp_path / "copy" / published.name) == read_csv(published)


def test_a_run_stored_in_format_1_opens_and_continues(tmp_path):
    (folder,) = RunFolder.under(shutil.copytree(ROOT / "tests/stored", tmp_path / "runs"))
    config, before = parse(TrainConfig, folder.result()["config"]), folder.history()
    assert mtparity.load_model(folder.path)(torch.ones(1, 8, dtype=torch.int64)).shape == (1, 8, 2)
    train(dataclasses.replace(config, out=str(tmp_path / "runs"), max_steps=15))
    assert folder.history()[:-1] == before and folder.result()["steps"] == 15
