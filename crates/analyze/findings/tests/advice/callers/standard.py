import array
import functools
import gzip
import importlib
import io
import json
import logging
import mmap
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from caller import begin, main

DATA = random.Random(1).randbytes(1 << 20)


def given(data=DATA):
    Path("in").write_bytes(data)
    begin()


def shuffled(count):
    return random.Random(1).sample(range(count), count)


# @advice(2) Shorten sys.path and PYTHONPATH
def optional_import(way):
    for n in range(0 if way == 1 else 100):
        os.mkdir(str(n))
        sys.path.append(os.path.abspath(str(n)))
    begin()
    for _ in range(1 if way == 2 else 200):
        try:
            importlib.import_module("absent")
        except ImportError:
            pass
    return 0


# @advice(2) logging flushes every record
# @advice Log less: raise the level
def logged(way):
    class Unflushed(logging.FileHandler):
        def flush(self):
            pass

    handler = (Unflushed if way == 2 else logging.FileHandler)("out")
    logging.basicConfig(handlers=[handler], level=logging.INFO if way == 1 else logging.DEBUG)
    for step in range(10000):
        logging.debug("step %d", step)
    handler.close()
    return 0


def archives(count, size):
    with tarfile.open("in.tgz", "w:gz") as tar, zipfile.ZipFile("in.zip", "w", 8) as zipped:
        for n in range(count):
            entry, body = tarfile.TarInfo(str(n)), DATA[n * size :][:size].hex().encode()
            entry.size = len(body)
            tar.addfile(entry, io.BytesIO(body))
            zipped.writestr(entry.name, body)
    begin()


# @advice(2) A compressed tar file is inflated from the start
def tar_members(way):
    archives(60, 4000)
    names = [str(n) for n in shuffled(60)]
    if way == 2:
        with zipfile.ZipFile("in.zip") as zipped:
            return sum(zipped.read(name)[0] for name in names)
    with tarfile.open("in.tgz") as tar:
        return sum(tar.extractfile(member).read()[0] for member in (tar if way else names))


# @advice Open the archive once, and keep it open
def tar_opens(way):
    archives(60, 100)
    kept = tarfile.open("in.tgz")
    opened = (kept if way else tarfile.open("in.tgz") for _ in range(60))
    return sum(tar.extractfile(str(n)).read()[0] for n, tar in enumerate(opened))


# @advice Open the archive once and keep it open: each open
def zip_opens(way):
    archives(150, 100)
    kept = zipfile.ZipFile("in.zip")
    return sum((kept if way else zipfile.ZipFile("in.zip")).read(str(n))[0] for n in range(150))


# @advice Read the member once and keep the result
def zip_member(way):
    archives(1, 100_000)
    with zipfile.ZipFile("in.zip") as zipped:
        kept = zipped.read("0")
        return sum((kept if way else zipped.read("0"))[n] for n in range(50))


def gzip_parts(way, opened):
    given(gzip.compress(DATA[:200_000].hex().encode()))
    file = io.BytesIO(gzip.open("in").read()) if way == 2 else gzip.open("in")
    total = 0
    for n in range(50) if way == 1 else shuffled(50):
        file = file if way else opened(file)
        file.seek(n * 8000)
        total += file.read(8000)[0]
    return total


# @advice(2) Read the parts in their stored order
def gzip_seeks(way):
    return gzip_parts(way, lambda file: file)


# @advice(2) Open it once and keep the unpacked data
def gzip_opens(way):
    return gzip_parts(way, lambda _: gzip.open("in"))


# @advice Open the file in binary mode with buffering=1 << 20
def default_read_buffer(way):
    given(DATA * 32)
    with open("in", "rb", buffering=1 << 20 if way else -1) as file:
        return sum(map(len, iter(lambda: file.read(4000), b"")))


# @advice Open the file with buffering=1 << 20
def default_write_buffer(way):
    with open("out", "wb", buffering=1 << 20 if way else -1) as file:
        file.writelines([DATA[:3000]] * 10000)
    return os.path.getsize("out")


# @advice(2) Write through open() with its default buffering
def raw_writes(way):
    pieces = [DATA[:16]] * 40000
    with open("out", "wb", buffering=-1 if way == 1 else 0) as file:
        for piece in [b"".join(pieces)] if way == 2 else pieces:
            file.write(piece)
    return os.path.getsize("out")


# @advice(2) Read through open() with its default buffering
def raw_reads(way):
    given()
    with open("in", "rb", buffering=-1 if way == 1 else 0) as file:
        if way == 2:
            whole = file.read()
            return sum(whole[at : at + 16][0] for at in range(0, len(DATA), 16))
        return sum(file.read(16)[0] for _ in range(0, len(DATA), 16))


