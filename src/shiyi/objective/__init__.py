"""The training loss, and models of the labelling errors of each annotator or file."""
