"""The texts that there are to check, and what their sources say of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from shiyi.annotation.folder import text_id
from shiyi.annotation.picking import most_useful_first, variety
from shiyi.core.annotators import annotator_of
from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, counted
from shiyi.core.span import Span
from shiyi.core.vote import vote
from shiyi.io.terminal import tell
from shiyi.training.data import Dataset

MAX_CHARACTERS = 20_000
MAX_TEXTS = 1_000_000
ONE_IN = 5
"""Of the texts that are checked, one in this many is for testing."""

_MOST_TEST_TEXTS = 1000
_SHORTLIST = 5000
"""The model reads no more texts than this. They are a random sample, the labelled ones first."""
_OPENING, _OPENING_CHARACTERS = 100, 100_000


@dataclass(frozen=True)
class TextPool:
    """Everything is by `text_id`, and in its order, which is random and the same in every run.

    Attributes:
        answers: Each source's version of a text.
        test_pool: Set aside from the start, so that no label of theirs is ever trained on.
    """

    documents: dict[str, Document]
    answers: dict[str, list[Document]]
    test_pool: dict[str, Document]

    @classmethod
    def of(cls, files: Sequence[Dataset], sources: Sequence[Dataset]) -> Self:
        """`sources` are those of the `files` that have labels."""
        documents: dict[str, Document] = {}
        for file in files:
            for number, document in enumerate(file.documents, 1):
                if len(document.text) > MAX_CHARACTERS:
                    raise ShiyiError(
                        f"document {number:,} has {len(document.text):,} characters, and the limit "
                        f"is {MAX_CHARACTERS:,}; add --split sentences",
                        path=file.name,
                    )
                if document.text.strip():
                    documents.setdefault(text_id(document.text), document)
                if len(documents) > MAX_TEXTS:
                    raise ShiyiError(f"the limit is {MAX_TEXTS:,} texts; take a sample")
        if not documents:
            names = ", ".join(file.name for file in files)
            raise ShiyiError("there is no text here; check that it is the right file", path=names)
        if left := sum(map(_blank_or_repeated, files)):
            tell(f"Showing each text once leaves out {counted(left, 'blank or repeated one')}.")
        answers = defaultdict(list)
        for document in (document for source in sources for document in source.documents):
            answers[text_id(document.text)].append(document)
        ordered = sorted(documents.items())
        pool = ordered[: min(len(ordered) // ONE_IN, _MOST_TEST_TEXTS)]
        return cls(dict(ordered), dict(answers), dict(pool))

    @cached_property
    def candidates(self) -> list[str]:
        """Those that may be trained on."""
        return list(self.documents)[len(self.test_pool) :]

    @cached_property
    def shortlist(self) -> list[str]:
        """The candidates for the model to read. The first few are varied, to start it off."""
        # Or a few labelled texts among many raw ones would hardly be learned from.
        labelled = [key for key in self.candidates if key in self.answers][: _SHORTLIST // 2]
        keys = list(dict.fromkeys([*labelled, *self.candidates]))[:_SHORTLIST]
        texts = up_to(_OPENING_CHARACTERS, (self.documents[key].text for key in keys))
        opening = islice(most_useful_first(texts, variety(texts)), _OPENING)
        return list(dict.fromkeys([*(keys[index] for index in opening), *keys]))

    def labelled(self, key: str) -> list[Span]:
        """Return the entities that at least half of a text's sources gave."""
        answers = [(each.entities, each.unknown_mask()) for each in self.answers.get(key, ())]
        types = {span.label for entities, _ in answers for span in entities}
        return vote(answers, [types] * len(answers), nested=True)[0]

    def shortlisted(self, sources: Sequence[Dataset]) -> list[Dataset]:
        wanted = {self.documents[key].text for key in self.shortlist}
        return [
            replace(source, documents=[d for d in source.documents if d.text in wanted])
            for source in sources
        ]


def _blank_or_repeated(file: Dataset) -> int:
    """Another source's answer is no repeat, since it counts towards the suggestions."""
    answers = {(d.text, annotator_of(d)) for d in file.documents if d.text.strip()}
    return len(file.documents) - len(answers)


def up_to(characters: int, texts: Iterable[str]) -> list[str]:
    """Return the first texts, until they have this many characters."""
    taken = []
    for text in texts:
        taken.append(text)
        if (characters := characters - len(text)) <= 0:
            break
    return taken