# @advice(2) Read through a buffer: drop bufsize=0
def pipe_lines(way):
    child = subprocess.Popen(["seq", "20000"], stdout=subprocess.PIPE, bufsize=-(way == 1))
    return sum(1 for _ in (io.BufferedReader(child.stdout) if way == 2 else child.stdout))


# @advice(2) Read the file once and index it in memory
def random_reads(way):
    offsets = [n * 32 for n in shuffled(len(DATA) // 32)]
    given()
    with open("in", "rb") as file:
        if way == 0:
            return sum(file.seek(at) * 0 + file.read(32)[0] for at in offsets)
        table = file.read() if way == 1 else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        return sum(table[at : at + 32][0] for at in offsets)


# @advice(2) Read it once and keep the result, for example with functools
# @advice(2) Read it once and keep it in memory
def rereads(way):
    given()
    if way == 2:
        with open("in", "rb") as file:
            return sum(p[n] for p in iter(lambda: file.read(1 << 18), b"") for n in range(300))
    load = functools.cache(Path.read_bytes) if way else Path.read_bytes
    return sum(sum(load(Path("in"))[n :: 1 << 18]) for n in range(300))


# @advice Move `with open(...)` outside the loop
def reopens(way):
    if way:
        with open("out", "a") as file:
            for n in range(4000):
                print(n, file=file)
    else:
        for n in range(4000):
            with open("out", "a") as file:
                print(n, file=file)
    return os.path.getsize("out")


# @advice(2) List each folder once with os.scandir
def misses(way):
    Path("7").touch()
    exists = functools.cache(os.path.exists) if way == 2 else os.path.exists
    if way == 1:
        exists = {entry.name for entry in os.scandir()}.__contains__
    return sum(exists(str(n % 50)) for n in range(20000))


# @advice Call os.stat once
def lookups(way):
    given()
    if way:
        return sum(os.stat("in").st_size for _ in range(8000))
    path = os.path
    return sum(path.getsize("in") for _ in range(8000) if path.exists("in") and path.isfile("in"))


# @advice(3) Keep the records in one file, with sqlite3
# @advice(2) Keep the records in one file with an index
def tiny_files(way):
    records = {str(n): f"record {n}" for n in range(2000)}
    if way == 0:
        for name, record in records.items():
            Path(name).write_text(record)
        return sum(len(Path(name).read_text()) for name in records)
    if way == 1:
        with sqlite3.connect("all") as db:
            db.execute("CREATE TABLE t (name PRIMARY KEY, record)")
            db.executemany("INSERT INTO t VALUES (?, ?)", records.items())
        return sum(len(record) for (record,) in db.execute("SELECT record FROM t"))
    if way == 2:
        with zipfile.ZipFile("all", "w") as zipped:
            for name, record in records.items():
                zipped.writestr(name, record)
            return sum(len(zipped.read(name)) for name in records)
    with open("all", "w+") as file:
        file.writelines(json.dumps(item) + "\n" for item in records.items())
        file.seek(0)
        return sum(len(json.loads(line)[1]) for line in file)


# @advice(2) Keep the temporary data in memory, in an io.BytesIO
def scratch(way):
    total = 0
    for n in range(1500):
        with [tempfile.NamedTemporaryFile, io.BytesIO, tempfile.SpooledTemporaryFile][
            way
        ]() as file:
            file.write(DATA[n : n + 2000])
            file.seek(0)
            total += file.read()[0]
    return total


# @advice Call os.fsync once a batch
def syncs(way):
    with open("out", "wb", buffering=0) as file:
        for n in range(1, 201):
            file.write(DATA[:100])
            if not way or n % 100 == 0:
                os.fsync(file)
    return os.path.getsize("out")


# @advice Drop flush() and flush=True
def flushes(way):
    with open("out", "w") as file:
        for n in range(30000):
            print(n, file=file, flush=not way)
    return os.path.getsize("out")


# @advice(2) Keep the data in a binary format, such as pickle
def text(way):
    values = [1 / n for n in range(1, 60000)]
    begin()
    if way == 2:
        Path("out").write_bytes(array.array("d", values))
        return array.array("d", Path("out").read_bytes()).tolist() == values
    module = pickle if way else json
    with open("out", "w+b" if way else "w+") as file:
        module.dump(values, file)
        file.seek(0)
        return module.load(file) == values


# @advice Use the file in binary mode
# @advice Open the file in binary mode ("rb" or "wb")
def decoding(way):
    given(("café, καφές, кофе, 咖啡; " * 20 + "\n").encode() * 30000)
    with open("in", "rb") if way else open("in", encoding="utf-8") as file:
        return sum(1 for _ in file)


main(globals())
