"""Checks every count of examples/task_runtime: WAKELINE LOG, with its errors as input."""

import json
import re
import subprocess
import sys
from collections import Counter
from typing import Any

program, log = sys.argv[1:]


def read(command: str) -> Any:
    return json.loads(subprocess.check_output([program, *command.split(), "--json", log]))


def same(found: object, expected: object) -> None:
    assert found == expected, f"expected {expected}, found {found}"


def rows(items: list[dict[str, Any]], keys: str) -> list[tuple[Any, ...]]:
    return [tuple(item[key] for key in keys.split()) for item in items]


logged = re.findall(r"INFO.* running task (\d+)$", sys.stdin.read(), re.MULTILINE)
same(sorted(map(int, logged)), list(range(1, 48)))

spans = read("spans --tree --rounds")
tree = [(0, "step", 3, 0), (1, "work", 46, 1), (2, "relax", 46, 1)]
same(rows(spans["tree"], "depth name count unfinished"), tree)
work = [(it["round"], s) for it in spans["rounds"] for s in it["spans"] if s["name"] == "work"]
same(Counter(round for round, it in work if it["count"] == 1), {0: 16, 1: 15, 2: 15})
same([(round, it["total_ns"]) for round, it in work if it["unfinished"]], [(1, None)])

tasks = read("inspect tasks")
(graph,) = tasks["graphs"]
same(rows(graph["tasks"], "number runs"), [(number, 1) for number in range(1, 48)])
same(sorted(Counter(task["pid"] for task in graph["tasks"]).values()), [2] + [3] * 15)
(killed,) = [task for task in graph["tasks"] if task["unfinished"]]
same((killed["number"], killed["duration_ns"]), (22, None))
same([it["pid"] for it in read("report")["processes"] if it["signal"] == 9], [killed["pid"]])
same((len(graph["edges"]), len(graph["critical_path"]), graph["overlaps"]), (31, 3, []))

scopes = read("inspect scopes")
same(rows(scopes["scopes"], "name entries unfinished"), [("dispatch", 3, 0), ("job", 47, 1)])
for scope in scopes["scopes"]:
    same(rows(scope["gauges"], "name peak capacity"), [("busy workers", 16, 16)])

counters = read("inspect counters")
same(rows(counters["spans"], "name readings unfinished"), [("relax", 46, 1)])

tensors = read("inspect tensors")
same(Counter(it["content"] for it in tensors["tensors"]), {"whole": 40, "over_budget": 6})
same(sorted(it["task"] for it in tensors["tensors"]), [n for n in range(1, 48) if n != 22])
same({it["task_name"] for it in tensors["tensors"]}, {"relax"})

accounts = [it for part in (tasks, scopes, counters, tensors) for it in part["accounting"]]
same({it["kind"]: it["dropped"] for it in accounts if it["dropped"]}, {"tensor_data": 6})
same([it["kind"] for it in accounts if not it["balanced"]], [])

export = [program, "export", "--to", "chrome", "-o", f"{log}.json", log]
subprocess.run(export, check=True, capture_output=True)
with open(f"{log}.json") as file:
    events = json.load(file)["traceEvents"]
ends = {phase: {it["id"]: it["pid"] for it in events if it["ph"] == phase} for phase in "sf"}
same(ends["s"].keys(), ends["f"].keys())
# From each step to its work, and from each submission to its run. A worker keeps its own row.
same(Counter(ends["s"][flow] != pid for flow, pid in ends["f"].items()), {True: 94, False: 31})
