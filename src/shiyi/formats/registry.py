"""The table of formats: how each is recognised, read and written, and what it can hold."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.documents import chats, epub, files, mail, markdown, pdf, rtf, subtitles, web, word
from shiyi.documents.blocks import BlockReader
from shiyi.formats import plain, unlabelled, unsupported
from shiyi.formats.columns import conll
from shiyi.formats.columns.tags import FileScheme
from shiyi.formats.context import Dialect, JsonObject, Parse, Reading
from shiyi.formats.inline import brackets, elements, word_tags
from shiyi.formats.instructions import chat, uie
from shiyi.formats.records import (
    cluener,
    cmeee,
    dialects,
    huggingface,
    literals,
    native,
    parquet,
    spans,
)
from shiyi.formats.records.fields import one_by_one
from shiyi.formats.records.offsets import INCLUSIVE
from shiyi.formats.sheets import entity_rows, html_tables, spreadsheet, type_columns, workbook
from shiyi.formats.standoff import ccks, pipes
from shiyi.formats.tools import (
    brat,
    deepke,
    docbin,
    doccano,
    duie,
    label_studio,
    label_studio_output,
    langextract,
    prodigy,
    webanno,
)
from shiyi.io.json_stream import json_array, json_lines
from shiyi.io.notes import Notes

Render = Callable[[Iterable[Document], Notes], Iterator[str]]
WriteFiles = Callable[[Iterator[Document], str, Callable[[Path], Path], Notes], None]


@dataclass(frozen=True)
class Format:
    """How to detect, read and perhaps write one file format.

    Attributes:
        holds: What the format stores besides the text. Writing drops the rest, with a warning.
            With "meta as columns", each value of `meta` reads back as text.
        render: Yields the output as text.
        save: Writes the output as bytes.
        write_files: Writes several files. It gets the output's name, and a function that returns
            a temporary path for each file.
        suffixes: The file extensions that select this format for an output file.
        usual_suffixes: Extensions that its files often have, but that select another format.
        signature: Recognises a binary file by its first bytes, even one that is a zip archive.
        recognises: Recognises a text file by its first lines.
        suspects: A looser test, tried if no format recognises a file, so that broken data gets an
            error and is not read as plain text.
        dialect: Detects and parses this format's records in JSON, Parquet or a spreadsheet.
    """

    read: Callable[[Reading], Iterator[Document]]
    holds: tuple[str, ...] = ()
    render: Render | None = None
    save: Callable[[Iterable[Document], IO[bytes], Notes], None] | None = None
    write_files: WriteFiles | None = None
    suffixes: tuple[str, ...] = ()
    usual_suffixes: tuple[str, ...] = ()
    signature: Callable[[bytes], bool] = lambda _: False
    recognises: Callable[[Reading], bool] = lambda _: False
    suspects: Callable[[Reading], bool] = lambda _: False
    dialect: Dialect | None = None

    @property
    def is_writable(self) -> bool:
        return bool(self.render or self.save or self.write_files)


_SPANS = ("entities", "id", "meta", "overlaps", "blanks in labels", "zero characters")
_SCORED = (*_SPANS, "score")
_RELATED = (*_SCORED, "relations")
_IN_COLUMNS = (
    "entities",
    "id",
    "meta as columns",
    "extra as columns",
    "score",
    "overlaps",
    "blanks in labels",
)
_TOKENS = ("entities", "id", "unknown", "zero characters")
_JSON_LINES = (".jsonl", ".ndjson")
_BIO_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
_TAGGED_SUFFIXES = (".conll", ".bio", ".iob", ".bioes", ".bmes")


def _named(*suffixes: str) -> Callable[[Reading], bool]:
    return lambda reading: reading.is_named(*suffixes)


def _lines(to_record: Callable[[Document], JsonObject]) -> Render:
    return lambda documents, _: json_lines(map(to_record, documents))


def _json(
    dialect: Dialect,
    render: Render | None = None,
    holds: tuple[str, ...] = _SPANS,
    usual: tuple[str, ...] = _JSON_LINES,
) -> Format:
    read = partial(dialects.read_as, dialect)
    return Format(read, holds, render, usual_suffixes=usual, dialect=dialect)


def _unlabelled(read_blocks: BlockReader, **clues: Any) -> Format:
    return Format(partial(unlabelled.read, read_blocks), **clues)


def _encoded(read_blocks: BlockReader, recognises: Callable[[Reading], bool]) -> Format:
    return Format(partial(unlabelled.read_encoded, read_blocks), recognises=recognises)


def _read_type_columns(reading: Reading) -> Iterator[Document]:
    reading.records_as = type_columns.parse
    # If no format recognises the table, the CSV reader explains what its header lacks.
    return FORMATS[{"text": "csv"}.get(name := detect(reading), name)].read(reading)


def _tasks(render: Render, holds: tuple[str, ...], parse: Parse = label_studio.parse) -> Format:
    dialect = Dialect(label_studio.recognises, parse, label_studio.is_flat_export, in_groups=True)
    return _json(dialect, render, holds, usual=())


def _columns(scheme: FileScheme, *suffixes: str, **clues: Any) -> Format:
    holds, render = ("entities", "unknown"), partial(conll.render, scheme=scheme)
    return Format(conll.read, holds, render, suffixes=suffixes, usual_suffixes=(".conll",), **clues)


def _sheet(delimiter: str, suffix: str, **clues: Any) -> Format:
    render = partial(entity_rows.render, delimiter=delimiter)
    return Format(spreadsheet.read, _IN_COLUMNS, render, suffixes=(suffix,), **clues)


def _is_page(reading: Reading) -> bool:
    if web.is_page(reading):
        return not elements.labels_html(reading, is_whole_page=True)
    return web.is_fragment(reading) and not elements.labels_html(reading, is_whole_page=False)


def _is_markdown(reading: Reading) -> bool:
    """Return whether to read a file as Markdown, and not as labelled text or as a table."""
    if reading.settings.text_column and spreadsheet.recognises(reading):
        return False
    if not markdown.recognises(reading):
        return False
    is_columns = not reading.is_named(*markdown.SUFFIXES) and conll.recognises(reading)
    return not (is_columns or brackets.recognises(reading) or elements.recognises(reading))


# The first format that recognises a file or a record reads it, so specific formats come first.
# Formats that decode a file themselves must be first of all: looking at its lines decodes it.
FORMATS = {
    "html-table": Format(html_tables.read, recognises=html_tables.recognises),
    "mht": _encoded(mail.read_saved_page, mail.is_saved_page),
    "mail": _encoded(mail.read, mail.recognises),
    "rtf": _encoded(rtf.read, rtf.recognises),
    "chat-export": _encoded(chats.read, chats.recognises),
    "html": _encoded(web.read, _is_page),
    "subtitles": _unlabelled(subtitles.read, recognises=subtitles.recognises),
    "brat": Format(
        brat.read,
        ("entities", "id", "overlaps", "relations"),
        write_files=brat.write,
        suffixes=(".ann",),
        recognises=brat.recognises,
        suspects=_named(".ann"),
    ),
    "ccks2017": Format(ccks.read, recognises=ccks.recognises, suspects=ccks.suspects),
    "webanno": Format(webanno.read, recognises=webanno.recognises),
    "python": Format(dialects.read_python, recognises=literals.recognises),
    "jsonl": Format(
        dialects.read,
        (*_RELATED, "records", "unknown", "rejected", "source", "extra"),
        _lines(Document.to_dict),
        suffixes=_JSON_LINES,
        recognises=dialects.starts_as_json,
        suspects=dialects.may_be_json,
        dialect=Dialect(native.recognises, one_by_one(native.to_document)),
    ),
    "label-studio": _tasks(partial(label_studio_output.render, key="annotations"), _RELATED),
    "label-studio-min": _tasks(label_studio_output.render_min, _SPANS),
    "label-studio-predictions": _tasks(
        partial(label_studio_output.render, key="predictions"),
        _RELATED,
        partial(label_studio.parse, predictions=True),
    ),
    "duie": _json(Dialect(duie.recognises, one_by_one(duie.to_document))),
    "deepke": _json(Dialect(deepke.recognises, deepke.parse, in_groups=True)),
    "langextract": _json(Dialect(langextract.recognises, one_by_one(langextract.to_document))),
    "cmeee": _json(
        Dialect(cmeee.recognises, one_by_one(cmeee.to_document, INCLUSIVE)),
        lambda documents, _: json_array(map(cmeee.to_record, documents)),
        usual=(),
    ),
    "cluener": _json(
        Dialect(cluener.recognises, one_by_one(cluener.to_document, INCLUSIVE)),
        _lines(cluener.to_record),
    ),
    "huggingface": _json(
        Dialect(huggingface.recognises, huggingface.parse), huggingface.render, (*_TOKENS, "meta")
    ),
    "doccano": _json(
        Dialect(doccano.recognises, doccano.parse), doccano.render, (*_SPANS, "relations")
    ),
    "prodigy": _json(
        Dialect(prodigy.recognises, one_by_one(prodigy.to_document)),
        _lines(prodigy.to_record),
        _SCORED,
    ),
    "uie": _json(Dialect(uie.recognises, uie.parse, in_groups=True)),
    "chat": _json(Dialect(chat.recognises, chat.parse, in_groups=True)),
    "spans": _json(Dialect(spans.recognises, spans.parse)),
    "type-columns": Format(_read_type_columns),
    "markdown": _unlabelled(
        markdown.read, recognises=_is_markdown, suspects=_named(*markdown.SUFFIXES)
    ),
    "chip2020": Format(pipes.read, recognises=pipes.recognises),
    "csv": _sheet(",", ".csv", recognises=spreadsheet.recognises, suspects=spreadsheet.suspects),
    "tsv": _sheet("\t", ".tsv"),
    "word-tags": Format(word_tags.read, recognises=word_tags.recognises),
    "conll": _columns(
        "BIO", *_BIO_SUFFIXES, recognises=conll.recognises, suspects=_named(*_TAGGED_SUFFIXES)
    ),
    "iob1": _columns("IOB1", ".iob1"),
    "bioes": _columns("BIOES", ".bioes", ".iobes"),
    "bmes": _columns("BMES", ".bmes"),
    "bilou": _columns("BILOU", ".bilou", ".biluo"),
    "parquet": Format(
        parquet.read,
        _TOKENS,
        save=parquet.save,
        suffixes=(".parquet",),
        signature=parquet.recognises,
        suspects=_named(".parquet"),
    ),
    "parquet-spans": Format(
        parquet.read,
        (*_RELATED, "records", "extra"),
        save=parquet.save_spans,
        usual_suffixes=(".parquet",),
    ),
    "xlsx": Format(
        workbook.read,
        _IN_COLUMNS,
        save=workbook.save,
        suffixes=(".xlsx",),
        signature=files.is_other_office_file,
        suspects=_named(".xlsx", ".xlsm", ".xls", ".ods"),
    ),
    "docx": _unlabelled(word.read, signature=files.is_word_file, suspects=_named(".docx", ".doc")),
    "pdf": _unlabelled(pdf.read, signature=pdf.recognises, suspects=_named(".pdf")),
    "epub": _unlabelled(epub.read, signature=epub.recognises),
    "spacy": Format(
        docbin.read,
        (*_SPANS, "unknown"),
        save=docbin.save,
        suffixes=(".spacy",),
        signature=docbin.recognises,
        suspects=_named(".spacy"),
    ),
    "inline-xml": Format(elements.read, recognises=elements.recognises),
    "brackets": Format(brackets.read, recognises=brackets.recognises),
    "text": Format(plain.read, (), plain.render),
}
WRITABLE = [name for name, entry in FORMATS.items() if entry.is_writable]
DIALECTS = {name: entry.dialect for name, entry in FORMATS.items() if entry.dialect}


def format_name(given: str) -> str:
    """Turn a format name typed by a user into a key of `FORMATS`, ignoring case and _ or -."""
    if (name := given.lower().replace("_", "-")) not in FORMATS:
        raise ShiyiError(f"there is no format called {given!r}; choose from {', '.join(FORMATS)}")
    return name


def signed_as(head: bytes) -> str | None:
    """Return the name of the binary format whose files start with the bytes `head`, or None."""
    return next((name for name, entry in FORMATS.items() if entry.signature(head)), None)


def format_of(reading: Reading) -> str:
    """Return the format to read with: the one that the user named, or else the detected one.

    An Excel, Word or PDF file keeps its own format even with `--from text`, `csv` or `tsv`.
    """
    named, signed = reading.settings.format, signed_as(reading.source.head)
    if signed in ("xlsx", "docx", "pdf") and named in ("text", "csv", "tsv"):
        return signed
    if named in ("text", "csv", "tsv", "xlsx") and html_tables.is_workbook(reading):
        return "html-table"
    return named or detect(reading)


def detect(reading: Reading) -> str:
    """Return the name of the file's format, going by its content first and its name second."""
    head = reading.source.head
    unsupported.refuse_outlook_message(reading)  # It starts like an old Word or Excel file.
    if signed := signed_as(head):
        return signed
    if head.startswith(b"PK") and reading.is_named(".epub"):  # Packed again, without its signature.
        return "epub"
    unsupported.refuse_by_first_bytes(reading)
    recognised = (name for name, entry in FORMATS.items() if entry.recognises(reading))
    suspected = (name for name, entry in FORMATS.items() if entry.suspects(reading))
    return next(recognised, None) or next(suspected, "text")
