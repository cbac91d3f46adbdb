"""Self-training: teacher networks label texts, and a new network, the student, learns from them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from shiyi.config.settings import with_fast_network
from shiyi.core.document import Document
from shiyi.objective.aligned_labels import align_labels
from shiyi.objective.kinds import Kind
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.inference import decode_segments
from shiyi.training.corpus import Corpus, Example
from shiyi.training.data import Dataset
from shiyi.training.fitter import Fitter
from shiyi.training.initializers import Network
from shiyi.training.initializers.hints import with_hints
from shiyi.training.stage import Fit, Stage

Recipe = Callable[[Fitter, Corpus], Fit]

_TEACHERS = 3
_TEACHER_EPOCHS = 20  # More would only memorise a few texts.
_TEACHER_UPDATES = 1 / 6, 1 / 2  # The fewest and the most, as shares of `training.min_updates`.
_SHORTEST_STUDENT = 0.5  # As a share of the usual epochs.
_TOKEN_DROPOUT = 0.15


def with_raw_texts(recipe: Recipe, fitter: Fitter, corpus: Corpus) -> Fit:
    """Train teachers by the recipe, and then a student on the labelled texts and the raw ones."""
    if not corpus.raw:
        return recipe(fitter, corpus)
    labelled = sum(len(text.windows) for text in corpus.encoded_texts)
    total = labelled + sum(len(text.windows) for text in corpus.raw)
    count = min(total // labelled, _TEACHERS)  # So that they cost about one run on all the texts.
    teachers = [recipe(_for_teacher(fitter, corpus, n, count), corpus) for n in range(count)]
    is_trusting = fitter.config.missing == "none"
    kinds: list[Kind] = ["complete" if is_trusting else data.kind for data in corpus.datasets]
    # Labels that allow only a short run, such as a crowd's, are among the student's too.
    longest = max(source.epoch_fraction for source in teachers[0].sources if source.texts)
    share = 1 if fitter.config.epochs else min(max(labelled / total, _SHORTEST_STUDENT), longest)
    stage = student_stage(fitter, [fit.network for fit in teachers], corpus, share, kinds=kinds)
    student = with_token_dropout(fitter).fit(stage)
    # The report on the labels is a teacher's, since only teachers learned from them alone.
    first = teachers[0]
    return replace(student, sources=first.sources, rates=first.rates, notes=first.notes)


def student_stage(
    fitter: Fitter,
    teachers: Sequence[Network],
    corpus: Corpus,
    share: float,
    *,
    relabelled: Sequence[Example] = (),
    kinds: Sequence[Kind] | None = None,
) -> Stage:
    """Return the stage in which a student learns a corpus and its teachers' labels.

    The teachers label the raw texts, and replace the labels of the examples in `relabelled`.
    `share` and `kinds` are as in `Fitter.stage`.
    """
    blank = (
        align_labels(Document(text.units.text), text.units, corpus.tracks) for text in corpus.raw
    )
    texts = [*(example.encoded for example in relabelled), *corpus.raw]
    labels = [*(example.aligned for example in relabelled), *blank]
    ensemble = replace(teachers[0], transitions=Transitions.mean([t.transitions for t in teachers]))
    scores = zip(*(fitter.scores(teacher, texts) for teacher in teachers), strict=True)
    types = [label for label in corpus.labels if label not in corpus.kept]
    found = decode_segments(texts, [np.mean(each, 0) for each in scores], ensemble.decoder)
    source = len(corpus.datasets)
    guessed = [
        Example(text, {source: old.replaced_by([span for span in spans if span.label in types])})
        for text, old, spans in zip(texts, labels, found, strict=True)
    ]
    datasets = [*corpus.datasets, Dataset("the teachers", [], "complete")]
    both = replace(corpus, datasets=datasets, examples=guessed + corpus.examples)
    stage = fitter.stage(both, kinds and [*kinds, "complete"], share=share)
    return replace(stage, name="training on the predicted labels")


def with_token_dropout(fitter: Fitter) -> Fitter:
    """Return a trainer that hides some tokens, so that a network must learn from context too."""
    dropout = max(_TOKEN_DROPOUT, fitter.config.training.token_dropout)
    return fitter.with_settings(token_dropout=dropout)


def _for_teacher(fitter: Fitter, corpus: Corpus, number: int, count: int) -> Fitter:
    config = fitter.config
    if config.model.tuned_layers:  # The fast network is about as good, in far less time.
        config = with_fast_network(config)
    config = config.model_copy(update={"seed": config.seed + number, "epochs": None})
    fitter = replace(
        fitter,
        config=config,
        initializer=with_hints(fitter.initializer, config),
        suffix=f" (teacher {number + 1} of {count}){fitter.suffix}",
    )
    fewest, most = (round(share * config.training.min_updates) for share in _TEACHER_UPDATES)
    steps = corpus.steps_per_epoch(config.training.batch_size)
    updates = min(max(_TEACHER_EPOCHS * steps, fewest), most)
    return with_token_dropout(fitter.with_settings(min_updates=updates))
