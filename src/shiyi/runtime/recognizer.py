"""A trained model, as users hold it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from shiyi.core.document import SCORE_DECIMALS, Document
from shiyi.core.errors import ShiyiError, log
from shiyi.io.terminal import tell
from shiyi.labelling.rules import Rules, TypeRules
from shiyi.runtime.decoder import Decoder
from shiyi.runtime.inference import Scorer, find_entities
from shiyi.runtime.parts import ModelParts
from shiyi.runtime.thresholds import MinScore, thresholds

# Enough text to batch by length well, and little enough that output keeps flowing.
_CHUNK_CHARACTERS = 20_000


class Recognizer:
    """Finds entities in texts. `shiyi.train` and `shiyi.load` return one."""

    def __init__(self, parts: ModelParts, scorer: Scorer) -> None:
        self._parts = parts
        self._featurizer = parts.featurizer
        self._decoder = Decoder(parts.tagset, parts.transitions, parts.temperature, parts.cutoff)
        self._rules = Rules(parts.rules)
        # A type that the network was told to ignore counts again once a rule finds it.
        ignored = tuple(label for label in parts.types.ignore if label not in self._rules.labels)
        self._types = parts.types.model_copy(update={"ignore": ignored})
        self._record = parts.record
        self._scorer = scorer

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity types that the model finds, by its network or by its rules."""
        return self._parts.labels

    def __call__(self, text: str | Document, *, min_score: MinScore = None) -> Document:
        """Return one text with its entities."""
        return self.predict([text], min_score=min_score)[0]

    def predict(
        self, texts: Iterable[str | Document], *, min_score: MinScore = None
    ) -> list[Document]:
        """Return each text with its entities, in order. A Document keeps its `id` and `meta`.

        Args:
            texts: Texts of any length.
            min_score: The lowest probability of an entity. A low one finds more than the default,
                which is the model's own choice. A mapping gives each type its own threshold, and
                "*" the other types theirs.
        """
        return list(self._stream(texts, min_score))

    def __repr__(self) -> str:
        return f"<Recognizer of {', '.join(self.labels)}>"

    def _with_rules(self, rules: Mapping[str, TypeRules]) -> "Recognizer":
        return Recognizer(replace(self._parts, rules=rules), self._scorer)

    def _stream(self, texts: Iterable[str | Document], min_score: MinScore) -> Iterator[Document]:
        if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
            raise ShiyiError("predict takes a list of texts; for one text, call model(text)")
        if hasattr(texts, "columns") or hasattr(texts, "column_names"):
            raise ShiyiError(
                "model.predict takes a list of texts, not a table; pass one of its columns, or "
                "call shiyi.predict(model, table, text_column=NAME)"
            )
        parts, least = self._parts, thresholds(min_score, self.labels)
        decoder = self._decoder
        if least:
            decoder = Decoder(
                parts.tagset, parts.transitions, parts.temperature, parts.cutoff, least
            )
        for chunk in in_chunks(texts):
            passages = [self._featurizer(document.text) for document in chunk]
            found = find_entities(passages, self._scorer, decoder)
            for document, spans in zip(chunk, found, strict=True):
                rounded = [replace(s, score=round(s.score or 0, SCORE_DECIMALS)) for s in spans]
                ruled = self._rules.overrule(document.text, rounded, self._parts.tagset.tracks)
                yield Document(document.text, ruled, id=document.id, meta=document.meta)


def tell_rules(parts: ModelParts) -> None:
    """Say which rules a new model has, so that a misspelt type shows."""
    added = [label for label in parts.labels if label not in parts.tagset.visible_labels]
    if parts.rules:
        alone = f" Only rules find {', '.join(added)}." if added else ""
        tell(f"The model has rules for {', '.join(parts.rules)}.{alone}")
    if idle := [label for label in parts.rules if label not in parts.labels]:
        log.warning(f"the model finds no {', '.join(idle)}, so never has no effect there")


def in_chunks(texts: Iterable[str | Document]) -> Iterator[list[Document]]:
    chunk: list[Document] = []
    size = 0
    for text in texts:
        chunk.append(text if isinstance(text, Document) else Document(text))
        size += len(chunk[-1].text) + 1
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
