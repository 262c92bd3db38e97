"""The spans of a decorated generator or coroutine, which leave the thread while it is suspended."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any

from ._native import Link, PortableSpan, Region, Span, swap_flow

# A new asyncio task copies this, and so learns in which span it was created.
_innermost: ContextVar[Link | None] = ContextVar("wakeline_innermost", default=None)

# The flow of each span that is open in one.
_owners: dict[Span, Flow] = {}


class Flow:
    """One call of a decorated function, with the `with` spans that are open inside it."""

    def __init__(self, span: Span, *, is_async: bool) -> None:
        caller = swap_flow(None)
        swap_flow(caller)
        # Only a task's first step has no caller on the thread.
        around = _innermost.get() if is_async and caller is None else None
        self._span = span
        # Outermost first.
        self.held: dict[Span, PortableSpan] = {span: span._start_in(around)}
        # Those that the thread is in; None while suspended.
        self._visits: dict[Span, Region] | None = None

    def step(self, resume: Callable[..., Any], *arguments: Any) -> Any:
        """Calls `resume` with the thread inside the flow's spans."""
        before = _innermost.set(self._link())
        caller = swap_flow(self)
        visits: dict[Span, Region] = {}
        self._visits = visits
        try:
            for span in tuple(self.held):
                self._visit(span)
            return resume(*arguments)
        finally:
            swap_flow(caller)
            self._visits = None
            for visit in reversed(visits.values()):
                visit.__exit__(None, None, None)
            _innermost.reset(before)

    def begin(self, span: Span) -> None:
        self.held[span] = span.start()
        _owners[span] = self
        self._visit(span)
        _innermost.set(self._link())

    def end(self, span: Span) -> None:
        ending = self.held.pop(span)
        if self._visits is not None and span in self._visits:
            self._visits.pop(span).__exit__(None, None, None)
            _innermost.set(self._link())
        ending.end()

    def finish(self) -> None:
        self.end(self._span)

    def _visit(self, span: Span) -> None:
        if self._visits is not None:
            visit = self.held[span].enter()
            visit.__enter__()
            self._visits[span] = visit

    def _link(self) -> Link | None:
        return next(reversed(self.held.values())).link() if self.held else None


class Steps(Generator[Any, Any, Any]):
    """A generator or an awaitable, each of whose steps runs inside a flow."""

    def __init__(self, flow: Flow, inner: Any) -> None:
        self._flow = flow
        self._inner = inner

    def __await__(self) -> Steps:
        return self

    def send(self, value: Any) -> Any:
        return self._flow.step(self._inner.send, value)

    def throw(self, *error: Any) -> Any:
        # Python 3.12 warns of the three-argument form, which asyncio itself may pass on.
        is_triple = len(error) > 1 and isinstance(error[1], BaseException)
        return self._flow.step(self._inner.throw, error[1] if is_triple else error[0])

    def close(self) -> None:
        self._flow.step(self._inner.close)


def portable(span: Span) -> PortableSpan:
    return _owners[span].held[span]


def end(span: Span) -> None:
    _owners.pop(span).end(span)
