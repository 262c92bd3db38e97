"""Unlike kinds of work in turn, for ever: a long trace with phases, much code and much data."""

import json
import random
import re
import zlib

rng = random.Random(1)
while True:
    records = [{"id": n, "name": f"n{rng.getrandbits(24):x}"} for n in range(8000)]
    text = json.dumps(records)
    zlib.compress(text.encode())
    counts: dict[str, int] = {}
    for word in re.findall(r"\w+", text):
        counts[word] = counts.get(word, 0) + 1
    sorted(json.loads(text), key=lambda record: record["name"])
    table = bytearray(16 << 20)
    place = 1
    for _ in range(40000):
        place = (place * 48271 + table[place]) % (len(table) - 1) + 1
