"""Reads a lexicon: vectors as text (word2vec, fastText, GloVe), a word list, or jieba's words."""

import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distribution
from itertools import islice
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shiyi.core.errors import ShiyiError, counted, log
from shiyi.formats.wordlists.dictionaries import word_counts
from shiyi.io.atomic import StrPath
from shiyi.io.textio import open_source

_MAX_VECTOR_BYTES = 64 * 2**30
_MAX_DIMENSIONS = 4096
_SHAPE_LINE = re.compile(r"([0-9]+)[ \t]+([0-9]+)")
_DECIMAL = re.compile(r"[ \t]-?[0-9]+(\.[0-9]+|e-[0-9]+)")


@dataclass(frozen=True)
class WordFile:
    """A lexicon's words, most frequent first, and optional embeddings of shape (words, dim)."""

    words: list[str]
    vectors: NDArray[np.float32] | None = None


def read_lexicon(path: StrPath, max_words: int, encoding: str | None = None) -> WordFile:
    """Read up to `max_words` words: the first in a vector file, or a word list's most frequent."""
    if ".bin" in Path(path).suffixes:
        raise ShiyiError("binary vectors are not read; use the text form (.txt or .vec)", path=path)
    with open_source(path, encoding=encoding, max_unpacked=_MAX_VECTOR_BYTES) as source:
        opening = [line for _, line in islice(_filled(enumerate(source.preview)), 20)]
        if not opening:
            raise ShiyiError("the lexicon is empty; give it one word a line", path=path)
        lines = _filled(source.lines())
        header = _SHAPE_LINE.fullmatch(opening[0])
        if header and (
            len(opening) == 1 or _trailing_numbers(opening[1]) >= min(int(header[2]), 2)
        ):
            next(lines)
            return _read_vectors(lines, path, int(header[2]), int(header[1]), max_words)
        # Whole numbers alone are columns of counts.
        has_decimals = any(map(_DECIMAL.search, opening))
        if has_decimals and all(_trailing_numbers(line) >= 2 for line in opening[:2]):
            return _read_vectors(lines, path, _trailing_numbers(opening[0]), None, max_words)
        counts = word_counts(source)
    if len(counts) <= max_words:
        return WordFile(list(counts))
    _report_cap(source.name, max_words, len(counts))
    return WordFile(sorted(counts, key=lambda word: -counts[word])[:max_words])


def default_lexicon(max_words: int) -> WordFile:
    # Found without importing jieba, which would load its segmenter.
    listed = Path(str(distribution("jieba").locate_file("jieba/dict.txt"))).read_text("utf-8")
    counts = {word: int(count) for word, count, _ in map(str.split, listed.splitlines())}
    return WordFile(sorted(counts, key=lambda word: (-counts[word], word))[:max_words])


def _filled(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    # Only ASCII spaces: U+3000 and U+00A0 are words in fastText's files.
    return ((number, text) for number, line in lines if (text := line.strip(" \t")))


def _read_vectors(
    lines: Iterator[tuple[int, str]], path: StrPath, size: int, promised: int | None, max_words: int
) -> WordFile:
    if not 0 < size <= _MAX_DIMENSIONS:
        raise ShiyiError(f"vectors need 1 to {_MAX_DIMENSIONS} dimensions, not {size}", path=path)
    words: list[str] = []
    values = array("f")
    for number, line in islice(lines, max_words):
        spaced = line.replace("\t", " ")
        word, *fields = (re.sub("  +", " ", spaced) if "  " in spaced else spaced).rsplit(" ", size)
        try:
            row = array("f", map(float, fields))
        except ValueError:
            row = array("f")
        # A word may hold a space, but a decimal after it is one number too many.
        if len(row) != size or _DECIMAL.search(word) or not isfinite(sum(row)):
            raise ShiyiError(
                f"the vector has {counted(_trailing_numbers(line), 'number')} where the file's "
                f"rows have {size}; fix or remove this line",
                path=path,
                line=number,
            )
        words.append(word)
        values += row
    if next(lines, None):
        _report_cap(path, max_words, promised)
    elif promised is not None and len(words) < promised:
        log.warning(f"{path}: the header says {promised:,} words but the file has {len(words):,}")
    if not words:
        raise ShiyiError("the file has a header but no vectors; download it again", path=path)
    return WordFile(words, np.frombuffer(values, dtype=np.float32).reshape(-1, size))


def _trailing_numbers(line: str) -> int:
    """Count the numbers at the end of a line of word vectors, never counting its first field."""
    count, fields = 0, re.split("[ \t]+", line)[1:]
    with suppress(ValueError):
        while fields and isfinite(float(fields.pop())):
            count += 1
    return count


def _report_cap(path: StrPath, max_words: int, total: int | None) -> None:
    share = f"{max_words:,} of its {total:,}" if total else f"its first {max_words:,}"
    log.warning(f"{path}: using {share} words; raise model.max_words for more")
