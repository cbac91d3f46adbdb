"""Reads and writes annotated text. `registry` lists the formats, which are grouped in folders."""

from shiyi.formats.reader import read_documents
from shiyi.formats.writer import write_documents

__all__ = ["read_documents", "write_documents"]
