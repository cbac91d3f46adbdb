"""Character and bigram embeddings, the input of the encoders that have no BERT."""

import torch
from torch import Tensor, nn

from shiyi.config.architecture import Architecture
from shiyi.nn.backbone import Inputs
from shiyi.nn.layers import Dropout

# Training replaces ids by the unknown id at these multiples of the dropout rate. Bigrams are mostly
# rare, so relying on them would overfit.
_HIDDEN_CHARACTERS = 0.3
_HIDDEN_BIGRAMS = 1.4


class CharacterEmbedding(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.width = architecture.characters[1] + architecture.bigrams[1]
        self.characters = nn.Embedding(*architecture.characters)
        self.bigrams = nn.Embedding(*architecture.bigrams)
        self.dropout = Dropout(architecture.dropout)
        for table in self.characters, self.bigrams:
            bound = (3 / table.embedding_dim) ** 0.5  # Rows of about unit length.
            nn.init.uniform_(table.weight, -bound, bound)

    def forward(self, inputs: Inputs) -> Tensor:
        """Return each token's character and bigram embeddings, shape (batch, tokens, width)."""
        characters = self.characters(self._hide(inputs["token_ids"], _HIDDEN_CHARACTERS))
        bigrams = self.bigrams(self._hide(inputs["bigram_ids"], _HIDDEN_BIGRAMS))
        both: Tensor = self.dropout(torch.cat([characters, bigrams], 2))
        return both

    def _hide(self, ids: Tensor, multiple: float) -> Tensor:
        share = multiple * self.dropout.p
        return ids * (torch.rand(ids.shape, device=ids.device) >= share) if self.training else ids
