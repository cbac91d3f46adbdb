"""Word lists that say which type each word is: a file for each type, or word and type columns."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shiyi.config.reading import ReadSettings
from shiyi.core.errors import ShiyiError
from shiyi.formats.bundles import data_files, folder_bundle, is_zip
from shiyi.formats.context import Reading
from shiyi.formats.sheets.layout import Sheet, sheet_rows
from shiyi.formats.wordlists.layout import COMMENT, COUNTED_WORD, NUMBER, Lines, find_layout
from shiyi.io.atomic import StrPath
from shiyi.io.encoding import codec_for
from shiyi.io.notes import Notes, quoted
from shiyi.io.textio import Input, open_source, source_name

MAX_BYTES = 128 * 2**20
MAX_LINES = 5_000_000
"""Both are for all the lists together, unpacked."""

MAX_ENTRY_LENGTH = 500

_OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"
_JSON_LIST = re.compile(r"""\s*(\{\s*["']|\[\s*["'{\[])""")


class Entry(NamedTuple):
    word: str
    label: str


class _Row(NamedTuple):
    word: str
    label: str | None = None
    """None if the list has no type column."""
    frequency: str = ""


@dataclass(frozen=True)
class WordList:
    """A file or a folder of files, and the type of its words if the user gave one."""

    path: str
    label: str | None = None

    @classmethod
    def parse(cls, argument: StrPath) -> "WordList":
        """Read [TYPE=]FILE. The = belongs to the path if that exists, or a folder comes first."""
        text = os.fspath(argument)
        label, equals, path = text.partition("=")
        is_path = not isinstance(argument, str) or re.search(r"[/\\]", label)
        if not equals or is_path or os.path.exists(text):  # noqa: PTH110 - it never raises.
            return cls(text)
        if not label.strip() or not path:
            raise ShiyiError(f"--dict cannot be {quoted(text)}; write it as TYPE=FILE or FILE")
        # Not every shell expands a ~ that follows an =.
        return cls(os.path.expanduser(path), label.strip())  # noqa: PTH111 - it never raises.


def read_entries(word_lists: Iterable[WordList], encoding: str | None = None) -> Iterator[Entry]:
    """Yield every word with its type: the one given, or else its row's, or else its file's name.

    `encoding` is for the lists that are not UTF-8, so that one option can serve text and lists.
    """
    for word_list, content in _loaded(word_lists):
        name = source_name(word_list.path)
        is_utf8 = encoding and codec_for(content) == "utf-8"
        source = Input(io.BytesIO(content), name, None if is_utf8 else encoding)
        reading = Reading(source, Notes(name), settings=ReadSettings())
        stem = reading.file_name.stem
        for row in _rows(reading, word_list.label, needs_types=word_list.label is None):
            yield Entry(row.word, _type_of(row.word, row.label, word_list, stem, reading))


def word_counts(source: Input) -> dict[str, float]:
    """Return a list's words in order, whatever their types, with any frequencies that it gives."""
    counts = dict[str, float]()
    reading = Reading(source, Notes(source.name), settings=ReadSettings())
    for row in _rows(reading, None, needs_types=False):
        count = NUMBER.match(row.frequency.replace(",", ""))
        counts[row.word] = counts.get(row.word, 0) + (float(count[0]) if count else 0)
    return counts


def _loaded(word_lists: Iterable[WordList]) -> list[tuple[WordList, bytes]]:
    """Load all the files before parsing any, so that a wrong path or size is refused at once."""
    loaded, size, lines = [], 0, 0
    for file in (file for word_list in word_lists for file in _files(word_list)):
        with open_source(file.path) as source:
            blocks = []
            for block in source.blocks:
                size += len(block)
                lines += block.count(b"\n") or block.count(b"\r")
                if size > MAX_BYTES or lines > MAX_LINES:
                    raise ShiyiError(
                        f"the word lists pass the limit of {MAX_LINES:,} lines or "
                        f"{MAX_BYTES / 2**20:,.0f} MiB in all; leave out the rarest words",
                        path=source.name,
                    )
                blocks.append(block)
        loaded.append((file, b"".join(blocks)))
    return loaded


def _files(word_list: WordList) -> list[WordList]:
    if word_list.path == "-" or not os.path.isdir(word_list.path):  # noqa: PTH112
        return [word_list]
    folder = Path(word_list.path)
    notes = Notes(word_list.path)
    found = data_files(folder_bundle(folder, None, notes), notes)
    names = [name for name in found if not name.lower().endswith(".md")]
    notes.add_files("skipped {Markdown file} among the word lists", set(found) - set(names))
    notes.report()
    if not names:
        raise ShiyiError("there are no word lists in this folder; check the path", path=folder)
    return [WordList(str(folder / name), word_list.label) for name in names]


def _rows(reading: Reading, given_type: str | None, *, needs_types: bool) -> Iterator[_Row]:
    """Yield the rows that hold a word, and then report whatever was guessed or passed over."""
    source, is_empty = reading.source, True
    if is_zip(source.head) or source.head.startswith(_OLD_OFFICE_MARK):
        raise ShiyiError(
            'this is an Excel file or an archive; save it as "CSV UTF-8", or unpack it',
            path=source.name,
        )
    if _JSON_LIST.match("\n".join(source.preview[:5])):
        raise reading.error("this is JSON; give one word a line, or word and type columns")
    layout, first_line = find_layout(reading, given_type, needs_types)
    rows = (
        _cells(layout, reading)
        if isinstance(layout, Sheet)
        else _lines(layout, first_line, reading)
    )
    for row in rows:
        if not row.word:
            reading.note("skipped {row} without a word")
        elif len(row.word) > MAX_ENTRY_LENGTH:
            raise reading.error(
                f"the entry is longer than the limit of {MAX_ENTRY_LENGTH} characters; give each "
                "word a line of its own"
            )
        elif "\t" in row.word or "\n" in row.word:
            raise reading.error(
                f"{quoted(row.word)} holds a tab or a line break; give every row the same columns, "
                "and close any open quote"
            )
        else:
            is_empty = False
            yield row
    if is_empty:
        raise ShiyiError("the list has no words; give it one a line", path=source.name)
    reading.notes.report()


def _type_of(word: str, own: str | None, word_list: WordList, stem: str, reading: Reading) -> str:
    if word_list.label:
        if own and own != word_list.label:
            reading.note("put the given type in place of the own type of {word}", names=[own])
        return word_list.label
    if own:
        return own
    if own is None and word_list.path != "-" and stem.strip():
        return stem
    raise reading.error(f"{quoted(word)} has no type; add one, remove the line, or use TYPE=FILE")


def _cells(sheet: Sheet, reading: Reading) -> Iterator[_Row]:
    has_types = "label" in sheet.columns
    for line, cells in sheet_rows(sheet, reading):
        if cells and not _is_comment(cells[0], reading.at(line)):
            word, label, count = (
                sheet.cell(cells, k).strip() for k in ("entity", "label", "count")
            )
            yield _Row(word, label if has_types else None, count)


def _lines(layout: Lines, first_line: int, reading: Reading) -> Iterator[_Row]:
    for line, raw in reading.source.lines():
        text = raw.strip().removesuffix("\x1a")
        if not text or _is_comment(text, reading.at(line)) or line < first_line:
            continue
        is_too_long_to_parse = len(text) > 2 * MAX_ENTRY_LENGTH
        if layout is Lines.WORD or is_too_long_to_parse:
            yield _Row(text)
        elif layout is Lines.COUNTED:
            yield from _counted(text, reading)
        else:
            yield _typed(text, layout is Lines.COUNTED_AND_TYPED, reading)


def _counted(text: str, reading: Reading) -> Iterator[_Row]:
    match = COUNTED_WORD.fullmatch(text)
    assert match  # Any line is at least a word.
    if match["count"] and not float(match["count"]):  # To jieba, this means "not a word".
        reading.note("left out {word} of frequency 0")
        return
    reading.note(
        "cut a frequency or part of speech from {entry|entries}; if it is part of the name, end "
        "the file's name in .tsv",
        count=match["word"] != text,
    )
    yield _Row(match["word"], None, match["count"] or "")


def _typed(text: str, is_counted: bool, reading: Reading) -> _Row:
    word, label = [*text.rsplit(maxsplit=1), ""][:2]
    *name, last = word.rsplit(maxsplit=1)
    word, count = (name[0], last) if is_counted and name and NUMBER.fullmatch(last) else (word, "")
    reading.note(
        "took what follows the last space for the type of {entry|entries}; if it is part of the "
        "name, end the file's name in .tsv",
        count=bool(label),
    )
    return _Row(word, label, count)


def _is_comment(text: str, reading: Reading) -> bool:
    if is_comment := bool(COMMENT.match(text)):
        reading.note("skipped {comment}")
    return is_comment
