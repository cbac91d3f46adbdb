"""Preparing the Hugging Face hub's client for a download."""

import os

_PUBLIC_HUB = "https://huggingface.co"


def keep_to_mirror() -> None:
    """Make downloads use only the mirror in HF_ENDPOINT, if there is one.

    Otherwise the client fetches large files from the hub's Xet servers, whatever the endpoint. It
    reads its environment on import, so its setting is changed directly.
    """
    from huggingface_hub import constants

    if constants.ENDPOINT != _PUBLIC_HUB and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True
