"""Parses the entities in a chat assistant's answer, which is JSON or lines of prose."""

import re
from contextlib import suppress

from shiyi.core.errors import ShiyiError
from shiyi.formats.records.literals import literal
from shiyi.formats.records.offsets import RawSpan
from shiyi.formats.records.shapes import EntityParser
from shiyi.formats.records.strings import SEPARATORS, listed
from shiyi.io.json_stream import parse_json

_NONE = re.compile(
    r"(?i)(无|無|none|n/?a|null|.{0,15}(没有|未找到|未发现|不包含|不含|不存在|无).{0,15}实体.{0,4}"
    r"|.{0,30}\bno (named )?entit.{0,30})[。.]?"
)
_BULLET = re.compile(r"^\s*(?:[-*•]\s|\d+[.、)）](?!\d))\s*|\*\*")
_HEADING = re.compile(r"([^:：]{1,40}?)(?:实体)?\s*[:：](.*)")
_NEXT_HEADING = re.compile(r"\n|[;；](?=[^;；:：\n]{1,40}[:：])")
_BRACKETED = re.compile(r"([^(（,，、;；\n]{1,80})[(（]([^()（）\n]{1,30})[)）]")
_PAIR = re.compile(r"[(（]([^()（）\n]{1,80})[,，]([^()（）,，\n]{1,30})[)）]")


def parse_answer(answer: object, text: str, label: str | None = None) -> list[RawSpan] | None:
    """Return the entities that an LLM's answer lists, or None if it is no list of entities.

    `label` is the entity type that the question asked about, if any.
    """
    if isinstance(answer, str):
        answer = answer.rpartition("</think>")[2].strip()
        if _NONE.fullmatch(answer):
            return []
        if (data := _data_in(answer)) is None:
            return _prose(answer, text, label)
        answer = data
    with suppress(ShiyiError):
        raws = list(EntityParser(text).parse(answer))
        raws = [raw._replace(label=raw.label or label) for raw in raws]
        if answer is not None and all(raw.label and isinstance(raw.label, str) for raw in raws):
            return raws
    return None


def _data_in(answer: str) -> object:
    """Return the JSON or Python literal in an answer, even amid prose or code fences, or None."""
    before, bracket, _ = re.split(r"([\[{]|$)", answer, maxsplit=1)
    data = answer[len(before) : max(map(answer.rfind, "]}")) + 1]
    # After a heading, a list of strings is one type's, and further lines may follow.
    if not (bracket and data) or (
        before and "`" not in before and re.match(r"""\[\s*["'\]]""", data)
    ):
        return None
    joined = "[" + re.sub(r"(?<=\})\s*(?=\{)", ",", data) + "]"
    for parse, source in ((parse_json, data), (literal, data), (parse_json, joined)):
        with suppress(ShiyiError):
            return parse(source)
    return None


def _prose(answer: str, text: str, label: str | None) -> list[RawSpan] | None:
    """Parse the entities in an LLM's plain-text answer, such as "PER: Ann" or "Ann (PER)"."""
    if answer.startswith(("{", "[", "`")):
        return None  # JSON that was cut off.
    lines = [_BULLET.sub("", line).strip() for line in _NEXT_HEADING.split(answer)]
    headed = [match.groups() for line in lines if (match := _HEADING.fullmatch(line))]
    values = "".join(value for _, value in headed)
    separator = next((each for each in SEPARATORS if each in values), None)
    by_type = [
        (string.strip("\"'“”[] "), name)
        for name, value in headed
        for string in listed(value.strip(" 。[]"), text, separator)
    ]
    candidates = [
        by_type,
        [(string, name) for string, name in headed if name.strip()],
        _BRACKETED.findall("\n".join(lines)),
        pairs := _PAIR.findall(answer),
        [(string, name) for name, string in pairs],
        [(string, label) for string in listed(answer.rstrip("。"), text)] if label else [],
    ]
    best = max(candidates, key=lambda found: sum(string.strip() in text for string, _ in found))
    if not best or 2 * sum(string.strip() in text for string, _ in best) < len(best):
        return [] if headed and not by_type and len(headed) == sum(map(bool, lines)) else None
    return [RawSpan(None, None, name.strip(" 。."), s.strip()) for s, name in best if s.strip()]
