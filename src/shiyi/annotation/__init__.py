"""Labelling texts by hand while a model learns from them (active learning)."""
