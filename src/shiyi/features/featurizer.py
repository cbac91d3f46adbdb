"""Turns a string into the encoder's inputs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shiyi.features.characters import Bigrams
from shiyi.features.lexicon import WORDS_PER_CHARACTER, Lexicon, Matches, within, words_by_unit
from shiyi.features.segmenter import BREAKS, Break, Segmenter
from shiyi.features.sentences import Range
from shiyi.features.tokenizer import BREAK_SHAPES, Tokenizer, Units
from shiyi.features.windows import Arrays, Window, plan_windows


class Barrier(NamedTuple):
    """Token positions that entities may not cross, except those of the types in `crossed_by`."""

    units: NDArray[np.int64]
    crossed_by: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class EncodedText:
    """A tokenised text, split into windows of encoder input. A blank text has no windows."""

    units: Units
    windows: list[Window]
    cuts: Sequence[int] = ()  # The first unit of each segment but the first.
    barriers: Sequence[Barrier] = ()  # At segment boundaries, line breaks and tabs.

    @property
    def segments(self) -> list[slice]:
        """The token range of each part of the text that is tagged on its own."""
        return [slice(*edges) for edges in pairwise([0, *self.cuts, len(self.units)])]


@dataclass(frozen=True)
class Featurizer:
    """Turns a text into encoder inputs: overlapping windows of at most `window` tokens.

    A `segmenter` (absent in models of format 1) first splits the text into parts to tag separately.

    A window's inputs, where a unit is a token or character that gets a tag:
        token_ids, token_mask: (tokens,)
        unit_tokens: (units,) Each unit's index into `token_ids`.
        unit_shapes, unit_mask: (units,)
        bigram_ids: (tokens,) With `bigrams`.
        token_words: (tokens, slots) With a `lexicon`, for a BERT encoder.
        lattice: (words, 3) With a `lexicon`, for an encoder that reads characters and bigrams.
    """

    tokenizer: Tokenizer
    window: int
    bigrams: Bigrams | None = None
    lexicon: Lexicon | None = None
    segmenter: Segmenter | None = None

    def __call__(self, text: str) -> EncodedText:
        parts = [(start, self.tokenizer(text[start:end])) for start, end in self.segments(text)]
        units = Units.joined(text, parts)
        segments = [segment for _, segment in parts if len(segment)]
        firsts = list(accumulate(map(len, segments), initial=0))[:-1]
        windows = [w for pair in zip(segments, firsts, strict=True) for w in self._windows(*pair)]
        barriers = [
            Barrier(np.array(firsts[1:], np.int64), ()),
            *(Barrier(units.after(BREAKS[name]), types) for name, types in self._crossing.items()),
        ]
        return EncodedText(units, windows, firsts[1:], [b for b in barriers if len(b.units)])

    def excerpts(self, encoded: EncodedText, cuts: Iterable[int]) -> list[Window]:
        """Return the windows that a text would have if it were also split before these units."""
        edges = pairwise(sorted({0, *encoded.cuts, *cuts, len(encoded.units)}))
        return [w for a, b in edges for w in self._windows(encoded.units.part(a, b), a)]

    def segments(self, text: str) -> list[Range]:
        return list(self.segmenter.segments(text)) if self.segmenter else [(0, len(text))]

    @property
    def _crossing(self) -> dict[Break, tuple[str, ...]]:
        return self.segmenter.crossing if self.segmenter else {}

    def _windows(self, units: Units, offset: int) -> Iterator[Window]:
        """Yield the encoder inputs for part of a text, which starts at token number `offset`."""
        prefix, suffix = self.tokenizer.prefix, self.tokenizer.suffix
        shapes = units.shapes
        for name in sorted(self._crossing, reverse=True):  # A line break outranks a tab.
            shapes[units.after(BREAKS[name])] = BREAK_SHAPES[name]
        matches = self.lexicon.find(units) if self.lexicon else None
        room = self.window - len(prefix) - len(suffix)
        for tokens, core in plan_windows(len(units.token_ids), room):
            edges = [tokens.start, core.start, core.stop, tokens.stop]
            first, start, end, last = units.tokens.searchsorted(edges).tolist()
            if start == end:
                continue
            token_ids = np.array(
                [*prefix, *units.token_ids[tokens].tolist(), *suffix], dtype=np.int64
            )
            inputs: Arrays = {
                "token_ids": token_ids,
                "token_mask": np.ones(len(token_ids), dtype=np.bool_),
                "unit_tokens": units.tokens[first:last] - tokens.start + len(prefix),
                "unit_shapes": shapes[first:last],
                "unit_mask": np.ones(last - first, dtype=np.bool_),
            }
            if self.bigrams:
                inputs["bigram_ids"] = self.bigrams(token_ids)
            if matches is not None:
                inputs |= self._word_inputs(within(matches, first, last), inputs)
            place = slice(offset + start, offset + end)
            yield Window(inputs, slice(start - first, end - first), place)

    def _word_inputs(self, matches: Matches, inputs: Arrays) -> Arrays:
        unit_tokens = inputs["unit_tokens"]
        if self.bigrams:
            lattice = matches[matches[:, 2] > 1]
            lattice[:, 1] = unit_tokens[lattice[:, 1]]
            return {"lattice": lattice}
        # A token that is split into several units takes the words of its first.
        tokens, first_units = np.unique(unit_tokens, return_index=True)
        token_words = np.zeros((len(inputs["token_ids"]), WORDS_PER_CHARACTER), dtype=np.int64)
        token_words[tokens] = words_by_unit(matches, len(unit_tokens))[first_units]
        return {"token_words": token_words}
