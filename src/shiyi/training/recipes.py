"""The recipes: which networks are fitted, on which labels, in which order. See docs/methods.md."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from math import ceil

import numpy as np

from shiyi.config.settings import with_fast_network
from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, log
from shiyi.evaluation.metrics import Pair, score
from shiyi.objective import pu
from shiyi.objective.aligned_labels import count_labels
from shiyi.objective.kinds import Kind
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.inference import in_text
from shiyi.training.corpus import Corpus, Example
from shiyi.training.fitter import Fitter, hidden_label
from shiyi.training.initializers import Network
from shiyi.training.initializers.warm_start import WarmStart
from shiyi.training.stage import Fit, Stage
from shiyi.training.summary import describe_removal

Recipe = Callable[[Fitter, Corpus], Fit]

# In a correction, these shares of the usual epochs go to the first network and to its student.
_ROUGH_LENGTH, _STUDENT_LENGTH = 0.3, 0.2
_CORRECTING_UPDATES = 100
_LAST_PACE = 0.3
_SHARE_OF_CORRECTION = 0.7
_SOUND_PRECISION = 0.95
_ENOUGH_TO_TELL = 30
"""Labels. From this many on, the checked texts show whether the others' labels are sound."""
_FOLDS = 3
_CLEAR_GAIN = 0.02


def follow_recipe(fitter: Fitter, corpus: Corpus) -> Fit:
    """Train as --missing and the preset ask."""
    missing, has_labels = fitter.config.missing, corpus.labelled > 0
    is_complete = np.array([data.checked for data in corpus.datasets])
    if missing != "auto" and (has_labels != has_labels.any(0))[~is_complete].any():
        log.warning(
            f"the files label different types, and --missing {missing} takes a type that a file "
            "lacks for absent there; --missing auto handles this"
        )
    recipe = {"auto": model_sources, "none": trust_labels, "pu": two_steps}[missing]
    if fitter.config.model.partner:
        return with_partner(recipe, fitter, corpus)
    return recipe(fitter, corpus)


def trust_labels(fitter: Fitter, corpus: Corpus) -> Fit:
    """--missing none: every entity is labelled, so every rate is 1."""
    return fitter.fit(trusting_stage(fitter, corpus))


def trusting_stage(fitter: Fitter, corpus: Corpus, negatives: str | None = None) -> Stage:
    return fitter.stage(corpus, ["complete"] * len(corpus.datasets), negatives=negatives)


def model_sources(fitter: Fitter, corpus: Corpus) -> Fit:
    """--missing auto: learn from all sources at once, unless checked texts can correct the others.

    A source's errors depend on the text, so a network learns them as if they were the truth, and
    a few checked texts beside thousands change nothing. Coming last, they do.
    """
    checked, others = corpus.parted()
    sound = _labels_are_sound(corpus)
    if sound or not (checked.labelled.any() and others.labelled.any()):
        return fitter.fit(fitter.stage(corpus))
    rough = first_draft(fitter, others)
    if sound is None and not _correcting_helps(fitter, rough, checked):
        return fitter.fit(fitter.stage(corpus))
    student = _student(fitter, corrected(fitter, rough, checked).network, corpus)
    return replace(corrected(fitter, student, checked, "training", _LAST_PACE), corrected=True)


def first_draft(fitter: Fitter, noisy: Corpus) -> Fit:
    """Train too briefly to learn many of the labels' errors."""
    return fitter.fit(_on_the_way(fitter.stage(noisy, share=_ROUGH_LENGTH), "first draft"))


def _student(fitter: Fitter, teacher: Network, corpus: Corpus) -> Fit:
    """Train a new network on the checked texts, and on the teacher's labels of the others."""
    checked, others = corpus.parted()
    types = set(compress(corpus.labels, corpus.labelled.sum(0)))
    relabelled = [
        example.marked(example.marks.replaced_by([span for span in spans if span.label in types]))
        for example, spans in zip(
            others.examples, fitter.entities(teacher, others.encoded_texts), strict=True
        )
    ]
    kinds: list[Kind] = ["relabelled"] * len(corpus.datasets)
    stage = fitter.stage(corpus.on(relabelled + checked.examples), kinds, share=_STUDENT_LENGTH)
    return fitter.fit(_on_the_way(stage, "relabelled"))


def _on_the_way(stage: Stage, name: str) -> Stage:
    return replace(stage, name=name, select=False)


def corrected(
    fitter: Fitter, fit: Fit, checked: Corpus, name: str = "correcting", pace: float = 1
) -> Fit:
    """Train on with the checked texts, and then go part of the way back to the old weights.

    So few texts are learned by heart, and the way back undoes that before it undoes their lesson.
    """
    fitter = fitter.after(fit)
    stage = fitter.stage(checked, updates=_CORRECTING_UPDATES)
    fit = fitter.fit(replace(stage, name=name, pace=pace))
    start = fitter.untrained(fit.network.tagset)
    return replace(fit, network=fitter.between(start, fit.network, _SHARE_OF_CORRECTION))


def _labels_are_sound(corpus: Corpus) -> bool | None:
    """Tell whether the unchecked labels only miss entities, or None if nothing shows that."""
    if any(data.kind not in ("partial", "complete") for data in corpus.datasets):
        return False
    tally = score(
        (truth, own.entities) for data in corpus.datasets for truth, own in data.overruled
    ).micro
    return None if tally.predicted < _ENOUGH_TO_TELL else tally.precision >= _SOUND_PRECISION


