"""Splits Chinese and English text into sentences."""

import re
from collections.abc import Iterator

Range = tuple[int, int]

LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # As in `str.splitlines`.

CLOSERS = "\"'”’」』）)】\\]"
"""Closing quotes and brackets that may follow a sentence's final punctuation, for a regex class."""

TITLE = "《[^《》]{1,60}》"
"""A book title. Patterns match it first, so that punctuation inside it splits nothing."""

_LINE = re.compile(f"[^{LINE_BREAKS}]+")
_STOP = re.compile(f"{TITLE}|(?P<stop>[。｡！？!?.…]+)(?P<closers>[{CLOSERS}]*)")
_NEXT = re.compile(r"(\s*+)(\S)")
_LAST_WORD = re.compile(r"[A-Za-z.]*$")
_LIST_NUMBER = re.compile(r"\s{0,20}\d{1,3}(\.\d{1,3}){0,4}")
_INITIALS = re.compile(r"[A-Z]|([A-Za-z]{1,2}\.)+[A-Za-z]{1,2}")
_ABBREVIATIONS = frozenset(
    "Mr Mrs Ms Messrs Dr Prof Sr Jr St Mt Ft Gen Gov Sen Rep Rev Hon Pres Lt Col Capt Sgt "  # noqa: SIM905
    "Inc Ltd Co Corp Bros Dept Univ Ave Blvd Rd No Nos Fig Eq Vol Sec Art Tel "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec al approx cf p pp v vs".split()
)
_PAUSES = tuple(
    re.compile(f"(?s).*(?:{pause})(?=.)")
    for pause in (
        f"[；;][{CLOSERS}]*",
        rf"(?:[，：]|[,:](?!\d|/))[{CLOSERS}]*",
        r"[、\s]",
        r"[^0-9A-Za-z](?![\u0300-\u036f\ufe00-\ufe0f])",
    )
)
"""Patterns for where to split a long sentence, best first. Each matches up to its last place."""


def split_sentences(text: str, max_length: int | None = None) -> Iterator[Range]:
    """Yield the start and end of each sentence. Only whitespace is left out.

    A line break always ends a sentence. A sentence longer than `max_length` characters is split at
    a semicolon or, failing that, at a comma, at a space or anywhere.
    """
    for line in _LINE.finditer(text):
        start = line.start()
        for end in (*sentence_ends(text, *line.span()), line.end()):
            yield from _shortened(text, start, end, max_length or end - start)
            start = end


def sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    """Yield the offsets within `text[start:end]` at which one sentence ends and another follows."""
    for match in _STOP.finditer(text, start, end):
        after = _NEXT.match(text, match.end(), end)
        if match["stop"] and after and _ends_sentence(match, start, bool(after[1]), after[2]):
            start = match.end()
            yield start


def _ends_sentence(match: re.Match[str], start: int, spaced: bool, following: str) -> bool:
    text, stop = match.string, match["stop"]
    if following in "，,、；;：:.":
        return False
    if any(mark in stop for mark in "。｡！？"):
        return True
    if spaced and stop == "." and text.endswith(" ", start, match.start()):  # Tokenised text.
        return True
    if following.islower():  # "Stop!" he said.
        return False
    if "!" in stop or "?" in stop:  # Chinese puts no space after them, and nor does a URL.
        return spaced or not following.isascii()
    if stop != ".":  # An ellipsis also stands for the rest of a list.
        return spaced or bool(match["closers"])
    if not spaced or _LIST_NUMBER.fullmatch(text, start, match.start()):
        return False
    word = _LAST_WORD.findall(text, max(start, match.start() - 12), match.start())[0]
    is_short = (word.title() if word.isupper() else word) in _ABBREVIATIONS
    return not (is_short or _INITIALS.fullmatch(word))


def _shortened(text: str, start: int, end: int, max_length: int) -> Iterator[Range]:
    while first := _NEXT.match(text, start, end):
        start, cut = first.start(2), end
        if end - start > max_length:
            # Splitting near the start would leave a tiny fragment.
            earliest, cut = start + max_length // 4, start + max_length
            pauses = (pause.match(text, earliest, cut + 1) for pause in _PAUSES)
            cut = next((pause.end() for pause in pauses if pause), cut)
        yield start, start + len(text[start:cut].rstrip())
        start = cut
