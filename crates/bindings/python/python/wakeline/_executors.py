"""Makes the tasks and executors of the standard library nest their work where it was handed over.

Nothing is changed until something records, and no module is imported for it.
"""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import CoroutineType, FunctionType, ModuleType
from typing import Any

from ._carry import carry, wait_for_events
from ._native import carry_into_task, prepare_thread

Method = Callable[..., Any]


def _submit(original: Method) -> Method:
    def submit(self: object, fn: Method, /, *args: Any, **kwargs: Any) -> Any:
        # Another interpreter of this process could not import the compiled module.
        if not any(it.__name__ == "InterpreterPoolExecutor" for it in type(self).__mro__):
            fn = carry(fn)
        return original(self, fn, *args, **kwargs)

    return submit


def _map(original: Method) -> Method:
    def hand_over(self: object, func: Method, *args: Any, **kwargs: Any) -> Any:
        return original(self, carry(func), *args, **kwargs)

    return hand_over


def _create_task(original: Method) -> Method:
    def create_task(self: Any, coro: Any, *args: Any, **kwargs: Any) -> Any:
        selector = getattr(self, "_selector", None)
        if selector is not None and type(selector).__module__ == "selectors":
            if "select" not in vars(selector):
                selector.select = functools.partial(wait_for_events, selector.select)
        if isinstance(coro, CoroutineType):
            carry_into_task(coro, self.is_running())
        return original(self, coro, *args, **kwargs)

    return create_task


def _call_soon(original: Method) -> Method:
    def call_soon(self: Any, callback: Method, *args: Any, **kwargs: Any) -> Any:
        # That of `run_coroutine_threadsafe`. A loop shows the program's own in its messages.
        if isinstance(callback, FunctionType) and callback.__module__ == "asyncio.tasks":
            callback = carry(callback)
        return original(self, callback, *args, **kwargs)

    return call_soon


def _start_thread(original: Method) -> Method:
    def start_thread(self: object) -> None:
        prepare_thread()
        original(self)

    return start_thread


_LOOP = {"create_task": _create_task, "call_soon_threadsafe": _call_soon}
_POOL = "apply_async", "imap", "imap_unordered", "map", "map_async", "starmap", "starmap_async"

# By module, until it has been imported: a class, and what takes the place of its methods.
_waiting: dict[str, tuple[str, Mapping[str, Callable[[Method], Method]]]] = {
    "asyncio.base_events": ("BaseEventLoop", _LOOP),
    "concurrent.futures.process": ("ProcessPoolExecutor", {"submit": _submit}),
    "concurrent.futures.thread": ("ThreadPoolExecutor", {"submit": _submit}),
    "mpi4py.futures.pool": ("MPIPoolExecutor", {"submit": _submit}),
    "multiprocessing.pool": ("Pool", dict.fromkeys(_POOL, _map)),
    "uvloop": ("Loop", _LOOP),
}
if sys.version_info < (3, 12):
    _waiting["threading"] = "Thread", {"_bootstrap_inner": _start_thread}


def _wrap(name: str, module: ModuleType | None) -> None:
    class_name, wraps = _waiting.get(name, ("", {}))
    owner = getattr(module, class_name, None)
    if owner is not None and _waiting.pop(name, None) is not None:
        for method, wrap in wraps.items():
            if original := getattr(owner, method, None):
                setattr(owner, method, functools.wraps(original)(wrap(original)))


class _Finder:
    """Leaves the finding to the others, and acts once the module has run."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(_Finder) + 1 :]
        specs = (it.find_spec(name, path, target) for it in later if hasattr(it, "find_spec"))
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__"):
            execute = loader.exec_module

            def exec_module(module: ModuleType) -> None:
                loader.exec_module = execute
                execute(module)
                _wrap(module.__name__, module)

            loader.exec_module = exec_module
        return spec


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name in list(_waiting):
        _wrap(name, sys.modules.get(name))
