"""The public functions, one per command. Each imports PyTorch only when called."""
