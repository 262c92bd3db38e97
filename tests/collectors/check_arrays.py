"""Holds the files of `wakeline inspect tensors --npy`, and its statistics, against NumPy's own."""

import json
import sys
import zlib
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
tensors = json.loads((folder / "list.json").read_text())["tensors"]
# The bytes that the program dumped: every 16-bit pattern.
memory = np.arange(65536, dtype="<u2").tobytes()
KINDS = {"bool": "?", "bf16": "<u2"}

for tensor in tensors:
    name = tensor["dtype"]
    dtype = KINDS.get(name) or f"<{name[0]}{int(name[1:]) // 8}"
    first_byte = int(tensor["name"].split("@")[1])
    view = np.ndarray(tensor["shape"], dtype, memory, first_byte, tensor["strides"])
    assert tensor["checksum"] == zlib.crc32(view.tobytes()), tensor
    expected = np.asarray(view.astype("<u4") << 16, "<u4").view("<f4") if name == "bf16" else view

    loaded = np.load(folder / "arrays" / tensor["file"])
    assert (loaded.dtype, loaded.shape) == (expected.dtype, expected.shape), tensor
    assert loaded.tobytes() == expected.tobytes(), tensor

    with np.errstate(all="ignore"):
        parts = [expected.real, expected.imag] if name[0] == "c" else [expected]
        numbers = np.stack([part.astype(np.longdouble) for part in parts], axis=-1)
    nans = np.argwhere(np.isnan(numbers))
    assert tensor["nans"] == len(nans), tensor
    assert tensor["first_nan"] == (nans[0][:-1].tolist() if len(nans) else None), tensor
    assert tensor["infinities"] == np.isinf(numbers).sum(), tensor
    finite = numbers[np.isfinite(numbers)]
    if finite.size == 0:
        assert tensor["min"] is tensor["max"] is tensor["mean"] is None, tensor
        continue
    assert (tensor["min"], tensor["max"]) == (float(finite.min()), float(finite.max())), tensor
    assert abs(tensor["mean"] - finite.mean()) <= 1e-12 * abs(finite).mean(), tensor

print(len(tensors))
