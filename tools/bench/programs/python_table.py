"""Takes every batch of a table through Arrow's C interface: python_table.py TABLE LOG.

Prints the rows, and the CPU milliseconds from opening the log.
"""

import ctypes
import json
import sys
import time

import wakeline

RELEASE = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
GET_NEXT = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
# Positions among the words of ArrowArrayStream, and among those of ArrowArray.
GET_NEXT_WORD = 1
LENGTH_WORD, RELEASE_WORD, ARRAY_WORDS = 0, 8, 10

start = time.process_time()
capsule = getattr(wakeline.open(sys.argv[2]), sys.argv[1]).__arrow_c_stream__()
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
stream = pointer_of(capsule, b"arrow_array_stream")
get_next = GET_NEXT(ctypes.cast(stream, ctypes.POINTER(ctypes.c_uint64))[GET_NEXT_WORD])
rows, batch = 0, (ctypes.c_uint64 * ARRAY_WORDS)()
while True:
    if get_next(stream, batch) != 0:
        sys.exit("a batch could not be read")
    if not batch[RELEASE_WORD]:
        break
    rows += batch[LENGTH_WORD]
    RELEASE(batch[RELEASE_WORD])(batch)
print(json.dumps([rows, (time.process_time() - start) * 1e3]))
