"""Importing the heavy libraries that only some formats need."""

from importlib import import_module
from typing import Any

from shiyi.core.errors import needing_packages


def import_extra(module: str, extra: str) -> Any:
    with needing_packages("this format", f"install it, or shiyi's {extra} extra"):
        return import_module(module)
