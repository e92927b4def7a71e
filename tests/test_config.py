import dataclasses

import pytest
from helpers import TINY, tiny

from mtparity.config.schema import flatten, identity, parse
from mtparity.config.train import TrainConfig, train_config
from mtparity.errors import UserError
from mtparity.runs.folder import RunFolder


def name(config):
    return RunFolder.of(config).path.name


def test_folder_names_are_stable():
    assert name(train_config()) == "paper-d100-k50-multi-seed0-5bea5c2828"


def test_a_run_stored_without_the_optional_keys_keeps_its_name():
    stored = dataclasses.asdict(train_config())
    del stored["noise"], stored["thinkers"], stored["optim"]["warmup"]
    assert name(parse(TrainConfig, stored)) == name(train_config())


def test_every_setting_but_the_operational_ones_renames_the_folder():
    other = {
        "mode": "single",
        "recipe": "fast",
        "precision": "bf16",
        "noise": 0.1,
        "thinkers.pool": 2,
        "thinkers.choice": "adversary",
        "model.positions": "learned",
        "model.embedding_init": 0.5,
        "model.query_init": 0,
        "optim.name": "soap",
        "optim.betas": [0.5, 0.5],
        "optim.embedding_lr": 0.5,
        "optim.warmup": 1,
        "optim.average": 0.1,
        "eval.threshold": 0.5,
        "eval.early_exit": False,
        "seed": 1,
    }
    changes = {k: other[k] if k in other else v * 2 for k, v in identity(tiny()).items()} | other
    operational = {"max_steps": 9, "min_steps": 9, "stop": "never", "save_seconds": 1}
    operational |= {"device": "auto", "compile": True, "out": "elsewhere", "wandb.project": "p"}
    untested = set(flatten(dataclasses.asdict(tiny()))) - set(changes) - set(operational)
    assert untested == {"thinkers.identities", "wandb.mode", "wandb.entity", "wandb.group"}
    names = {name(tiny(**{key: value})) for key, value in changes.items()}
    assert len(names) == len(changes) and name(tiny()) not in names
    assert name(tiny(**operational)) == name(tiny())


def test_values_as_people_type_them():
    typed = tiny(
        mode=" Multi", k=3.0, noise=0, device="CPU", **{"optim.lr": "1e-4", "max_steps": 2e1}
    )
    assert typed == tiny() and name(typed) == name(tiny())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": 7}, "k=7 is larger than d=6"),
        ({"k": 0}, "k=0"),
        ({"k": 2.5}, "k=2.5"),
        ({"k": True}, "k=True"),
        ({"d": 10**6}, "2048"),
        ({"mode": "both"}, "'single', 'multi' or 'e2e'"),
        ({"noise": 0.5}, "noise=0.5"),
        ({"seed": -1}, "seed=-1"),
        ({"model.heads": 3}, "not divisible"),
        ({"model.heads": 16}, "even"),
        ({"model.width": 2**20}, "limit"),
        ({"batch_size": 10**9}, "limit"),
        ({"optim.lr": float("nan")}, "optim.lr"),
        ({"model.widht": 8}, "did you mean 'model.width'"),
        ({"device": "tpu"}, "device=tpu"),
        ({"recipe": "slow"}, "fast, paper"),
        ({"thinkers.pool": 7}, "6 orders"),
        ({"thinkers.identities": "given"}, "numbered pool"),
        ({"thinkers.pool": 2, "mode": "single"}, "mode=multi only"),
    ],
)
def test_bad_settings_name_their_cause(changes, cause):
    with pytest.raises(UserError, match=cause) as raised:
        train_config(**TINY | changes)
    assert "\n" not in str(raised.value)
