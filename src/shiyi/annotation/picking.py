"""Greedy choice of the texts that are most useful to label for their length.

A text's gain (its usefulness) is a sum over its word bigrams or, given a model, over its uncertain
entities. A bigram or entity adds nothing once a text that contains it has been chosen.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from math import log
from unicodedata import normalize

import regex

from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats
from shiyi.runtime.decoder import Decoder
from shiyi.runtime.inference import to_character_span

Gains = Mapping[Hashable, float]

_COST_OF_A_TEXT = 5  # Added to a text's length, in which an alphabetic word counts as 1.
_MIN_PROBABILITY = 0.05
_NEAR_DUPLICATE = 0.7  # Jaccard similarity of two texts' word bigrams.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{Latin}\p{Cyrillic}]+|\w")
_ALPHABETIC_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}]+ ?")
_NUMBER = regex.compile(r"\d+")


def variety(texts: Sequence[str], known: Iterable[str] = ()) -> list[Gains]:
    """Score each text's word bigrams by log frequency, skipping those seen in `known` texts."""
    pairs = [_word_pairs(text) for text in texts]
    counts = Counter(chain.from_iterable(pairs))
    seen = set(chain.from_iterable(map(_word_pairs, known)))
    return [{pair: log(counts[pair]) for pair in text_pairs - seen} for text_pairs in pairs]


def uncertainty(
    encoded_texts: Sequence[EncodedText], scores: Sequence[Floats], decoder: Decoder
) -> list[Gains]:
    """Return {candidate entity: p(1 - p)} for each text, where p is the entity's probability."""
    tracks, tags = decoder.tagset.off_track.shape
    chains = [chain for text in scores for chain in text.reshape(tracks, -1, tags)]
    gains: list[dict[Hashable, float]] = [{} for _ in encoded_texts]
    for index, posterior in decoder.each_posterior(chains):
        encoded, text_gains = encoded_texts[index // tracks], gains[index // tracks]
        for span in posterior.likely_spans(_MIN_PROBABILITY):
            if span.label != decoder.tagset.hidden:
                place, p = to_character_span(encoded, span), span.score or 0
                name = encoded.units.text[place.start : place.end], span.label
                text_gains[name] = max(text_gains.get(name, 0), p * (1 - p))
    return list(gains)


def most_useful_first(
    texts: Sequence[str], gains: Sequence[Gains], known: Iterable[str] = ()
) -> Iterator[int]:
    """Yield the indices of `texts` greedily, by labelling value per word, highest first.

    `gains[i]` maps text i's bigrams or entities to their value, which only the first pick with
    each one earns. Near-duplicates of `known` texts or of earlier picks are skipped.
    """
    taken, covered = _NearDuplicates(known), set[Hashable]()
    costs = [len(_ALPHABETIC_WORD.sub("x", text)) + _COST_OF_A_TEXT for text in texts]

    def entry(index: int) -> tuple[float, int]:
        gain = sum(sorted(w for item, w in gains[index].items() if item not in covered))
        return -gain / costs[index], index

    heap = sorted(map(entry, range(len(texts))))
    while heap:
        # Gains only fall, so an entry that is still first after recomputing is the best.
        _, index = renewed = entry(heapq.heappop(heap)[1])
        if heap and renewed > heap[0]:
            heapq.heappush(heap, renewed)
        elif not taken.resembles(texts[index]):
            taken.add(texts[index])
            covered.update(gains[index])
            yield index


class _NearDuplicates:
    """Detects near-duplicate texts, ignoring numbers, case and punctuation."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sizes: list[int] = []
        self._texts_with: defaultdict[str, list[int]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        for pair in (pairs := _word_pairs(text)):
            self._texts_with[pair].append(len(self._sizes))
        self._sizes.append(len(pairs))

    def resembles(self, text: str) -> bool:
        pairs = _word_pairs(text)
        shared = Counter(chain.from_iterable(self._texts_with.get(pair, ()) for pair in pairs))
        return any(
            count >= _NEAR_DUPLICATE * (len(pairs) + self._sizes[other] - count)
            for other, count in shared.items()
        )


def _word_pairs(text: str) -> set[str]:
    words = _WORD.findall(_NUMBER.sub("0", normalize("NFKC", text).casefold()))
    return {f"{first} {second}" for first, second in pairwise(["", *words, ""])}
