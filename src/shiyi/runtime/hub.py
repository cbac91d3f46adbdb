"""Finding a model by its Hugging Face hub name."""

import os
from contextlib import suppress
from pathlib import Path

from shiyi.core.errors import ShiyiError, brief_cause
from shiyi.io.atomic import StrPath
from shiyi.io.hub import keep_to_mirror
from shiyi.runtime.manifest import MANIFEST, TRAINING_RECORD, read_manifest
from shiyi.runtime.record import HUB_NAME


def local_folder(model: StrPath) -> StrPath:
    """Return a model's local folder, first downloading the model if it is on Hugging Face.

    "owner/name" counts as a local path if the folder "owner" exists, so that a mistyped path is not
    sent to the hub.
    """
    name = HUB_NAME.fullmatch(model) if isinstance(model, str) else None
    return _download(name[0]) if name and not os.path.lexists(name[1]) else model


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    keep_to_mirror()
    try:
        # The manifest comes first, so that a model of another kind costs no download.
        manifest = Path(hf_hub_download(name, MANIFEST))
        for file in read_manifest(manifest.parent).sha256:
            hf_hub_download(name, file, revision=manifest.parent.name)
        with suppress(EntryNotFoundError):
            hf_hub_download(name, TRAINING_RECORD, revision=manifest.parent.name)
    except ShiyiError:
        raise
    except Exception as error:  # Hub, HTTP and file errors share no other base class.
        cause = brief_cause(error)
        raise ShiyiError(
            "there is no such folder, and downloading a shiyi model of this name from Hugging "
            f"Face failed ({cause}); check the name and the network and try again, or set "
            "HF_ENDPOINT to a mirror",
            path=name,
        ) from error
    return manifest.parent
