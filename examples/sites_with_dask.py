"""The table of sites from a Parquet export, computed on a Dask cluster.

    wakeline export job.wake --to parquet -o job.parquet
    python sites_with_dask.py job.parquet [SCHEDULER-ADDRESS]

Without an address it starts a cluster on this machine. It prints JSON with the keys and the
numbers of `wakeline report --json`'s sites.
"""

import sys
from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

PLACE = ["function", "file", "line", "module", "address"]
SUMS = ["calls", "counted_bytes", "counted_ns"]


def sites(folder: str) -> Any:
    # Only this table grows with the run, so only it is shared out among the workers.
    events = dd.read_parquet(
        f"{folder}/events",
        columns=["stack_id", "counted_bytes", "counted_ns"],
        dtype_backend="numpy_nullable",
    )
    by_stack = events.assign(calls=1).groupby("stack_id")[SUMS].sum().compute()

    frames = pd.read_parquet(f"{folder}/stacks", dtype_backend="numpy_nullable")
    table = frames[frames.is_site].join(by_stack, on="stack_id", how="inner")
    # A site is a source line where there is one, and otherwise an address.
    table.loc[table.file.notna() & table.line.notna(), ["module", "address"]] = pd.NA
    table = table.groupby(PLACE, dropna=False)[SUMS].sum().reset_index()
    table["bytes"] = table.pop("counted_bytes")
    table["seconds"] = table.pop("counted_ns") / 1e9
    return table.sort_values("seconds", ascending=False)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with Client(sys.argv[2]) if len(sys.argv) == 3 else Client(**local):
        print(sites(sys.argv[1]).to_json(orient="records", indent=2, double_precision=9))


if __name__ == "__main__":
    main()
