"""Finding label errors, and correcting them from a reviewer's decisions."""
