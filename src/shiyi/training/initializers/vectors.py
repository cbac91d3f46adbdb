"""Starting vectors for characters and lexicon words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from shiyi.core.errors import ShiyiError, counted, log
from shiyi.features.lexicon import MAX_WORD_LENGTH, word_key
from shiyi.features.tokenizer import Tokenizer
from shiyi.formats.wordlists.lexicons import WordFile
from shiyi.nn.pretrained import Base

_DERIVED_SIZE = 100
_BLOCK = 20_000


@dataclass(frozen=True)
class Pieces:
    """Holds vectors of subwords or characters, from which any word's vector can be derived.

    Attributes:
        rows: The row of `vectors` for each subword.
        vectors: (subwords, size) Each has length 1.
        split: Splits words into their known subwords, and returns those subwords' rows.
    """

    rows: dict[str, int]
    vectors: NDArray[np.float32]
    split: Callable[[Sequence[str]], list[list[int]]]

    @classmethod
    def of_base(cls, base: Base) -> "Pieces":
        """Build the vectors from the base model's token embeddings, reduced by PCA."""
        embeddings = base.embeddings()
        embeddings = embeddings - embeddings.mean(0)
        axes = np.linalg.eigh(embeddings.T @ embeddings).eigenvectors[:, ::-1][:, :_DERIVED_SIZE]
        vocabulary = Tokenizer.suited_to(base.vocabulary(), split_tokens=False).vocabulary

        def split(words: Sequence[str]) -> list[list[int]]:
            return [word.ids for word in vocabulary.encode_batch(words, add_special_tokens=False)]

        return cls(vocabulary.get_vocab(), _unit_length(embeddings @ axes), split)

    @classmethod
    def of_file(cls, words: Sequence[str], vectors: NDArray[np.float32]) -> "Pieces":
        """Build the vectors from the one-character entries of a word-vector file."""
        chosen = [row for row, word in enumerate(words) if len(word) == 1]
        characters = {words[row]: index for index, row in enumerate(chosen)}

        def split(words: Sequence[str]) -> list[list[int]]:
            return [[characters[c] for c in word if c in characters] for word in words]

        return cls(characters, _unit_length(vectors[chosen]), split)

    def derive(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return word vectors (words, 2 * size): [mean of subword vectors, last subword's]."""
        table = np.vstack([self.vectors, np.zeros_like(self.vectors[:1])])
        rows = [pieces or [len(table) - 1] for pieces in self.split(words)]
        lengths = np.array([len(pieces) for pieces in rows])
        flat = table[np.fromiter(chain.from_iterable(rows), np.int64)]
        sums = np.add.reduceat(flat, lengths.cumsum() - lengths)
        # The last character of a Chinese name shows its type, as 局 and 镇 do.
        return np.hstack([_unit_length(sums), flat[lengths.cumsum() - 1]])


def word_table(
    file: WordFile, pieces: Callable[[], Pieces]
) -> tuple[list[str], NDArray[np.float16]]:
    """Return a lexicon's distinct usable words, and their vectors. Row 0 means "no word"."""
    rows: dict[str, int] = {}
    for row, word in enumerate(file.words):
        if 0 < len(key := word_key(word)) <= MAX_WORD_LENGTH:
            rows.setdefault(key, row)
    if not rows:
        raise ShiyiError(f"the lexicon has no word of 1 to {MAX_WORD_LENGTH} characters")
    words, chosen = list(rows), list(rows.values())

    blocks = []
    for start in range(0, len(words), _BLOCK):  # In blocks, to hold no second copy in float32.
        part = slice(start, start + _BLOCK)
        block = pieces().derive(words[part]) if file.vectors is None else file.vectors[chosen[part]]
        blocks.append(_unit_length(block).astype(np.float16))
    return words, np.vstack([np.zeros_like(blocks[0][:1]), *blocks])


def report_unusable(name: str, file: WordFile, usable: int) -> None:
    if usable < len(file.words):
        log.warning(
            f"{name}: left out {counted(len(file.words) - usable, 'word')} for being blank, longer "
            f"than {MAX_WORD_LENGTH} characters, or a duplicate (ignoring case and character width)"
        )


def _unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: NDArray[np.float32] = vectors / lengths.clip(1e-9)
    return scaled
