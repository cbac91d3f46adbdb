"""Runs a model over HTTP, on Ray Data and in spaCy."""
