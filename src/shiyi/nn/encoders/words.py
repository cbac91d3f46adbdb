"""Attention over the lexicon words that cover a token, as in LEBERT and BERT+Word."""

import torch
from torch import Tensor, nn

from shiyi.nn.layers import Dropout, distinct


class WordTable(nn.Module):
    """Holds the lexicon's word vectors. They are frozen, so that unseen words stay useful."""

    vectors: Tensor

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(shape, dtype=torch.float16))

    def forward(self, word_ids: Tensor) -> Tensor:
        return self.vectors[word_ids].float()


class WordAttention(nn.Module):
    """Bilinear attention from a token's hidden state to the lexicon words that cover the token."""

    def __init__(self, table_shape: tuple[int, int], width: int, dropout: float) -> None:
        super().__init__()
        self.table = WordTable(table_shape)
        self.project = nn.Sequential(
            nn.Linear(table_shape[1], width), nn.Tanh(), nn.Linear(width, width)
        )
        self.dropout = Dropout(dropout)
        self.bilinear = nn.Parameter(torch.randn(width, width) * 0.02)

    def forward(self, states: Tensor, word_ids: Tensor) -> Tensor:
        """Return each token's attention-weighted sum of word vectors: (batch, tokens, width).

        `word_ids` (batch, tokens, slots) lists the lexicon words that cover each token.
        """
        present = word_ids > 0  # 0 is an empty slot. A token without words gets zeros.
        # Words repeat and most slots are empty, so each distinct word is projected once.
        each_id, index = distinct(word_ids)
        words = nn.functional.embedding(index, self.project(self.table(each_id)))
        words = self.dropout(words)  # (batch, tokens, slots, width)
        affinity = torch.einsum("btw,btsw->bts", states @ self.bilinear, words)
        weights = affinity.masked_fill(~present, torch.finfo(affinity.dtype).min).softmax(2)
        return torch.einsum("bts,btsw->btw", weights * present, words)
