"""Sends the records of the standard `logging` module to Wakeline's logger."""

import logging

from ._logger import Level
from ._native import log_enabled, write_log

__all__ = ["Handler"]

_LEVELS: list[tuple[int, Level]] = [
    (logging.ERROR, "error"),
    (logging.WARNING, "warn"),
    (logging.INFO, "info"),
    (logging.DEBUG, "debug"),
]


class Handler(logging.Handler):
    """Writes each record to standard error in one write, if WAKELINE_LOG enables its level."""

    def emit(self, record: logging.LogRecord) -> None:
        level: Level = next((name for least, name in _LEVELS if record.levelno >= least), "trace")
        if not log_enabled(level):
            return
        try:
            place = record.pathname, record.lineno or 0, record.funcName or ""
            write_log(level, *place, self.format(record))
        except Exception:
            self.handleError(record)
