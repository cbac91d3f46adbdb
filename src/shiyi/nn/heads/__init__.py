"""Heads are output layers: they turn vectors (batch, n, width) into scores (batch, n, tags)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from shiyi.config.architecture import Architecture
from shiyi.nn.heads.angle import AngleHead
from shiyi.nn.heads.label_words import LabelWordHead


def build_head(architecture: Architecture, width: int, tag_count: int) -> nn.Module:
    match architecture.head:
        case "linear":
            return nn.Linear(width, tag_count)
        case "angle":
            return AngleHead(width, tag_count)
        case "label-words":
            return LabelWordHead(architecture.base or {}, width, tag_count)


@torch.no_grad()
def retag(head: nn.Module, rows: NDArray[np.int64], shifts: NDArray[np.floating]) -> nn.Module:
    """Adapt an output layer to a new tag set: new_score[t] = old_score[rows[t]] + shifts[t]."""
    if isinstance(head, LabelWordHead):
        head.decoder = retag(head.decoder, rows, shifts)  # type: ignore[assignment]
        return head
    if isinstance(head, AngleHead):
        weight, bias = head.vertices @ head.project.weight, head.vertices @ head.project.bias
    else:
        weight, bias = head.get_parameter("weight"), head.get_parameter("bias")
    weight, bias = weight[rows], bias[rows] + torch.from_numpy(shifts).float()
    if not isinstance(head, AngleHead):
        return _linear(weight, bias)
    head = AngleHead(weight.shape[1], len(rows))
    inverse = head.vertices.pinverse()
    head.project = _linear(inverse @ weight, inverse @ bias)
    return head


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer
