"""A decorated function behaves as before, and its span leaves the thread while it is suspended."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Generator
from typing import Any

import wakeline
from support import Recorded


def mark(name: str) -> None:
    with wakeline.span(name):
        pass


class Decorator(Recorded):
    def test_functions_and_methods(self) -> None:
        class Model:
            @wakeline.span
            def fit(self, rows: int) -> int:
                """Fits."""
                return self.double(rows)

            @wakeline.span("double", factor=2)
            @staticmethod
            def double(number: int) -> int:
                return 2 * number

        self.assertEqual((Model().fit(rows=4), Model.fit.__doc__), (8, "Fits."))
        double = self.spans()["double"]
        self.assertEqual(
            (double["in"], double["attributes"]), (Model.fit.__qualname__, {"factor": 2})
        )

    def test_recursion(self) -> None:
        @wakeline.span("deeper")
        def ids(left: int) -> set[int]:
            link = wakeline.current()
            return {link.id} | ids(left - 1) if link and left else set()

        self.assertEqual(len(ids(3)), 3)

    def test_generators(self) -> None:
        @wakeline.span("generator")
        def echo() -> Generator[Any, Any, str]:
            with wakeline.span("held") as held:
                try:
                    yield (yield "first")
                except KeyError:
                    mark("caught")
                    held.set(link=held.link().id > 0)
                    yield "caught"
            mark("last")
            return "result"

        self.assertTrue(inspect.isgeneratorfunction(echo))
        for _ in "recording", "not":
            steps = echo()
            self.assertEqual((next(steps), steps.send(5)), ("first", 5))
            with wakeline.span("consumer"):
                self.assertEqual(steps.throw(KeyError()), "caught")
            self.assertRaisesRegex(StopIteration, "result", next, steps)
            inside = {"held": "generator", "caught": "held", "last": "generator"}
            self.assertEqual(self.parents(), inside | {"generator": None, "consumer": None})
        self.assertEqual(self.spans()["held"]["attributes"], {"link": True})

    def test_an_abandoned_generator_ends(self) -> None:
        @wakeline.span("generator")
        def endless() -> Generator[None, None, None]:
            try:
                yield
            finally:
                mark("cleanup")

        next(endless())
        self.assertEqual(self.parents(), {"generator": None, "cleanup": "generator"})

    def test_interleaved_and_cancelled_tasks(self) -> None:
        async def fetch(name: str, seconds: float) -> str:
            with wakeline.span(f"{name} waits"):
                await asyncio.sleep(0)
                mark(f"{name} woke")
                await asyncio.sleep(seconds)
            return name

        @wakeline.span("main")
        async def main() -> list[str]:
            slow = asyncio.create_task(wakeline.span("c")(fetch)("c", 600))
            with wakeline.span("phase", round=2):
                names = await asyncio.gather(*(wakeline.span(it)(fetch)(it, 0) for it in "ab"))
            slow.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await slow
            return names

        self.assertTrue(inspect.iscoroutinefunction(main))
        self.assertEqual(asyncio.run(main()), ["a", "b"])
        expected = {"main": None, "phase": "main", "a": "phase", "b": "phase", "c": "main"}
        for name in "abc":
            expected |= {f"{name} waits": name, f"{name} woke": f"{name} waits"}
        self.assertEqual(self.parents(), expected)
        self.assertEqual(self.spans()["b woke"]["round"], 2)

    def test_async_generators_also_when_the_loop_closes_them(self) -> None:
        @wakeline.span("generator")
        async def echo() -> AsyncGenerator[Any, Any]:
            try:
                yield (yield "first")
            except KeyError:
                yield "caught"
            finally:
                await asyncio.sleep(0)
                mark("cleanup")

        async def main() -> list[Any]:
            asyncio.get_running_loop().set_exception_handler(lambda _, it: complaints.append(it))
            items = [await anext(steps), await steps.asend(5), await steps.athrow(KeyError())]
            mark("consumer")
            return items

        complaints: list[object] = []
        steps = echo()
        self.assertTrue(inspect.isasyncgenfunction(echo))
        self.assertEqual((asyncio.run(main()), complaints), (["first", 5, "caught"], []))
        expected = {"generator": None, "consumer": None, "cleanup": "generator"}
        self.assertEqual(self.parents(), expected)
