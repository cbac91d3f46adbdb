"""A chat-completions server on loopback, whose replies come from a function. Tests use it too."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def text(self) -> str:
        return self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Response:
    """An HTTP response. A `body` that is not a string is sent as JSON."""

    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def completion(content: object, finish_reason: str = "stop", **message: object) -> Response:
    text = json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": text, **message}}
    usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
    return Response({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


def streamed(*chunks: object) -> Response:
    """Return a response that sends each chunk as a server-sent event."""
    events = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
    return Response(f"{events}data: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})


class ChatServer(ThreadingHTTPServer):
    """Answers with `respond` and records the requests. If it returns None, the server hangs up."""

    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Response | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests: list[Request] = []
        self.address = f"http://127.0.0.1:{self.server_port}/v1"


@contextmanager
def serving(respond: Callable[[Request], Response | None]) -> Iterator[ChatServer]:
    with ChatServer(respond) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send(Response({"data": [{"id": "big"}, {"id": "small"}]}))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        if response := self.server.respond(request):
            self._send(response)
        else:
            self.close_connection = True

    def _send(self, response: Response) -> None:
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        own = {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
        for name, value in (own | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass
