"""The server's address and API key, and a client that connects only to that address."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from shiyi.core.errors import ShiyiError, brief_cause

_TIMEOUT = openai.Timeout(600, connect=10)  # A local server may queue a request for minutes.
_MIN_SECRET_LENGTH = 8  # A shorter key is a placeholder, such as "ollama".


class Endpoint:
    """An LLM server's URL and API key. `address` is the URL without secrets, for messages."""

    def __init__(self, given: str | None) -> None:
        if not (given := (given or os.environ.get("OPENAI_BASE_URL", "")).strip()):
            raise ShiyiError(
                "--llm needs a server address; pass --endpoint, such as http://localhost:8080/v1, "
                "or set OPENAI_BASE_URL"
            )
        try:
            url = urlsplit(given)
            is_valid = url.scheme in {"http", "https"} and url.hostname and url.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not given.isprintable() or " " in url.netloc:
            raise ShiyiError("--endpoint is not a URL; write it like http://localhost:8080/v1")
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ShiyiError("OPENAI_API_KEY has a non-ASCII or control character; copy it again")
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        self._url, self._base_url = url, f"{url.scheme}://{url.netloc}{path}"
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"

    def client(self, attempt: Callable[..., httpx2.Response], **options: Any) -> openai.OpenAI:
        """Return an OpenAI client with redirects off. `attempt(request, send)` wraps each POST."""

        class Http(openai.DefaultHttpxClient):
            def send(self, request: httpx2.Request, **settings: Any) -> httpx2.Response:
                send = partial(super().send, request, **settings)
                return attempt(request, send) if request.method == "POST" else send()

        uses_proxy = not _is_loopback(self._url.hostname or "")
        try:
            return openai.OpenAI(
                base_url=self._base_url,
                default_query=dict(parse_qsl(self._url.query)),
                api_key=self._key or "none",
                timeout=_TIMEOUT,
                http_client=Http(follow_redirects=False, trust_env=uses_proxy),
                **options,
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise self.error(
                f"cannot set up the connection ({self.redact(brief_cause(error))}); check "
                "--endpoint, and any proxy in HTTPS_PROXY or ALL_PROXY"
            ) from None

    def error(self, message: str) -> ShiyiError:
        return ShiyiError(message, path=self.address)

    def without_key(self, text: str) -> str:
        """Hide the API key, which a server may echo."""
        return text.replace(self._key, "***") if len(self._key) >= _MIN_SECRET_LENGTH else text

    def redact(self, message: str) -> str:
        """Shorten an error message, and hide the key, password and query values in it."""
        message = self.without_key(message)
        query = (value for _, value in parse_qsl(self._url.query))
        for secret in filter(None, [self._key, self._url.password, *query]):
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "***", message)
        return " ".join(message.split())[:300].rstrip(".")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"
