"""Splits a text into tokens and units.

A *token* is what the encoder reads. A *unit* is what gets a tag: a token, one character of a token
when `split_tokens` is on, or a word when `whole_words` is. Units never overlap, and whitespace is
in none of them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex
import tokenizers
from numpy.typing import NDArray
from pydantic import BaseModel

from shiyi.features.normalize import Form, Normalizer

_MAX_INDEX = 8
SHAPE_COUNT = 2 * _MAX_INDEX
"""A unit's shape encodes its index within its token, and whether whitespace precedes it."""
BREAK_SHAPES = {"line": _MAX_INDEX + 1, "tab": _MAX_INDEX + 2}
"""The shapes of a unit after a line break or a tab. No other unit can have these ids."""

_PORTION_LENGTH = 20_000
_WORD_START = re.compile("[ \n\u4e00-\u9fff]")

_SPACE_MARKERS = "▁", "Ġ"
"""How SentencePiece and byte-level vocabularies spell the space that they put before a word."""

# Scripts that do not mark a name's edges with spaces: Thai to Myanmar, Khmer, and those of CJK.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"
_SPACED = regex.compile(f"[^{_UNSPACED}]")
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_WITHIN_WORD = regex.compile(rf"(?V1){_LETTER}\p{{Cf}}*{_LETTER}")  # Cf: a soft hyphen, say.

_PLAIN_PUNCTUATION = {"“": '"', "”": '"', "‘": "'", "’": "'", "—": "-", "–": "-"}


@dataclass(frozen=True)
class Units:
    text: str
    token_ids: NDArray[np.int64]  # (tokens,) Without special tokens.
    tokens: NDArray[np.int64]  # (units,) The index of each unit's token.
    starts: NDArray[np.int64]  # (units,) Character offsets in `text`, as are `ends`.
    ends: NDArray[np.int64]

    @classmethod
    def joined(cls, text: str, parts: Sequence[tuple[int, "Units"]]) -> "Units":
        """Join the tokenised parts of a text, each given with its character offset."""
        if len(parts) == 1 and parts[0][1].text == text:
            return parts[0][1]
        rows, token_count = [(np.zeros(0, np.int64),) * 4], 0
        for offset, part in parts:
            places = part.tokens + token_count, part.starts + offset, part.ends + offset
            rows.append((part.token_ids, *places))
            token_count += len(part.token_ids)
        return cls(text, *map(np.concatenate, zip(*rows, strict=True)))

    def __len__(self) -> int:
        return len(self.tokens)

    def part(self, first: int, end: int) -> "Units":
        """Return the units from `first` up to `end`, with offsets into the same text."""
        tokens, starts, ends = (x[first:end] for x in (self.tokens, self.starts, self.ends))
        token_ids = self.token_ids[tokens[0] : tokens[-1] + 1]
        return Units(self.text, token_ids, tokens - tokens[0], starts, ends)

    @property
    def after_gap(self) -> NDArray[np.bool_]:
        """A mask that is True for each tagged token or character with whitespace before it."""
        gaps = np.zeros(len(self), dtype=np.bool_)
        for unit in np.flatnonzero(self.starts[1:] > self.ends[:-1]) + 1:
            gaps[unit] = any(map(str.isspace, self.text[self.ends[unit - 1] : self.starts[unit]]))
        return gaps

    @property
    def shapes(self) -> NDArray[np.int64]:
        """A feature id per tagged character: its index in its token, and if a space precedes."""
        place = np.arange(len(self)) - np.searchsorted(self.tokens, self.tokens)
        shapes: NDArray[np.int64] = np.minimum(place, _MAX_INDEX - 1) + _MAX_INDEX * self.after_gap
        return shapes

    def after(self, pattern: re.Pattern[str]) -> NDArray[np.int64]:
        """Return the index of the token or character that follows each match of the pattern."""
        following = self.starts.searchsorted([m.start() for m in pattern.finditer(self.text)])
        return following[(following > 0) & (following < len(self))]

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """Return the (first, end) indices of the tokens that overlap a range of characters."""
        return int(self.ends.searchsorted(start, "right")), int(self.starts.searchsorted(end))

    def cuts(self, offset: int) -> bool:
        """Return whether an entity that starts or ends at this offset would split a token."""
        first, last = self.covering(offset, offset)
        return first < last


