"""The `bert` encoder: a BERT-family model, with an optional BiLSTM on top."""

from torch import Tensor, nn
from torch.nn.functional import gelu

from shiyi.config.architecture import Architecture
from shiyi.nn.backbone import Backbone, Inputs
from shiyi.nn.layers import BiLstm, Dropout, shape_embedding, take_rows

_MOST_INNER_DROPOUT = 0.2


class BertEncoder(nn.Module):
    """Encodes text with BERT, then, if `architecture.width` is set, a residual BiLSTM.

    The input "hidden_tokens" (batch, tokens) selects tokens to zero in training (token dropout).
    """

    def __init__(self, architecture: Architecture, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.width = architecture.width or backbone.width
        self.dropout = Dropout(architecture.dropout)
        self.shapes = shape_embedding(self.width)
        self.project = (
            nn.Linear(backbone.width, self.width) if architecture.width else nn.Identity()
        )
        inner_dropout = min(architecture.dropout, _MOST_INNER_DROPOUT)
        self.refine = _ResidualLstm(self.width, inner_dropout) if architecture.width else None
        self.can_hide = self.refine is not None

    def forward(self, inputs: Inputs) -> Tensor:
        states = self.read_tokens(inputs)
        if self.can_hide and "hidden_tokens" in inputs:
            states = states.masked_fill(inputs["hidden_tokens"][..., None], 0)
        tokens = self.project(self.dropout(states))
        rows = take_rows(tokens, inputs["unit_tokens"])
        units: Tensor = rows + self.shapes(inputs["unit_shapes"])
        if self.refine is not None:
            units = self.refine(units, inputs["unit_mask"])
        return units

    def read_tokens(self, inputs: Inputs) -> Tensor:
        """Return the base model's hidden states, shape (batch, tokens, its width)."""
        states: Tensor = self.backbone(inputs)
        return states


class _ResidualLstm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.lstm = BiLstm(width, width)
        self.dropout = Dropout(dropout)

    def forward(self, units: Tensor, mask: Tensor) -> Tensor:
        units = self.dropout(gelu(units))
        read: Tensor = self.dropout(units + self.lstm(units, mask))
        return read
