"""Which code produced a result."""

import json
import platform
import shutil
import subprocess
from importlib import metadata
from typing import Any

from mtparity.resources import PACKAGE


def provenance() -> dict[str, Any]:
    versions = {name: _version(name) for name in ("mtparity", "torch", "numpy", "scipy")}
    return {"versions": {**versions, "python": platform.python_version()}, "commit": _commit()}


def _version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)


def _commit() -> str | None:
    """From git in a clone (ending in -dirty if it was edited), or from pip's record of the URL."""
    if (PACKAGE.parent / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        described = subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True)
        return described.stdout.strip() or None
    for found in metadata.distributions(name="mtparity"):
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
