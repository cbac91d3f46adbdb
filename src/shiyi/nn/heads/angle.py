"""The angle-based output layer, from the paper on PU learning cited in docs/methods.md."""

import torch
from torch import Tensor, nn


def simplex(k: int) -> Tensor:
    """Return the vertices (k, k - 1) of a regular simplex, of unit length and centred on 0."""
    first = torch.full((1, k - 1), (k - 1) ** -0.5)
    others = (k / (k - 1)) ** 0.5 * torch.eye(k - 1) - (1 + k**0.5) / (k - 1) ** 1.5
    vertices: Tensor = torch.cat([first, others])
    return vertices


class AngleHead(nn.Module):
    """An output layer that scores k tags by dot products with k fixed, equally spaced vectors."""

    vertices: Tensor

    def __init__(self, width: int, tag_count: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, tag_count - 1)
        # Adam scales each axis separately, and only the first vertex spans all axes. It must not be
        # O's, whose large gradient would slow down the rare tags.
        self.register_buffer("vertices", simplex(tag_count).roll(1, 0), persistent=False)

    def forward(self, vectors: Tensor) -> Tensor:
        direction: Tensor = self.project(vectors)
        return direction @ self.vertices.T
