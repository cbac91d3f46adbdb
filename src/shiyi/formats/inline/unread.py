"""Detects label markup that no reader understood, and that is therefore still in the text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy

from shiyi.core.document import Document
from shiyi.formats.context import Reading
from shiyi.formats.inline import brackets
from shiyi.formats.inline.elements import HTML, TAG, entities_in
from shiyi.formats.inline.marks import sample
from shiyi.formats.inline.word_tags import tagged_words
from shiyi.formats.type_names import is_usual_type
from shiyi.io.notes import quoted

_BLOCK = 500
"""Texts are checked this many at a time, since markup may start anywhere in a file."""

_LONGEST = 20_000
_SIGN = re.compile(r"[\[{【<|/\\\t_#@;]|[(（][A-Za-z\d]|[(（]\w{2,6}[)）]|[BIMES]-|PER|LOC|ORG")
_TYPE = r"(?P<type>[A-Z][A-Z_]{1,19}|[a-z_]{2,20}|[\u4e00-\u9fff]{2,6})"
_BIO = re.compile(
    r"(?<![A-Za-z0-9])(?:[BIMES][-_](?P<type>[A-Z]{2,12}|[a-z]{2,12}|[\u4e00-\u9fff]{2,6}))\b"
)
_OFFSETS = re.compile(
    r"[\t|(\[;]\s?\d{1,5}[ ,\t:-]{1,4}\d{1,5}[)\]]?[ ,\t:]{1,4}"
    rf"""["']?{_TYPE}["']?(?=[\t|)\];,]|$)"""
)
_MENTION = re.compile(r"\t\d{1,6}\t\d{1,6}\t(?:[^\t]{1,200}\t)?(?P<type>[^\W\d]\w{1,19})(?=\t|$)")
_CODE = re.compile(
    r"""(?:[\t:：{=/|<\[("_#@-]|\d )(?P<type>PER(?:SON)?|LOC(?:ATION)?|ORG|GPE)(?![A-Za-z])"""
)
_KEYED = re.compile(r"""["'](?P<type>[^\W\d]\w{0,19})["']\s*:\s*\[""")
_BESIDE = re.compile(rf"(?<=\w)[\])）】>]?[/_|#\\(（<\[{{]{_TYPE}(?![A-Za-z/.:：])")
_BEFORE = re.compile(rf"(?:[\t<@#|]|[(（](?=[A-Za-z])){_TYPE}[:：=|](?=\w)")

Found = list[list[tuple[str, str]]]
"""For each text, the (markup, entity type) pairs found in it."""

_Place = tuple[int, int | None]


def checked_for_markup(documents: Iterable[Document], reading: Reading) -> Iterator[Document]:
    """Yield the documents. Raise or warn if their text still has unparsed entity markup."""
    if reading.settings.format == "text":
        yield from documents
        return
    if reading.format == "text":  # Check plain text before any of it is yielded.
        numbers = [n for n, line in enumerate(reading.source.preview, 1) if line.strip()]
        if _report_markup(
            sample(reading)[:_BLOCK], [(number, None) for number in numbers], reading
        ):
            yield from documents
            return
    # Native JSON Lines must always open, so markup in it gets only a warning.
    texts, places, refuses, done = [], [], reading.format != "jsonl", False
    for document in documents:
        if document.entities:
            refuses = False
        elif not done and document.text.strip():
            texts.append(document.text[:_LONGEST])
            places.append((reading.line, reading.record))
        if len(texts) == _BLOCK:
            done, texts, places = _report_markup(texts, places, reading, refuses=refuses), [], []
        yield document
    _report_markup(texts, places, reading, refuses=refuses)


def _report_markup(
    texts: list[str], places: list[_Place], reading: Reading, *, refuses: bool = True
) -> bool:
    # Most prose has none of the characters of markup, and needs no further search.
    indices = [index for index, text in enumerate(texts) if _SIGN.search(text)]
    suspects = [texts[index] for index in indices]
    if len(suspects) < min(len(texts) / 4, 5) or not suspects:
        return False
    for find, name in _KINDS:
        if _is_regular(found := find(suspects), len(texts)):
            first = next(index for index, marks in enumerate(found) if marks)
            example = quoted(_around(found[first][0][0], suspects[first]))
            copy(reading).at(*places[indices[first]]).report_unread_labels(
                "markup that looks like labels", example, _advice(name, reading), refuses=refuses
            )
            return True
    closed = (
        {tag["name"].lower() for tag in TAG.finditer(text) if tag["closes"]} for text in suspects
    )
    with_html = sum(any(map(HTML.fullmatch, names - {"sub", "sup"})) for names in closed)
    is_page = 2 * with_html >= len(texts) > 2
    reading.notes.add("kept the HTML tags in the text of {file}", count=is_page)
    return is_page


