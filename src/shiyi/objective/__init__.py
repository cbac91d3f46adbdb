"""The training loss, and the models of how each source of labels errs."""
