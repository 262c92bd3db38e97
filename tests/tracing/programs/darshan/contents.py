"""Prints, as JSON, what PyDarshan reads in each log."""

import importlib
import json
import sys
from typing import Any

darshan = importlib.import_module("darshan")


def contents(path: str) -> dict[str, Any]:
    report = darshan.DarshanReport(path, read_all=True)
    counters: dict[str, dict[int, dict[str, int]]] = {}
    for module in {"POSIX", "MPI-IO", "STDIO"} & set(report.modules):
        names = report.counters[module]["counters"]
        for record in report.records[module]:
            ranks = counters.setdefault(report.name_records[record["id"]], {})
            values = {name: int(record["counters"][at]) for at, name in enumerate(names)}
            ranks.setdefault(record["rank"], {}).update(values)
    return {
        "nprocs": report.metadata["job"]["nprocs"],
        "command": report.metadata["exe"],
        "modules": list(report.modules),
        "counters": counters,
        "segments": {
            module: sum(it["read_count"] + it["write_count"] for it in report.records[module])
            for module in report.modules
            if module.startswith("DXT")
        },
        "heat": {
            layer: int(heatmap.to_df(["write"]).to_numpy().sum())
            for layer, heatmap in report.heatmaps.items()
        },
    }


json.dump([contents(path) for path in sys.argv[1:]], sys.stdout)
