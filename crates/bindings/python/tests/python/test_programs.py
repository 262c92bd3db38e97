"""Scripts under `wakeline run`, in a session, and with neither."""

import os
import sys
from pathlib import Path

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

    def test_the_task_runtime_has_every_count_right(self) -> None:
        root = HERE / "../../../../.."
        example = sys.executable, root / "examples/task_runtime/runtime.py"
        errors = run(PROGRAM, "run", "-q", "-o", self.log, "--", *example).stderr
        check = sys.executable, root / "tests/collectors/check_runtime.py"
        run(*check, PROGRAM, self.log, input=errors)

    def test_io_and_handles_reach_tasks_threads_and_every_kind_of_process(self) -> None:
        script = sys.executable, HERE / "hand_overs.py"
        run(PROGRAM, "run", "-o", self.log, "--", *script, cwd=self.folder)
        rows = events(self.log, "--path", "*.dat")
        writes = {Path(it["path"]).stem: it["span"] for it in rows if it["op"] == "write"}
        ways = ["task", "thread", "consumer", "generator", *METHODS]
        self.assertEqual(writes, {way: way for way in ways})
        tree = [
            (it["depth"], it["name"], it["count"]) for it in self.json("spans", "--tree")["tree"]
        ]
        self.assertEqual(tree[tree.index((0, "step", 1)) + 1], (1, "work", 3))
        (graph,) = self.json("inspect", "tasks", "--strict")["graphs"]
        self.assertEqual(len({it["submitted_by"]["pid"] for it in graph["tasks"]}), 4)
        self.assertEqual([it["runs"] for it in graph["tasks"]], [1] * 6)
        self.assertEqual(len(graph["critical_path"]), 6)

    def test_an_idle_loop_waits_for_its_main_task_and_not_for_the_network(self) -> None:
        run(PROGRAM, "run", "-o", self.log, "--", sys.executable, HERE / "training.py", "plain")
        spans = {it["span"]: it for it in self.json("report")["time_by_span"]}
        for name in "download", "part":
            self.assertGreater(spans[name]["seconds"], 0.3)
            self.assertEqual(spans[name]["time"]["network"], 0)

    def test_a_span_has_no_more_time_in_libraries_than_its_run(self) -> None:
        # Imports are charged to no line, and must not make the rest of the samples weigh more.
        installed = self.folder / "site-packages"
        installed.mkdir()
        (installed / "slow.py").write_text("import time\nwhile time.process_time() < 0.6: pass")
        (self.folder / "main.py").write_text(
            "import gzip, os, sys, wakeline\n"
            "sys.path.append(os.path.abspath('site-packages')); import slow\n"
            "with wakeline.span('empty'): pass\n"
            "with gzip.open('noise.gz', 'wb') as file: file.write(os.urandom(4 << 20))"
        )
        run(PROGRAM, "run", "-o", self.log, "--", sys.executable, "main.py", cwd=self.folder)
        report = self.json("report")
        in_spans = sum(it["time"]["io_libraries"] for it in report["time_by_span"])
        self.assertAlmostEqual(in_spans / report["runs"][0]["time"]["io_libraries"], 1, delta=0.2)

    def test_recording_raises_nothing_that_the_program_would_not(self) -> None:
        script = HERE / "unchanged.py"
        traced = run(PROGRAM, "run", "-q", "-o", self.log, "--", sys.executable, script)
        self.assertEqual(traced.stdout.split(), ["handled", "forked", "flushed"])

    def test_a_round_that_waited_for_its_loader_has_the_line(self) -> None:
        script = HERE / "training.py"
        for way in "process", "generator", "asyncio":
            with self.subTest(way):
                self.log = self.folder / f"{way}.wake"
                shell = "sh", "-c", f"{sys.executable} {script} {way}; true"
                run(PROGRAM, "run", "-o", self.log, "--", *shell, cwd=self.folder)
                report = self.json("report")
                rounds = report["time_by_round"]
                self.assertEqual([it["round"] for it in rounds], list(range(400, 420)))
                slow = max(rounds, key=lambda it: it["site_seconds"] or 0)
                line = script.read_text().splitlines()[slow["site"]["line"] - 1]
                found = slow["round"], slow["span"], line.split("# ")[-1]
                self.assertEqual(found, (412, "load", way))
                self.assertGreater(slow["seconds"], 0.5)
                # A sleep is for nobody, but other threads can wake a loop.
                self.assertEqual(slow["waiting_seconds"] > 0.5, way != "generator")
                spans = {it["span"]: it for it in report["time_by_span"]}
                self.assertGreater(spans["train"]["time"]["compute"], 0.1)
                self.assertGreater(spans["load"]["seconds"], 0.5)
                self.assertIn(
                    "412, in load", run(PROGRAM, "report", "--top", "20", self.log).stdout
                )
