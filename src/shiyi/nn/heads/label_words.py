"""The label-word output layer, from prompt tuning (VPN; Hu et al., 2023, equations 2 and 3)."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from shiyi.nn.pretrained import MaskedLmHead, head_activation, head_norm_epsilon


class LabelWordHead(nn.Module):
    """An output layer that scores a tag by the masked-LM logits of typical words (PER: "John")."""

    def __init__(self, base: dict[str, Any], width: int, tag_count: int) -> None:
        super().__init__()
        inner_width = base.get("embedding_size") or width
        self.dense = nn.Linear(width, inner_width)
        self.activation = head_activation(base)
        self.norm = nn.LayerNorm(inner_width, eps=head_norm_epsilon(base))
        self.decoder = nn.Linear(inner_width, tag_count)

    def forward(self, vectors: Tensor) -> Tensor:
        scores: Tensor = self.decoder(self.norm(self.activation(self.dense(vectors))))
        return scores

    @torch.no_grad()
    def adopt(self, pretrained: MaskedLmHead, words: Sequence[Mapping[int, float]]) -> None:
        """Initialise from a masked-LM head. A tag's weights are the mean of its typical words'.

        `words` gives each tag's typical words, as {token id: weight in that mean}.
        """
        pooling = torch.zeros(len(words), pretrained.decoder.out_features)  # (tags, vocabulary)
        for row, weights in zip(pooling, words, strict=True):
            row[list(weights)] = torch.tensor(list(weights.values()))
        for layer, source in (self.dense, pretrained.dense), (self.norm, pretrained.norm):
            layer.weight.copy_(source.weight)
            layer.bias.copy_(_bias(source))
        self.decoder.weight.copy_(pooling @ pretrained.decoder.weight)
        self.decoder.bias.copy_(pooling @ _bias(pretrained.decoder))


def _bias(layer: nn.Linear | nn.LayerNorm) -> Tensor:
    return torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias
