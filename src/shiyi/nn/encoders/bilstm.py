"""A bidirectional LSTM over characters and bigrams."""

from torch import Tensor, nn

from shiyi.config.architecture import Architecture
from shiyi.nn.backbone import Inputs
from shiyi.nn.encoders.characters import CharacterEmbedding
from shiyi.nn.layers import BiLstm, Dropout, shape_embedding, take_rows


class BiLstmEncoder(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.width = architecture.width
        self.embed = CharacterEmbedding(architecture)
        self.shapes = shape_embedding(self.embed.width)
        self.lstm = BiLstm(self.embed.width, self.width)
        self.dropout = Dropout(architecture.dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        units = take_rows(self.embed(inputs), inputs["unit_tokens"])
        read = self.lstm(units + self.shapes(inputs["unit_shapes"]), inputs["unit_mask"])
        dropped: Tensor = self.dropout(read)
        return dropped
