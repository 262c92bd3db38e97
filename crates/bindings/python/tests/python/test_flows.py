"""Plain `with` blocks follow their task through `await`, `yield`, threads and executors."""

import asyncio
import contextlib
import cProfile
import gc
import multiprocessing
import pickle
import signal
import sys
import time
import traceback
import weakref
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from threading import Barrier, Thread

import wakeline
from support import HERE, PROGRAM, Recorded, events, run


def mark(name: str) -> None:
    with wakeline.span(name):
        pass


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def scoped(name: str) -> None:
    with wakeline.scope(name):
        mark(name)


def run_task(task: wakeline.Task, link: wakeline.Link) -> None:
    with wakeline.span("linked", parent=link), task.run():
        pass


class Flows(Recorded):
    def scopes(self) -> dict[str, dict[str, int]]:
        """The gauges' peaks, by path."""
        found = self.inspect("scopes", "--strict")["scopes"]
        self.assertEqual([it for it in found if it["unfinished"]], [])
        return {"/".join(it["path"]): {g["name"]: g["peak"] for g in it["gauges"]} for it in found}

    def test_tasks_stand_side_by_side_inside_what_created_them(self) -> None:
        async def leaf(name: str) -> None:
            await asyncio.sleep(0)
            mark(f"{name} woke")

        async def job(name: str, outer: wakeline.Span) -> None:
            with wakeline.span(name) as span, wakeline.scope(name):
                await leaf(name)
                span.set(woke=True)
                outer.set(**{name: 1})

        async def main(outer: wakeline.Span) -> None:
            with wakeline.span("phase", round=2), wakeline.scope("phase"):
                late = asyncio.create_task(leaf("late"))
            with wakeline.span("jobs"):
                await asyncio.gather(late, job("a", outer), job("b", outer))
            mark("after")

        with wakeline.span("main") as outer:
            asyncio.run(main(outer))
        expected = dict.fromkeys(["phase", "jobs", "after"], "main") | {"late woke": "phase"}
        expected |= {"a": "jobs", "b": "jobs", "a woke": "a", "b woke": "b"}
        self.assertEqual(self.parents(), expected | {"main": None})
        spans = self.spans()
        self.assertEqual(spans["late woke"]["round"], 2)
        self.assertEqual(spans["a"]["attributes"], {"woke": True})
        self.assertEqual(spans["main"]["attributes"], {"a": 1, "b": 1})
        self.assertEqual(sorted(self.scopes()), ["a", "b", "phase"])
        tree = [(it["depth"], it["name"]) for it in self.json("spans", "--tree")["tree"]]
        self.assertEqual(tree[tree.index((1, "phase")) + 1], (2, "late woke"))
        self.assertEqual((sys.getprofile(), sys.gettrace()), (None, None))

    def test_cancelled_tasks_clean_up_inside_their_spans(self) -> None:
        async def inner() -> None:
            try:
                await asyncio.sleep(600)
            finally:
                mark("cancelled")
                await asyncio.sleep(0)
                mark("cleaned")

        async def outer() -> None:
            with wakeline.span("outer"):
                await inner()

        async def main() -> None:
            task = asyncio.create_task(outer())
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.sleep(0)
            mark("meanwhile")
            await asyncio.wait([task])

        asyncio.run(main())
        inside = {"cancelled": "outer", "cleaned": "outer"}
        self.assertEqual(self.parents(), inside | {"outer": None, "meanwhile": None})

    def test_a_generators_blocks_leave_the_thread_and_can_move_to_another(self) -> None:
        def batches() -> Iterator[None]:
            with wakeline.span("loader") as span, wakeline.scope("loader"):
                span.set(first=1)
                yield
                scoped("elsewhere")
                span.set(second=2)
                yield
                mark("back")

        steps = batches()
        next(steps)
        scoped("consumer")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(next, steps).result()
            pool.submit(mark, "pool").result()
        self.assertEqual(list(steps), [])
        outside = dict.fromkeys(["loader", "consumer", "pool"])
        self.assertEqual(self.parents(), outside | {"elsewhere": "loader", "back": "loader"})
        self.assertEqual(self.spans()["loader"]["attributes"], {"first": 1, "second": 2})
        self.assertEqual(sorted(self.scopes()), ["consumer", "loader", "loader/elsewhere"])

    def test_a_new_thread_can_resume_a_generator(self) -> None:
        def batches() -> Iterator[None]:
            with wakeline.span("loader"):
                yield
                mark("resumed")
                yield

        loader = batches()
        next(loader)
        thread = Thread(target=lambda: (next(loader), mark("after")))
        thread.start()
        thread.join()
        loader.close()
        self.assertEqual(self.parents(), {"loader": None, "resumed": "loader", "after": None})

    def test_a_generator_works_in_its_consumers_round_unless_it_has_its_own(self) -> None:
        def batches(name: str, round: int | None) -> Iterator[None]:
            with wakeline.span(name, round=round):
                for step in range(3):
                    mark(f"{name} {step}")
                    yield

        both = zip(batches("joins", None), batches("own", 0), strict=True)
        for step in range(2):
            with wakeline.span(f"step {step}", round=step):
                next(both)
        list(both)
        spans = self.spans()
        rounds = [[spans[f"{name} {at}"]["round"] for at in range(3)] for name in ("joins", "own")]
        self.assertEqual(rounds, [[0, 1, None], [0, 0, 0]])

    def test_context_managers_stay_around_their_callers_blocks(self) -> None:
        def helper(name: str) -> Iterator[None]:
            with wakeline.span(name):
                yield

        @contextlib.contextmanager
        def delegating(name: str) -> Iterator[None]:
            yield from helper(name)

        @contextlib.asynccontextmanager
        async def awaiting(name: str) -> AsyncIterator[None]:
            with wakeline.span(name):
                await asyncio.sleep(0)
                yield

        async def job(name: str) -> None:
            async with contextlib.AsyncExitStack() as stack:
                stack.enter_context(wakeline.span(f"{name}1"))
                await stack.enter_async_context(awaiting(f"{name}2"))
                with contextlib.contextmanager(helper)(f"{name}3"), delegating(f"{name}4"):
                    await asyncio.sleep(0)
                    mark(f"{name}5")

        async def main() -> None:
            await asyncio.gather(job("a"), job("b"))

        asyncio.run(main())
        with delegating("c1"):
            mark("c2")
        chains = {f"{name}{at + 1}": f"{name}{at}" for name in "ab" for at in range(1, 5)}
        self.assertEqual(self.parents(), chains | {"c2": "c1"} | dict.fromkeys(["a1", "b1", "c1"]))

    def test_measurements_runs_and_peaks_are_each_tasks_own(self) -> None:
        depth = wakeline.Gauge("flows' depth")
        turns = [asyncio.Event() for _ in range(2)]

        async def idle() -> None:
            with wakeline.measure("idle"), wakeline.task("idle").run(), wakeline.scope("idle"):
                depth.set(9)
                depth.set(1)
                await turns[0].wait()
            turns[1].set()

        async def busy() -> None:
            with wakeline.measure("busy"), wakeline.task("busy").run(), wakeline.scope("busy"):
                spin(0.1)
                turns[0].set()
                await turns[1].wait()
                depth.set(5)
                spin(0.1)

        async def main() -> None:
            await asyncio.gather(idle(), busy())

        asyncio.run(main())
        clock = {it["name"]: it["counts"]["task-clock"] for it in self.inspect("counters")["spans"]}
        self.assertGreater(clock["busy"], 0.19e9)
        self.assertLess(clock["idle"], 0.05e9)
        self.assertEqual(self.scopes(), {"idle": {"flows' depth": 9}, "busy": {"flows' depth": 5}})
        tasks = self.inspect("tasks", "--strict")["graphs"][0]["tasks"]
        self.assertEqual([(it["runs"], it["unfinished"]) for it in tasks], [(1, False)] * 2)

    def test_executors_nest_their_work_where_it_was_submitted(self) -> None:
        async def job(name: str) -> None:
            with wakeline.span(name), wakeline.scope(name):
                await asyncio.to_thread(scoped, f"{name} thread")
                await asyncio.get_running_loop().run_in_executor(None, mark, f"{name} executor")

        async def main() -> None:
            await asyncio.gather(job("a"), job("b"))

        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            pool.submit(mark, "first").result()
            with wakeline.span("step", round=4) as step, wakeline.scope("step"):
                pool.submit(scoped, "process").result()
                task, link = wakeline.task("sent"), step.link()
            pool.submit(run_task, task, link).result()
        asyncio.run(main())
        expected = {f"{name} {way}": name for name in "ab" for way in ("thread", "executor")}
        expected |= {"process": "step", "linked": "step"}
        self.assertEqual(self.parents(), expected | dict.fromkeys(["a", "b", "first", "step"]))
        self.assertEqual(self.spans()["process"]["round"], 4)
        paths = ["a", "a/a thread", "b", "b/b thread", "step", "step/process"]
        self.assertEqual(sorted(self.scopes()), paths)
        ran = self.inspect("tasks")["graphs"][0]["tasks"][0]
        self.assertEqual((ran["runs"], ran["pid"]), (1, self.spans()["linked"]["pid"]))

    def test_pools_nest_their_work_where_it_was_handed_over(self) -> None:
        ways = ["apply", "imap", "imap_unordered", "map", "map_async", "starmap", "starmap_async"]
        for kind, pool in (
            ("process", multiprocessing.get_context("fork").Pool),
            ("thread", ThreadPool),
        ):
            with pool(1) as workers, wakeline.span(kind):
                workers.apply(func=mark, args=[f"{kind} apply"])
                for way in ways[1:]:
                    item = [f"{kind} {way}"] if way.startswith("star") else f"{kind} {way}"
                    result = getattr(workers, way)(mark, [item])
                    list(result.get() if way.endswith("async") else result)
        expected = {f"{kind} {way}": kind for kind in ("process", "thread") for way in ways}
        self.assertEqual(self.parents(), expected | {"process": None, "thread": None})

    def test_another_thread_hands_its_span_to_a_loop(self) -> None:
        async def soon() -> None:
            await asyncio.sleep(0)
            mark("coroutine")

        def other(loop: asyncio.AbstractEventLoop) -> None:
            with wakeline.span("other"):
                loop.call_soon_threadsafe(wakeline.carry(mark), "callback")
                asyncio.run_coroutine_threadsafe(soon(), loop).result()

        async def main() -> None:
            await asyncio.to_thread(other, asyncio.get_running_loop())

        asyncio.run(main())
        self.assertEqual(self.parents(), {"other": None, "callback": "other", "coroutine": "other"})

    def test_an_interrupted_loop_shows_only_its_own_frames(self) -> None:
        async def waits() -> None:
            with wakeline.span("waits"):
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                await asyncio.sleep(600)

        before = signal.signal(signal.SIGALRM, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGALRM, before)
        with asyncio.Runner() as runner:
            try:
                runner.run(waits())
            except KeyboardInterrupt as error:
                names = [it.name for it in traceback.extract_tb(error.__traceback__)]
        self.assertEqual(names[-2:], ["_run_once", "select"])

    def test_an_executors_error_shows_only_its_own_frames(self) -> None:
        with ThreadPoolExecutor(1) as pool, wakeline.span("around"):
            error = pool.submit(lambda: 1 / 0).exception()
        names = [it.name for it in traceback.extract_tb(error.__traceback__)]
        self.assertEqual(names[-2:], ["run", "<lambda>"])

    def test_daemon_threads_end_quietly(self) -> None:
        log = self.folder / "daemons.wake"
        run(PROGRAM, "run", "-q", "-o", log, "--", sys.executable, HERE / "daemons.py")
        self.assertIn("beat", {row.get("name") for row in events(log)})

    def test_handles_are_bytes(self) -> None:
        with wakeline.span("step", round=3) as step:
            link, task = step.link(), wakeline.task("task")
        self.assertEqual(wakeline.Link(bytearray(bytes(link))), link)
        self.assertEqual({pickle.loads(pickle.dumps(task)), wakeline.Task(bytes(task))}, {task})
        self.assertRaisesRegex(ValueError, "24 bytes, not 8", wakeline.Link, bytes(task))
        self.assertRaises(TypeError, wakeline.Task, 8)

    def test_variables_die_when_they_would_have(self) -> None:
        class Local:
            pass

        references = []

        async def job(seconds: float) -> None:
            local = Local()
            references.append(weakref.ref(local))
            await asyncio.sleep(seconds)

        async def main() -> None:
            with wakeline.span("main"):
                await asyncio.create_task(job(0))
                self.assertIsNone(references[0]())
                abandoned = asyncio.create_task(job(600))
                await asyncio.sleep(0)
                del abandoned

        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)
        loop.run_until_complete(main())
        loop.close()
        gc.collect()
        self.assertIsNone(references[1]())

    def test_a_profiler_keeps_working(self) -> None:
        def steps() -> Iterator[None]:
            with wakeline.span("generator"):
                yield

        with cProfile.Profile() as profile:
            for _ in steps():
                mark("consumer")
        self.assertIn(mark.__code__, [it.code for it in profile.getstats()])
        self.assertEqual(self.parents(), {"generator": None, "consumer": None})

    def test_threads_at_once_lose_nothing(self) -> None:
        shared, start = wakeline.span("shared").start(), Barrier(8)

        def steps(number: int) -> Iterator[None]:
            with wakeline.span("step", thread=number):
                yield
                mark("inner")

        def work(number: int) -> None:
            start.wait()
            for _ in range(300):
                with shared.enter():
                    shared.set(last=number)
                    for _ in steps(number):
                        mark("outer")

        threads = [Thread(target=work, args=(number,)) for number in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        shared.end()
        self.session.close()
        tree = {
            it["name"]: (it["depth"], it["count"]) for it in self.json("spans", "--tree")["tree"]
        }
        counts = {"step": (1, 2400), "inner": (2, 2400), "outer": (1, 2400)}
        self.assertEqual(tree, counts | {"shared": (0, 1)})
        rows = [row for row in events(self.log) if row["name"] == "step"]
        self.assertEqual(len({(row["tid"], row["attributes"]["thread"]) for row in rows}), 8)