class TokenizerSettings(BaseModel, extra="forbid", frozen=True):
    """What a model stores about its tokeniser besides the vocabulary.

    Attributes:
        skip_markers: Whether to skip a token that is only a space marker, such as "▁". Otherwise
            it gets the tag of the next character, whose offsets it shares.
        whole_words: Whether a word gets one tag, from its first token, as is usual in transformers.
            In a script without spaces, such as Chinese, each token counts as a word.
    """

    lowercase: bool
    substitutes: dict[str, str]
    split_tokens: bool
    skip_markers: bool
    whole_words: bool = False
    form: Form = "NFKC"


class Tokenizer:
    def __init__(self, vocabulary: tokenizers.Tokenizer, settings: TokenizerSettings) -> None:
        vocabulary.no_truncation()
        vocabulary.no_padding()
        vocabulary.encode_special_tokens = True  # A user's "[SEP]" is text like any other.
        self.vocabulary = vocabulary
        self.settings = settings
        self.normalizer = Normalizer(settings.lowercase, settings.substitutes, settings.form)

        probe = vocabulary.post_process(vocabulary.encode("a", add_special_tokens=False))
        ordinary = [
            index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None
        ]
        self.prefix: list[int] = probe.ids[: ordinary[0]]
        self.suffix: list[int] = probe.ids[ordinary[-1] + 1 :]

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[object, ...]]:
        """Pickle through `__init__`, since a pickled vocabulary loses the options set there."""
        return Tokenizer, (self.vocabulary, self.settings)

    @classmethod
    def suited_to(cls, vocabulary: tokenizers.Tokenizer, *, split_tokens: bool) -> "Tokenizer":
        """Build a tokeniser that avoids any capitals and punctuation that the vocabulary lacks."""
        known = vocabulary.get_vocab()
        settings = TokenizerSettings(
            lowercase=not any(letter in known for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
            substitutes={old: new for old, new in _PLAIN_PUNCTUATION.items() if old not in known},
            split_tokens=split_tokens,
            skip_markers=True,
        )
        return cls(vocabulary, settings)

    def __call__(self, text: str) -> Units:
        return Units.joined(text, [(a, self._tokenize(text[a:b])) for a, b in _portions(text)])

    def _tokenize(self, text: str) -> Units:
        normalized = self.normalizer(text)
        encoding = self.vocabulary.encode(normalized.text, add_special_tokens=False)
        sources = list(zip(normalized.starts.tolist(), normalized.ends.tolist(), strict=True))
        units: list[list[int]] = []
        covered = 0
        offsets, spellings = encoding.offsets, encoding.tokens
        markers = _SPACE_MARKERS if self.settings.skip_markers else ()
        for token, (first, last) in enumerate(offsets):
            if spellings[token] in markers and token + 1 < len(offsets):
                last = min(last, offsets[token + 1][0])
            for index in range(first, last):
                start, end = sources[index]
                # One character can become several tokens (㈱ is three); the first stands for it.
                if start < covered or normalized.text[index] == " ":
                    continue
                if units and units[-1][0] == token and not self.settings.split_tokens:
                    units[-1][2] = end
                else:
                    units.append([token, start, end])
                covered = end
        if self.settings.whole_words:
            units = _as_words(units, text, spellings)
        columns = np.array(units, np.int64).reshape(-1, 3).T
        return Units(text, np.array(encoding.ids, np.int64), *columns)


def _as_words(units: list[list[int]], text: str, spellings: Sequence[str]) -> list[list[int]]:
    """Join (token, start, end) units into words, each with the first token that spells it."""
    words: list[list[int]] = []
    for token, start, end in units:
        if words and _WITHIN_WORD.fullmatch(text, words[-1][2] - 1, start + 1):
            words[-1][2] = end
        elif (
            token > 0
            and spellings[token - 1] in _SPACE_MARKERS
            and not spellings[token].startswith(_SPACE_MARKERS)
            and _SPACED.match(text, start)
        ):  # The word is spelt as "▁" and "Zq", so its first token is the bare marker.
            words.append([token - 1, start, end])
        else:
            words.append([token, start, end])
    return words


def _portions(text: str) -> Iterator[tuple[int, int]]:
    """Split a long text between words, since tokenising takes 800 bytes per character."""
    start = 0
    while cut := _WORD_START.search(text, start + _PORTION_LENGTH):
        yield start, cut.start()
        start = cut.start()
    yield start, len(text)
