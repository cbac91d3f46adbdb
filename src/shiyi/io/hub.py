"""Preparing the Hugging Face hub's client for a download."""

import os

_PUBLIC_HUB = "https://huggingface.co"


def keep_to_mirror() -> None:
    """Make Hugging Face downloads use only the mirror in HF_ENDPOINT, if one is set.

    By default, large files still come from Hugging Face's own Xet storage. The client reads
    environment variables only on import, so this changes its constant instead.
    """
    from huggingface_hub import constants

    if constants.ENDPOINT != _PUBLIC_HUB and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True
