"""Learning parities from the chains of thought of many thinkers (arXiv 2604.24737)."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mtparity.model.gpt import GPT


def load_model(run_folder: str | Path) -> "GPT":
    """The trained model of a run, on the CPU: int64 [batch, length] -> [batch, length, 2]."""
    # Imported here so that commands can reject a bad setting before torch has loaded.
    from mtparity.training.state import stored_model

    return stored_model(Path(run_folder).expanduser())
