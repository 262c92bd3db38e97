"""Recording in the test's own process, and reading the result with the program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import wakeline

PROGRAM = os.environ["WAKELINE_PROGRAM"]
HERE = Path(__file__).parent

Row = dict[str, Any]


def run(*command: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr
    return ended


def events(log: Path, *flags: str) -> list[Row]:
    lines = run(PROGRAM, "events", "--format", "jsonl", *flags, log).stdout.splitlines()
    return [json.loads(line) for line in lines]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.log = self.folder / "log.wake"

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(run(PROGRAM, *arguments, "--json", self.log).stdout)


class Recorded(Case):
    """Each test runs in a session, which reading closes."""

    def setUp(self) -> None:
        super().setUp()
        self.session = self.enterContext(wakeline.Session(self.log))

    def inspect(self, *arguments: str | Path) -> Any:
        self.session.close()
        return self.json("inspect", *arguments)

    def spans(self) -> dict[str, Row]:
        """By name. Each has ended, and has the name of its parent as `in`."""
        self.session.close()
        rows = events(self.log)
        names = {row["id"]: row["name"] for row in rows}
        self.assertEqual(len(set(names.values())), len(rows), names)
        self.assertEqual([row for row in rows if row["unfinished"]], [])
        return {row["name"]: row | {"in": names.get(row["parent"])} for row in rows}

    def parents(self) -> dict[str, str | None]:
        return {name: row["in"] for name, row in self.spans().items()}
