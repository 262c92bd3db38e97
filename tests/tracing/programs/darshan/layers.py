"""Prints what PyDarshan reads of a log's datasets and stripes."""

import json
import sys

import darshan

report = darshan.DarshanReport(sys.argv[1], read_all=False)
report.mod_read_all_records("H5D", dtype="dict")
report.mod_read_all_lustre_records(dtype="dict")
names = report.name_records
counters = "H5D_WRITES", "H5D_BYTES_WRITTEN", "H5D_USE_MPIIO_COLLECTIVE"
datasets = [
    [names[record["id"]], record["rank"], *(record["counters"][name] for name in counters)]
    for record in report.records["H5D"]
]
stripes = [
    [
        names[record["id"]],
        record["rank"],
        component["counters"]["LUSTRE_COMP_STRIPE_SIZE"],
        component["counters"]["LUSTRE_COMP_EXT_END"],
        list(component["ost_ids"]),
    ]
    for record in report.records["LUSTRE"]
    for component in record["components"]
]
print(json.dumps({"datasets": datasets, "stripes": stripes}, default=int))
