"""Reading text, writing files atomically, and printing to the terminal."""
