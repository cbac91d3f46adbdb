"""Builds the body of a request, and works around the parts that a server does not support."""

import json
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

from shiyi.labelling.llm.prompt import Prompt

_DEFAULTS = {"temperature": 0, "max_tokens": 8192}  # The limit stops a model that repeats itself.

_FORMAT = "response.?format|schema|json.?object|json mode|grammar|structured|guided"
_STREAM = "non.?stream|only.{0,20}stream|stream.{0,20}(true|only)|support http call|enable_thinking"
WORKAROUNDS = {
    "no JSON schema": ("response_format", _FORMAT),
    "no JSON mode": ("response_format", _FORMAT),
    "no temperature": ("temperature", "temperature"),
    "no max_tokens": ("max_tokens", "max_(new_|completion_)?tokens|context length|token limit"),
    "no system message": ("messages", "system'? (role|message|prompt)|'system'|roles must"),
    "no thinking": ("enable_thinking", "enable_thinking"),
    "no token counts": ("stream_options", "stream_options"),
    "streaming": ("stream", _STREAM),
}
"""Each workaround, the field that it changes, and the error messages that call for it."""


@dataclass(frozen=True)
class Request:
    """Builds the body of each LLM request. `fields` holds the user's --request overrides."""

    model: str
    prompt: Prompt
    fields: Mapping[str, Any]

    @property
    def key(self) -> list[object]:
        """The cache key for replies. Its format must not change, or cached replies are lost."""
        key: list[object] = [self.model, self.prompt.prefix]
        return [*key, json.dumps(self.fields, sort_keys=True)] if self.fields else key

    def body(self, text: str, workarounds: Set[str]) -> dict[str, Any]:
        text = text.encode(errors="replace").decode()  # A lone surrogate cannot be sent.
        messages = self.prompt.messages(text, system_role="no system message" not in workarounds)
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        body |= {name: x for name, x in _DEFAULTS.items() if f"no {name}" not in workarounds}
        if "max_completion_tokens" in self.fields:
            body["max_tokens"] = None
        if "no JSON schema" not in workarounds:
            schema = {"name": "entities", "strict": True, "schema": self.prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "no JSON mode" not in workarounds:
            body["response_format"] = {"type": "json_object"}
        if "streaming" in workarounds:
            body["stream"] = True
        elif "no thinking" in workarounds:
            body["enable_thinking"] = False
        if self.fields.get("stream", body.get("stream")) and "no token counts" not in workarounds:
            body["stream_options"] = {"include_usage": True}
        return {name: x for name, x in {**body, **self.fields}.items() if x is not None}

    def workaround(self, error: str, tried: Set[str], *, guess: bool = False) -> str | None:
        """Name an untried change to the request that may avoid the server's error, or None.

        With `guess`, also offer common changes that the error message does not point to.
        """
        left = [x for x, (field, _) in WORKAROUNDS.items() if field not in self.fields]
        names = [x for x in left if re.search(WORKAROUNDS[x][1], error, re.IGNORECASE)]
        if guess:
            names += [x for x in list(WORKAROUNDS)[:4] if x in left]
        return next((name for name in names if name not in tried), None)
