"""Has the interpreter say when a generator or coroutine that holds a block stops and goes on."""

import opcode  # noqa: F401 (the compiled module reads it)
import sys
from types import CodeType

from . import _native

# The two that Python reserves for no kind of tool.
_FREE_TOOLS = 4, 3

if sys.version_info >= (3, 12):
    _monitoring, _events = sys.monitoring, sys.monitoring.events
    _CALLBACKS = {
        _events.PY_START: _native.frame_resumes,
        _events.PY_RESUME: _native.frame_resumes,
        _events.PY_THROW: _native.frame_is_thrown_into,
        _events.PY_YIELD: _native.frame_yields,
        _events.PY_RETURN: _native.frame_ends,
        _events.PY_UNWIND: _native.frame_ends,
    }
    # These cannot be asked for in one function alone.
    _EVERYWHERE = _events.PY_THROW | _events.PY_UNWIND

    def _tool() -> int | None:
        for tool in _FREE_TOOLS:
            try:
                _monitoring.use_tool_id(tool, __name__)
            except ValueError:
                if _monitoring.get_tool(tool) != __name__:
                    continue
            if _monitoring.get_events(tool) != _EVERYWHERE:
                for event, callback in _CALLBACKS.items():
                    _monitoring.register_callback(tool, event, callback)
                _monitoring.set_events(tool, _EVERYWHERE)
            return tool
        return None

    def watch(code: CodeType) -> bool:
        """Asks for the events of one function, and says whether they will come."""
        tool = _tool()
        if tool is not None:
            _monitoring.set_local_events(tool, code, sum(_CALLBACKS) - _EVERYWHERE)
        return tool is not None
