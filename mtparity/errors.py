"""The ways in which a command ends early without a traceback."""

import signal


class UserError(ValueError):
    """A problem that the user can fix. The message is one line and names the cause."""


class Busy(UserError):
    """Another live process is writing the run."""


class Stopped(Exception):
    """A signal ended the work after it was saved."""

    def __init__(self, signum: int, detail: str) -> None:
        super().__init__(f"stopped by {signal.Signals(signum).name}: {detail}")
        self.exit_code = 128 + signum


def one_line(error: BaseException, limit: int = 300) -> str:
    """A library's error, cut down to fit in a message of ours."""
    return " ".join(str(error).split())[:limit] or type(error).__name__
