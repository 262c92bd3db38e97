"""A log as tables, through Arrow's PyCapsule interface."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from . import _native

_Patterns = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; run: pip install {name}", name=name) from None


class Table:
    """Rows that any Arrow consumer can read, any number of times, in batches of 65,536."""

    def __init__(self, reader: _native.Reader, name: str, columns: list[str]) -> None:
        self._reader = reader
        self._name = name
        self._columns = columns

    def __repr__(self) -> str:
        return f"<wakeline.Table of {self._name}: {', '.join(self._columns)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._reader.stream(self._name, self._columns)

    @property
    def columns(self) -> list[str]:
        """The names of its columns."""
        return list(self._columns)

    def select(self, *columns: str) -> Table:
        """The same rows with only these columns, which saves making the others."""
        if not columns or len(set(columns) & set(self._columns)) != len(columns):
            raise KeyError(
                f"cannot select {list(columns)}; name some of these, each once: "
                + ", ".join(self._columns)
            )
        return Table(self._reader, self._name, list(columns))

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return _library("pyarrow").table(self)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` of Arrow types, so that integers with nulls stay exact."""
        return self.to_arrow().to_pandas(types_mapper=_library("pandas").ArrowDtype)

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        return _library("polars").DataFrame(self)


class Log:
    """What `wakeline.open` returns."""

    def __init__(self, reader: _native.Reader) -> None:
        self._reader = reader

    @property
    def verdict(self) -> Table:
        """One row: the run's state, its share in I/O, and its seconds by cause."""
        return self._table("verdict")

    @property
    def events(self) -> Table:
        """Every I/O call, in time order. They are decoded as they are read."""
        return self._table("events")

    @property
    def sites(self) -> Table:
        """Sums for each source line."""
        return self._table("sites")

    @property
    def files(self) -> Table:
        """Sums for each path."""
        return self._table("files")

    @property
    def mounts(self) -> Table:
        """Sums for each mounted file system."""
        return self._table("mounts")

    @property
    def layers(self) -> Table:
        """Sums for each layer, from the highest down."""
        return self._table("layers")

    @property
    def objects(self) -> Table:
        """Sums for each dataset or variable, with its shape, chunks and filters."""
        return self._table("objects")

    @property
    def hints(self) -> Table:
        """Each file's MPI-IO hints, as given and as in effect."""
        return self._table("hints")

    @property
    def views(self) -> Table:
        """The shapes of each file's MPI-IO views."""
        return self._table("views")

    @property
    def stripes(self) -> Table:
        """The stripes of each file on Lustre."""
        return self._table("stripes")

    @property
    def programs(self) -> Table:
        """Sums for each executable."""
        return self._table("programs")

    @property
    def errors(self) -> Table:
        """The failed calls, by error, operation, path and site."""
        return self._table("errors")

    @property
    def slowest(self) -> Table:
        """The longest calls."""
        return self._table("slowest")

    @property
    def gaps(self) -> Table:
        """What the log is known to be missing."""
        return self._table("gaps")

    def _table(self, name: str) -> Table:
        if reason := self._reader.lacks(name):
            warnings.warn(reason, stacklevel=3)
        return Table(self._reader, name, self._reader.columns(name))


def _texts(patterns: _Patterns) -> list[str]:
    each = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    return [os.fspath(it) for it in each]


def open(
    path: str | os.PathLike[str],
    *,
    paths: _Patterns = (),
    pids: Iterable[int] = (),
    ranks: Iterable[int] = (),
    since_ns: int | None = None,
    until_ns: int | None = None,
    mine: _Patterns = (),
    not_mine: _Patterns = (),
) -> Log:
    """Opens whatever `wakeline report` reads. The keywords are that command's options."""
    times_ns, owners = (since_ns, until_ns), (_texts(mine), _texts(not_mine))
    reader = _native.Reader(path, _texts(paths), list(pids), list(ranks), times_ns, owners)
    for warning in reader.warnings():
        warnings.warn(f"{os.fspath(path)!r}: {warning}", stacklevel=2)
    return Log(reader)
