"""Word lists (plain, jieba, THUOCL) and text vectors (word2vec, fastText, Tencent, GloVe)."""

import re
from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiyi.core.atomic import StrPath
from shiyi.core.errors import ShiyiError, counted, log
from shiyi.core.textio import read_lines

Lines = Iterable[tuple[int, str]]

_MAX_UNPACKED = 64 * 2**30
_MAX_DIMENSIONS = 4096
_HEADER = re.compile(r"([0-9]+)[ \t]+([0-9]+)")
# The frequency and the part of speech are matched from the right, so a word may contain spaces.
_ENTRY = re.compile(r"(?P<word>.+?)(?: +(?P<count>[0-9]+(?:\.[0-9]+)?))?(?: +[A-Za-z_]+)?")
_DECIMAL = re.compile(r"[ \t]-?[0-9]+(\.[0-9]+|e-[0-9]+)")
_COLUMN_BREAK = re.compile("[\t,;]")


class Entry(NamedTuple):
    word: str
    frequency: float | None = None


@dataclass(frozen=True)
class WordFile:
    """Words, most important first, and their (words, size) vectors if the file has any."""

    words: list[str]
    vectors: NDArray[np.float32] | None = None


def read_lexicon(path: StrPath, max_words: int, encoding: str | None = None) -> WordFile:
    """Read the first `max_words` vectors of a file, or the most frequent words of a list."""
    if ".bin" in Path(path).suffixes:
        raise ShiyiError("binary vectors are not read; use the text form (.txt or .vec)", path=path)
    with closing(_filled_lines(path, encoding)) as lines:
        opening = list(islice(lines, 20))
        if not opening:
            raise ShiyiError("the lexicon is empty; give it one word a line", path=path)
        header = _HEADER.fullmatch(opening[0][1])
        if header and (
            len(opening) == 1 or _trailing_numbers(opening[1][1]) >= min(int(header[2]), 2)
        ):
            rows = chain(opening[1:], lines)
            return _read_vectors(rows, path, int(header[2]), int(header[1]), max_words)
        # Whole numbers alone are columns of counts.
        has_decimals = any(_DECIMAL.search(line) for _, line in opening)
        if has_decimals and all(_trailing_numbers(line) >= 2 for _, line in opening[:2]):
            size = _trailing_numbers(opening[0][1])
            return _read_vectors(chain(opening, lines), path, size, None, max_words)
        return _read_list(chain(opening, lines), path, max_words)


def default_lexicon(max_words: int) -> WordFile:
    """Return jieba's general Chinese word list, most frequent first, from the jieba3 package."""
    from jieba3.tok import _load_dictionary

    scores = {}
    for first, (score, seconds) in _load_dictionary("base").prefix_index.items():
        scores[first] = score
        for second, (score, rests) in seconds.items():
            scores[first + second] = score
            scores.update((first + second + rest, score) for rest, score in (rests or {}).items())
    words = [word for word, score in scores.items() if score]  # 0 marks a mere prefix.
    return WordFile(sorted(words, key=lambda word: (-scores[word], word))[:max_words])


def parse_entry(line: str) -> Entry:
    """Parse a line of a word list."""
    word, *columns = (column.strip() for column in _COLUMN_BREAK.split(line))
    if columns:
        return Entry(word, int(columns[0]) if columns[0].isdecimal() else None)
    match = _ENTRY.fullmatch(line)
    # Without a frequency, what ends an English phrase is a word and not a part of speech.
    if match is None or (match["count"] is None and match["word"][-1].isascii()):
        return Entry(line)
    return Entry(match["word"], float(match["count"]) if match["count"] else None)


def _filled_lines(path: StrPath, encoding: str | None) -> Generator[tuple[int, str], None, None]:
    for number, line in read_lines(path, encoding=encoding, max_unpacked=_MAX_UNPACKED):
        # Only ASCII spaces: U+3000 and U+00A0 are words in fastText's files.
        if line := line.strip(" \t"):
            yield number, line


def _read_list(lines: Lines, path: StrPath, max_words: int) -> WordFile:
    texts = [line for _, line in lines]
    entries = [parse_entry(line) for line in texts]
    # 波音 737 is one name in a plain list, and a word with its frequency in jieba's.
    if 2 * sum(entry.word != line for entry, line in zip(entries, texts, strict=True)) < len(texts):
        entries = [Entry(line.partition("\t")[0].strip()) for line in texts]
    # To jieba, a frequency of 0 means "this is not a word".
    wanted = [entry for entry in entries if entry.frequency != 0]
    if len(wanted) < len(entries):
        log.warning(
            f"{path}: left out {counted(len(entries) - len(wanted), 'word')} of frequency 0"
        )
    if len(wanted) > max_words:
        wanted.sort(key=lambda entry: -(entry.frequency or 0))
        _report_cap(path, max_words, len(wanted))
    return WordFile([entry.word for entry in wanted[:max_words]])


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
                f"{counted(_trailing_numbers(line), 'number')} where the file's rows have {size}; "
                "fix or remove this line",
                path=path,
                line=number,
            )
        words.append(word)
        values += row
    if next(lines, None):
        _report_cap(path, max_words, promised)
    elif promised is not None and len(words) < promised:
        log.warning(f"{path}: the header promises {promised:,} words but there are {len(words):,}")
    if not words:
        raise ShiyiError("the file has a header but no vectors; download it again", path=path)
    return WordFile(words, np.frombuffer(values, dtype=np.float32).reshape(-1, size))


def _trailing_numbers(line: str) -> int:
    """Count the finite numbers that end a line. Its first field is always the word."""
    count = 0
    for field in reversed(re.split("[ \t]+", line)[1:]):
        try:
            if not isfinite(float(field)):
                break
        except ValueError:
            break
        count += 1
    return count


def _report_cap(path: StrPath, max_words: int, total: int | None) -> None:
    share = f"{max_words:,} of its {total:,}" if total else f"its first {max_words:,}"
    log.warning(f"{path}: using {share} words; raise model.max_words for more")
