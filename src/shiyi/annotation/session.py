"""What the page asks for: the next text with its suggestions, and keeping what is decided."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from shiyi.annotation.folder import Folder, text_id
from shiyi.annotation.messages import Activity, ModelUpdate
from shiyi.annotation.pool import ONE_IN, TextPool
from shiyi.annotation.unchecked import checked_for, fully_checked
from shiyi.core.annotators import annotator_of, signed, unsigned
from shiyi.core.document import Document, with_meta
from shiyi.core.errors import ShiyiError
from shiyi.core.span import Span, SpanIndex, outermost
from shiyi.features.lexicon import word_key
from shiyi.pages.rendering import hues_in_order
from shiyi.rules.dictionary import Dictionary
from shiyi.rules.rules import Rules, SlowPatternError

MAX_TYPES = 200

_LEASE_SECONDS = 30 * 60
_CHECKED_TO_BEAT_A_SOURCE = 20
_MOST_HITS, _CONTEXT = 50, 40

Json = dict[str, Any]


class ConflictError(ShiyiError):
    """The text was confirmed with other labels after this page had opened it."""


class AnnotationSession:
    """One thread at a time may call it, but for `hear`. A text's key is its `text_id`."""

    def __init__(self, texts: TextPool, folder: Folder, rules: Rules) -> None:
        self._texts, self._folder, self._rules = texts, folder, rules
        self._documents = folder.documents | texts.documents
        self._lesson, self._activity = ModelUpdate(), Activity()
        self._leases: dict[str, tuple[str, float]] = {}

    def hear(self, news: ModelUpdate | Activity) -> None:
        if isinstance(news, ModelUpdate):
            self._lesson = news
        else:
            self._activity = news

    def refresh(self) -> None:
        """Take in what a person has changed in the folder's files. Call it before each request."""
        known = self._folder.state.types
        if self._folder.reload():
            self._documents = self._folder.documents | self._texts.documents
            self._folder.add_types({}, known)

    def status(self) -> Json:
        folder, state = self._folder, self._folder.state
        counts = Counter(span.label for d in folder.documents.values() for span in d.entities)
        return {
            "id": state.id,
            "folder": folder.path.resolve().name,
            "nested": state.nested,
            "types": [
                {"name": name, "hue": hue, "description": state.types[name], "count": counts[name]}
                for name, hue in hues_in_order(state.types).items()
            ],
            **{part: len(documents) for part, documents in folder.parts.items()},
            "texts": len(self._documents),
            "skipped": len(state.skipped),
            "again": len(state.again),
            "activity": vars(self._activity),
            "trained_on": self._lesson.trained_on,
            "curve": self._lesson.curve,
        }

    def next(self, browser: str) -> Json | None:
        """Return the text that a browser has in hand, or else the best one that no other has."""
        now, state = time.monotonic(), self._folder.state
        own, _ = self._leases.pop(browser, ("", 0))
        self._leases = {who: lease for who, lease in self._leases.items() if lease[1] > now}
        lent = {key for key, _ in self._leases.values()}
        closed = (self._folder.documents.keys() - state.again) | {*state.skipped} | lent | {""}
        checked, test = len(self._folder.checked), len(self._folder.test)
        drawn = test + len(lent & self._texts.test_pool.keys())
        pool: Iterable[str] = self._texts.test_pool
        queue = chain(
            [own],
            (key for key in state.again if key in self._documents),
            pool if ONE_IN * (drawn + 1) <= checked + test + len(lent) + 1 else (),
            *(self._lesson.order, self._texts.shortlist, self._texts.candidates, pool),
        )
        if (key := next((key for key in queue if key not in closed), None)) is None:
            return None
        self._leases[browser] = key, now + _LEASE_SECONDS
        return self.open(key) | {"drawn": key in self._texts.test_pool}

    def open(self, key: str) -> Json:
        checked, text = self._folder.get(key), self._document(key).text
        origin, spans = ("checked", checked.entities) if checked else self._suggestions(key, text)
        return {
            "id": key,
            "text": text,
            "entities": [{"start": s.start, "end": s.end, "label": s.label} for s in sorted(spans)],
            "origin": origin,
            "revision": _revision(checked),
            "annotator": (checked and annotator_of(checked)) or "",
            "again": key in self._folder.state.again,
            "drawn": self._folder.part_of(key) == "test" or self._was_put_off(key),
        }

    def confirm(
        self, key: str, entities: Sequence[Span], revision: str | None, who: str, *, drawn: bool
    ) -> str | None:
        """Keep a text's labels, and return their revision. Sending them twice does no harm.

        Only a text that was `drawn` at random is for testing, and not one that was searched for.
        """
        folder, source = self._folder, self._folder.get(key) or self._document(key)
        if strange := sorted({span.label for span in entities} - folder.state.types.keys()):
            raise ShiyiError(f"there is no type {strange[0]}; add it first")
        meta = with_meta(unsigned(fully_checked(source)).meta, {"checked_at": _now()})
        document = signed(Document(source.text, list(set(entities)), id=source.id, meta=meta), who)
        if _revision(document) != _revision(folder.get(key)):
            self._refuse_if_changed(key, revision)
            is_test = drawn and key in self._texts.test_pool
            folder.put(folder.part_of(key) or ("test" if is_test else "checked"), document)
        elif checked_for(source) is not None:  # The second look found nothing to add.
            folder.put(folder.part_of(key) or "checked", fully_checked(source))
        self._strike("again", key)
        self._strike("skipped", key)
        return _revision(document)

    def withdraw(self, key: str, revision: str | None) -> None:
        """Take a confirmation back."""
        if self._folder.get(key):
            self._refuse_if_changed(key, revision)
            self._folder.remove(key)

    def skip(self, key: str) -> None:
        """Pass over a text. One that was checked stays as it is."""
        self._document(key)
        if self._folder.get(key):
            self._strike("again", key)
        elif key not in (skipped := self._folder.state.skipped):
            self._folder.update(skipped=(*skipped, key))

    def unskip(self, key: str | None) -> None:
        """Put a skipped text back in the queue, or all of them."""
        if key is None:
            self._folder.update(skipped=())
        else:
            self._strike("skipped", key)

    def look_again(self, key: str) -> None:
        if self._folder.get(key) and key not in (again := self._folder.state.again):
            self._folder.mark_due([key])
            self._folder.update(again=(key, *again))

    def search(self, query: str) -> Json:
        """Return the texts that hold a string, or without one those that were checked last."""
        checked, pattern = self._folder.documents, re.compile(re.escape(query.strip()), re.I)
        if query.strip():
            keys = [key for key, d in self._documents.items() if pattern.search(d.text)]
            keys.sort(key=lambda key: key not in checked)
        else:
            keys = sorted(checked, key=lambda key: _checked_at(checked[key]), reverse=True)
        hits = []
        for key in keys[:_MOST_HITS]:
            text = self._documents[key].text
            start, end = found.span() if (found := pattern.search(text)) else (0, 0)
            around = text[max(start - _CONTEXT, 0) : start], text[end : end + 2 * _CONTEXT]
            parts = [around[0], text[start:end], around[1]]
            hits.append({"id": key, "parts": parts, "checked": key in checked})
        return {"hits": hits, "total": len(keys)}

    def add_type(self, name: str, description: str, *, again: bool) -> None:
        """With `again`, the texts that were checked without the type return to the queue."""
        state, name = self._folder.state, name.strip()
        if not name:
            raise ShiyiError("give the type a name")
        if name not in state.types and len(state.types) >= MAX_TYPES:
            raise ShiyiError(f"the limit is {MAX_TYPES} types")
        known = state.types if again else [*state.types, name]
        self._folder.add_types({name: description.strip()}, known)

    def remove_type(self, name: str) -> None:
        if any(s.label == name for d in self._folder.documents.values() for s in d.entities):
            raise ShiyiError(f"{name} has labels; remove them first")
        self._folder.remove_type(name)

    def _document(self, key: str) -> Document:
        if key not in self._documents:
            raise ShiyiError("this text is not among the files that are open; reload the page")
        return self._documents[key]

    def _was_put_off(self, key: str) -> bool:
        """Or the hard texts, which people skip at first, would drop out of the test."""
        return key in self._texts.test_pool and key in self._folder.state.skipped

    def _refuse_if_changed(self, key: str, revision: str | None) -> None:
        if revision != _revision(self._folder.get(key)):
            raise ConflictError("this text has been changed since the page opened it")

    def _strike(self, field: str, key: str) -> None:
        if key in (keys := getattr(self._folder.state, field)):
            self._folder.update(**{field: tuple(other for other in keys if other != key)})

    def _suggestions(self, key: str, text: str) -> tuple[str, Sequence[Span]]:
        lesson, state = self._lesson, self._folder.state
        is_labelled = key in self._texts.answers
        if key in lesson.entities and (
            lesson.trained_on >= _CHECKED_TO_BEAT_A_SOURCE or not is_labelled
        ):
            origin, spans = "model", list(lesson.entities[key])
        else:
            origin, spans = "source" if is_labelled else "names", self._texts.labelled(key)
            taken = SpanIndex(spans)
            spans += [span for span in self._known_names(text) if not taken.overlapping(span)]
        try:
            spans = self._rules.overrule(text, spans, state.nested)
        except SlowPatternError as error:  # The text can still be labelled.
            self._activity = Activity("failed", error=str(error))
        spans = [span for span in spans if span.label in state.types]
        return origin, spans if state.nested else outermost(spans)

    def _known_names(self, text: str) -> list[Span]:
        """Find the names that have been confirmed, each as the type that it had last."""
        spans = (span for d in self._folder.checked.values() for span in d.entities)
        names = {s.text: s.label for s in spans if s.text and len(s.text) > 1 and s.text in text}
        entries = [(name, label) for name, label in names.items() if word_key(name)]
        return Dictionary(entries).find(Document(text)).spans if entries else []


def _revision(checked: Document | None) -> str | None:
    if checked is None:
        return None
    return text_id(ascii([(span.start, span.end, span.label) for span in checked.entities]))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _checked_at(document: Document) -> str:
    return str(with_meta(document.meta, {}).get("checked_at", ""))
