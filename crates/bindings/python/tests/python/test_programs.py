"""Scripts under `wakeline run`, in a session, and with neither."""

import os
import sys

from support import HERE, PROGRAM, Case, events, run

WORKERS = sys.executable, HERE / "workers.py"
METHODS = ["fork", "spawn", "forkserver"]


class Programs(Case):
    def test_every_kind_of_worker_is_traced(self) -> None:
        run(PROGRAM, "run", "-o", self.log, "--", *WORKERS, cwd=self.folder)
        rows = events(self.log)
        saves = [row for row in rows if row.get("name") == "save"]
        self.assertEqual([row["attributes"]["file"] for row in saves], METHODS)
        self.assertEqual(len({row["pid"] for row in saves}), 3)
        writes = [row for row in rows if row.get("op") == "write" and row["span"] == "save"]
        self.assertEqual([row["path"] for row in writes], [f"{self.folder}/{it}" for it in METHODS])
        self.assertEqual({row["site"]["function"] for row in writes}, {"work"})

    def test_a_session_that_nothing_holds_takes_in_forks_and_closes_at_exit(self) -> None:
        run(*WORKERS, self.log, cwd=self.folder)
        self.assertEqual([row["name"] for row in events(self.log)], ["main", "work", "save"])

    def test_with_neither_only_messages_are_written(self) -> None:
        first, second, third = run(*WORKERS, cwd=self.folder).stderr.splitlines()
        self.assertEqual(sorted(os.listdir(self.folder)), sorted(METHODS))
        self.assertRegex(first, r"INFO.*<module>: \[workers.py:\d+\] 100% of\\nthem$")
        self.assertRegex(second, r"DEBUG.*%d \('mismatched',\)$")
        self.assertRegex(third, r"WARN.*\[workers.py:\d+\] app says careful$")

    def test_markers_need_no_recorder(self) -> None:
        ended = run(*WORKERS, cwd=self.folder, env=os.environ | {"WAKELINE_LOG": "timing"})
        self.log.write_text(ended.stderr)
        counts = {row["name"]: row["count"] for row in self.json("spans")["spans"]}
        self.assertEqual(counts, {"main": 1, "work": 3, "save": 3})

    def test_the_example(self) -> None:
        example = HERE / "../../examples/train.py"
        run(PROGRAM, "run", "-o", self.log, "--", sys.executable, example, cwd=self.folder)
        reads = [row for row in events(self.log) if row.get("op") == "read"]
        self.assertEqual(sum(row["bytes"] for row in reads if row["span"] == "load"), 3 * 256)
        self.assertEqual(len(self.json("inspect", "tensors")["tensors"]), 12)
