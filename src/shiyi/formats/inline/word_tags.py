"""Reads words followed by tags, as in 岑望舒/nr (People's Daily, MSRA, LAC), one text a line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.formats.columns.parts_of_speech import TypeOf, entity_types
from shiyi.formats.columns.tags import Chunk, TagReader, is_tag
from shiyi.formats.columns.tokens import Spacing, has_unspaced_script, tagged_document
from shiyi.formats.context import Reading
from shiyi.formats.inline.marks import lines, sample
from shiyi.formats.type_names import is_usual_type
from shiyi.io.notes import quoted

_SEPARATORS = "/_|\\"
_TAG = re.compile(r"[^\W\d][\w.$-]{0,29}")
_ITEM = re.compile(r"[^ \t]+")
_LINE_ID = re.compile(r"\s*(\d{8}-\d\d-\d{3}-\d{3})(?:/m)?(?=\s|$)")
_GROUP_END = re.compile(r"(.+/[A-Za-z]\w*(?:\]/?[a-z]+)*)\]/?([a-z]+)")
_SECOND_TAG = re.compile(r"(?<=[^\x00-\x7f])(/[a-z]{1,3})/(?:%|[a-z]{1,3})(?=\]|$)")
_PINYIN = re.compile(r"(?<=.)\{[a-z]+\d(?:[a-z]+\d)*\}")
_SURNAME = re.compile(
    ".|欧阳|司马|上官|诸葛|司徒|皇甫|东方|夏侯|尉迟|令狐|慕容|公孙|宇文|长孙|端木|南宫|呼延|西门"
    "|澹台|轩辕|申屠|司空|闻人|赫连|濮阳|淳于|万俟|钟离|独孤|鲜于"
)


def recognises(reading: Reading) -> bool:
    """Return whether a file is in word/tag format: nearly every word has a known tag, like /nr."""
    first_lines = sample(reading)
    separator, pairs = tagged_words(first_lines)
    tags = [tag for line in pairs for _, tag in line if tag]
    words, has_outside = sum(map(len, pairs)), "o" in tags or "O" in tags
    has_types = any(is_usual_type(tag) or (is_tag(tag) and len(tag) > 3) for tag in tags)
    if 10 * len(tags) < (5 if has_outside and has_types else 8) * words or len(tags) < 2:
        return False
    if all(len(line) == 1 for line in pairs):  # A list of words, or a token a line.
        return separator == "/" and all(tag == "o" and len(word) > 4 for [(word, tag)] in pairs)
    if types := entity_types(tags):
        return any(map(types, tags)) or has_unspaced_script("".join(first_lines))
    return has_outside and (has_types or 4 * sum(tag in "oO" for tag in tags) >= len(tags) > 2)


def tagged_words(texts: Sequence[str]) -> tuple[str, list[list[tuple[str, str]]]]:
    """Split texts like "李明/nr 来/v". Return the separator and each text's (word, tag) pairs."""
    items = [_ITEM.findall(_with_plain_gaps(text)) for text in texts[:500]]
    counts = Counter(
        each for line in items for item in line for each in _SEPARATORS if each in item[1:-1]
    )
    separator = max(_SEPARATORS, key=counts.__getitem__)
    return separator, [[_split(item, separator) for item in line] for line in items]


def read(reading: Reading) -> Iterator[Document]:
    separator, pairs = tagged_words(sample(reading))
    types = entity_types([tag for line in pairs for _, tag in line if tag])
    reader = _Words(reading, separator, types) if types else _Tagged(reading, separator, pairs)
    for line in lines(reading):
        with reading:
            yield reader.document(_with_plain_gaps(line))
    if isinstance(reader, _Tagged) and reader.tags:
        reader.tags.finish()


def _with_plain_gaps(line: str) -> str:
    """Replace a full-width space after a tag with an ASCII space, so that it separates words."""
    return re.sub("(/[A-Za-z]{1,8})[\u3000\xa0]+(?!/)", r"\1 ", line)


def _split(item: str, separator: str) -> tuple[str, str]:
    word, _, tag = item.rpartition(separator)
    if separator == "/" and (closed := _GROUP_END.fullmatch(item[-80:])):
        return word, closed[2]
    return (word, tag) if word and _TAG.fullmatch(tag) else (item, "")


