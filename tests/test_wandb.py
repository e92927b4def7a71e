import json
import struct
import threading

import pytest
import wandb
from helpers import arguments, command, curve, tiny
from wandb.proto.wandb_internal_pb2 import Record

from mtparity.runs import wandb_mirror
from mtparity.runs.folder import RunFolder
from mtparity.runs.wandb_dashboard import dashboard
from mtparity.training.run import train

BLOCK, HEADER = 32768, 7


def records(path):
    """An offline run's file: LevelDB's log format around protocol buffers."""
    content, at, pending = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(content):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        pending += content[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(pending)
            pending = b""


def logged(folder):
    def values(items):
        return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}

    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    found = {"rows": [], "summary": {}}
    for record in records(path):
        if record.HasField("run"):
            found.update(id=record.run.run_id, group=record.run.run_group)
            found["config"] = values(record.run.config.update)
        elif record.HasField("history"):
            found["rows"].append(values(record.history.item))
        found["summary"] |= values(record.summary.update)
    return found


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    """Two runs under Hydra's -m, one of them then continued, and their report."""
    out = tmp_path_factory.mktemp("mirrored")
    wandb_on = {"wandb.mode": "auto", "wandb.group": "g", "eval.threshold": 0.1}
    command("train", "-m", *arguments(out, mode="single,multi", max_steps=10, **wandb_on))
    configs = [tiny(out, mode=mode, **wandb_on) for mode in ("single", "multi")]
    first_id = logged(RunFolder.of(configs[1]).path)["id"]
    train(configs[1])
    command("report", f"out={out}")
    return out, configs, first_id


def test_one_wandb_run_for_each_training_run(mirrored):
    _, configs, first_id = mirrored
    single, multi = (logged(RunFolder.of(config).path) for config in configs)
    assert single["id"] != multi["id"] == first_id
    assert [row["step"] for row in single["rows"]] == [5, 10]
    assert [row["loss"] for row in multi["rows"]] == [row["loss"] for row in curve(configs[1])]
    assert (multi["group"], multi["config"]["k"], multi["config"]["mode"]) == ("g", 3, "multi")
    assert multi["summary"]["samples_to_threshold"] == 80


def test_the_dashboard_names_only_what_is_logged(mirrored):
    out, configs, _ = mirrored
    runs = [logged(folder) for folder in (out, *(RunFolder.of(c).path for c in configs))]
    history = {key for run in runs for row in run["rows"] for key in row}
    assert {"runs", "thresholds"} <= history
    workspace = dashboard("entity", "project")
    assert {key.name for key in workspace.runset_settings.groupby} <= set(runs[1]["config"])
    for panel in (panel for section in workspace.sections for panel in section.panels):
        match type(panel).__name__:
            case "LinePlot":
                assert {panel.x, *panel.y} <= history
            case "ScatterPlot":
                assert panel.x.name in runs[1]["config"] and panel.y.name in runs[1]["summary"]
            case _:
                assert set(panel.media_keys) <= history
    assert "samples_to_threshold" in workspace._to_model().spec.model_dump_json()


def test_online_only_with_a_key(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("NETRC", str(netrc := tmp_path / "netrc"))
    assert [wandb_mirror.choose_mode(mode)[0] for mode in ("auto", "online")] == ["offline"] * 2
    netrc.write_text("machine api.wandb.ai login user password " + "0" * 40)
    assert wandb_mirror.choose_mode("auto")[0] == "online"
    monkeypatch.setenv("WANDB_MODE", "offline")
    assert wandb_mirror.choose_mode("auto")[0] == "offline"


@pytest.mark.parametrize("fault", ["raises", "hangs"])
def test_a_broken_wandb_does_not_cost_the_run(tmp_path, monkeypatch, capsys, fault):
    released = threading.Event()

    def init(**settings):
        if fault == "hangs":
            released.wait()
        raise RuntimeError("the server is down")

    monkeypatch.setattr(wandb, "init", init)
    monkeypatch.setattr(wandb_mirror.Mirror, "patience", 1)
    assert train(tiny(tmp_path, **{"wandb.mode": "offline"}))["steps"] == 20
    assert ("wandb: gave up" if fault == "hangs" else "wandb: failed") in capsys.readouterr().out
    released.set()
