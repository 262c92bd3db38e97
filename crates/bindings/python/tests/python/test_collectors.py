"""The four collectors, with NumPy's arrays and other buffers."""

import ctypes
from array import array
from typing import Any

import numpy as np
import wakeline
from support import Recorded


class Collectors(Recorded):
    def test_any_buffer_comes_back_the_same(self) -> None:
        cube = np.arange(24).reshape(2, 3, 4)
        buffers: list[Any] = [cube.astype(code) for code in "?bhilqBHILQefdFD"]
        buffers += [cube.T, cube[::-1, 1:, ::-2], np.broadcast_to(cube[0, 0], (5, 4)), cube[:0]]
        buffers += [np.array(2.5), np.float32(7), array("h", [1, -2]), memoryview(b"abcd")[::2]]
        buffers += [(ctypes.c_double * 2 * 2)((1, 2), (3, 4)), ctypes.c_long(-5)]
        for buffer in buffers:
            wakeline.tensor("buffer", buffer)
        rows = self.inspect("tensors", "--npy", self.folder / "npy")["tensors"]
        for buffer, row in zip(buffers, rows, strict=True):
            loaded = np.load(self.folder / "npy" / row["file"])
            np.testing.assert_array_equal(loaded, np.asarray(buffer), strict=True)

    def test_bf16_is_named(self) -> None:
        values = np.array([1.5, -2, 256], np.float32)
        bits = (values.view(np.uint32) >> 16).astype(np.uint16)
        for buffer in bits, bits.tobytes(), bits.view("V2"):
            wakeline.tensor("halves", buffer, dtype="bf16")
        rows = self.inspect("tensors", "--npy", self.folder / "npy")["tensors"]
        loaded = [np.load(self.folder / "npy" / row["file"]) for row in rows]
        np.testing.assert_array_equal(loaded, [values] * 3)

    def test_bad_input_says_what_to_do(self) -> None:
        tensor: Any = wakeline.tensor
        for kind, words, data, dtype in [
            (TypeError, "NumPy array", [1, 2], None),
            (TypeError, "dtype=", np.array([None]), None),
            (TypeError, "dtype=", np.zeros(2, "M8[s]"), None),
            (ValueError, "big-endian", np.zeros(2, ">f4"), None),
            (ValueError, "one of bool", b"ab", "float"),
            (ValueError, "2 bytes", b"abc", "bf16"),
            (ValueError, "2 bytes", memoryview(b"abcd")[::2], "bf16"),
            (ValueError, "8 bytes", np.zeros(2, "f4"), "f64"),
            (ValueError, "impossible shape", np.broadcast_to(1.0, (1 << 40,)), None),
        ]:
            self.assertRaisesRegex(kind, words, tensor, "bad", data, dtype=dtype)
        self.assertRaises(ValueError, wakeline.task, "far", reads=wakeline.Range(2**64 - 1, 2))
        self.assertRaises(ValueError, wakeline.choose_counter_events, "sheep")
        self.assertEqual(self.inspect("tensors")["tensors"], [])

    def test_tasks_depend_on_the_very_elements(self) -> None:
        grid = np.zeros((4, 4))
        left = wakeline.task("left", writes=grid[:, 0])
        wakeline.task("right", writes=[grid[:, 3], grid[:, 2]])
        wakeline.task("corner", reads=wakeline.Range(grid.ctypes.data + 24, 8))
        last = wakeline.task("last", updates=grid[::-1, 2], after=left)
        wakeline.tensor("grid", grid, before=last, statistics_only=True)
        with last.run():
            wakeline.set_tensor_budget(0)
        wakeline.tensor("grid", grid, after=last)
        wakeline.set_tensor_budget(256 << 20)

        graph = self.inspect("tasks")["graphs"][0]
        edges = {(edge["from"], edge["to"]): edge["kinds"] for edge in graph["edges"]}
        self.assertEqual(edges, {(2, 3): ["raw"], (2, 4): ["raw", "waw"], (1, 4): ["explicit"]})
        self.assertEqual([task["runs"] for task in graph["tasks"]], [0, 0, 0, 1])
        dumps = [
            (it["task"], it["stage"], it["content"]) for it in self.inspect("tensors")["tensors"]
        ]
        self.assertEqual(
            dumps, [(last.number, "before", "statistics"), (4, "after", "over_budget")]
        )

    def test_scopes_and_counters(self) -> None:
        queue, arena = wakeline.Gauge("queue", 64), wakeline.Gauge("arena", per_thread=True)
        wakeline.choose_counter_spans("chos*")
        with wakeline.scope("assemble"), wakeline.measure("measured"), wakeline.span("chosen"):
            queue.set(9)
            arena.add(100)
            arena.sub(70)
            arena.add(90)
        wakeline.choose_counter_spans("")
        gauges = self.inspect("scopes")["scopes"][0]["gauges"]
        peaks = {it["name"]: (it["peak"], it["capacity"]) for it in gauges}
        self.assertEqual(peaks, {"queue": (9, 64), "arena": (120, None)})
        readings = {it["name"]: it["readings"] for it in self.inspect("counters")["spans"]}
        self.assertEqual(readings, {"measured": 1, "chosen": 1})
