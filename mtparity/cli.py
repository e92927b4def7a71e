"""What the commands share: Hydra on the way in, one-line errors on the way out."""

import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mtparity.config.schema import parse
from mtparity.errors import Stopped, UserError, one_line
from mtparity.resources import shipped

T = TypeVar("T")

# Keys that hold free text, which Hydra's grammar would otherwise split, convert or reject.
TEXT_KEYS = re.compile(
    r"out|wandb\.(project|entity|group)|slurm\.(partition|account|time|setup|options|python)"
)


def run_command(name: str, command: Callable[[DictConfig], None]) -> None:
    """Compose `conf/<name>.yaml` with the command line, and pass the settings to `command`."""
    failed = False

    @hydra.main(config_path=str(shipped("conf")), config_name=name, version_base="1.3")
    def main(config: DictConfig) -> None:
        # Under -m, one job's error leaves the others to run.
        nonlocal failed
        failed |= not succeeds(lambda: command(config))

    sys.argv[1:] = map(_for_hydra, sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise instead of printing
    if not succeeds(main) or failed:
        sys.exit(1)


def succeeds(work: Callable[[], object]) -> bool:
    """Do `work`. Print an expected error as one line; exit if a signal stopped it."""
    try:
        work()
        return True
    except (HydraException, OmegaConfBaseException) as error:
        cause = _explain(error)
    except (UserError, OSError) as error:
        cause = one_line(error, limit=2000)
    except MemoryError:
        cause = "out of memory; use smaller sizes"
    except Stopped as stopped:
        print(stopped, file=sys.stderr)
        sys.exit(stopped.exit_code)
    except KeyboardInterrupt:
        print("stopped by SIGINT", file=sys.stderr)
        sys.exit(130)
    print(f"error: {cause}", file=sys.stderr)
    return False


def checked(kind: type[T], config: DictConfig) -> T:
    return parse(kind, plain(config))


def plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def _for_hydra(argument: str) -> str:
    key, equals, value = argument.partition("=")
    if key.startswith("grid."):
        return f"++{argument}"  # any key may be a grid axis, so conf/ cannot list them
    if key in ("recipe", "experiment", "command"):
        return argument.lower()
    if not equals or not TEXT_KEYS.fullmatch(key):
        return argument
    # In both grammars a backslash is special only before the character that it escapes.
    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    if re.fullmatch(r"'[^']*'|\"[^\"]*\"|\[\S.*\]|\[\]|null", value, re.DOTALL):
        return f"{key}={value}"  # already written for Hydra
    value = re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), value)
    return f"{key}='{value}'"


def _explain(error: Exception) -> str:
    text = one_line(error, limit=2000)
    if unknown := re.match(r"Could not override '(.+?)'", text):
        return f"unknown key '{unknown[1]}' (--help lists the keys)"
    if missing := re.search(r"find '(\w+)/(.*?)' Available options in '\w+': (.*?) Config", text):
        return f"{missing[1]}={missing[2]}: choose from {', '.join(missing[3].split())}"
    if listed := re.match(r"Ambiguous value for argument '\+*(.+?)=(.+?)' ", text):
        return f"{listed[1]}={listed[2]}: write a list as [{listed[2]}], or add -m for a run each"
    if override := getattr(error, "override", None):
        return f"cannot read '{override}': settings are written key=value or key=[a,b]"
    return text.partition(" full_key:")[0]
