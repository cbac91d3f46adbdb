"""Renaming, merging and ignoring entity types."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from shiyi.core.document import Document
from shiyi.core.span import Span


class TypeSettings(BaseModel, extra="forbid", frozen=True):
    """Which entity types to rename or ignore, each named as it is spelt in the data."""

    # Old name to new name. Types given the same new name are merged.
    rename: dict[str, Annotated[str, StringConstraints(pattern=r"\S")]] = {}
    ignore: tuple[str, ...] = ()  # Their spans become ordinary text.

    def apply(self, document: Document) -> Document:
        if not (self.rename or self.ignore):
            return document
        entities, rejected = self._relabel(document.entities), self._relabel(document.rejected)
        return replace(document, entities=entities, rejected=rejected)

    def _relabel(self, spans: Sequence[Span]) -> list[Span]:
        return [
            replace(span, label=self.rename.get(span.label, span.label))
            for span in spans
            if span.label not in self.ignore
        ]
