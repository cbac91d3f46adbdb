"""Choosing the texts that teach the most for the reading that they cost.

A text offers some things to learn, each with a worth, and each is learned once. So the next text is
the one that adds the most for its length. Without a model those things are its pairs of words, the
commoner the better. With one they are the names that the model is in two minds about.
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
from shiyi.runtime.inference import placed_in_text

Offer = Mapping[Hashable, float]
"""The worth of each thing that a text would teach."""

_COST_OF_A_TEXT = 5
"""Beside its length, in which a word in letters counts as one character."""
_LEAST_CHANCE = 0.05
_NEARLY_THE_SAME = 0.7
"""The share of two texts' pairs of words that both have."""
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{Latin}\p{Cyrillic}]+|\w")
_SPELLED = regex.compile(r"[\p{Latin}\p{Cyrillic}]+ ?")
_NUMBER = regex.compile(r"\d+")


def variety(texts: Sequence[str], known: Iterable[str] = ()) -> list[Offer]:
    """Offer the pairs of words that no `known` text has. One that occurs once is worth nothing."""
    pairs = [_word_pairs(text) for text in texts]
    counts = Counter(chain.from_iterable(pairs))
    seen = set(chain.from_iterable(map(_word_pairs, known)))
    return [{pair: log(counts[pair]) for pair in own - seen} for own in pairs]


def doubts(
    encoded_texts: Sequence[EncodedText], scores: Sequence[Floats], decoder: Decoder
) -> list[Offer]:
    """Offer each name and type that may be in a text, at the variance of whether it is."""
    tracks, tags = decoder.tagset.off_track.shape
    chains = [chain for text in scores for chain in text.reshape(tracks, -1, tags)]
    offers: list[dict[Hashable, float]] = [{} for _ in encoded_texts]
    for index, posterior in decoder.each_posterior(chains):
        encoded, offer = encoded_texts[index // tracks], offers[index // tracks]
        for span in posterior.likely_spans(_LEAST_CHANCE):
            if span.label != decoder.tagset.hidden:
                place, chance = placed_in_text(encoded, span), span.score or 0
                name = encoded.units.text[place.start : place.end], span.label
                offer[name] = max(offer.get(name, 0), chance * (1 - chance))
    return list(offers)


def most_useful_first(
    texts: Sequence[str], offers: Sequence[Offer], known: Iterable[str] = ()
) -> Iterator[int]:
    """Yield the index of each text that is not nearly the same as an earlier or a `known` one."""
    taken, learned = _Lookalikes(known), set[Hashable]()
    costs = [len(_SPELLED.sub("x", text)) + _COST_OF_A_TEXT for text in texts]

    def entry(index: int) -> tuple[float, int]:
        worth = sum(sorted(w for thing, w in offers[index].items() if thing not in learned))
        return -worth / costs[index], index

    heap = sorted(map(entry, range(len(texts))))
    while heap:
        # A text's worth only falls, so an entry that is still first when renewed is the best.
        _, index = renewed = entry(heapq.heappop(heap)[1])
        if heap and renewed > heap[0]:
            heapq.heappush(heap, renewed)
        elif not taken.resembles(texts[index]):
            taken.add(texts[index])
            learned.update(offers[index])
            yield index


class _Lookalikes:
    """Tells whether a text is nearly one of these, whatever its numbers, case and punctuation."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sizes: list[int] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        for pair in (pairs := _word_pairs(text)):
            self._holders[pair].append(len(self._sizes))
        self._sizes.append(len(pairs))

    def resembles(self, text: str) -> bool:
        pairs = _word_pairs(text)
        shared = Counter(chain.from_iterable(self._holders.get(pair, ()) for pair in pairs))
        return any(
            count >= _NEARLY_THE_SAME * (len(pairs) + self._sizes[other] - count)
            for other, count in shared.items()
        )


def _word_pairs(text: str) -> set[str]:
    words = _WORD.findall(_NUMBER.sub("0", normalize("NFKC", text).casefold()))
    return {f"{first} {second}" for first, second in pairwise(["", *words, ""])}
