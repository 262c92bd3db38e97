"""Spans and sessions."""

import weakref
from fractions import Fraction
from pathlib import Path
from threading import Thread
from typing import Any

import wakeline
from support import Recorded


class Shown:
    def __init__(self, error: type[BaseException]) -> None:
        self.error = error

    def __str__(self) -> str:
        raise self.error


class Spans(Recorded):
    def test_they_nest_and_keep_rounds_and_attributes(self) -> None:
        plain = {"name": "é", "epoch": 3, "rate": 0.5, "cached": True}
        with wakeline.span("step", round=7), wakeline.span("load", **plain) as load:
            load.set(big=1 << 70, half=Fraction(1, 2), path=Path("a/b"), none=None)
            load.set(broken=Shown(ValueError), lone="\udcff")
        load_row = self.spans()["load"]
        self.assertEqual((load_row["in"], load_row["round"]), ("step", 7))
        self.assertEqual(set(load_row["attributes"].pop("lone")), {"\ufffd"})
        others = {"big": 2.0**70, "half": 0.5, "path": "a/b", "none": "None"}
        self.assertEqual(load_row["attributes"], plain | others | {"broken": "<unprintable>"})
        self.assertIs(load_row["attributes"]["cached"], True)

    def test_exceptions_pass_through_and_end_them(self) -> None:
        with self.assertRaises(KeyError), wakeline.span("raised"):
            raise KeyError
        with self.assertRaises(KeyboardInterrupt):
            with wakeline.span("interrupted", value=Shown(KeyboardInterrupt)):
                pass
        self.assertEqual(self.parents(), {"raised": None, "interrupted": None})

    def test_they_cross_threads_and_clocks(self) -> None:
        def work() -> None:
            with job.enter(), wakeline.span("in job"):
                job.set(done=True)
            job.end()
            wakeline.span("kernel", parent=link, stream=2).record_on("gpu0", 100, 350)

        with wakeline.span("step", round=1) as step:
            job, link, current = (
                wakeline.span("job", shard=4).start(),
                step.link(),
                wakeline.current(),
            )
        thread = Thread(target=work)
        thread.start()
        thread.join()
        spans = self.spans()
        assert current is not None
        self.assertEqual((current.id, link.round), (spans["step"]["id"], 1))
        self.assertEqual([spans[it]["in"] for it in ("job", "in job")], ["step", "job"])
        self.assertEqual(spans["job"]["attributes"], {"shard": 4, "done": True})
        keys = "in", "round", "clock", "start_ns", "duration_ns", "attributes"
        kernel = [spans["kernel"][key] for key in keys]
        self.assertEqual(kernel, ["step", 1, "gpu0", 100, 250, {"stream": 2}])

    def test_misuse_raises_whether_or_not_anything_records(self) -> None:
        span: Any = wakeline.span
        for is_recording in True, False:
            self.assertEqual(wakeline.enabled(), is_recording)
            self.assertRaises(TypeError, span)
            self.assertRaises(TypeError, span, None)
            self.assertRaises(TypeError, span, "one", "two")
            self.assertRaises(TypeError, span, "name", parent=3)
            self.assertRaises(TypeError, span("name"), Shown)
            self.assertRaises(ValueError, span, "name", round=-1)
            self.assertRaises(ValueError, span("name").record_on, "gpu", 2, 1)
            self.assertRaises(RuntimeError, span("name").__exit__, None, None, None)
            with span("once") as once:
                self.assertRaises(RuntimeError, once.__enter__)
            self.assertRaises(RuntimeError, once.set, late=True)
            job = span("job").start()
            job.end()
            self.assertRaises(RuntimeError, job.end)
            self.assertRaises(RuntimeError, job.enter().__enter__)
            self.assertEqual(self.parents(), {"once": None, "job": None})

    def test_attributes_are_not_worked_out_for_nobody(self) -> None:
        self.session.close()
        with wakeline.span("name", value=Shown(SystemExit)) as span:
            span.set(other=Shown(SystemExit))
            self.assertIsNone(wakeline.current())

    def test_reused_objects_keep_nothing_and_hold_nothing_alive(self) -> None:
        kept = [wakeline.span(f"kept {number}", number=number) for number in range(20)]
        with kept[0], kept[19]:
            pass
        del kept
        with wakeline.span("first", round=1, size=2):
            pass
        with wakeline.span("second"):
            pass
        value = Shown(ValueError)
        reference = weakref.ref(value)
        with wakeline.span("third", value=value):
            del value
        self.assertIsNone(reference())
        spans = self.spans()
        self.assertEqual([spans[f"kept {it}"]["attributes"]["number"] for it in (0, 19)], [0, 19])
        self.assertEqual((spans["second"]["round"], spans["second"]["attributes"]), (None, {}))

    def test_sessions_say_what_is_wrong(self) -> None:
        self.assertRaisesRegex(RuntimeError, "open already", wakeline.Session, self.log)
        self.assertEqual((self.session.close(), self.session.close()), (self.log, None))
        self.assertRaisesRegex(OSError, "absent", wakeline.Session, self.folder / "absent/log")
