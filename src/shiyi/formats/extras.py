"""Importing the heavy libraries that only some formats need."""

from importlib import import_module
from typing import Any

from shiyi.core.errors import needing_extra


def import_extra(module: str, extra: str) -> Any:
    with needing_extra("this format", extra):
        return import_module(module)
