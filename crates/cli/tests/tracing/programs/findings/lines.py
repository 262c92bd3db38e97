"""lines.py unbuffered|reopened SCALE"""

import sys

count = 20000 * int(sys.argv[2])
if sys.argv[1] == "unbuffered":
    with open("out", "wb", buffering=0) as raw:
        for _ in range(count):
            raw.write(b"line\n")  # @unbuffered
else:
    for _ in range(count // 4):
        with open("out", "ab") as log:  # @reopened
            log.write(b"line\n")
