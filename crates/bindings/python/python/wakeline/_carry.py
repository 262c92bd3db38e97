"""Calls that are made inside a span and scopes of another task, thread or process."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from ._native import Inside, Link, awaiting, place

Place = tuple[tuple[Link, str] | None, list[str]]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _hide(error: BaseException, frames: int) -> None:
    """Takes this module's frames off the start of a traceback."""
    for _ in range(frames):
        # An exception's class may forbid assignments.
        BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)


def _call(where: Place, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        with Inside(*where):
            return function(*args, **kwargs)
    except BaseException as error:
        _hide(error, 1)
        raise


def carry(function: Callable[Arguments, Result], /) -> Callable[Arguments, Result]:
    """The function, made to run inside the caller's span and scopes wherever it is called.

    It can be pickled if the function can.
    """
    where = place()
    return function if where is None else functools.partial(_call, where, function)


@functools.lru_cache(maxsize=256)
def _caller(file: str, name: str, qualified_name: str, line: int) -> FunctionType:
    """A function that calls another with one argument, and shows in stacks as being there."""
    names: dict[str, Any] = {"co_filename": file, "co_name": name, "co_qualname": qualified_name}
    code = (lambda function, argument: function(argument)).__code__
    return FunctionType(code.replace(co_firstlineno=line, **names), {})


def wait_for_events(select: Callable[[float | None], Any], /, timeout: float | None = None) -> Any:
    """Calls a selector's `select` from the span and the line of the task that holds up the loop."""
    found = None if timeout == 0 else awaiting()
    try:
        if found is None:
            return select(timeout)
        frame, where = found
        code: Any = frame.f_code
        caller = _caller(code.co_filename, code.co_name, code.co_qualname, frame.f_lineno or 0)
        with Inside(*where):
            return caller(select, timeout)
    except BaseException as error:
        _hide(error, 1 if found is None else 2)
        raise
