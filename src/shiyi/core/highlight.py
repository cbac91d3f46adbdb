"""Highlights the entities of a text."""

import zlib
from collections.abc import Sequence
from html import escape

from shiyi.core.span import Span, outermost

Piece = tuple[str, Span | None]  # A substring, and the span that covers it, if any.


def pieces(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> list[Piece]:
    """Cut an excerpt into (substring, entity or None) pairs, adding "…" where the text goes on."""
    parts: list[Piece] = [("…", None)] if start else []
    for span in outermost(spans):
        parts += [(text[start : span.start], None), (text[span.start : span.end], span)]
        start = span.end
    ellipsis = "…" if end is not None and end < len(text) else ""
    return [*parts, (text[start:end] + ellipsis, None)]


def as_html(text: str, entities: Sequence[Span]) -> str:
    """Return HTML that highlights the entities, and lists nested entities below the text."""
    parts = pieces(text, entities)
    html = "".join(_mark(span) if span else escape(part) for part, span in parts)
    if inner := sorted(set(entities) - {span for _, span in parts if span}):
        html += f"<br><small>Overlapping:</small> {' '.join(map(_mark, inner))}"
    return f'<div style="line-height:2;white-space:pre-wrap">{html}</div>'


def _mark(span: Span) -> str:
    # A type has the same colour in every cell, and a translucent one suits dark themes too.
    hue = zlib.crc32(span.label.encode(errors="surrogatepass")) % 360
    style = f"background:hsl({hue} 80% 55% / .25);color:inherit;padding:.2em .3em;border-radius:4px"
    title = "" if span.score is None else f' title="score {span.score:.2f}"'
    label = f'<b style="font-size:.7em;margin-left:.4em">{escape(span.label)}</b>'
    return f'<mark style="{style}"{title}>{escape(span.text or "")}{label}</mark>'
