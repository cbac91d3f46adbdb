"""Gathering rows of one token and one tag into documents, for column files and spreadsheets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.formats.columns.tags import Tag, TagReader
from shiyi.formats.columns.tokens import Spacing, tagged_document
from shiyi.formats.context import Reading
from shiyi.io.notes import quoted

MAX_TOKENS = 1_000_000


class Row(NamedTuple):
    """One line of a CoNLL file. `key` is its sentence id or token number, if it has one."""

    line: int
    token: str
    tag: str
    key: str = ""


_SAMPLE_ROWS = 5000
_POSITIONED = re.compile(r"\A(\ufffd+|.)([0-9]{1,3})\Z")


def read_sentences(
    rows: Iterable[Row | None], reading: Reading, *, keys_are_ids: bool = False
) -> Iterator[Document]:
    """Group CoNLL rows into sentences and yield a Document for each. None means a blank line."""
    rows = iter(rows)
    head = list(islice(rows, _SAMPLE_ROWS))
    sample = [row for row in head if row]
    keys = [row.key for row in sample]
    has_ids = any(keys) and (keys_are_ids or any(b in (a, "") for a, b in pairwise(keys)))
    positioned = _has_positions([row.token for row in sample])
    reader, spacing = TagReader(reading, (row.tag for row in sample)), Spacing()
    for sentence in _sentences(chain(head, rows), has_ids, reading):
        lines, tokens, *_ = zip(*sentence, strict=True)
        tags = [_tag(row, reader, reading) for row in sentence]
        chunks = reader.chunks(tags, lines)
        bare = [_POSITIONED.sub(r"\1", token) for token in tokens] if positioned else tokens
        text, bounds = spacing.join(bare)
        name = as_id(sentence[0].key) if has_ids else None
        reading.at(lines[0])
        yield tagged_document(text, bounds, tags, chunks, id=name)
    reader.finish()


def as_id(cell: str) -> int | str | None:
    """Return a cell as a document id: an int if it is a plain number, and None if it is empty."""
    return int(cell) if re.fullmatch("0|[1-9][0-9]{0,17}", cell) else cell or None


def _sentences(rows: Iterable[Row | None], has_ids: bool, reading: Reading) -> Iterator[list[Row]]:
    """Group rows into sentences, by their sentence id if they have one, or else at blank rows."""
    sentence: list[Row] = []
    for row in rows:
        if row is None:
            ends = not has_ids
        else:
            ends = bool(row.key and sentence) and (row.key != sentence[0].key) == has_ids
        if ends and sentence:
            yield sentence
            sentence = []
        if row:
            sentence.append(row)
            if len(sentence) > MAX_TOKENS:
                raise reading.at(row.line).error(
                    f"the sentence is longer than the limit of {MAX_TOKENS:,} tokens; "
                    "put blank lines between sentences"
                )
    if sentence:
        yield sentence


def _tag(row: Row, reader: TagReader, reading: Reading) -> Tag:
    with reading.at(row.line):
        if not row.tag:
            raise ShiyiError(f"the token {quoted(row.token)} has no tag; add one, such as O")
        return reader.parse(row.tag)


def _has_positions(tokens: Sequence[str]) -> bool:
    """Return whether each token is a character plus its index in its word, as in 北0 京1."""
    expected = 0
    for token in tokens:
        match = _POSITIONED.fullmatch(token)
        if not match or int(match[2]) not in (0, expected):
            return False
        expected = int(match[2]) + 1
    return not all(map(str.isascii, tokens))
