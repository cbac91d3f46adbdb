"""The few CSS properties that decide whether a page's text is shown, and where its lines break."""

import re
from collections.abc import Mapping

_PROPERTY = re.compile(r"(?<![\w-])(display|visibility|white-space)\s*:\s*([\w-]+)")
_COMMENT = re.compile(r"(?s)/\*.*?(\*/|\Z)|<!--|-->")
_SIMPLE_SELECTOR = re.compile(r"[\w-]+|[\w-]*[.#][\w-]+")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")


class Styles:
    """A page's CSS rules that have simple selectors: `p`, `.note`, `p.note` or `#top`.

    Other rules are ignored, except that an element that one of them might unhide counts as visible.
    """

    def __init__(self) -> None:
        self._rules: dict[str, dict[str, str]] = {}
        self._may_be_shown: set[str] = set()

    def add(self, sheet: str) -> None:
        """Add the rules of a style sheet, including those within @media and the like."""
        depth, selectors = 0, ""
        pieces = re.split("([{}])", _COMMENT.sub("", sheet))
        for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
            if brace == "{":
                depth, selectors = depth + 1, text.rpartition(";")[2]
                continue
            if properties := _properties(text):
                for selector in selectors.split(","):
                    self._add_rule(selector.strip(), properties, is_conditional=depth != 1)
            depth, selectors = max(depth - 1, 0), ""

    def of(self, tag: str, attributes: Mapping[str, str]) -> dict[str, str]:
        """Return an HTML element's CSS properties, from style sheets and its `style` attribute."""
        found: dict[str, str] = {}
        if self._rules:
            names = [f".{name}" for name in attributes.get("class", "").split()]
            names.append(f"#{attributes.get('id', '')}")
            for selector in tag, *(prefix + name for name in names for prefix in ("", tag)):
                found |= self._rules.get(selector, {})
            if not self._may_be_shown.isdisjoint(names):
                found = {key: value for key, value in found.items() if not _hides(value)}
        return found | _properties(attributes.get("style", ""))

    def _add_rule(self, selector: str, properties: dict[str, str], *, is_conditional: bool) -> None:
        if not is_conditional and _SIMPLE_SELECTOR.fullmatch(selector):
            self._rules.setdefault(selector, {}).update(properties)
        shows = any(key != "white-space" and not _hides(value) for key, value in properties.items())
        if shows and selector:
            self._may_be_shown.update(_CLASS_OR_ID.findall(selector.split()[-1]))


def _hides(value: str) -> bool:
    return value in ("none", "hidden", "collapse")


def _properties(declarations: str) -> dict[str, str]:
    return dict(_PROPERTY.findall(declarations.lower()))
