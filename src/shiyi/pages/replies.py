"""The JSON replies of both servers."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from shiyi.io.json_stream import to_json


class JsonReply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content).encode()  # Unlike the default, it escapes lone surrogates.


async def explain(request: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return JsonReply({"detail": str(error)}, 422)
    if "json" not in request.headers.get("content-type", ""):
        detail = "the request must be JSON, with the header 'Content-Type: application/json'"
        return JsonReply({"detail": detail}, 422)
    first = error.errors()[0]
    return JsonReply({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
