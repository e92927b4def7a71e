"""The run folder. This is the only module that knows its files; docs/training.md lists them."""

import contextlib
import dataclasses
import hashlib
import io
import json
import os
import secrets
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mtparity.config.schema import identity
from mtparity.errors import Busy, UserError
from mtparity.runs.files import (
    FORMAT,
    known_format,
    read_json,
    reading,
    write_atomically,
    write_json,
)
from mtparity.runs.record import Result, Row


def recorded(config: Any) -> dict[str, Any]:
    """Settings as they are stored. Results get published, so `out` is relative where it can be."""
    out = Path(config.out)
    out = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
    return dataclasses.asdict(config) | {"out": str(out)}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def cell_name(config: Any) -> str:
    """Shared by the runs that differ in their seed alone."""
    settings = {key: value for key, value in identity(config).items() if key != "seed"}
    return f"{config.label.removesuffix(f'-seed{config.seed}')}-{digest(settings)}"


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def of(cls, config: Any) -> "RunFolder":
        """The folder of a command's settings: a label to read, and a hash of all that matters."""
        return cls(Path(config.out).expanduser() / f"{config.label}-{digest(identity(config))}")

    @classmethod
    def under(cls, root: Path) -> list["RunFolder"]:
        found = []
        for folder, subfolders, files in os.walk(root, followlinks=True):
            if "run.json" in files or "result.json" in files:
                found.append(Path(folder))
                subfolders.clear()
        return [cls(path) for path in sorted(found)]

    @property
    def curves(self) -> Path:
        return self.path / "curves.png"

    @property
    def log(self) -> Path:
        """What the run printed, when a sweep started it."""
        return self.path / "output.log"

    @contextlib.contextmanager
    def writing(self, command: str, config: Any) -> Iterator[None]:
        """Be the folder's only writer. The lock dies with the process."""
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=1)  # long enough to outwait `is_live`
        except Timeout:
            raise Busy(f"another process is already writing {self.path}") from None
        except OSError as error:
            raise UserError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            if self.description() is None:
                run = {"command": command, "id": secrets.token_hex(6), "config": recorded(config)}
                write_json(self.path / "run.json", run)
            for stale in (self.path / "failure.txt", *self.path.glob("*.partial")):
                stale.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def is_live(self) -> bool:
        if not (self.path / ".lock").exists():
            return False
        try:
            with FileLock(self.path / ".lock", timeout=0):
                return False
        except Timeout:
            return True
        except PermissionError:  # someone else's folder, or a read-only copy
            return False

    def description(self) -> dict[str, Any] | None:
        """The command, a unique id and the settings that the run began with."""
        return read_json(self.path / "run.json")

    def attempts(self) -> list[dict[str, Any]]:
        """Where the run was trained: each entry holds from its `step` until the next one's."""
        return list((self.description() or {}).get("attempts", []))

    def begin_attempt(self, step: int, where: dict[str, Any]) -> None:
        """An attempt that began at `step` or later has left no training behind, and is dropped."""
        kept = [attempt for attempt in self.attempts() if attempt["step"] < step]
        run = (self.description() or {}) | {"attempts": [*kept, {"step": step, **where}]}
        write_json(self.path / "run.json", run)

    def unique_id(self) -> str:
        """Drawn when the folder was made, so that a run trained anew is a new run."""
        return str((self.description() or {})["id"])

    def result(self) -> Result | None:
        return read_json(self.path / "result.json")

    def has_result(self) -> bool:
        return (self.path / "result.json").exists()

    def write_result(self, result: Result) -> None:
        write_json(self.path / "result.json", result)

    def reopen(self, history: Sequence[Row]) -> None:
        """Go on from a checkpoint: the run has no result, and later evaluations will be redone."""
        (self.path / "result.json").unlink(missing_ok=True)
        write_atomically(self.path / "metrics.jsonl", "".join(map(_line, history)))

    def append(self, row: Row) -> None:
        with (self.path / "metrics.jsonl").open("a") as file:
            file.write(_line(row))

    def history(self) -> list[Row]:
        path = self.path / "metrics.jsonl"
        # What follows the last newline is a row that is still being written, or was cut short.
        *lines, last = path.read_bytes().split(b"\n") if path.exists() else [b""]
        with reading(path):
            rows = [json.loads(line) for line in lines if line.strip()]
        with contextlib.suppress(ValueError):
            rows.append(json.loads(last))
        return rows

    def failure(self) -> str | None:
        path = self.path / "failure.txt"
        return path.read_text(encoding="utf-8") if path.exists() else None

    def write_failure(self, cause: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path / "failure.txt", cause)

    def has_checkpoint(self) -> bool:
        return (self.path / "checkpoint.pt").exists()

    def write_checkpoint(self, state: dict[str, Any]) -> None:
        import torch

        buffer = io.BytesIO()
        torch.save({"format": FORMAT, **state}, buffer)
        write_atomically(self.path / "checkpoint.pt", buffer.getvalue())

    def checkpoint(self, device: str = "cpu") -> dict[str, Any] | None:
        import torch

        path = self.path / "checkpoint.pt"
        if not path.exists():
            return None
        content = io.BytesIO(path.read_bytes())
        with reading(path):
            # torch does not verify the checksums that it writes.
            if member := zipfile.ZipFile(content).testzip():
                raise ValueError(f"wrong checksum for {member}")
            content.seek(0)
            return known_format(torch.load(content, device, weights_only=True), path)


def _line(row: Row) -> str:
    return json.dumps(row) + "\n"
