"""I/O through the standard library and through generated code."""

import dataclasses
import functools
import pathlib
import shutil
import sqlite3

pathlib.Path("text").write_text("words")  # @pathlib
shutil.copyfile("text", "copy")  # @shutil

database = sqlite3.connect("base.db", isolation_level=None)
database.execute("create table numbers (n)")  # @sqlite
database.close()

exec("pathlib.Path('executed').write_text('words')")  # @exec


@dataclasses.dataclass
class Saved:
    save = functools.partial(pathlib.Path("generated").write_text, "words")
    size: int = dataclasses.field(default_factory=save)


Saved()  # @dataclass

import colorsys  # noqa: E402, F401, I001 # @import
