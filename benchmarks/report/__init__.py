"""The manual's tables and plots, made from the stored results."""
