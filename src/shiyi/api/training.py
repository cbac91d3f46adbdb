"""Training a model."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

from shiyi.api.data import Data, iter_documents, name_of
from shiyi.api.models import later_steps
from shiyi.config.architecture import HeadName
from shiyi.config.encoders import EncoderName
from shiyi.config.reading import ReadOptions, ReadSettings
from shiyi.config.settings import Missing, Preset, resolve_config
from shiyi.config.types import TypeSettings
from shiyi.config.types_file import Types
from shiyi.core.document import Document
from shiyi.core.errors import FULL_INSTALL, ShiyiError, needing_packages
from shiyi.core.keywords import spelled_out
from shiyi.io.atomic import StrPath, refuse_existing
from shiyi.io.guard import add_inputs, guarded
from shiyi.objective.kinds import Kind
from shiyi.runtime.folder import check_destination
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.privacy import with_hashed_bigrams
from shiyi.runtime.recognizer import Recognizer, read_pipeline
from shiyi.runtime.record import inherited_settings
from shiyi.training.data import Dataset, check_usable, warn_of_absent_types

Labels = Data | Sequence[Data] | None
"""One data argument, a list of them, or none."""


@spelled_out
@guarded
def train(
    *data: Labels,
    output: StrPath | None = None,
    dev: Data | None = None,
    complete: Labels = (),
    distant: Labels = (),
    init: StrPath | Recognizer | None = None,
    types: Types | None = None,
    preset: Preset | None = None,
    missing: Missing | None = None,
    nested: bool = False,
    encoder: EncoderName | None = None,
    head: HeadName | None = None,
    lexicon: StrPath | None = None,
    epochs: int | None = None,
    resume: bool = False,
    base: StrPath | None = None,
    config: StrPath | None = None,
    seed: int | None = None,
    device: str | None = None,
    overwrite: bool = False,
    **options: Unpack[ReadOptions],
) -> Recognizer:
    """Train a model, printing progress to standard error.

    Each argument is the flag of `shiyi train` with its name, and None leaves a setting to the
    config or the defaults. The options for reading are as in `read`.

    Args:
        data: Paths or lists of Documents, whose labels may be imperfect. Each is a source, and
            so is each annotator within one.
        output: The folder to save the model in. Without one, the model exists only in memory.
        dev: Data on which to choose the epoch. By default a share of `data` is held out.
        complete: Like `data`, but checked: the truth about its texts.
        distant: Like `data`, but labelled by a word list.
        init: A model to go on from. It keeps the types that the data does not label.
        types: A types file, whose rules are stored in the model beside those of `init`.
        nested: Whether to learn entities that overlap. Otherwise the longest is kept.
        config: A TOML file of finer settings.
        resume: Whether to go on with an interrupted run that had the same `output`.

    Raises:
        ShiyiError: The data, the settings or the output cannot be used.
    """
    ancestor = None if init is None else with_hashed_bigrams(read_pipeline(init))
    settings = resolve_config(
        config,
        inherited_settings(ancestor) if ancestor else None,
        preset=preset,
        missing=missing,
        nested=nested or None,
        encoder=encoder,
        head=head,
        lexicon=lexicon and os.fspath(lexicon),
        epochs=epochs,
        base=base and os.fspath(base),
        seed=seed,
        device=device,
    )
    reading = settings.read.overridden(**options)
    # Not `init`, which `overwrite` may replace with its successor.
    add_inputs(base, settings.lexicon, data=[data, dev, complete, distant])
    steps = later_steps(types, ancestor, settings.types)
    if output is not None:
        check_destination(output, overwrite=overwrite or resume)
    if settings.missing == "pu" and (listing := settings.pu.removed_file):
        refuse_existing(listing, overwrite=overwrite or resume)
        if output is not None and Path(listing).resolve().is_relative_to(Path(output).resolve()):
            raise ShiyiError("pu.removed_file must lie outside the model's folder", path=listing)

    sources = read_sources(named_sources(data, complete, distant), reading)
    held = None if dev is None else Dataset(name_of(dev, "dev"), list(iter_documents(dev, reading)))
    check_usable(sources, held)
    if ancestor:
        _refuse_renaming(ancestor, settings.types)
    inherited = ancestor.types.rename if ancestor else ()
    warn_of_absent_types([*sources, held] if held else sources, settings.types, inherited)

    with needing_packages("train", FULL_INSTALL):  # Last, so that a mistake is reported at once.
        from shiyi.training.run import run_training

    model = run_training(
        sources,
        held,
        settings.model_copy(update={"read": reading}),
        output,
        init=ancestor,
        later_steps=steps,
        resume=resume,
        overwrite=overwrite,
    )
    return Recognizer(model)


def named_sources(
    data: Sequence[Labels], complete: Labels, distant: Labels
) -> list[tuple[Data, Kind]]:
    """Return every data argument, with the kind of labels that it was said to have."""
    arguments: dict[Kind, Sequence[Labels]] = {
        "partial": data,
        "complete": [complete],
        "distant": [distant],
    }
    return [
        (one, kind)
        for kind, each in arguments.items()
        for some in each
        for one in _each_source(some)
    ]


def read_sources(
    given: Sequence[tuple[Data, Kind]], reading: ReadSettings, **how: Any
) -> list[Dataset]:
    every = reading.overridden(annotators="all")
    return [
        Dataset(name_of(one, f"data {number}"), list(iter_documents(one, every, **how)), kind)
        for number, (one, kind) in enumerate(given, 1)
    ]


def _refuse_renaming(ancestor: Pipeline, types: TypeSettings) -> None:
    for label in ancestor.tagger.labels:
        if types.rename.get(label, label) != ancestor.types.rename.get(label, label):
            raise ShiyiError(
                f"types.rename names {label}, but the model given to --init keeps its types' "
                f"names; rename the new data's type to {label} instead"
            )


def _each_source(argument: Labels) -> list[Data]:
    """Tell one source from a list of sources."""
    if argument is None:
        return []
    if isinstance(argument, str | os.PathLike) or not isinstance(argument, Iterable):
        return [argument]
    items = list(argument)
    is_one = any(isinstance(item, Document) for item in items)
    return cast(list[Data], [items] if is_one else items)
