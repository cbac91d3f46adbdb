"""Training data encoded for the network: windows of tokens, with labels aligned to them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from math import ceil
from zlib import crc32

import numpy as np

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, counted, log
from shiyi.core.tags import TagSet
from shiyi.core.tracks import FLAT, MAX_TRACKS, Tracks
from shiyi.features.featurizer import EncodedText, Featurizer
from shiyi.features.segmenter import BREAKS
from shiyi.features.windows import Floats, Window
from shiyi.objective.aligned_labels import (
    AlignedLabels,
    Answers,
    Change,
    Changes,
    align_labels,
    by_source,
    count_labels,
)
from shiyi.training.data import Dataset

_SPLIT_LINE_BREAKS = 0.3  # The share of a text's line breaks at which its excerpts end.
_MOST_EXCERPT_UNITS = 50_000  # More would slow down training, and more texts vary enough.


@dataclass(frozen=True, slots=True)
class Example:
    """An encoded training text, with the labels that each annotator or file gave to it.

    `excerpts` are further windows to train on, which read the text a few lines at a time.
    """

    encoded: EncodedText
    answers: Answers
    excerpts: Sequence[Window] = ()

    @property
    def source(self) -> int:
        return next(iter(self.answers))

    @property
    def aligned(self) -> AlignedLabels:
        return self.answers[self.source]

    def with_labels(self, aligned: AlignedLabels) -> "Example":
        return replace(self, answers={self.source: aligned})


@dataclass(frozen=True)
class Corpus:
    """Holds the encoded training examples and the dev set.

    `labels` lists all entity types. Those in `kept` are known only to the --init model.
    `raw` holds the texts that have no labels.
    """

    datasets: Sequence[Dataset]
    examples: list[Example]
    dev: Sequence[Document]
    dev_encoded: list[EncodedText]
    labels: tuple[str, ...]
    tracks: Tracks = FLAT
    kept: frozenset[str] = frozenset()
    raw: Sequence[EncodedText] = ()

    @classmethod
    def of(
        cls,
        datasets: Sequence[Dataset],
        dev: Sequence[Document],
        featurizer: Featurizer,
        known: TagSet | None = None,
        *,
        nested: bool = False,
    ) -> "Corpus":
        """Encode the datasets. `known` are the tags of the model that training starts from."""
        inherited, tracks = (known.visible_labels, known.tracks) if known else ((), FLAT)
        if tracks != FLAT and not nested:
            raise ShiyiError(
                "the --init model predicts nested entities; remove the setting `nested = false`"
            )
        if nested:
            labellings = [[d.entities for d in data.documents] for data in datasets]
            tracks = tracks.extended_for(labellings, inherited)
        examples: list[Example] = []
        encoded_texts, shared = cache(featurizer.__call__), defaultdict[str, list[Example]](list)
        for source, data in enumerate(datasets):
            changes: Changes = Counter()
            for document in data.documents:
                encoded = encoded_texts(document.text)
                others = shared[document.text] if data.kind == "noisy" else []
                if (example := next((e for e in others if source not in e.answers), None)) is None:
                    examples.append(example := Example(encoded, {}))
                    others.append(example)
                example.answers[source] = align_labels(document, encoded.units, tracks, changes)
            _warn_of(+changes, data.name, nested)

        spans = (
            span for e in examples for answer in e.answers.values() for span in answer.entities
        )
        if not (found := {span.label for span in spans}):
            raise ShiyiError(
                "no entity covers a visible character; run `shiyi inspect` on the data"
            )
        labels, kept = tuple(sorted({*found, *inherited})), frozenset(inherited) - found
        examples = list(_with_excerpts(examples, featurizer))
        return cls(datasets, examples, dev, [featurizer(d.text) for d in dev], labels, tracks, kept)

    def on(self, examples: Iterable[Example]) -> "Corpus":
        return replace(self, examples=list(examples))

    def split_checked(self) -> tuple["Corpus", "Corpus"]:
        """Split the corpus into the checked texts and all other texts."""
        checked = [self.datasets[example.source].checked for example in self.examples]
        others = (not is_checked for is_checked in checked)
        return self.on(compress(self.examples, checked)), self.on(compress(self.examples, others))

    @property
    def documents(self) -> list[Document]:
        return [document for data in self.datasets for document in data.documents]

    @property
    def encoded_texts(self) -> list[EncodedText]:
        return [example.encoded for example in self.examples]

    @cached_property
    def windows(self) -> list[tuple[int, Window]]:
        """Every window (piece of text that fits the network), with its example's index."""
        examples = enumerate(self.examples)
        return [
            (i, w) for i, example in examples for w in [*example.encoded.windows, *example.excerpts]
        ]

    def steps_per_epoch(self, batch_size: int) -> int:
        return ceil(len(self.windows) / batch_size)

    @cached_property
    def answers(self) -> list[list[AlignedLabels]]:
        """The token-level labels of all examples, grouped by annotator or file."""
        return by_source((example.answers for example in self.examples), len(self.datasets))

    @cached_property
    def labelled(self) -> Floats:
        """The number of labelled entities, shape (annotators or files, types)."""
        return np.array([count_labels(aligned, self.labels) for aligned in self.answers])

    def fingerprint(self) -> str:
        """Return a hash of the texts and labels, which does not depend on file names."""
        digest = hashlib.sha256()
        for data in [*self.datasets, Dataset("dev", list(self.dev))]:
            digest.update(data.kind.encode())
            for d in data.documents:
                digest.update(ascii((d.text, d.entities, d.unknown, d.rejected)).encode())
                if d.relations or d.records:
                    digest.update(ascii((d.relations, d.records)).encode())
        for text in self.raw:
            digest.update(ascii(text.units.text).encode())
        return digest.hexdigest()


def _with_excerpts(examples: Iterable[Example], featurizer: Featurizer) -> Iterator[Example]:
    """Give the texts of several lines a second reading, split at some of their line breaks.

    A long document is tagged in segments. A network that has seen only whole documents would rely
    on lines that a segment lacks, and so take the first company on a page for the usual party.
    """
    room = _MOST_EXCERPT_UNITS
    for example in examples:
        units = example.encoded.units
        breaks = np.setdiff1d(units.after(BREAKS["line"]), example.encoded.cuts)
        if len(breaks) and len(units) <= room:
            random = np.random.default_rng(crc32(units.token_ids.tobytes()))
            if cuts := breaks[random.random(len(breaks)) < _SPLIT_LINE_BREAKS].tolist():
                example = replace(example, excerpts=featurizer.excerpts(example.encoded, cuts))
                room -= len(units)
        yield example


def _warn_of(changes: Changes, name: str, nested: bool) -> None:
    for change in Change:
        types = Counter({label: n for (kind, label), n in changes.items() if kind == change})
        message = f"{name}: {counted(types.total(), 'entity', 'entities')} {change.value}"
        if change in (Change.OVERLAPPING, Change.SHARED):
            message += f" ({', '.join(f'{n:,} {label}' for label, n in types.most_common())}); "
            message += (
                f"such overlaps are too rare to learn, or need over {MAX_TRACKS} layers of tags"
                if nested
                else "--nested would learn them"
            )
        if types:
            log.warning(message)
