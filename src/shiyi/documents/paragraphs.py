"""Joining the lines of printed pages into paragraphs, so that a wrap does not cut a name in two.

A line runs on into the next if it is full, which is to say that the next one's first word would
not have fitted. Lengths in the constants are in ems, the size of the line's type.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from shiyi.features.sentences import CLOSERS
from shiyi.io.cursor import Cursor

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_FIRST_WORD = re.compile(f"[^\\s{_UNSPACED}]+|.")
_STOP = re.compile(f"[。！？；：.!?;:][{CLOSERS}]*$")
_PROSE = re.compile(r"[。！？；，]|[a-z)][,.;!?](\s|$)|\b[a-z]+ [a-z]+ [a-z]+\b")
_TABULAR = re.compile(r"\t|([.·…] ?){5}")
_ITEM = re.compile(
    r"([•·▪■□●○◆◇★➢►✓\uf000-\uf0ff]|[-–*]\s|\d{1,2}(、|[.)）．](?!\d))|[（(]\d{1,2}[)）]|\[\d+\]\s"
    r"|[一二三四五六七八九十]+、|[（(][一二三四五六七八九十]+[)）]|第\S{1,5}[章节条]\s)\s*"
)
_FIELD = re.compile(r"[^\W\d]{1,6}：|[A-Z]\w+( \w+)?: ")
_PAGE_NUMBER = re.compile(
    r"[-–—\s]*(第|page\s)?\s*(\d{1,4}|[ivx]{1,5})\s*页?(\W*(of|共|/)\s*\d+\s*页?)?[-–—\s]*",
    re.IGNORECASE,
)
_HYPHENATED = re.compile(r"[^\W\d]+-[^\W\d]+")
_LETTERS = re.compile(r"[^\W\d]*")

_NARROWEST_COLUMN = 8
_WIDEST_LEADING = 3
_RAGGED = 1.5
"""How far short of the margin a full line may end, since some marks may not start a line."""


class Line(NamedTuple):
    """In points, with `height` growing up the page. `size` is that of the type."""

    text: str
    left: float
    right: float
    height: float
    size: float


class Page(NamedTuple):
    """`lines` are in the order of reading."""

    number: int
    width: float
    lines: list[Line]


class _Placed(NamedTuple):
    """A line in its block, which is a run of evenly spaced lines in one type.

    Attributes:
        margin: How far right the line could have gone.
        is_sure: Whether other lines, or the page's edge, bear that margin out.
        is_prose: Whether the block has sentences in it, unlike a roster.
    """

    line: Line
    page: int
    starts_block: bool
    margin: float
    is_sure: bool
    is_prose: bool


def is_cjk(character: str) -> bool:
    """Return whether it is Chinese or Japanese, which put no spaces between words."""
    return bool(_UNSPACED_CHARACTER.match(character))


def paragraphs(pages: Sequence[Page], cursor: Cursor) -> list[tuple[str, int]]:
    """Return each paragraph with its first page. A running head is one, where it first occurs."""
    edges = [_edges(page) for page in pages]
    repeats = Counter(key for own in edges for key in set(map(_pattern, own)))
    heads: dict[str, int] = {}
    flow: list[_Placed] = []
    for page, own in zip(pages, edges, strict=True):
        body = []
        for line in _mended(page.lines):
            if line in own and _PAGE_NUMBER.fullmatch(line.text):
                cursor.at(page.number).note("left out {page number}")
            elif line in own and repeats[_pattern(line)] > 1 and not _STOP.search(line.text):
                if heads.setdefault(line.text, page.number) != page.number:
                    cursor.at(page.number).note("left out {repeat} of a running head")
            else:
                body.append(line)
        flow += _placed(body, page)
    return sorted([*heads.items(), *_joined(flow)], key=lambda paragraph: paragraph[1])


def _joined(flow: Sequence[_Placed]) -> Iterator[tuple[str, int]]:
    compounds = {word.lower() for each in flow for word in _HYPHENATED.findall(each.line.text)}
    starts = [at for at in range(len(flow)) if not at or not _runs_on(flow[at - 1], flow[at])]
    for start, end in pairwise([*starts, len(flow)]):
        texts = [each.line.text for each in flow[start:end]]
        wrapped = (_continued(text, following, compounds) for text, following in pairwise(texts))
        yield "".join([*wrapped, texts[-1]]), flow[start].page


def _edges(page: Page) -> list[Line]:
    """Return the top and bottom rows of a page, where they stand apart from the rest."""
    lines = sorted(page.lines, key=lambda line: line.height)
    gaps = [
        (index, gap)
        for index, (lower, upper) in enumerate(pairwise(lines), 1)
        if (gap := (upper.height - lower.height) / min(lower.size, upper.size)) > 0.5
    ]
    if not gaps:
        return []
    apart = min(1.4 * median(gap for _, gap in gaps), _WIDEST_LEADING)
    (bottom, bottom_gap), (top, top_gap) = gaps[0], gaps[-1]
    return lines[:bottom] * (bottom_gap > apart) + lines[top:] * (top_gap > apart)


def _pattern(line: Line) -> tuple[str, int]:
    return re.sub(r"\d+", "0", line.text), round(line.height / 4)


def _mended(lines: Sequence[Line]) -> list[Line]:
    """Put together a line that came in parts, as one with a superscript does."""
    mended = list(lines[:1])
    for line in lines[1:]:
        last = mended[-1]
        gap, size = line.left - last.right, max(last.size, line.size)
        if abs(line.height - last.height) < 0.6 * size and -size / 2 < gap < size:
            text = last.text + " " * (gap > size / 6) + line.text
            longer = max(last, line, key=lambda part: len(part.text))
            mended[-1] = longer._replace(text=text, left=last.left, right=line.right)
        else:
            mended.append(line)
    return mended


def _placed(lines: Sequence[Line], page: Page) -> Iterator[_Placed]:
    # Most pages have equal margins, so the left one shows where the right one is.
    edge = page.width - min((line.left for line in lines), default=0)
    ends = Counter(round(line.right / line.size) for line in lines if not _STOP.search(line.text))
    for block in _blocks(lines):
        longest = max(block, key=lambda line: line.right)
        margin, em = longest.right, longest.size
        width = margin - min(line.left for line in block)
        at_edge = margin > edge - 4 * em and width > page.width / 2
        text = "\n".join(line.text for line in block)
        # Short lines with commas and no stop are more likely a list of people.
        narrowest = _NARROWEST_COLUMN * (1 if re.search("[。！？.!?]", text) else 2)
        is_prose = width >= narrowest * em and bool(_PROSE.search(text))
        peers = sum(ends[round(margin / em) + step] for step in (-2, -1, 0, 1))
        is_sure = at_edge or (is_prose and peers > 1)
        for index, line in enumerate(block):
            yield _Placed(line, page.number, not index, margin, is_sure, is_prose)


def _blocks(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    leadings = [_leading(*pair) for pair in pairwise(lines)]
    start = 0
    for index, leading in enumerate(leadings):
        # Space between paragraphs shows against the lines above and below.
        usual = min(leadings[max(index - 2, 0) : index + 3])
        if leading > min(1.25 * usual, _WIDEST_LEADING):
            yield lines[start : index + 1]
            start = index + 1
    if lines:
        yield lines[start:]


def _leading(upper: Line, lower: Line) -> float:
    """Return the distance down to a line, or infinity if it is not right below in the same type."""
    distance = (upper.height - lower.height) / upper.size
    is_below = distance > 0.8 and lower.left < upper.right and upper.left < lower.right
    return distance if is_below and _same_size(upper, lower) else float("inf")


def _same_size(first: Line, second: Line) -> bool:
    return 0.88 < first.size / second.size < 1.14


def _runs_on(placed: _Placed, following: _Placed) -> bool:
    line, below = placed.line, following.line
    item = _ITEM.match(line.text)
    if _TABULAR.search(line.text[item.end() if item else 0 :] + below.text) or _ITEM.match(
        below.text
    ):
        return False
    has_stop, em = bool(_STOP.search(line.text)), line.size
    if following.starts_block:
        is_new_column = following.page != placed.page or below.height > line.height
        goes_on = placed.is_sure or (placed.is_prose and below.text[0].islower())
        # A superscript or a formula pushes its line down a little.
        is_next = _same_size(line, below) if is_new_column else _leading(line, below) < 2
        if has_stop or not (is_next and goes_on):
            return False
    if not (placed.is_sure or placed.is_prose):
        return False
    word = _FIRST_WORD.findall(below.text[:40])[0]
    word_width = (below.right - below.left) * len(word) / len(below.text)
    room = placed.margin - line.right - word_width
    if has_stop:  # A wrong cut after a stop does no harm, so any doubt ends the paragraph.
        return placed.is_sure and room < em / 2 and below.left < line.left + em / 2
    if _FIELD.match(line.text) and _FIELD.match(below.text):
        return placed.is_sure and room < em / 2
    # Text that was wrapped by counting letters, and not by measuring them, is more ragged.
    share = 0.3 if below.text[0].islower() and placed.is_prose else 0.1
    return room < max(_RAGGED * em, share * (placed.margin - line.left))


def _continued(text: str, following: str, compounds: set[str]) -> str:
    """Return a line as it goes before the next: with a space, without one, or less its hyphen."""
    last, first = text[-1], following[0]
    if last == "-" and text[-2:-1].isalpha() and first.islower():
        stem, rest = _LETTERS.findall(text[-2::-1])[0][::-1], _LETTERS.findall(following)[0]
        return text if f"{stem}-{rest}".lower() in compounds else text[:-1]
    if last == "\N{SOFT HYPHEN}":
        return text[:-1]
    in_chinese = _UNSPACED_CHARACTER.search(text[-12:]) or _UNSPACED_CHARACTER.search(
        following[:12]
    )
    is_joint = last in "-/—" and text[-2:-1] != " "
    between_words = last.isascii() and first.isascii() and (last + first).isalpha()
    return text if is_joint or (in_chinese and not between_words) else f"{text} "
