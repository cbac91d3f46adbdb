"""Markdown: the text as it is rendered, without marks, link targets or image paths."""

import re
from typing import Any

from shiyi.core.errors import ShiyiError
from shiyi.documents import visible
from shiyi.documents.blocks import Block
from shiyi.documents.wrapping import FIELD, has_sentences
from shiyi.io.cursor import Cursor

MAX_DEPTH = 50
"""Quotes, lists and list items within one another."""

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd")

_HEADING = re.compile(r"#{1,6} +[^\s#][^#=\t]*$")
_OTHER_MARKS = re.compile(
    r"\]\((https?://|[./#]|[\w/-]+\.\w)|(?<![\w*])\*\*[^\s*][^*]*\*\*|^```|^\|? ?:?-{3,}:? ?\|"
)
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)---\n")
_FOOTNOTE = re.compile(r"(?m)^\[\^([^\s\]]{1,50})\]: *")
_FOOTNOTE_MARK = re.compile(r"\[\^([^\s\]]{1,50})\]")
# CommonMark leaves the stars in "**甲方：**青屿", since punctuation is inside and a word outside.
_BOLD = re.compile(r"(?<![*\\])\*\*([\w“‘「『《（【\[][^*\n]{0,200}?(?<![\s\\]))\*\*(?!\*)")
_HIDES_WHAT_FOLLOWS = re.compile(
    r"(?i)<(iframe|noscript|plaintext|script|select|style|te\w+|title)\b"
)


def recognises(cursor: Cursor) -> bool:
    """Return whether a file has Markdown syntax: once if it is named .md, or else several times."""
    lines = [line[:2000] for line in cursor.source.preview]
    headings = sum(bool(_HEADING.match(line)) for line in lines)
    others = sum(bool(_OTHER_MARKS.search(line)) for line in lines)
    if cursor.is_named(*SUFFIXES):
        return headings + others > 0
    # A file of one text a line has no blank lines, and marks in very few of its texts.
    filled = sum(map(bool, lines))
    has_paragraphs = 10 * (len(lines) - 1 - filled) >= filled
    return headings > 0 and others > 0 and has_paragraphs and 20 * (headings + others) >= filled


def read(cursor: Cursor) -> list[Block]:
    """Return the paragraphs, headings, list items, lines of code and table cells."""
    from markdown_it import MarkdownIt

    text = re.sub("\r\r\n|\r\n?", "\n", cursor.source.whole_text()).lstrip("\ufeff\n")
    text = _FRONT_MATTER.sub(r"~~~\n\1~~~\n", text)
    # The parser would take a footnote for the definition of a link, and drop it.
    footnotes = set(_FOOTNOTE.findall(text))
    text = _FOOTNOTE.sub("\n", text)
    text = _FOOTNOTE_MARK.sub(lambda mark: "" if mark[1] in footnotes else mark[0], text)
    text = _BOLD.sub("**\u200b\\1\u200b**", text)  # Zero-width spaces, which are dropped later.

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2})
    parser.enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    for token in tokens:
        if token.level > MAX_DEPTH:  # The parser drops what is deeper.
            raise ShiyiError(
                f"quotes or lists are nested deeper than the limit of {MAX_DEPTH} levels; "
                "flatten them, or pass --from text",
                path=cursor.source.name,
            )
        _adjust_paragraph(token.children or [], is_prose=has_sentences(token.content))
    return visible.parse(parser.renderer.render(tokens, parser.options, {}), cursor).blocks


def _adjust_paragraph(tokens: list[Any], *, is_prose: bool) -> None:
    """Keep the line breaks of name lists and forms, and HTML tags that are meant as text."""
    for index, token in enumerate(tokens):
        if token.type == "softbreak":
            next_line = "".join(each.content for each in tokens[index + 1 : index + 6])
            if not is_prose or FIELD.match(next_line.replace("\u200b", "")):
                token.type = "hardbreak"
        elif token.type == "html_inline" and _HIDES_WHAT_FOLLOWS.match(token.content):
            token.type = "text"
