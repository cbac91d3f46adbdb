"""A text and the spans marked in it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shiyi.core.errors import ShiyiError
from shiyi.core.highlight import as_html
from shiyi.core.span import Span

RECOVERED = "audit"  # The `source` of a missed entity that a review added.
DICTIONARY = "dictionary"  # The `source` of an entity that a word list found.
RULE = "rule"  # The `source` of an entity that a pattern or an `always` string found.

SCORE_DECIMALS = 6  # Further digits of a score are float32 noise.


@dataclass(frozen=True, slots=True)
class Document:
    """An immutable text with its entities, which may nest or overlap and are kept sorted.

    Attributes:
        id: Passed through reading, prediction and writing, like `meta`.
        unknown: (start, end) ranges that nobody annotated, so they may hold entities.
        rejected: Spans judged not to be entities.
    """

    text: str
    entities: Sequence[Span] = ()
    _: KW_ONLY
    id: Any = None
    meta: Any = None
    unknown: Sequence[tuple[int, int]] = ()
    rejected: Sequence[Span] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise ShiyiError(f"a document's text must be a string, not {type(self.text).__name__}")
        object.__setattr__(
            self, "unknown", sorted((start, end) for start, end in self.unknown or ())
        )
        for start, end in self.unknown:
            if not 0 <= start < end <= len(self.text):
                raise ShiyiError(
                    f"the unknown range (unannotated text) from {start} to {end} is empty or "
                    f"outside the text of {len(self.text)} characters; offsets count code points"
                )
        object.__setattr__(self, "entities", sorted(map(self._with_span_text, self.entities or ())))
        object.__setattr__(self, "rejected", sorted(map(self._with_span_text, self.rejected or ())))

    def with_entities(self, entities: Iterable[Span]) -> Self:
        return replace(self, entities=list(entities))

    def without_labels(self) -> Self:
        return replace(self, entities=(), unknown=(), rejected=())

    def with_meta(self, **added: Any) -> Self:
        return replace(self, meta=with_meta(self.meta, added))

    def with_text(self, text: str) -> Self:
        """Return a copy with a new text of the same length. The spans keep their offsets."""
        return replace(
            self,
            text=text,
            entities=[span.moved(span.start, span.end) for span in self.entities],
            rejected=[span.moved(span.start, span.end) for span in self.rejected],
        )

    def slice(self, start: int, end: int) -> Self:
        """Return the document for `text[start:end]`, with the spans that lie wholly within it."""

        def within(spans: Sequence[Span]) -> list[Span]:
            first, last = (bisect_left(spans, at, key=attrgetter("start")) for at in (start, end))
            return [span.shifted(-start) for span in spans[first:last] if span.end <= end]

        unknown = ((max(a, start) - start, min(b, end) - start) for a, b in self.unknown)
        return replace(
            self,
            text=self.text[start:end],
            entities=within(self.entities),
            unknown=[(a, b) for a, b in unknown if a < b],
            rejected=within(self.rejected),
        )

    def unknown_mask(self) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.text), dtype=np.bool_)
        for start, end in self.unknown:
            mask[start:end] = True
        return mask

    def to_dict(self) -> dict[str, Any]:
        """Return the document as a record of shiyi's JSON Lines format, omitting unset fields."""
        record = {
            "id": self.id,
            "text": self.text,
            "entities": [span.to_dict() for span in self.entities],
            "unknown": list(map(list, self.unknown)) or None,
            "rejected": [span.to_dict() for span in self.rejected] or None,
            "meta": self.meta,
        }
        return {key: value for key, value in record.items() if value is not None}

    def _repr_html_(self) -> str:
        return as_html(self.text, self.entities)

    def _with_span_text(self, span: Span) -> Span:
        """Check a span against the text, and return it with its `text` filled in."""
        if not isinstance(span, Span):
            raise ShiyiError(f"expected Span(start, end, label), got {span!r}")
        if span.end > len(self.text):
            raise ShiyiError(
                f"end offset {span.end} is past the end of a text of {len(self.text)} characters; "
                "offsets count code points and the end is excluded"
            )
        covered = self.text[span.start : span.end]
        if span.text is None:
            return replace(span, text=covered)
        if span.text != covered:
            raise ShiyiError(
                f"the span from {span.start} to {span.end} has the text {span.text!r}, but the "
                f"document has {covered!r} there; offsets count code points and the end is excluded"
            )
        return span


def with_meta(meta: Any, added: dict[str, Any]) -> dict[str, Any]:
    """Return `meta` with keys added. A `meta` that is not a dict moves under the key "meta"."""
    return ({} if meta is None else meta if isinstance(meta, dict) else {"meta": meta}) | added
