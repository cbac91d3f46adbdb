"""Turns text into the encoder's input arrays, keeping the character offsets."""
