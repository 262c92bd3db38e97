"""lines.py unbuffered|logged|listed|reopened SCALE"""

import logging
import os
import sys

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
else:
    for _ in range(count // 4):
        with open("out", "ab") as log:  # @reopened
            log.write(b"line\n")
