"""lines.py unbuffered|logged|listed|pooled|piped|reopened SCALE"""

import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

count = 20000 * int(sys.argv[2])
if sys.argv[1] == "unbuffered":
    with open("out", "wb", buffering=0) as raw:
        for _ in range(count):
            raw.write(b"line\n")  # @unbuffered
elif sys.argv[1] == "logged":
    logging.basicConfig(filename="out")
    for _ in range(count // 4):
        logging.warning("line")  # @logged
elif sys.argv[1] == "listed":
    for _ in range(count // 4):
        os.listdir(".")  # @listed
elif sys.argv[1] == "pooled":
    paths = [Path(f"record-{number}") for number in range(count // 10)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Path.write_bytes, paths, [b"record"] * len(paths)))  # @pooled
elif sys.argv[1] == "piped":
    command = ["head", "-c", str(count * 5), "/dev/zero"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdout.readline()  # @piped
else:
    for _ in range(count // 4):
        with open("out", "ab") as log:  # @reopened
            log.write(b"line\n")
