"""Choosing the words that stand for each tag (VPN; Hu et al., 2023, Algorithm 1)."""

from collections import Counter
from collections.abc import Collection, Iterable

from shiyi.core.errors import ShiyiError
from shiyi.core.tags import OUTSIDE, TagSet
from shiyi.features.normalize import is_word_edge
from shiyi.features.tokenizer import Units
from shiyi.objective.aligned_labels import AlignedLabels

WordWeights = list[dict[int, float]]
"""For each tag, its label words' token ids and their weights, which sum to 1."""


def count_words(
    examples: Iterable[tuple[Units, AlignedLabels]], tagset: TagSet, banned: Collection[int]
) -> list[Counter[int]]:
    """Count how often each token has each tag. Only tokens that are whole words count."""
    counts: list[Counter[int]] = [Counter() for _ in range(len(tagset))]
    for units, aligned in examples:
        first_units = units.tokens.searchsorted(units.tokens, "left")
        last_units = units.tokens.searchsorted(units.tokens, "right") - 1
        paths = aligned.path(tagset).reshape(len(tagset.tracks), len(units))
        for unit, tags in enumerate(paths.T.tolist()):
            word = int(units.token_ids[units.tokens[unit]])
            edges = int(units.starts[unit]), int(units.ends[last_units[unit]])
            whole = unit == first_units[unit] and all(is_word_edge(units.text, e) for e in edges)
            if max(tags) >= 0 and whole and word not in banned:
                # A word within an entity on any track is no word for O.
                for tag in {tag for tag in tags if tag > OUTSIDE} or {OUTSIDE}:
                    counts[tag][word] += 1
    return counts


def choose_label_words(
    counts: list[Counter[int]], tagset: TagSet, *, k: int, threshold: int
) -> WordWeights:
    """Choose up to `k` typical words for each tag (PER: "John"), weighted by relative frequency.

    They come from its `k * threshold` commonest words. The tag that has a word most often wins it.
    """
    nominees = [dict(count.most_common(k * threshold)) for count in counts]

    def owner(word: int) -> int:
        return max(range(len(nominees)), key=lambda tag: nominees[tag].get(word, 0))

    won = [[word for word in words if owner(word) == tag][:k] for tag, words in enumerate(nominees)]
    chosen = [{word: counts[tag][word] for word in words} for tag, words in enumerate(won)]
    for tag, words in enumerate(chosen):
        if not words:
            taken = {word for others in chosen for word in others}
            words.update(_words_for_rare_tag(tag, counts, tagset, taken).most_common(k))
    return [{word: n / sum(words.values()) for word, n in words.items()} for words in chosen]


def _words_for_rare_tag(
    tag: int, counts: list[Counter[int]], tagset: TagSet, taken: set[int]
) -> Counter[int]:
    """Count fallback words for a tag that won none: its own, else its entity type's, else any."""
    same_type = (
        c for other, c in enumerate(counts) if tagset.label_of[other] == tagset.label_of[tag]
    )
    for pool in (counts[tag], sum(same_type, Counter[int]()), sum(counts, Counter[int]())):
        if pool:
            return Counter({word: n for word, n in pool.items() if word not in taken}) or pool
    raise ShiyiError(
        "no word of the training text is a single token of the base model, which --head "
        "label-words needs; use a base model for this language, or --head linear"
    )
