"""Labelling by hand. It is a command and no public function, since it runs until it is stopped."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from shiyi.annotation.background import learning
from shiyi.annotation.folder import SOURCES, Folder, claimed
from shiyi.annotation.messages import LearnerConfig
from shiyi.annotation.pool import TextPool
from shiyi.annotation.refits import MODEL, refit_path
from shiyi.annotation.session import MAX_TYPES, AnnotationSession
from shiyi.api.auditing import fit_settings
from shiyi.api.data import is_on_disk, iter_documents
from shiyi.api.models import later_steps
from shiyi.config.reading import ReadOptions, ReadSettings
from shiyi.config.settings import Config
from shiyi.config.types_file import EntityType, read_types
from shiyi.core.annotators import signed
from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError, counted, needing_extra
from shiyi.io.atomic import refuse_existing
from shiyi.io.guard import add_inputs, guarded
from shiyi.io.notes import Notes
from shiyi.io.terminal import command_line, tell
from shiyi.io.textio import source_name
from shiyi.runtime.recognizer import read_pipeline
from shiyi.runtime.record import inherited_settings
from shiyi.runtime.steps import Step
from shiyi.runtime.steps.rules import rules_among
from shiyi.training.data import Dataset, prepare_data


def annotate(
    files: Sequence[str],
    output: str,
    *,
    types: str | None,
    model: str | None,
    host: str,
    port: int,
    config: str | None,
    base: str | None,
    nested: bool,
    seed: int | None,
    device: str | None,
    **options: Unpack[ReadOptions],
) -> None:
    with needing_extra("annotate", "serve"):
        from shiyi.annotation.routes import create_annotation_app
        from shiyi.pages import server

    _check_output(output, files, model)
    with server.listen(host, port) as listener:
        if not ((token := server.server_token()) or server.is_loopback(listener)):
            raise ShiyiError(
                f"anyone who can reach {host} could read and change the labels; set "
                f"{server.TOKEN_VARIABLE} to a secret, which the page will ask for"
            )
        flags = {"base": base, "nested": nested, "seed": seed, "device": device}
        settings, steps, described = _settings(types, model, config, options, flags)
        with _without_garbage_collection():
            given, labelled = _read(files, settings.read)
            sources = prepare_data(labelled, None, settings)[0] if labelled else []
            texts = TextPool.of(given, sources)
        with claimed(output) as folder:
            test_pool = [document.text for document in texts.test_pool.values()]
            _set_up(folder, described, sources, nested=settings.nested)
            folder.keep_sources(_documents_of(sources, sign=len(labelled) > 1), test_pool)
            desk = AnnotationSession(texts, folder, rules_among(steps))
            course = LearnerConfig(
                settings.model_copy(update={"nested": folder.state.nested}),
                model,
                steps,
                [texts.documents[key].with_entities(()) for key in texts.shortlist],
                texts.shortlisted(sources),
                test_pool,
            )
            tell(f"{counted(len(texts.documents), 'text')}, {len(folder.documents):,} checked.")
            if (refit := refit_path(folder.path)).name != MODEL:
                tell(f"{folder.path / MODEL} is left as it is. The quick refit goes to {refit}.")
            with learning(course, folder, desk.hear):
                server.serve_until_stopped(create_annotation_app(desk, token), listener)
                desk.refresh()
    given_flags = {"--init": model, "--types": steps and types, "--base": base, "--config": config}
    _tell_next(folder, given_flags)


@guarded
def _check_output(output: str, *inputs: object) -> None:
    """Guard the inputs at the start only, since a session goes on to rewrite files that it read."""
    add_inputs(*inputs)
    refuse_existing(output, overwrite=True)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The texts stay for the whole run, so searching them for garbage only takes time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _read(files: Sequence[str], reading: ReadSettings) -> tuple[list[Dataset], list[Dataset]]:
    """Return every file's texts, and the labels of those that have any."""
    pairs = [_read_file(file, reading.overridden(annotators="all")) for file in files]
    return [texts for texts, _ in pairs], [labels for _, labels in pairs if labels]