class _Tagged:
    """Reads word/tag lines such as "李明/nr 来了/o", where O or o tags the non-entities."""

    def __init__(
        self, reading: Reading, separator: str, pairs: list[list[tuple[str, str]]]
    ) -> None:
        self._reading, self._separator, self._spacing = reading, separator, Spacing()
        words = [word for line in pairs for word, _ in line]
        tags = {tag for line in pairs for _, tag in line if tag}
        self._is_chinese = has_unspaced_script("".join(words))
        # Chinese corpora tag a whole name at once, so neighbours are different entities.
        is_whole = (self._is_chinese or "o" in tags) and any(len(word) > 1 for word in words)
        has_letters = any(is_tag(tag) and len(tag) > 1 for tag in tags)
        self.tags = TagReader(reading, tags) if has_letters or not is_whole else None

    def document(self, line: str) -> Document:
        words, names = self._pairs(line)
        if self.tags:
            tags = [self.tags.parse(name) for name in names]
            return tagged_document(*self._spacing.join(words), tags, self.tags.chunks(tags))
        chunks = [(n, n + 1, name) for n, name in enumerate(names) if name not in "oO"]
        self._reading.note(
            "kept {pair} of adjacent same-type entities separate; to join them, use B- and I- tags",
            count=sum(a == b not in ("o", "O", "nr", "ns", "nt") for a, b in pairwise(names)),
        )
        if not self._is_chinese:
            return tagged_document(*self._spacing.join(words), (), chunks)
        bounds = list(pairwise(accumulate(map(len, words), initial=0)))
        return tagged_document("".join(words), bounds, (), chunks)

    def _pairs(self, line: str) -> tuple[list[str], list[str]]:
        """Return the words and their tags. An untagged word joins the next, as in New York/ns."""
        words, names, start = [], [], None
        for item in _ITEM.finditer(line):
            start = item.start() if start is None else start
            word, tag = _split(item[0], self._separator)
            if item[0] in (f"{self._separator}o", f"{self._separator}O"):  # The word is a space.
                word, tag = "", "O"
                if start == item.start() and line[start - 2 : start] != "  ":
                    start = None  # With no space before it, the tag has no word.
                    continue
            if tag:
                if start < item.start() and word and tag not in "oO":
                    self._reading.note("joined {untagged word} to the entity after it")
                words.append(line[start : item.start()] + word or " ")
                names.append(tag)
                start = None
        if start is not None:
            raise ShiyiError(
                f"{quoted(line[start:])} has no tag; end it with one, such as {self._separator}O"
            )
        return words, names


@dataclass
class _Words:
    """Reads lines of words with part-of-speech tags, such as "[北京/ns 大学/n]nt 成立/v"."""

    reading: Reading
    separator: str
    types: TypeOf
    _spacing: Spacing = field(default_factory=Spacing)

    def document(self, line: str) -> Document:
        name = _LINE_ID.match(line)
        words: list[str] = []
        tags, groups, opened = [], [], list[int]()
        for item in _ITEM.findall(line, name.end() if name else 0):
            item, closing = _SECOND_TAG.sub(r"\1", item), list[str]()
            while "]" in item and len(item) < 200 and (closed := _GROUP_END.fullmatch(item)):
                item, closing = closed[1], [closed[2], *closing]
            word, tag = _split(item, self.separator)
            self.reading.note("treated {untagged word} as not part of an entity", count=not tag)
            while len(word) > 1 and word[0] == "[":
                word, opened = word[1:], [*opened[-8:], len(words)]
            words.append(_PINYIN.sub("", word))
            tags.append(tag)
            if len(closing) > len(opened):
                raise ShiyiError(f"the ] after {quoted(item)} has no [; add one before its words")
            groups += [(opened.pop(), len(words), self.types(each)) for each in closing]
        if opened:
            raise ShiyiError(f"the [ before {quoted(words[opened[0]])} has no ]; add one, like ]nt")
        chunks = self._chunks(words, tags, [group for group in groups if group[2]])
        text, bounds = self._spacing.join(words)
        return tagged_document(text, bounds, (), chunks, id=name[1] if name else None)

    def _chunks(self, words: list[str], tags: list[str], groups: list[Chunk]) -> list[Chunk]:
        """Return entities as word ranges. "[北京/ns 大学/n]nt" is one, and so is "李/nr 明/nr"."""
        widest = {start: (start, stop, label) for start, stop, label in groups}
        chunks, index = list[Chunk](), 0
        while index < len(words):
            chunk = widest.get(index) or (index, index + 1, self.types(tags[index]))
            if chunk[2] == "nr" and index not in widest and index + 1 not in widest:
                chunk = (index, index + 1 + self._is_surname(words, tags, index), "nr")
            if chunk[2] == "nr" and chunks and chunks[-1][1:] == (index, "nr"):
                self.reading.note("kept {pair} of adjacent person names (nr) separate")
            chunks += [chunk] if chunk[2] else []
            index = chunk[1]
        return chunks

    def _is_surname(self, words: list[str], tags: list[str], index: int) -> bool:
        if index + 1 == len(words) or self.types(tags[index + 1]) != "nr":
            return False
        fits = _SURNAME.fullmatch(words[index]) and len(words[index + 1]) <= 2
        return bool(fits) or tags[index + 1] == "nrg"
