"""Writing files whole, and reading them back with a clear error if they are not."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtparity.errors import UserError, one_line

FORMAT = 1


def write_atomically(path: Path, content: str | bytes) -> None:
    """A kill at any moment leaves the old file or the new one, whole."""
    aside = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with aside.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    with reading(path):
        return known_format(json.loads(content), path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **content}, indent=1) + "\n")


def known_format(content: dict[str, Any], path: Path) -> dict[str, Any]:
    if content["format"] > FORMAT:
        raise UserError(f"{path} has format {content['format']}: it needs a newer mtparity")
    return content


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # damage can surface as almost any error in a parser
        raise UserError(
            f"{path} is damaged ({one_line(error, limit=80)}); restore it, "
            "or move its folder away to start again"
        ) from None
