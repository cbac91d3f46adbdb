"""The character and bigram vocabularies of the encoders that have no BERT."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import tokenizers
from numpy.typing import NDArray

from shiyi.features.normalize import Normalizer
from shiyi.features.tokenizer import Tokenizer

_END_OF_TEXT = 2**31 - 1
_BUCKETS_PER_BIGRAM = 16


def character_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """Build a tokeniser with one token per character of `texts`. Every digit reads as 0."""
    normalizer = Normalizer()
    seen = {character for text in texts for character in re.sub(r"\d", "0", normalizer.fold(text))}
    ids = {token: index for index, token in enumerate(["[UNK]", *sorted(seen - {" "})])}
    vocabulary = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token="[UNK]"))
    vocabulary.normalizer = tokenizers.normalizers.Replace(tokenizers.Regex(r"\d"), "0")
    each_character = tokenizers.Regex(r"\S")
    vocabulary.pre_tokenizer = tokenizers.pre_tokenizers.Split(
        each_character, "removed", invert=True
    )
    return Tokenizer.suited_to(vocabulary, split_tokens=False)


class Bigrams:
    """Maps each frequent pair of adjacent tokens to an id from 1 up, and other pairs to 0.

    Only the pairs' hash buckets are stored, since the pairs would reveal the training sentences.
    One in 16 of all possible pairs collides with a stored bucket.

    Attributes:
        keys: The bucket of each id.
        buckets: How many buckets there are. It is None in a model of format 1 to 3, whose keys are
            the pairs themselves.
    """

    def __init__(self, keys: Sequence[int], buckets: int | None) -> None:
        self.keys, self.buckets = keys, buckets
        self._ids = {key: index for index, key in enumerate(keys, 1)}

    @classmethod
    def frequent_in(cls, texts: Iterable[NDArray[np.int64]]) -> "Bigrams":
        """Build a vocabulary of the bigrams that occur at least twice. The others get id 0."""
        pairs, counts = np.unique(np.concatenate([*map(_pack, texts)]), return_counts=True)
        return cls.hashing(pairs[counts > 1])[0]

    @classmethod
    def hashing(cls, pairs: NDArray[np.int64]) -> tuple["Bigrams", NDArray[np.intp]]:
        """Build a vocabulary from integer-coded bigrams. Also return their indices in id order."""
        buckets = _BUCKETS_PER_BIGRAM * max(len(pairs), 1)
        keys = _hash(pairs, buckets)
        order = keys.argsort(kind="stable")
        return cls(keys[order].tolist(), buckets), order

    def __call__(self, token_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the id of the bigram that starts at each token, shape (tokens,)."""
        pairs = _pack(token_ids)
        keys = _hash(pairs, self.buckets) if self.buckets else pairs
        return np.array([self._ids.get(key, 0) for key in keys.tolist()], np.int64)


def _hash(pairs: NDArray[np.int64], buckets: int) -> NDArray[np.int64]:
    """Return each pair's bucket, by SplitMix64's mixing function. Stored models depend on it."""
    mixed = pairs.astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return (mixed % np.uint64(buckets)).astype(np.int64)


def _pack(token_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    following: NDArray[np.int64] = np.append(token_ids, _END_OF_TEXT)[1:]
    return token_ids << 31 | following
