"""What a person sees in a Word, Excel or PDF file, and where in the file it is."""