def _read_file(file: str, reading: ReadSettings) -> tuple[Dataset, Dataset | None]:
    """Labels are read as for training. If that skips records, the texts need a second reading."""
    notes, texts = Notes(source_name(file)), []
    every_text = iter_documents(file, reading, for_prediction=True, with_labels=True, notes=notes)
    can_read_again = is_on_disk(file)
    for document in every_text:
        texts.append(document)
        if document.entities and can_read_again:
            notes = Notes(source_name(file))
            labels = Dataset(file, list(iter_documents(file, reading, notes=notes)))
            notes.report()
            if reading.keep_empty and not any(m.startswith("skipped") for m in notes.messages()):
                return labels, labels
            return Dataset(file, [*texts, *every_text]), labels
    notes.report()
    data = Dataset(file, texts)
    return data, data if data.labels else None


def _settings(
    types: str | None, model: str | None, config: str | None, options: ReadOptions, flags: Any
) -> tuple[Config, tuple[Step, ...], dict[str, str]]:
    """Return the config, the steps after the tagger, and each type's description."""
    ancestor = read_pipeline(model) if model else None
    if ancestor and ancestor.tagger.is_exported:
        raise ShiyiError(
            "an exported model cannot learn; name the model that it was exported from", path=model
        )
    inherited = inherited_settings(ancestor) if ancestor else None
    settings = fit_settings(config, options, inherited=inherited, **flags)
    if settings.model.tuned_layers != 0 or settings.model.partner or settings.head == "label-words":
        raise ShiyiError(
            "annotate refits in seconds, which needs frozen layers; use the fast preset. To start "
            "from another kind of model, give the output of `shiyi predict` as a FILE"
        )
    tables = read_types(types) if types else {}
    has_rules = any(table.has_rules for table in tables.values())
    steps = later_steps(types if has_rules else None, ancestor, settings.types)
    described = {settings.types.rename.get(x, x): _description(t) for x, t in tables.items()}
    others = {x: "" for x in (ancestor.labels if ancestor else ()) if x not in described}
    if ancestor:
        settings = settings.model_copy(update={"read": ancestor.reading(settings.read)})
    return settings, steps, described | others


def _description(table: EntityType) -> str:
    return "\n".join(filter(None, [table.description, " · ".join(table.examples)]))


def _set_up(
    folder: Folder, described: Mapping[str, str], sources: Sequence[Dataset], *, nested: bool
) -> None:
    """A type keeps its place, and so its key, from one run to the next."""
    known = folder.state.types
    labels = sorted({label for source in sources for label in source.labels})
    types = {label: described.get(label, "") for label in [*described, *labels]}
    checked = Dataset("", list(folder.documents.values()))
    if (count := len({*known, *types, *checked.labels})) > MAX_TYPES:
        raise ShiyiError(f"there are {count:,} types, and the page takes at most {MAX_TYPES}")
    folder.update(nested=nested or folder.state.nested)
    if new := folder.add_types(types, known):
        tell(f"The checked texts were checked without {', '.join(new)}, so they come up again.")
    folder.create()


def _documents_of(sources: Sequence[Dataset], *, sign: bool) -> list[Document]:
    """The labels of several files must `sign` with their source's name, or they would be one."""
    return [
        signed(document, source.name) if sign else document
        for source in sources
        for document in source.documents
    ]


def _tell_next(folder: Folder, flags: Mapping[str, object]) -> None:
    checked = counted(len(folder.checked), "checked text")
    tell(f"{folder.path} holds {checked} and {len(folder.test):,} for testing.")
    if waiting := len(folder.documents.keys() & folder.state.again):
        tell(
            f"A second look is still due for {counted(waiting, 'text')}. Until then, they count "
            "only for the types that they were checked for."
        )
    if (refit := refit_path(folder.path)).exists():
        tell(f"The quick refit is in {refit}.")
    if folder.checked:
        command: list[object] = [folder.path / SOURCES] if (folder.path / SOURCES).exists() else []
        command += ["--complete", folder.file("checked")]
        if folder.state.nested:
            command.append("--nested")
        command += [word for flag, value in flags.items() if value for word in (flag, value)]
        tell(f"For the best model, run: shiyi train {command_line(*command)} -o MODEL")
