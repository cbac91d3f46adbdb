"""The model in the loop: it reads the texts, refits quickly, and says what to check next."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from shiyi.annotation.curve import learning_curve, milestones
from shiyi.annotation.folder import text_id
from shiyi.annotation.messages import LearnerConfig, ModelUpdate
from shiyi.annotation.picking import doubts, most_useful_first
from shiyi.annotation.pool import up_to
from shiyi.core.document import Document
from shiyi.core.span import Span
from shiyi.core.tags import TagSet
from shiyi.io.progress import Progress, no_progress
from shiyi.runtime.inference import in_text
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.steps.rules import rules_among
from shiyi.training.calibration import USUAL_TEMPERATURE
from shiyi.training.corpus import Corpus
from shiyi.training.data import Dataset
from shiyi.training.fitter import Fitter
from shiyi.training.initializers import Network
from shiyi.training.recipes import corrected, first_draft
from shiyi.training.run import assemble, initializer_for
from shiyi.training.stage import Fit

_QUICK_UPDATES = 150
_READ_AT_ONCE, _WEIGHED_AT_ONCE = 2000, 50_000
"""Characters."""
_FIRST_DRAFT_TEXTS = 200
_PICKS, _TEST_TEXTS_AHEAD = 60, 20


@dataclass(frozen=True)
class _Trained:
    corpus: Corpus
    fit: Fit


class Learner:
    """Each method is one short step, so that its caller can put a refit before all else.

    Attributes:
        read: How many texts of the shortlist have their features cached.
    """

    def __init__(
        self,
        course: LearnerConfig,
        checked: Sequence[Document],
        init: Pipeline | None = None,
        progress: Progress = no_progress,
    ) -> None:
        labelled = [document for source in course.sources for document in source.documents]
        documents = {d.text: d for d in [*course.shortlist, *labelled, *checked]}
        initializer = initializer_for(course.config, list(documents.values()), init)
        self._course, self._init, self._rules = course, init, rules_among(course.later_steps)
        self._fitter = Fitter(course.config, initializer, progress=progress)
        self._encode = cache(initializer.featurizer.__call__)
        # An untrained network has the same frozen layers as all the later ones.
        self._reader = self._fitter.untrained(initializer.known_tags or TagSet(("?",)))
        self.read = self._drafted_at = 0
        self._checked: Sequence[Document] = ()
        self._draft: _Trained | None = None
        self._latest: _Trained | None = None
        self._milestones: dict[int, Network | None] = {}

    def read_on(self) -> bool:
        """Cache the features of some more texts, and return whether there were any."""
        unread = (document.text for document in self._course.shortlist[self.read :])
        if texts := up_to(_READ_AT_ONCE, unread):
            self._fitter.scores(self._reader, list(map(self._encode, texts)))
            self.read += len(texts)
        return bool(texts)

    def draft(self, test: Sequence[Document]) -> bool:
        """Learn the sources' labels if many more of them have been read, and return whether."""
        due = min(max(_FIRST_DRAFT_TEXTS, 3 * self._drafted_at), len(self._course.shortlist))
        if self.read < due or self.read == self._drafted_at:
            return False
        self._drafted_at = self.read
        wanted = {d.text for d in self._course.shortlist[: self.read]} - {d.text for d in test}
        sources = [
            replace(source, documents=[d for d in source.documents if d.text in wanted])
            for source in self._course.sources
        ]
        if not (sources := [source for source in sources if source.labels]):
            return False
        corpus = self._corpus(self._fitter, sources)
        self._draft, self._milestones = _Trained(corpus, first_draft(self._fitter, corpus)), {}
        return True

    def refit(self, checked: Sequence[Document]) -> None:
        self._milestones = {
            count: network
            for count, network in self._milestones.items()
            if checked[:count] == self._checked[:count]
        }
        self._latest, self._checked = self._trained_on(checked), checked

    def fill_curve(self) -> bool:
        """Fit one of the curve's earlier points, and return whether any was lacking."""
        lacking = [n for n in milestones(len(self._checked)) if n not in self._milestones]
        if lacking:
            trained = self._trained_on(self._checked[: lacking[-1]])
            self._milestones[lacking[-1]] = trained.fit.network if trained else None
        return bool(lacking)

    def lesson(self, test: Sequence[Document], passed_over: Iterable[str] = ()) -> ModelUpdate:
        """`passed_over` are the ids of the texts that were skipped."""
        if (network := self._latest.fit.network if self._latest else self._starting) is None:
            return ModelUpdate()
        done = [document.text for document in [*self._checked, *test]]
        closed = {*map(text_id, done), *passed_over}
        # Weighing all would take longer than the refit. Each lesson takes another sample.
        known = [document.text for document in self._course.shortlist[: self.read]]
        random.Random(len(done)).shuffle(known)
        texts = up_to(_WEIGHED_AT_ONCE, (t for t in known if text_id(t) not in closed))
        encoded_texts = list(map(self._encode, texts))
        decoder = replace(network, temperature=USUAL_TEMPERATURE).decoder
        offers = doubts(encoded_texts, self._fitter.scores(network, encoded_texts), decoder)
        picks = [texts[i] for i in islice(most_useful_first(texts, offers, done), _PICKS)]

        drawn = (text for text in self._course.test_pool if text_id(text) not in closed)
        shown = [*picks, *up_to(_READ_AT_ONCE, islice(drawn, _TEST_TEXTS_AHEAD))]
        earlier = {count: self._milestones.get(count) for count in milestones(len(self._checked))}
        networks = {0: self._starting} | earlier | {len(self._checked): network}
        tested = [document.text for document in test]
        return ModelUpdate(
            len(self._checked),
            list(map(text_id, picks)),
            dict(zip(map(text_id, shown), self._entities(network, shown), strict=True)),
            learning_curve(test, {n: self._entities(x, tested) for n, x in networks.items() if x}),
        )

    def model(self) -> Pipeline | None:
        """Return the latest model, as it is stored."""
        if self._latest is None:
            return None
        model = assemble(self._fitter, self._latest.corpus, self._latest.fit, self._init)
        return replace(model, later_steps=self._course.later_steps)

    @property
    def _starting(self) -> Network | None:
        """The network before any text is checked."""
        return self._draft.fit.network if self._draft else self._reader if self._init else None

    def _trained_on(self, checked: Sequence[Document]) -> _Trained | None:
        data = Dataset("checked.jsonl", list(checked), "complete")
        if not data.labels:
            return self._draft
        if self._draft:
            corpus = self._corpus(self._fitter.after(self._draft.fit), [data])
            return _Trained(corpus, corrected(self._fitter, self._draft.fit, corpus))
        corpus = self._corpus(self._fitter, [data])
        return _Trained(
            corpus, self._fitter.fit(self._fitter.stage(corpus, updates=_QUICK_UPDATES))
        )

    def _corpus(self, fitter: Fitter, datasets: Sequence[Dataset]) -> Corpus:
        initializer, nested = fitter.initializer, fitter.config.nested
        return Corpus.of(
            datasets, (), initializer.featurizer, initializer.known_tags, nested=nested
        )

    def _entities(self, network: Network, texts: Sequence[str]) -> list[list[Span]]:
        encoded_texts = list(map(self._encode, texts))
        found = zip(
            texts,
            in_text(encoded_texts, self._fitter.entities(network, encoded_texts)),
            strict=True,
        )
        return [self._rules.overrule(text, spans, network.tagset.nests) for text, spans in found]
