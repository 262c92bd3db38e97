"""Messages for the text logger. Arguments are formatted with `%`, and only if the level is on."""

import sys
from typing import Literal

from ._native import log_enabled, write_log

Level = Literal["error", "warn", "info", "debug", "trace"]


def _log(level: Level, message: object, arguments: tuple[object, ...]) -> None:
    if not log_enabled(level):
        return
    text = str(message)
    if arguments:
        try:
            text %= arguments
        except (TypeError, ValueError):
            # Raising would make the program's behaviour depend on the level.
            text = f"{text} {arguments!r}"
    # There is no caller where `atexit` or a new thread calls `info` itself.
    frame = sys._getframe(1).f_back
    if frame is None:
        write_log(level, "", 0, "", text)
    else:
        write_log(level, frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name, text)


def error(message: object, /, *arguments: object) -> None:
    """Logs that something failed."""
    _log("error", message, arguments)


def warn(message: object, /, *arguments: object) -> None:
    """Logs that something may be wrong."""
    _log("warn", message, arguments)


def info(message: object, /, *arguments: object) -> None:
    """Logs progress."""
    _log("info", message, arguments)


def debug(message: object, /, *arguments: object) -> None:
    """Logs detail for the program's developers."""
    _log("debug", message, arguments)


def trace(message: object, /, *arguments: object) -> None:
    """Logs yet more detail."""
    _log("trace", message, arguments)
