"""From encoded_texts to entities: score the windows, stitch their cores, decode each piece."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from shiyi.core.span import Span
from shiyi.core.tags import BARRED, TagSet
from shiyi.core.tracks import TagSpan
from shiyi.features.featurizer import EncodedText
from shiyi.features.windows import Floats, Window, batches_by_length
from shiyi.runtime.decoder import Decoder


class Scorer(Protocol):
    """A backend: a network, and whatever runs it."""

    @property
    def batch_limits(self) -> tuple[int, float]:
        """The most tokens that a batch should have, and the most of them that are padding."""

    def score_batches(self, batches: Sequence[Sequence[Window]]) -> Iterable[Floats]:
        """Return each batch's tag scores, shape (batch, units, tracks * tags), in order."""


def score_texts(
    encoded_texts: Sequence[EncodedText], scorer: Scorer, tagset: TagSet
) -> list[Floats]:
    """Return each encoded's (positions, tags) scores, each unit scored by the window that owns it.

    The barriers and the tracks are in the scores, so they hold for whatever is computed from those.
    """
    tracks, tags = tagset.off_track.shape
    scores = [np.empty((tracks, len(encoded.units), tags), np.float32) for encoded in encoded_texts]
    owned = [(text, w) for text, p in zip(scores, encoded_texts, strict=True) for w in p.windows]
    lengths = [len(window) for _, window in owned]
    plan = list(batches_by_length(lengths, *scorer.batch_limits))
    scored = scorer.score_batches([[owned[index][1] for index in batch] for batch in plan])
    for batch, rows in zip(plan, scored, strict=True):
        for index, row in zip(batch, rows, strict=True):
            text, window = owned[index]
            text[:, window.place] = row[window.core].reshape(-1, tracks, tags).swapaxes(0, 1)
    for text, encoded in zip(scores, encoded_texts, strict=True):
        for units, crossed_by in encoded.barriers:
            free = [index for index, label in enumerate(tagset.labels) if label in crossed_by]
            crossing = np.flatnonzero(tagset.continues & ~np.isin(tagset.label_of, free))
            text[:, units[:, None], crossing] = BARRED
        if tagset.nests:
            np.copyto(text, BARRED, where=tagset.off_track[:, None])
    return [text.reshape(-1, tags) for text in scores]


def find_entities(
    encoded_texts: Sequence[EncodedText], scorer: Scorer, decoder: Decoder
) -> list[list[Span]]:
    """Return each encoded's entities, with offsets into its untouched text."""
    scores = score_texts(encoded_texts, scorer, decoder.tagset)
    return in_text(encoded_texts, decode_pieces(encoded_texts, scores, decoder))


def decode_pieces(
    encoded_texts: Sequence[EncodedText], scores: Sequence[Floats], decoder: Decoder
) -> list[list[TagSpan]]:
    """Return each encoded's entities, in positions. The CRF starts and ends with every piece."""
    tracks, tags = decoder.tagset.off_track.shape
    pieces = [
        (index, piece) for index, encoded in enumerate(encoded_texts) for piece in encoded.pieces
    ]
    by_track = [text.reshape(tracks, -1, tags) for text in scores]
    decoded = decoder.decode([by_track[n][:, piece].reshape(-1, tags) for n, piece in pieces])
    entities: list[list[TagSpan]] = [[] for _ in encoded_texts]
    for (index, piece), spans in zip(pieces, decoded, strict=True):
        length, units = piece.stop - piece.start, len(encoded_texts[index].units)
        for span in spans:
            shift = piece.start + span.start // length * (units - length)
            entities[index].append(span.shifted(shift))
    return entities


def in_text(
    encoded_texts: Sequence[EncodedText], decoded: Sequence[Sequence[TagSpan]]
) -> list[list[Span]]:
    """Move each encoded's entities from its positions to its text."""
    return [
        sorted(placed_in_text(encoded, span) for span in spans)
        for encoded, spans in zip(encoded_texts, decoded, strict=True)
    ]


def placed_in_text(encoded: EncodedText, span: TagSpan) -> Span:
    units = encoded.units
    span = span.in_units(len(units))
    start, end = int(units.starts[span.start]), int(units.ends[span.end - 1])
    return Span(start, end, span.label, score=span.score)
