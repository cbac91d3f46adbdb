"""Teaching a small network what a large one finds. See docs/methods.md."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from shiyi.config.settings import Config
from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, counted, log
from shiyi.evaluation.metrics import Tally, score
from shiyi.io.atomic import StrPath
from shiyi.io.progress import duration
from shiyi.io.terminal import messages, table, tell
from shiyi.nn.backend import TorchBackend
from shiyi.nn.devices import choose_device, seeded
from shiyi.objective.aligned_labels import align_labels
from shiyi.runtime.folder import save_model
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.seen import SeenHashes
from shiyi.runtime.steps.tagger import TaggerStep
from shiyi.shipping.imitation import imitate
from shiyi.shipping.soft_labels import SoftLabels, ask
from shiyi.shipping.swapping import swap_entities
from shiyi.training.data import Dataset, hold_out
from shiyi.training.initializers.fresh import FreshInit
from shiyi.training.processes import refuse_several
from shiyi.training.stage import Epoch
from shiyi.training.summary import recorded_settings

# Swapped copies fill a corpus up to this many characters. More of them only teach its names.
_ENOUGH_TEXT = 600_000
_MOST_COPIES = 2
_REPEATS = 3
"""How often an epoch has the teacher's own training texts, where there are others too."""
_MOST_DEV_TEXTS = 1000
_TIMED_TEXTS = 100
_TELLING_GAP = 0.03


def run_distillation(
    teacher: Pipeline,
    texts: Sequence[str],
    config: Config,
    output: StrPath | None,
    *,
    overwrite: bool,
) -> Pipeline:
    refuse_several("distill")
    started, tagger = time.monotonic(), teacher.tagger
    # The teacher's types are already renamed. The student keeps the table for `evaluate`.
    config = config.model_copy(update={"types": teacher.types, "nested": tagger.tagset.nests})
    choose_device(config.device)
    # Before the long labelling, so that a base or lexicon that cannot be had fails at once.
    FreshInit(config, [Document(text) for text in texts[:100]])

    whole = {text[a:b]: text for text in texts for a, b in tagger.featurizer.pieces(text)}
    labeller = _in_int8(tagger)
    lessons = ask(labeller, list(whole), "Labelling")
    _check_types([lesson.document for lesson in lessons], tagger.labels)
    lessons, dev = _hold_out(lessons, config)
    # What the teacher was trained on shows best what kind of text it is meant for.
    own = [e for e in lessons if teacher.seen and teacher.seen.has_text(whole[e.document.text])]
    swapped = ask(labeller, _swapped(own or lessons, dev, config.seed), "Labelling copies")
    tell(
        f"Training on {counted(len(lessons), 'text')}, and {len(swapped):,} more with their "
        f"entities swapped. {len(dev):,} are held out."
    )
    repeated = own * (_REPEATS - 1) if len(own) < len(lessons) / 2 else []
    student, history = _taught(tagger, lessons + swapped + repeated, config)

    trained_on = [lesson.document for lesson in lessons]
    agreement = _agreement(student, dev) if dev else None
    if agreement:
        _compare(Pipeline(tagger), student, agreement, dev, trained_on)
    else:
        tell("There is too little text to hold any out. A student needs all that you have.")
    record = _record(config, trained_on, history, agreement)
    record["characters_read"] = sum(map(len, whole)) + sum(len(e.document.text) for e in swapped)
    student = replace(student, later_steps=teacher.later_steps, record=record)
    student.announce()
    if output is not None:
        save_model(student, output, overwrite=overwrite)
        tell(f"Saved the model to {output} after {duration(time.monotonic() - started)}.")
    return student


def _in_int8(teacher: TaggerStep) -> TaggerStep:
    if isinstance(teacher.backend, TorchBackend):
        return replace(teacher, backend=teacher.backend.in_integers())
    return teacher


def _check_types(documents: Sequence[Document], labels: Sequence[str]) -> None:
    found = {span.label for document in documents for span in document.entities}
    if not found:
        raise ShiyiError("the teacher finds no entity in this text; give text like its own data")
    if lacking := [label for label in labels if label not in found]:
        log.warning(f"the teacher finds no {', '.join(lacking)} here, so the student hardly will")


def _hold_out(lessons: list[SoftLabels], config: Config) -> tuple[list[SoftLabels], list[Document]]:
    share = min(config.training.dev_share, _MOST_DEV_TEXTS / len(lessons))
    labelled = Dataset("", [lesson.document for lesson in lessons], "complete")
    _, dev = hold_out([labelled], share, config.seed)
    held = {document.text for document in dev}
    return [lesson for lesson in lessons if lesson.document.text not in held], dev


