"""Writes down Python's own view of the stack, in a call whose logged stack must equal it."""

import json
import os
import sys
import threading


def describe(frame, dumps=json.dumps):
    frames = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([name, code.co_filename, frame.f_lineno or None])
        frame = frame.f_back
    return dumps(frames).encode() + b"\n"


# The defaults outlive this module's globals, which shutdown clears.
def testify(os=os, sys=sys, describe=describe, thread=threading.get_native_id):
    fd = os.open(f"witness-{thread()}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.write(fd, describe(sys._getframe()))
    os.close(fd)
