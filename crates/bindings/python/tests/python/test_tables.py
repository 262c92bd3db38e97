"""`wakeline.open` through pyarrow, pandas and Polars, against the program's JSON."""

import os
import sys
import warnings
from pathlib import Path

import pyarrow as pa
import wakeline
from support import PROGRAM, Case, events, run

FIXTURES = Path(os.environ["WAKELINE_FIXTURES"])
TABLES = (
    *("verdict", "events", "sites", "files", "mounts", "programs", "errors", "slowest", "gaps"),
    *("layers", "objects", "hints", "views", "stripes"),
)
NO_SITE = dict.fromkeys(["function", "file", "line", "module", "address"])


class Tables(Case):
    def trace(self, script: str) -> None:
        command = sys.executable, "-S", "-c", f"import os, wakeline\n{script}"
        run(PROGRAM, "run", "-o", self.log, "--", *command, cwd=self.folder)

    def check_against_json(self) -> None:
        log, report = wakeline.open(self.log), self.json("report")
        records = events(self.log, "--stacks")
        calls = [row | (row["site"] or NO_SITE) for row in records if row["kind"] == "io"]
        self.assertTrue(report["files"])
        verdicts = [run | run["verdict"] | run["time"] for run in report["runs"]]
        report |= {"events": calls, "verdict": verdicts}
        for name in "errors", "slowest":
            report[name] = [row | (row["site"] or NO_SITE) for row in report[name] or []]
        for name in TABLES:
            table, rows = getattr(log, name), report[name] or []
            expected = [{column: row[column] for column in table.columns} for row in rows]
            arrow = table.to_arrow()
            arrow.validate(full=True)
            self.assertEqual(arrow.to_pylist(), expected, name)
            self.assertEqual(table.to_polars().to_dicts(), expected, name)
            self.assertEqual(pa.table(table.to_pandas()).to_pylist(), expected, name)

    def test_a_run_with_spans_nulls_and_odd_names(self) -> None:
        self.trace(
            "with wakeline.span('save'):\n"
            "    os.pwrite(os.open(b'odd\\xff', os.O_CREAT | os.O_WRONLY), b'123', 7)\n"
            "os.rename(b'odd\\xff', 'é')"
        )
        self.check_against_json()
        frame = wakeline.open(self.log, paths=self.folder).events.to_pandas()
        saving = frame[frame["span"] == "save"]
        self.assertEqual(list(saving["offset"].isna()), [True, False])
        self.assertEqual(list(saving["path"]), [f"{self.folder}/odd\0ff"] * 2)

    def test_mine_and_not_mine_move_sites(self) -> None:
        self.trace("import shutil; open('a', 'w').close(); shutil.copyfile('a', 'b')")

        def files(**owners: str) -> set[str]:
            log = wakeline.open(self.log, paths=Path(self.folder) / "b", **owners)
            rows = log.sites.to_arrow().to_pylist() + log.events.to_arrow().to_pylist()
            return {Path(row["file"]).name for row in rows}

        self.assertEqual(files(), {"<string>"})
        self.assertEqual(files(mine="shutil"), {"shutil.py"})
        self.assertEqual(files(mine="shutil", not_mine="shutil.py"), {"<string>"})
        with self.assertWarnsRegex(UserWarning, "typo matches no"):
            files(mine="typo")

    def test_stored_logs_of_both_formats(self) -> None:
        for name in "format-1.wake", "layers-1.wake", "two-ranks.darshan":
            self.log = FIXTURES / name
            with warnings.catch_warnings(action="ignore"):
                self.check_against_json()
        self.assertWarns(UserWarning, lambda: wakeline.open(self.log).sites)

    def test_events_stream_in_batches_that_outlive_the_log(self) -> None:
        self.trace(
            "file = os.open('data', os.O_CREAT | os.O_WRONLY)\n"
            "for _ in range(70_000): os.write(file, b'1')"
        )
        table = wakeline.open(self.log, paths=[self.folder / "data"]).events.select("offset", "op")
        table.__arrow_c_stream__()
        reader = pa.RecordBatchReader.from_stream(table)
        del table
        batches = list(reader)
        del reader
        self.assertEqual([batch.num_rows for batch in batches], [65_536, 4_465])
        offsets = pa.Table.from_batches(batches)["offset"].to_pylist()
        self.assertEqual(offsets, [None, *range(70_000)])

    def test_no_rows_still_have_columns(self) -> None:
        log = wakeline.open(FIXTURES / "format-1.wake", ranks=[99])
        for table in log.events, log.sites, log.files:
            self.assertEqual(table.to_polars().shape, (0, len(table.columns)))
            self.assertEqual(list(table.to_pandas().columns), table.columns)
        self.assertRaisesRegex(KeyError, "start_ns", log.events.select, "start")

    def test_bad_input(self) -> None:
        self.assertRaisesRegex(OSError, "log.wake", wakeline.open, self.log)
        whole = (FIXTURES / "format-1.wake").read_bytes()
        middle = len(whole) // 2
        self.log.write_bytes(whole[:middle] + bytes([whole[middle] ^ 255]) + whole[middle + 1 :])
        with self.assertWarnsRegex(UserWarning, "intact part"):
            log = wakeline.open(self.log)
        self.assertIn("damaged", log.gaps.to_polars()["reason"].to_list())
