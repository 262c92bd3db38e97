"""Has the interpreter say when a generator or coroutine that holds a block stops and goes on."""

import functools
import opcode
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import _native

# The two that Python reserves for no kind of tool.
_FREE_TOOLS = 4, 3


def instruction(frame: FrameType) -> str:
    """The name of the instruction that a frame is at."""
    # Caches follow an instruction, and have the code 0.
    codes = frame.f_code.co_code[: frame.f_lasti + 1 : 2]
    return opcode.opname[codes.rstrip(b"\0")[-1]]


@functools.lru_cache(maxsize=256)
def _caller(file: str, name: str, qualified_name: str, line: int) -> FunctionType:
    names: dict[str, Any] = {"co_filename": file, "co_name": name, "co_qualname": qualified_name}
    code = (lambda function, argument: function(argument)).__code__
    return FunctionType(code.replace(co_firstlineno=line, **names), {})


def caller_at(frame: FrameType) -> FunctionType:
    """A function that calls another with one argument, and shows in stacks as the frame does."""
    code: Any = frame.f_code
    return _caller(code.co_filename, code.co_name, code.co_qualname, frame.f_lineno or 0)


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
