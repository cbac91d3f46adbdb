"""The model folder: JSON with safetensors or ONNX, versioned. docs/architecture.md lists it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
import tokenizers
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from shiyi.config.architecture import Architecture
from shiyi.config.types import TypeSettings
from shiyi.core.errors import ShiyiError, explaining_os_errors, log
from shiyi.core.tags import Scheme, TagSet
from shiyi.core.tracks import FLAT, Tracks
from shiyi.core.version import __version__
from shiyi.features.characters import Bigrams
from shiyi.features.featurizer import Featurizer
from shiyi.features.layout import Layout
from shiyi.features.lexicon import Lexicon
from shiyi.features.tokenizer import Tokenizer, TokenizerSettings
from shiyi.features.windows import Arrays
from shiyi.io.atomic import StrPath, atomic_output, refuse_existing
from shiyi.labelling.rules import TypeRules
from shiyi.runtime.card import is_unedited, model_card
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.parts import ModelParts, TrainingRecord
from shiyi.runtime.privacy import shareable_record, with_hashed_bigrams
from shiyi.runtime.seen import SeenHashes

FORMAT_VERSION = 4

MANIFEST = "shiyi.json"
_TRAINING_RECORD = "training.json"
_TOKENIZER = "tokenizer.json"
_WEIGHTS = "model.safetensors"
_GRAPH = "model.onnx"
_TRANSITIONS = "transitions.safetensors"
_LEXICON = "lexicon.json"
_BIGRAMS = "bigram-hashes.json"
_LISTED_BIGRAMS = "bigrams.json"  # This and the next are in formats 1 to 3 only.
_SEEN_NAMES = "seen-names.json"
_CARD = "README.md"
_CHECKED_FILES = {_TOKENIZER, _WEIGHTS, _GRAPH, _TRANSITIONS, _LEXICON, _BIGRAMS, _LISTED_BIGRAMS}
OWN_FILES = {MANIFEST, _TRAINING_RECORD, _SEEN_NAMES, *_CHECKED_FILES}
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LONGEST_POST = 140
"""Before format 4, longer training texts with line breaks in them are taken for whole files."""


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int
    written_by: str
    labels: tuple[str, ...]
    hidden_label: str | None
    scheme: Scheme
    tracks: Annotated[tuple[tuple[str, ...], ...], Field(min_length=1)] = FLAT.types
    temperature: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    cutoff: Annotated[float, Field(ge=0, le=1)] = 0.0
    types: TypeSettings
    window: int
    tokenizer: TokenizerSettings
    layout: Layout | None = None
    architecture: Architecture
    sha256: dict[str, str]
    rules: dict[str, TypeRules] = {}

    @property
    def weights_checksum(self) -> str:
        return self.sha256.get(_GRAPH) or self.sha256[_WEIGHTS]


def check_destination(path: StrPath, *, overwrite: bool) -> None:
    """Fail unless a model may be saved at `path`. Not even `overwrite` deletes what is no model."""
    folder = Path(path)
    with explaining_os_errors("cannot write here", path):
        if folder.resolve() in (Path.cwd(), folder.resolve().parent):
            raise ShiyiError("a model needs a folder of its own; name a new one", path=path)
        is_file = folder.exists() and not folder.is_dir()
        names = {entry.name for entry in folder.iterdir()} - _LITTER if folder.is_dir() else set()
        if _CARD in names and is_unedited((folder / _CARD).read_bytes()):
            names.remove(_CARD)
        parent = next(place for place in folder.resolve().parents if place.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise ShiyiError(f"cannot write here: {parent} is not a writable folder", path=path)
    if is_file or (names and MANIFEST not in names):
        raise ShiyiError(
            "already exists and is not a shiyi model, so not even --overwrite replaces it; choose "
            "another name",
            path=path,
        )
    if foreign := sorted(names - OWN_FILES):
        raise ShiyiError(
            f"replacing this model would delete {', '.join(foreign[:5])}; move that out, or choose "
            "another name",
            path=path,
        )
    refuse_existing(path, overwrite=overwrite)


def save_model(parts: ModelParts, path: StrPath, *, overwrite: bool) -> None:
    """Write a model folder, whole or not at all."""
    check_destination(path, overwrite=overwrite)
    parts = with_hashed_bigrams(parts)
    featurizer = parts.featurizer
    with atomic_output(path, overwrite=overwrite) as folder:
        folder.mkdir()
        if isinstance(parts.weights, bytes):
            (folder / _GRAPH).write_bytes(parts.weights)
        else:
            write_arrays(parts.weights, folder / _WEIGHTS)
        # Under a checksum, since a network reads as well on wrong tracks, and finds nonsense.
        chain = parts.transitions._asdict() | {"off_track": parts.tagset.off_track}
        write_arrays(chain, folder / _TRANSITIONS)
        (folder / _TOKENIZER).write_bytes(featurizer.tokenizer.vocabulary.to_str().encode())
        if featurizer.lexicon:
            _write_json(featurizer.lexicon.words, folder / _LEXICON)
        if bigrams := featurizer.bigrams:
            _write_json({"buckets": bigrams.buckets, "keys": bigrams.keys}, folder / _BIGRAMS)
        manifest = _Manifest(
            format_version=FORMAT_VERSION,
            written_by=f"shiyi {__version__}",
            labels=parts.tagset.labels,
            hidden_label=parts.tagset.hidden,
            scheme=parts.tagset.scheme,
            tracks=parts.tagset.tracks.types,
            temperature=parts.temperature,
            cutoff=parts.cutoff,
            types=parts.types,
            window=featurizer.window,
            tokenizer=featurizer.tokenizer.settings,
            layout=featurizer.layout,
            architecture=parts.architecture,
            sha256={file.name: _checksum(file) for file in sorted(folder.iterdir())},
            rules=dict(parts.rules),
        )
        _write_json(manifest.model_dump(), folder / MANIFEST, indent=2)
        _write_json(shareable_record(parts.record), folder / _TRAINING_RECORD, indent=2)
        (folder / _CARD).write_bytes(model_card(parts))
    if parts.seen is not None:
        parts.seen.save(manifest.weights_checksum)


def load_model(path: StrPath) -> ModelParts:
    """Read a model folder, after checking its version and every file's checksum."""
    folder = Path(path)
    with explaining_os_errors("cannot read the model", path):
        if not (folder / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
            raise ShiyiError(f"not a model: {cause}; name one made by `shiyi train`", path=path)
        try:
            return _read_parts(folder, _read_manifest(folder))
        except ShiyiError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(path, f"{MANIFEST} is not valid") from error


def damaged(path: StrPath, cause: str) -> ShiyiError:
    return ShiyiError(f"the model is damaged: {cause}; copy it again, or train it again", path=path)


def write_arrays(arrays: Arrays, file: Path, metadata: dict[str, str] | None = None) -> None:
    """Write safetensors, failing as other files do and with the permissions that others get."""
    file.touch()
    mode = file.stat().st_mode
    try:
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        safetensors.numpy.save_file(contiguous, file, metadata)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from error
    file.chmod(mode)


def _read_manifest(folder: Path) -> _Manifest:
    stored = json.loads((folder / MANIFEST).read_bytes())
    if stored["format_version"] > FORMAT_VERSION:
        raise ShiyiError(
            f"the model has format version {stored['format_version']}, newer than the version "
            f"{FORMAT_VERSION} that shiyi {__version__} reads; upgrade shiyi",
            path=folder,
        )
    if stored["format_version"] == 1:  # It must go on reading the vectors that it was trained on.
        stored["tokenizer"]["skip_markers"] = False
    if stored["format_version"] < 4 and (layout := stored.get("layout")):
        is_long = layout["usual"] > _LONGEST_POST
        layout["whole_files"] = "line" in layout["crossing"] and is_long
    manifest = _Manifest.model_validate(stored)
    network = _GRAPH if _GRAPH in manifest.sha256 else _WEIGHTS
    for name in sorted({_TOKENIZER, network, _TRANSITIONS, *manifest.sha256}):
        if name not in _CHECKED_FILES or not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if _checksum(folder / name) != manifest.sha256[name]:
            raise damaged(folder, f"{name} is not the file that was saved")
    return manifest


def _read_parts(folder: Path, manifest: _Manifest) -> ModelParts:
    def listed(name: str) -> Any:
        return json.loads((folder / name).read_bytes())

    bigrams = None
    if _BIGRAMS in manifest.sha256:
        bigrams = Bigrams(**listed(_BIGRAMS))
    elif _LISTED_BIGRAMS in manifest.sha256:
        bigrams = Bigrams(listed(_LISTED_BIGRAMS), buckets=None)
    vocabulary = tokenizers.Tokenizer.from_buffer((folder / _TOKENIZER).read_bytes())
    featurizer = Featurizer(
        Tokenizer(vocabulary, manifest.tokenizer),
        manifest.window,
        bigrams,
        Lexicon(listed(_LEXICON)) if _LEXICON in manifest.sha256 else None,
        manifest.layout,
    )
    tagset = TagSet(
        manifest.labels, manifest.scheme, manifest.hidden_label, Tracks(manifest.tracks)
    )
    chain = safetensors.numpy.load_file(folder / _TRANSITIONS)
    if not np.array_equal(chain.pop("off_track", tagset.off_track), tagset.off_track):
        raise damaged(folder, f"the types and tracks in {MANIFEST} are not those that were saved")
    return ModelParts(
        manifest.architecture,
        tagset,
        manifest.types,
        featurizer,
        Transitions(**chain),
        manifest.temperature,
        manifest.cutoff,
        (folder / _GRAPH).read_bytes()
        if _GRAPH in manifest.sha256
        else safetensors.numpy.load_file(folder / _WEIGHTS),
        _read_optional(folder / _TRAINING_RECORD, TrainingRecord) or {},
        SeenHashes.load(folder, manifest.weights_checksum),
        manifest.rules,
    )


def _read_optional(file: Path, shape: type) -> Any:
    """Return None for a file that is absent or damaged: the model still predicts without it."""
    if not file.is_file():
        return None
    with suppress(ValueError):
        TypeAdapter(shape).validate_python(stored := json.loads(file.read_bytes()))
        return stored
    log.warning(f"{file} is damaged and is ignored; predictions do not depend on it")
    return None


def _write_json(value: object, file: Path, indent: int | None = None) -> None:
    # Bytes, so that no platform changes the line ends under the checksum.
    text = json.dumps(value, ensure_ascii=False, indent=indent) + "\n"
    file.write_bytes(text.encode(errors="backslashreplace"))


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
