"""Writes down Python's own view of the stack, in a call whose logged stack must equal it."""

import json
import os
import sys
import threading

FLAGS = os.O_WRONLY | os.O_CREAT | os.O_APPEND


def describe(frame, quote=json.encoder.encode_basestring_ascii):
    frames = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append(f"[{quote(name)}, {quote(code.co_filename)}, {frame.f_lineno or 'null'}]")
        frame = frame.f_back
    return f"[{', '.join(frames)}]\n".encode()


# The defaults outlive the globals of every module, which shutdown clears.
def testify(
    calls=(os.open, os.write, os.close, threading.get_native_id, sys._getframe, describe),
    flags=FLAGS,
):
    open, write, close, thread, this_frame, describe = calls
    fd = open(f"witness-{thread()}", flags)
    write(fd, describe(this_frame()))
    close(fd)