def _correcting_helps(fitter: Fitter, rough: Fit, checked: Corpus) -> bool:
    """Cross-validate on the checked texts. With too few to tell, they just join the rest."""
    if checked.labelled.sum() < _ENOUGH_TO_TELL or len(checked.examples) < _FOLDS:
        return False

    def judged(network: Network, held: Corpus) -> list[Pair]:
        encoded_texts = held.encoded_texts
        truths = in_text(encoded_texts, [example.marks.entities for example in held.examples])
        found = in_text(encoded_texts, fitter.entities(network, encoded_texts))
        rows = zip(encoded_texts, truths, found, strict=True)
        return [(Document(encoded.units.text, true), spans) for encoded, true, spans in rows]

    pairs = []
    for fold in range(_FOLDS):
        rest = checked.on(e for n, e in enumerate(checked.examples) if n % _FOLDS != fold)
        trial = corrected(fitter, rough, replace(rest, dev=()), f"trial {fold + 1} of {_FOLDS},")
        pairs += judged(trial.network, checked.on(checked.examples[fold::_FOLDS]))
    return score(pairs).micro.f1 > score(judged(rough.network, checked)).micro.f1 + _CLEAR_GAIN


def two_steps(fitter: Fitter, corpus: Corpus) -> Fit:
    """--missing pu: remove the O units that a young network doubts, then train with negatives."""
    if not corpus.labelled.any(0).all():
        raise ShiyiError(
            "--missing pu samples non-entities from unlabelled text, and so would unlearn the "
            "model's types that the new data does not label; use --missing auto"
        )
    settings, candidates = fitter.config.pu, doubtful_units(corpus)
    share, rate = settings.removal_share, None
    if share is None:
        share, rate = _estimate_share(fitter, corpus, sum(int(m.sum()) for m in candidates))
    early = warm_up(fitter, corpus)
    values = pu.o_values(
        fitter.scores(early, corpus.encoded_texts), early.decoder, settings.o_value
    )
    removed = pu.lowest_share(values, candidates, share)
    count = describe_removal(corpus, removed, values, settings.removed_file, fitter.tell)
    fit = fitter.fit(_stage_with_negatives(fitter, corpus, removed))
    notes = {"removal_share": share, "estimated_rate": rate, "removed_units": count}
    return replace(fit, notes={"pu": notes})


def doubtful_units(corpus: Corpus) -> list[pu.Mask]:
    """Return each example's O units that could belong to a missed entity."""
    return [e.marks.outside & (not corpus.datasets[e.source].checked) for e in corpus.examples]


def warm_up(fitter: Fitter, corpus: Corpus) -> Network:
    """Train on the labels as they are, too briefly to memorise them."""
    stage, epochs = trusting_stage(fitter, corpus), fitter.config.pu.warmup_epochs
    return fitter.fit(replace(stage, name="warm-up", epochs=epochs, select=False)).network


def _estimate_share(fitter: Fitter, corpus: Corpus, outside: int) -> tuple[float, float]:
    """Return lambda and the annotation rate behind it, from a short run that learns the rate."""
    # The rate belongs to the data. Frozen layers find it sooner, and memorise less on the way.
    fitter = fitter.configured(with_fast_network(fitter.config))
    kinds: list[Kind] = ["complete" if d.checked else "partial" for d in corpus.datasets]
    stage = fitter.stage(corpus, kinds)
    if not stage.sources.learned.any():
        return pu.SMALLEST_SHARE, 1.0
    # The rate climbs slowly from one half, so a shorter run would take complete labels for partial.
    fit = fitter.fit(replace(stage, name="estimating", epochs=ceil(stage.epochs / 2), select=False))
    labels, sources = fit.network.tagset.labels, fit.sources
    units = [count_labels(own, labels, lambda _, s: s.end - s.start) for own in corpus.answers]
    return pu.share_to_remove(np.array(units), sources.rates, outside), sources.overall_rate()


def _stage_with_negatives(fitter: Fitter, corpus: Corpus, removed: Sequence[pu.Mask]) -> Stage:
    seed, ratio, label = fitter.config.seed, fitter.config.pu.negative_ratio, hidden_label(corpus)
    pairs = zip(corpus.examples, removed, strict=True)
    examples = [example.marked(replace(example.marks, removed=gone)) for example, gone in pairs]
    if not ratio:
        return trusting_stage(fitter, corpus.on(examples))

    def resample(epoch: int) -> list[Example]:
        draws = (np.random.default_rng([seed, epoch, index]) for index in range(len(examples)))
        return [
            example.marked(pu.add_negatives(example.marks, label, ratio, draw, len(corpus.tracks)))
            for example, draw in zip(examples, draws, strict=True)
        ]

    return replace(trusting_stage(fitter, corpus.on(resample(0)), label), resample=resample)


def with_partner(recipe: Recipe, fitter: Fitter, corpus: Corpus) -> Fit:
    """model.partner: follow the recipe for the fast network too, and average the two.

    They are about as good as each other, and wrong in different places.
    """
    fast = replace(fitter.configured(with_fast_network(fitter.config)), role="partner")
    if isinstance(fitter.initializer, WarmStart):
        own, partners = fitter.initializer.halves()
        fitter, fast = replace(fitter, initializer=own), replace(fast, initializer=partners)
    partner = recipe(fast, corpus)
    if "pu" in partner.notes:  # Both networks would make the same estimate.
        share = {"removal_share": partner.notes["pu"]["removal_share"]}
        settings = {"pu": fitter.config.pu.model_copy(update=share)}
        fitter = fitter.configured(fitter.config.model_copy(update=settings))
    tuned = recipe(fitter, corpus)
    network = Network(
        tuned.network.tagger.joined_by(partner.network.tagger),
        tuned.network.tagset,
        Transitions.mean([tuned.network.transitions, partner.network.transitions]),
    )
    return replace(partner, network=network, history=tuned.history, kept_epoch=tuned.kept_epoch)
