"""One step of Viterbi or forward-backward, computed over only the legal tag transitions."""

import numpy as np

from shiyi.core.tags import TagSet
from shiyi.features.windows import Floats


class Moves:
    """The CRF's transition matrix in a sparse form, which is faster with many entity types.

    It stores two blocks: transitions between entities (to O, B- or S-), and transitions within an
    entity (to I- or E-, each of which can follow only two tags).
    """

    def __init__(self, tagset: TagSet, matrix: Floats, exp_matrix: Floats) -> None:
        """`matrix` holds the transition scores, and `exp_matrix` is exp(matrix / temperature)."""
        self._ending, self._opening = map(np.flatnonzero, (~tagset.unfinished, ~tagset.continues))
        self._between = matrix[np.ix_(self._ending, self._opening)]
        self._max_gain = np.ptp(self._between, axis=0).max()
        self._inside = np.flatnonzero(tagset.continues)
        self._before = np.nonzero(tagset.legal.T[self._inside])[1].reshape(-1, 2).T  # (2, inside)
        self._within = matrix[self._before, self._inside]
        self._exp_between = exp_matrix[np.ix_(self._ending, self._opening)]
        self._exp_within = exp_matrix[self._before, self._inside]
        self._extensible = np.unique(self._before)
        after = np.nonzero(tagset.legal[self._extensible] & tagset.continues)[1]
        self._after = after.reshape(len(self._extensible), -1).T  # (1 or 2, extensible)
        self._exp_after = exp_matrix[self._extensible, self._after]

    def best_onward(self, best: Floats) -> Floats:
        """Return each next tag's best path score, from the Viterbi scores `best` (batch, tags)."""
        onward, ending = np.empty_like(best), best[:, self._ending]
        # Skip the tags that are too far behind the best for any transition to make up.
        contends = (ending >= ending.max(1, keepdims=True) - self._max_gain).any(0)
        candidates = ending.T[contends, :, None] + self._between[contends, None]
        onward[:, self._opening] = candidates.max(0)
        onward[:, self._inside] = (best[:, self._before] + self._within).max(1)
        return onward

    def forward(self, weights: Floats) -> Floats:
        """Return `weights @ exp_matrix`, shape (batch, tags): one step of the forward pass."""
        reached = np.empty_like(weights)
        reached[:, self._opening] = weights[:, self._ending] @ self._exp_between
        reached[:, self._inside] = (weights[:, self._before] * self._exp_within).sum(1)
        return reached

    def backward(self, weights: Floats) -> Floats:
        """Return `weights @ exp_matrix.T`, shape (batch, tags): one step of the backward pass."""
        left = np.zeros_like(weights)
        left[:, self._ending] = weights[:, self._opening] @ self._exp_between.T
        left[:, self._extensible] += (weights[:, self._after] * self._exp_after).sum(1)
        return left
