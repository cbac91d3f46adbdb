"""Checking texts by hand while a model learns from them. docs/annotate.md describes it."""
