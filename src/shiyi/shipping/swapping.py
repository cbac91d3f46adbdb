"""Data augmentation by mention replacement: copies of texts with other entity names."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from shiyi.core.document import Document
from shiyi.core.span import outermost

_REAL_SHARE = 0.3


def swap_entities(documents: Sequence[Document], copies: int, seed: int) -> Iterator[str]:
    """Yield `copies` variants of each text that has entities, with the entities' names replaced.

    Most new names blend two names of the same type, so that the student cannot memorise names.
    """
    distinct: defaultdict[str, set[str]] = defaultdict(set)
    for document in documents:
        for span in outermost(document.entities):
            distinct[span.label].add(document.text[span.start : span.end])
    names = {label: sorted(found) for label, found in distinct.items()}

    rng = random.Random(seed)
    for document in [d for d in documents if d.entities] * copies:
        text, position = "", 0
        for span in outermost(document.entities):
            text += document.text[position : span.start] + _invent(names[span.label], rng)
            position = span.end
        yield text + document.text[position:]


def _invent(names: Sequence[str], rng: random.Random) -> str:
    first, second = rng.choice(names), rng.choice(names)
    if rng.random() < _REAL_SHARE or min(len(first), len(second)) < 2:
        return first
    share = rng.random()
    head, tail = (1 + int(share * (len(name) - 1)) for name in (first, second))
    return first[:head] + second[tail:]
