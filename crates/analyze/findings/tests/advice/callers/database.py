import random
import sqlite3
import threading
import time

from caller import begin, main

WAL = "PRAGMA journal_mode=WAL;"


def connect(script=""):
    db = sqlite3.connect("db", isolation_level=None, timeout=60)
    db.executescript(script)
    return db


def table(rows, script=""):
    """Rows of 200 bytes, whose names are in no order."""
    db = connect(script + "CREATE TABLE t (key INTEGER PRIMARY KEY, name, body); BEGIN")
    db.executemany(
        "INSERT INTO t VALUES (?, ?, zeroblob(200))", ((n, n * 7919 % rows) for n in range(rows))
    )
    db.execute("COMMIT")
    begin()
    return db


def insert(db, count):
    for _ in range(count):
        db.execute("INSERT INTO t (name) VALUES (1)")
    db.commit()
    return db.execute("SELECT count(*) FROM t").fetchone()[0]


def look_up(db, column, values):
    query = f"SELECT length(body) FROM t WHERE {column} = ?"
    return sum(db.execute(query, [value]).fetchone()[0] for value in values)


# @advice(2) Put many statements in one transaction (BEGIN, COMMIT)
def commits(way):
    db = table(1, WAL + "PRAGMA synchronous=NORMAL;" if way == 2 else "")
    return insert(db.executescript("BEGIN" if way == 1 else "").connection, 60)


# @advice Put many statements in one transaction, and raise PRAGMA cache_size
def page_writes(way):
    db = table(1, "PRAGMA synchronous=OFF;")
    db.executescript("PRAGMA cache_size=-65536; BEGIN" if way else "")
    return insert(db, 1000)


# @advice(2) Put many statements in one transaction, or use PRAGMA locking_mode
def journal_probes(way):
    db = table(100)
    db.executescript(["", "BEGIN", "PRAGMA locking_mode=EXCLUSIVE"][way])
    return look_up(db, "key", list(range(100)) * 80)


# @advice(3) Raise PRAGMA cache_size or mmap_size
def scattered(way):
    keys = random.Random(1).choices(range(50000), k=60000)
    db = table(50000)
    db.executescript(["", "PRAGMA cache_size=-65536", "PRAGMA mmap_size=1000000000", ""][way])
    query = "SELECT sum(length(body)) FROM json_each(?) AS wanted JOIN t ON t.key = wanted.value"
    return db.execute(query, [str(sorted(keys) if way == 3 else keys)]).fetchone()[0]


# @advice Raise PRAGMA cache_size, and add an index
def scans(way):
    db = table(20000)
    db.executescript("PRAGMA cache_size=-65536; CREATE INDEX i ON t (name)" if way else "")
    return look_up(db, "name", range(60))


# @advice Keep one connection open: each new one
def connections(way):
    kept = table(100, "".join(f"CREATE TABLE t{n} (a, b, c);" for n in range(20)))
    return sum(look_up(kept if way else connect(), "key", [n % 100]) for n in range(400))


# @advice Keep one connection, put many statements
def journals(way):
    kept = table(1, WAL if way else "")
    if way:
        return insert(kept.execute("BEGIN").connection, 60)
    return [insert(connect(), 1) for _ in range(60)][-1]


# @advice(2) Keep transactions short
def reader_waits(way):
    reader = table(1, WAL if way == 2 else "")
    has_begun = threading.Event()

    def write():
        db = connect("" if way == 1 else "BEGIN EXCLUSIVE")
        has_begun.set()
        time.sleep(0.2)
        insert(db, 1)

    threading.Thread(target=write).start()
    has_begun.wait()
    return look_up(reader, "key", [0])


main(globals())
