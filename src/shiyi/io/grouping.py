"""Groups items by key on disk, for files whose records of one document are scattered."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from shiyi.core.errors import ShiyiError

_T = TypeVar("_T")


def grouped_on_disk(items: Iterable[_T], key: Callable[[_T], object]) -> Iterator[list[_T]]:
    """Group items by `key` in a temporary database. Yield the groups in first-seen order."""
    import sqlite3  # Some builds of Python lack it, and most files never come here.

    rows = (
        (hashlib.sha256(ascii(key(item)).encode()).digest(), pickle.dumps(item)) for item in items
    )
    try:
        # An empty name makes a private temporary database, so only our own pickles are loaded.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("CREATE TABLE items (key, item)")
            database.executemany("INSERT INTO items VALUES (?, ?)", rows)
            ordered = database.execute(
                "SELECT min(rowid) OVER (PARTITION BY key) AS first, item FROM items "
                "ORDER BY first, rowid"
            )
            for _, group in groupby(ordered, itemgetter(0)):
                yield [pickle.loads(item) for _, item in group]
    except sqlite3.OperationalError as error:
        raise ShiyiError(f"cannot write a temporary file ({error}); free disk space") from error
