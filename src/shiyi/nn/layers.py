"""Small layers that several encoders share."""

import torch
from torch import Tensor, nn

from shiyi.features.tokenizer import SHAPE_COUNT
from shiyi.nn.threads import side_by_side


def take_rows(sequence: Tensor, index: Tensor) -> Tensor:
    """Gather rows of `sequence` (batch, n, width) by `index` (batch, m) into (batch, m, width)."""
    # Copying whole rows is several times as fast as `gather`, which looks up every number.
    firsts = torch.arange(sequence.shape[0], device=index.device)[:, None] * sequence.shape[1]
    return nn.functional.embedding(index + firsts, sequence.flatten(0, 1))


def distinct(values: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct values and the inverse indices, which have the shape of `values`."""
    unique, index = values.flatten().unique(return_inverse=True)  # ONNX's index is always flat.
    return unique, index.view_as(values)


def shape_embedding(width: int) -> nn.Embedding:
    """Return an embedding of a character's place in its token, and of any space before it."""
    embedding = nn.Embedding(SHAPE_COUNT, width, padding_idx=0)
    nn.init.zeros_(embedding.weight)  # So a shape that training never saw has no effect.
    return embedding


class Dropout(nn.Dropout):
    """Dropout from uniform noise, which on a CPU is three times as fast as `nn.Dropout`."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * torch.rand_like(values).ge_(self.p).div_(1 - self.p)


class BiLstm(nn.Module):
    """A bidirectional LSTM that ignores padding. On a CPU it is faster than packed sequences."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(input_width, width // 2, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Map vectors (batch, n, input width) and their mask (batch, n) to (batch, n, width)."""
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        rightward, leftward = side_by_side(
            [self.rightward, self.leftward], [vectors, take_rows(vectors, mirror)]
        )
        return torch.cat([rightward, take_rows(leftward, mirror)], 2)
