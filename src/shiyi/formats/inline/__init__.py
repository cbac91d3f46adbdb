"""Formats in which entities are marked up within the text."""
