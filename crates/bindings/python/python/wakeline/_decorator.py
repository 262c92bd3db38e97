"""A span as a decorator. The wrapper is the same kind of function as what it wraps."""

import functools
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._native import Span

Function = Callable[..., Any]


def decorate(span: Span, function: Any) -> Any:
    # Here, so that a script with no decorator does not pay for importing it.
    import inspect

    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(span, function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"a span cannot decorate {function!r}; put it on a function or a method")
    if inspect.iscoroutinefunction(function):
        wrapper = _coroutine(span, function)
    elif inspect.isasyncgenfunction(function):
        wrapper = _async_generator(span, function)
    elif inspect.isgeneratorfunction(function):
        wrapper = _generator(span, function)
        code = getattr(function, "__code__", None)
        if code is not None and code.co_flags & inspect.CO_ITERABLE_COROUTINE:
            wrapper = types.coroutine(wrapper)
    else:
        wrapper = _plain(span, function)
    return functools.wraps(function)(wrapper)


def _plain(span: Span, function: Function) -> Function:
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with span._copy():
            return function(*arguments, **keywords)

    return wrapper


def _generator(span: Span, function: Function) -> Function:
    def wrapper(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        inner = function(*arguments, **keywords)
        resume, value = inner.send, None
        # `yield from` would close `inner` without resuming this frame, and so outside the span.
        with span._copy():
            while True:
                try:
                    item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = inner.send, (yield item)
                except BaseException as error:
                    resume, value = inner.throw, error

    return wrapper


def _coroutine(span: Span, function: Function) -> Function:
    async def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with span._copy():
            return await function(*arguments, **keywords)

    return wrapper


def _first_step(inner: AsyncGenerator[Any, Any]) -> Any:
    """Hides `inner` from the event loop, which would close it while its wrapper does so too."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _async_generator(span: Span, function: Function) -> Function:
    async def wrapper(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*arguments, **keywords)
        step = _first_step(inner)
        with span._copy():
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except BaseException as error:
                    step = inner.athrow(error)

    return wrapper
