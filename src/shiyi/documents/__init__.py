"""Readers of the text that a person sees in a file, such as a PDF, a web page or an e-mail."""
