"""Converts between a text and its tagged tokens, which do not record the spaces between them."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any

from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.formats.columns.tags import UNKNOWN, Chunk, FileScheme, Tag, spell
from shiyi.io.notes import Notes

Bounds = list[tuple[int, int]]
"""The start and end of each token in the text."""

# Scripts that are written without spaces: Thai to Khmer, Chinese, kana, and their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef"
    "\U00020000-\U0003ffff]"
)
_WORD = re.compile(r"\S+")


class Spacing:
    """Joins tokens into a text with the right spaces between them, and splits texts into tokens.

    English words get spaces and Chinese gets none. A sentence of single letters, such as "o k",
    could be either, so it is spaced like the previous sentence of the file.
    """

    def __init__(self) -> None:
        self._by_word: bool | None = None

    def join(self, tokens: Sequence[str]) -> tuple[str, Bounds]:
        gaps = self._gaps(tokens)
        pieces = tokens if gaps is None else list(map(str.__add__, gaps, tokens))
        ends = accumulate(map(len, pieces))
        return "".join(pieces), [(e - len(t), e) for t, e in zip(tokens, ends, strict=True)]

    def split(self, document: Document) -> Bounds:
        """Return token offsets: characters if the text has any Chinese, and otherwise words."""
        text = document.text
        if has_unspaced_script(text):
            self._by_word = False
        elif words := _words(document):
            tokens = [text[start:end] for start, end in words]
            # Amid Chinese, a scrap such as a model number goes by character to keep its spacing.
            fits = self._by_word is not False or len(tokens) > 2 or " ".join(tokens) == text
            if self._by_word or (fits and any(map(_is_word, tokens))):
                self._by_word = True
                return words
        return list(pairwise(range(len(text) + 1)))

    def _gaps(self, tokens: Sequence[str]) -> list[str] | None:
        """Return the separator (" " or "") to put before each token, or None if all are ""."""
        whole = "".join(tokens)
        words = sum(map(_is_word, tokens)) if len(whole) > len(tokens) else 0
        if words:
            self._by_word = words > len(_UNSPACED.findall(whole))
        elif _UNSPACED.search(whole):
            self._by_word = False
        if not words and not self._by_word:
            return None
        return ["", *(" " if self._needs_space(*pair) else "" for pair in pairwise(tokens))]

    def _needs_space(self, left: str, right: str) -> bool:
        edges = left[-1] + right[0]
        if edges[0].isspace() or edges[1].isspace():
            return False
        unspaced = len(_UNSPACED.findall(edges))
        if self._by_word:
            return unspaced < 2
        return not unspaced and edges.isalnum() and len(left + right) > 2


def has_unspaced_script(text: str) -> bool:
    return _UNSPACED.search(text) is not None


def _is_word(token: str) -> bool:
    return len(token) > 1 and any(map(str.isalnum, token)) and not _UNSPACED.search(token)


def _words(document: Document) -> Bounds:
    """Return the offsets of the words, splitting at whitespace and at entity boundaries."""
    text = document.text
    ranges = [*((span.start, span.end) for span in document.entities), *document.unknown]
    cuts = {edge for pair in ranges for edge in pair}
    for word in _WORD.finditer(text):
        cuts.update(word.span())
    if any(text[start].isspace() or text[end - 1].isspace() for start, end in ranges):
        # A span that starts or ends with whitespace needs that as a token.
        cuts.update(at for at, character in enumerate(text) if character.isspace())
        return list(pairwise(sorted({*cuts, len(text)})))
    return [(start, end) for start, end in pairwise(sorted(cuts)) if not text[start:end].isspace()]


def locate(tokens: Sequence[str], text: str) -> Bounds | None:
    """Return each token's offsets in the text, or None if the tokens do not make up the text."""
    bounds, position = [], 0
    for token in tokens:
        start = text.find(token, position)
        if start < 0 or text[position:start].strip():
            return None
        position = start + len(token)
        bounds.append((start, position))
    return None if text[position:].strip() else bounds


def tagged_document(
    text: str, bounds: Bounds, tags: Sequence[Tag], chunks: Sequence[Chunk], **details: Any
) -> Document:
    spans = []
    for first, stop, label in chunks:
        start, end = bounds[first][0], bounds[stop - 1][1]
        spans.append(Span(start, end, label, text=text[start:end]))
    unknown = marked_ranges(bounds, [tag == UNKNOWN for tag in tags]) if UNKNOWN in tags else ()
    return Document(text, spans, unknown=unknown, **details)


def marked_ranges(bounds: Bounds, marked: Sequence[bool]) -> Bounds:
    """Return character (start, end) for each run of marked tokens. `bounds` has token offsets."""
    runs = [list(run) for chosen, run in groupby(range(len(marked)), marked.__getitem__) if chosen]
    return [(bounds[run[0]][0], bounds[run[-1]][1]) for run in runs]


def tags_of(document: Document, bounds: Bounds, scheme: FileScheme, notes: Notes) -> list[str]:
    """Return a tag in `scheme` for each token. `bounds` has the tokens' character offsets."""
    first = {start: index for index, (start, _) in enumerate(bounds)}
    stop = {end: index + 1 for index, (_, end) in enumerate(bounds)}
    tags = ["O"] * len(bounds)
    for start, end in document.unknown:
        tags[first[start] : stop[end]] = ["UNK"] * (stop[end] - first[start])
    chunks = [(first[span.start], stop[span.end], span.label) for span in document.entities]
    if document.unknown:
        notes.add(
            "wrote entity tags in place of UNK for {entity|entities} inside unlabelled ranges",
            count=sum("UNK" in tags[start:end] for start, end, _ in chunks),
        )
    return spell(chunks, tags, scheme)
