"""Reads and sets the annotator that a document's `meta` names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shiyi.core.document import Document


class SourceDocuments(NamedTuple):
    """The documents of one annotator or one file. `checked` is True if they are ground truth."""

    name: str
    documents: list[Document]
    checked: bool = False


def by_annotator(name: str, documents: Iterable[Document]) -> list[SourceDocuments]:
    """Group the documents of the file `name` by their `meta.annotator`.

    Documents with no annotator form one group, and ground-truth documents form another. A group is
    named "FILE: ANNOTATOR", or just "FILE" if it is the only one or has no annotator.
    """
    groups = defaultdict[tuple[str | None, bool], list[Document]](list)
    for document in documents:
        checked = is_ground_truth(document)
        groups["ground truth" if checked else annotator_of(document), checked].append(document)
    return [
        SourceDocuments(f"{name}: {who}" if who and len(groups) > 1 else name, group, checked)
        for (who, checked), group in groups.items()
    ] or [SourceDocuments(name, [])]


def without_shared_file(names: Sequence[str]) -> tuple[str, list[str]]:
    """Split off a shared file name: ["f: Ann", "f: Bo"] gives ("f", ["Ann", "Bo"])."""
    files = {name.rpartition(": ")[0] for name in names}
    file = files.pop() if len(files) == 1 else ""
    return file, [name.removeprefix(f"{file}: ") for name in names]


def annotator_of(document: Document) -> str | None:
    annotator = document.meta.get("annotator") if isinstance(document.meta, dict) else None
    return None if annotator in (None, "") else str(annotator)


def is_ground_truth(document: Document) -> bool:
    value = document.meta.get("ground_truth") if isinstance(document.meta, dict) else None
    return str(value).lower() == "true"  # A spreadsheet stores it as a string.


def with_annotator(
    document: Document, annotator: str | None, *, ground_truth: bool = False
) -> Document:
    signature = {"annotator": annotator, "ground_truth": ground_truth}
    if not (signature := {key: value for key, value in signature.items() if value}):
        return document
    return document.with_meta(**signature)


def without_annotator(document: Document) -> Document:
    if not isinstance(document.meta, dict):
        return document
    meta = {k: v for k, v in document.meta.items() if k not in ("annotator", "ground_truth")}
    return replace(document, meta=meta or None)
