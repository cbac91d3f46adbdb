"""The labellers of one run, and how their opinions of a text become lines of output."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from shiyi.core.annotators import annotator_of, is_ground_truth, signed, unsigned
from shiyi.core.document import DICTIONARY, RULE, Document
from shiyi.labelling.coverage import ListCoverage
from shiyi.labelling.tally import EntityTally
from shiyi.rules.dictionary import Dictionary
from shiyi.rules.rules import Rules


class Labeller(Protocol):
    name: str

    def label(self, document: Document) -> Document:
        """Return the document with more labels, none of which contradicts those that it has."""

    def report(self) -> None:
        """Print what it found to standard error."""


class RuleLabeller:
    name = RULE

    def __init__(self, rules: Rules) -> None:
        self._rules, self._tally = rules, EntityTally(rules.labels)

    def label(self, document: Document) -> Document:
        spans = self._rules.find(document)
        self._tally.add(document.text, spans)
        return document.with_entities([*document.entities, *spans])

    def report(self) -> None:
        self._tally.report("the rules")


class ListLabeller:
    name = DICTIONARY

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._coverage = dictionary, ListCoverage(dictionary)

    def label(self, document: Document) -> Document:
        hits = self._dictionary.find(document)
        self._coverage.add(document.text, hits)
        if not hits.spans:
            return document
        return document.with_entities([*document.entities, *hits.spans])

    def report(self) -> None:
        self._coverage.report()


def on_one_line(document: Document, labellers: Sequence[Labeller]) -> Document:
    """The document's own labels come first, and then each labeller's in turn."""
    for labeller in labellers:
        document = labeller.label(document)
    return document


def on_own_lines(given: Sequence[Document], labellers: Sequence[Labeller]) -> list[Document]:
    """Return a signed line for each labeller, after the text's lines that others have labelled."""
    first, names = given[0], {labeller.name for labeller in labellers}
    bare = Document(first.text, id=first.id, meta=unsigned(first).meta)
    kept = [line for line in given if _is_labelled(line) and annotator_of(line) not in names]
    return kept + [signed(labeller.label(bare), labeller.name) for labeller in labellers]


def by_text(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Gather the lines in a row on which different sources have labelled one text."""
    lines: list[Document] = []
    for document in documents:
        is_same_text = lines and (document.text, document.id) == (lines[0].text, lines[0].id)
        if lines and not (is_same_text and annotator_of(document) not in map(annotator_of, lines)):
            yield lines
            lines = []
        lines.append(document)
    if lines:
        yield lines


def _is_labelled(line: Document) -> bool:
    has_marks = bool(line.entities or line.rejected or line.unknown)
    return has_marks or annotator_of(line) is not None or is_ground_truth(line)