def _around(markup: str, text: str) -> str:
    start = max(0, text.find(markup) - 8)
    return text[start : start + len(markup) + 24]


def _advice(name: str | None, reading: Reading) -> str:
    if name and reading.format == "text":
        return f"pass --from {name} to read the markup as entities"
    if name:
        return f"save the texts in a text file, one a line, and read that with --from {name}"
    return "write each text on a line of a text file, with its entities as {{PER:李明}}"


def _is_regular(found: Found, texts: int) -> bool:
    """Return whether markup is frequent enough, with few enough types, to be entity labels."""
    types = Counter(label for marks in found for _, label in marks)
    total, marked = types.total(), sum(map(bool, found))
    usual = sum(count for label, count in types.items() if is_usual_type(label))
    if usual >= 2 and 3 * usual >= total:
        return 4 * marked >= texts or usual >= 25
    is_varied = len(types) > 1 and total > marked
    return is_varied and 3 * marked >= texts and total >= max(6, 2 * len(types))


def _matching(
    pattern: re.Pattern[str], *, only_usual: bool = False
) -> Callable[[Sequence[str]], Found]:
    def find(texts: Sequence[str]) -> Found:
        found = [[(mark[0], mark["type"]) for mark in pattern.finditer(text)] for text in texts]
        return [[m for m in marks if not only_usual or _is_code(m[1])] for marks in found]

    return find


def _is_code(label: str) -> bool:
    """Return whether `label` is a standard entity type, such as PER, and not an everyday word."""
    is_word = label.islower() and len(label) > 3 and "_" not in label
    is_word = is_word or label in ("per", "org", "ns", "公司", "地址")
    return is_usual_type(label) and not is_word


def _codes(texts: Sequence[str]) -> Found:
    """Find type names like PER and LOC in the texts. One name alone is ignored as chance."""
    found = _matching(_CODE)(texts)
    return found if len({label for marks in found for _, label in marks}) > 1 else []


def _elements(texts: Sequence[str]) -> Found:
    tags = [
        [t for t in TAG.finditer(text) if not HTML.fullmatch(t["name"].lower())] for text in texts
    ]
    ended = {tag["name"] for group in tags for tag in group if tag["closes"] or tag["empty"]}
    found = [[(tag[0], tag["name"]) for tag in group if tag["name"] in ended] for group in tags]
    return found if sum(map(bool, found)) > 1 else []


def _inline_elements(texts: Sequence[str]) -> Found:
    return [[(tag[0], label) for tag, label in entities_in(text)] for text in texts]


def _words(texts: Sequence[str]) -> Found:
    if not any(separator in text for text in texts for separator in "/_|\\"):
        return []
    separator, lines = tagged_words(texts)
    found = [
        [(word + separator + tag, tag) for word, tag in line if tag and not word[0].isdigit()]
        for line in lines  # After a number, it is a unit.
    ]
    is_dense = [len(a) > 2 and 3 * len(a) >= 2 * len(b) for a, b in zip(found, lines, strict=True)]
    return [marks if dense else [] for marks, dense in zip(found, is_dense, strict=True)]


_KINDS: tuple[tuple[Callable[[Sequence[str]], Found], str | None], ...] = (
    (brackets.marks_in, "brackets"),
    (_inline_elements, "inline-xml"),
    (_elements, None),
    (_words, None),
    (_matching(_BIO), None),
    (_matching(_OFFSETS), None),
    (_matching(_MENTION, only_usual=True), None),
    (_matching(_KEYED), None),
    (_codes, None),
    (_matching(_BESIDE, only_usual=True), None),
    (_matching(_BEFORE, only_usual=True), None),
)
