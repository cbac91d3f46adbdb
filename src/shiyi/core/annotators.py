"""Who made a document's labels, as its `meta` tells."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shiyi.core.document import Document


class SourceDocuments(NamedTuple):
    """The documents of one source of labels. `checked` labels are the truth about their texts."""

    name: str
    documents: list[Document]
    checked: bool = False


def by_annotator(name: str, documents: Iterable[Document]) -> list[SourceDocuments]:
    """Split the data called `name` into its sources, in order of first appearance.

    Each `meta.annotator` is a source, and so are the documents that have none. All ground truth
    is one source, whoever made it. Data of a single source keeps its `name`, even if it is empty.
    """
    groups = defaultdict[tuple[str | None, bool], list[Document]](list)
    for document in documents:
        checked = is_ground_truth(document)
        groups["ground truth" if checked else annotator_of(document), checked].append(document)
    return [
        SourceDocuments(f"{name}: {who}" if who and len(groups) > 1 else name, own, checked)
        for (who, checked), own in groups.items()
    ] or [SourceDocuments(name, [])]


def without_shared_file(names: Sequence[str]) -> tuple[str, list[str]]:
    """Return the one file of which these sources are annotators, or "", and the bare names."""
    files = {name.rpartition(": ")[0] for name in names}
    file = files.pop() if len(files) == 1 else ""
    return file, [name.removeprefix(f"{file}: ") for name in names]


def annotator_of(document: Document) -> str | None:
    who = document.meta.get("annotator") if isinstance(document.meta, dict) else None
    return None if who in (None, "") else str(who)


def is_ground_truth(document: Document) -> bool:
    mark = document.meta.get("ground_truth") if isinstance(document.meta, dict) else None
    return str(mark).lower() == "true"  # A sheet holds it as text.


def signed(document: Document, annotator: str | None, *, ground_truth: bool = False) -> Document:
    """Return the document with its annotator in `meta`."""
    signature = {"annotator": annotator, "ground_truth": ground_truth}
    if not (signature := {key: value for key, value in signature.items() if value}):
        return document
    return document.with_meta(**signature)


def unsigned(document: Document) -> Document:
    """Return the document without the marks of who labelled it, as when it gets new labels."""
    if not isinstance(document.meta, dict):
        return document
    meta = {k: v for k, v in document.meta.items() if k not in ("annotator", "ground_truth")}
    return replace(document, meta=meta or None)
