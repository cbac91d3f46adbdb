"""The user's private cache folder, for features, LLM replies and the like."""

import os
from pathlib import Path

import platformdirs

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


def cache_folder() -> Path:
    return Path(os.environ.get("SHIYI_CACHE") or platformdirs.user_cache_dir("shiyi"))


def private_folder(*parts: str) -> Path:
    """Return a subfolder of the cache, after creating it and closing it to other users."""
    cache_folder().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    folder = cache_folder().joinpath(*parts)
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    if parts:  # SHIYI_CACHE itself may name a folder that has other uses, such as /tmp.
        folder.chmod(PRIVATE_FOLDER)
    return folder
