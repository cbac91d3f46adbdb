"""Chinese part-of-speech tag sets, in which some tags mark entities and there is no O tag."""

import re
from collections.abc import Callable, Collection

_COMMON = frozenset("nvpwurdmacq") | {"wp", "uj", "ul", "vn"}
_PEKING = re.compile(r"(nr)(?:[12fgjt]|fg)?|(ns)f?|(nt)(?:[chosu]|c[bfh])?")
_LTP = re.compile(r"(nh)|(ni)|(ns)")

TypeOf = Callable[[str], str]
"""Gives the entity type of a part of speech, or "" for most."""


def entity_types(tags: Collection[str]) -> TypeOf | None:
    """Return a function that maps a part-of-speech tag to an entity type, or to "" if it has none.

    Return None if `tags` is not a set of part-of-speech tags.
    """
    distinct = set(tags)
    common = len(distinct & _COMMON)
    if "O" in distinct or not common or common < min(2, len(distinct) - 1):
        return None
    if any(map(_is_capitals, distinct)):  # LAC's.
        return lambda tag: tag if _is_capitals(tag) else ""
    # In LTP's set, nt is a time.
    pattern = _LTP if distinct & {"nh", "ni", "wp"} and "nr" not in distinct else _PEKING
    return lambda tag: tag[:2] if pattern.fullmatch(tag) else tag if _is_capitals(tag) else ""


def _is_capitals(tag: str) -> bool:
    return len(tag) > 2 and tag.isupper()
