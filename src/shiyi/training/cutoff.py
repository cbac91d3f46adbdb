"""The score below which a model keeps an entity to itself.

An entity raises the expected F1 only if its chance of being right is over half of that F1 (Lipton
et al., 2014). The best path also holds less likely ones, where the alternatives are split.
"""

from collections.abc import Sequence

from shiyi.analysis.metrics import Tally
from shiyi.core.document import Document, Span
from shiyi.training.selection import dev_tally, keep_latest


def choose_cutoff(dev: Sequence[Document], found: Sequence[Sequence[Span]], rate: float) -> float:
    """Return the cutoff, or 0 if the dev set speaks against it.

    Recall stands in for F1, which incomplete dev labels would understate. A network that trained
    at a low annotation `rate` doubts true entities too, so less is asked of it.
    """

    def tally(cutoff: float) -> Tally:
        return dev_tally(dev, [[s for s in spans if (s.score or 0) >= cutoff] for spans in found])

    uncut = tally(0)
    cutoff = round(uncut.recall * rate / 2, 3)
    return cutoff if keep_latest([uncut, tally(cutoff)]) else 0.0
