"""Spans, a logger and collectors for programs that Wakeline traces, and its logs as tables.

    with wakeline.span("load", epoch=3):
        ...

Under `wakeline run` this needs no set-up. Alone, a script can open a `Session` that writes a log.
With neither, nothing is recorded.
"""

# The compiled module calls into these. Importing them later would be I/O inside a span.
from . import _decorator, _executors, _frames  # noqa: F401
from ._carry import carry
from ._logger import debug, error, info, trace, warn
from ._native import (
    Gauge,
    Link,
    PortableSpan,
    Range,
    Region,
    Session,
    Span,
    Task,
    choose_counter_events,
    choose_counter_spans,
    current,
    enabled,
    log_enabled,
    measure,
    scope,
    set_log_level,
    set_tensor_budget,
    span,
    task,
    tensor,
)
from ._native import __version__ as __version__
from ._reading import Log, Table
from ._reading import open as open

# Without `open`, which `import *` would put over the built-in.
__all__ = [
    "Gauge",
    "Link",
    "Log",
    "PortableSpan",
    "Range",
    "Region",
    "Session",
    "Span",
    "Table",
    "Task",
    "carry",
    "choose_counter_events",
    "choose_counter_spans",
    "current",
    "debug",
    "enabled",
    "error",
    "info",
    "log_enabled",
    "measure",
    "scope",
    "set_log_level",
    "set_tensor_budget",
    "span",
    "task",
    "tensor",
    "trace",
    "warn",
]

if enabled():
    _executors.install()