def _swapped(lessons: Sequence[SoftLabels], dev: Sequence[Document], seed: int) -> list[str]:
    documents = [lesson.document for lesson in lessons]
    copies = min(_ENOUGH_TEXT // sum(len(document.text) for document in documents), _MOST_COPIES)
    known = {document.text for document in [*documents, *dev]}
    return [t for t in dict.fromkeys(swap_entities(documents, copies, seed)) if t not in known]


def _taught(
    teacher: TaggerStep, lessons: Sequence[SoftLabels], config: Config
) -> tuple[Pipeline, list[Epoch]]:
    """The student keeps its teacher's tags, transitions, calibration and way of cutting a text."""
    distinct = {lesson.document.text: lesson for lesson in lessons}
    documents, tagset = [lesson.document for lesson in distinct.values()], teacher.tagset
    initializer = FreshInit(config, documents, like=teacher.featurizer)
    encoded_texts = {document.text: initializer.featurizer(document.text) for document in documents}
    marks = {d.text: align_labels(d, encoded_texts[d.text].units, tagset.tracks) for d in documents}
    labelled = [(encoded_texts[text].units, marks[text]) for text in encoded_texts]
    with seeded(config.seed):
        tagger = initializer.new_network(config, tagset, labelled).tagger
    windows = {
        t: [*lesson.windows(encoded_texts[t], marks[t], tagset)] for t, lesson in distinct.items()
    }
    epoch = [window for lesson in lessons for window in windows[lesson.document.text]]
    history = imitate(tagger, tagset, epoch, config)

    names = (span.text or "" for document in documents for span in document.entities)
    student = replace(
        teacher,
        architecture=tagger.architecture,
        types=config.types,
        featurizer=initializer.featurizer,
        weights={name: weight.cpu().numpy() for name, weight in tagger.state_dict().items()},
        backend=TorchBackend(tagger),
    )
    return Pipeline(student, seen=SeenHashes.of(names, encoded_texts)), history


def _agreement(student: Pipeline, labelled: Sequence[Document]) -> Tally:
    found = (document.entities for document in student.run(labelled))
    return score(zip(labelled, found, strict=True)).micro


def _compare(
    teacher: Pipeline,
    student: Pipeline,
    agreement: Tally,
    dev: Sequence[Document],
    trained_on: Sequence[Document],
) -> None:
    """A student that agrees more on the texts that it has seen lacks text, and not room."""
    texts = [document.text for document in dev[:: 1 + len(dev) // _TIMED_TEXTS]]
    slow, fast = _speed(teacher, texts), _speed(student, texts)
    rows = [
        ["Teacher", "", f"{slow:,.0f}"],
        ["Student", f"{agreement.f1:.1%}", f"{fast:,.0f} ({fast / slow:.1f}×)"],
    ]
    messages.print("", table(["", "Agreement (F1)", "Characters a second"], rows))
    tell("That is its agreement with the teacher on the held-out texts. Exporting speeds it up.")
    some = random.Random(0).sample(trained_on, min(len(trained_on), _MOST_DEV_TEXTS))
    if (known := _agreement(student, some).f1) > agreement.f1 + _TELLING_GAP:
        tell(f"On texts that it trained on it agrees {known:.1%}, so more raw text would help.")
    elif sum(len(document.text) for document in trained_on) < _ENOUGH_TEXT:
        # A little text repeats its names, so the held-out part cannot show what is lacking.
        tell("So little text shows it few names, and more raw text would help with new ones.")
    else:
        tell("It agrees about as well as on its training texts, so more of them would gain little.")


def _speed(model: Pipeline, texts: Sequence[str]) -> float:
    """Return the characters a second."""
    list(model.run(texts[:1]))
    started = time.perf_counter()
    list(model.run(texts))
    return sum(map(len, texts)) / (time.perf_counter() - started)


def _record(
    config: Config, documents: Sequence[Document], history: Sequence[Epoch], dev: Tally | None
) -> dict[str, Any]:
    entities = Counter(span.label for document in documents for span in document.entities)
    source = {"name": "the teacher's labels", "texts": len(documents), "entities": dict(entities)}
    return {
        "settings": recorded_settings(config),
        "sources": [source],
        "annotation_rate": None,
        "epochs": [asdict(epoch) for epoch in history],
        "kept_epoch": len(history),
        "dev": dev and asdict(dev),
        "distilled": True,
    }
