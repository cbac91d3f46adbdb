"""Runs a model behind a queue, and turns each failure into an HTTP status."""

import asyncio
import traceback
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from shiyi.core.document import Document
from shiyi.core.errors import log
from shiyi.rules.rules import SlowPatternError
from shiyi.runtime.recognizer import Recognizer
from shiyi.serving.batcher import Batcher, QueueFullError, Thresholds, in_batches, size_of


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "shiyi_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "shiyi_request_seconds", "Time to answer a request.", ["route"], registry=registry
        )
        self.characters = Counter("shiyi_characters", "Characters read.", registry=registry)
        self.batch_texts = Histogram(
            "shiyi_batch_texts",
            "Texts in a batch.",
            buckets=[2**power for power in range(10)],
            registry=registry,
        )
        self.waiting = Gauge("shiyi_queue_characters", "Characters waiting.", registry=registry)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self.requests.labels(route, status).inc()
        self.seconds.labels(route).observe(seconds)


_CLIENT_LEFT = 499


class Service:
    def __init__(self, model: Recognizer, max_characters: int, max_queue: int) -> None:
        self.labels, self.version = model.labels, f"shiyi-{model.pipeline.fingerprint()[:12]}"
        self.metrics = Metrics()
        self._model, self._max_characters = model, max_characters
        self._batcher = Batcher(self._run_batch, max_queue)
        self.metrics.waiting.set_function(lambda: self._batcher.waiting)

    async def predict(
        self, texts: Sequence[str], request: Request, thresholds: Thresholds | None = None
    ) -> list[Document]:
        """Predict the entities in `texts`. The HTTP request's body must have been read already."""
        self._check_size(size_of(texts), "the request", "send less at a time")
        return await self._queue(texts, thresholds or {}, request, admitted=False)

    async def predict_in_turns(self, texts: Sequence[str], request: Request) -> list[Document]:
        """Predict any number of texts, one batch at a time, so other requests run in between."""
        self._check_size(max(map(len, texts), default=0), "a task", "split its text")
        documents: list[Document] = []
        for batch in in_batches(texts, self._max_characters):
            documents += await self._queue(batch, {}, request, admitted=bool(documents))
        return documents

    def _check_size(self, size: int, what: str, remedy: str) -> None:
        if size > self._max_characters:
            raise HTTPException(
                413,
                f"{what} has {size:,} characters, over the limit of {self._max_characters:,}; "
                f"{remedy}, or raise --max-characters",
            )

    async def _queue(
        self, texts: Sequence[str], thresholds: Thresholds, request: Request, admitted: bool
    ) -> list[Document]:
        try:
            answer = self._batcher.submit(texts, thresholds, admitted)
        except QueueFullError:
            detail = "the server's queue is full; try again, or raise --max-queue"
            raise HTTPException(503, detail, {"Retry-After": "1"}) from None

        # After the body, the only message that can come is that the client has gone.
        departure: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([answer, departure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            departure.cancel()
            answer.cancel()
        if answer.cancelled():
            raise HTTPException(
                _CLIENT_LEFT,
                "the client left before the prediction was ready; send fewer texts, or raise the "
                "client's timeout (ML_TIMEOUT_PREDICT in Label Studio)",
            )
        if error := answer.exception():
            if isinstance(error, SlowPatternError):
                raise HTTPException(422, str(error))
            place = traceback.extract_tb(error.__traceback__)[-1]
            # Without its message, which may quote the text.
            log.error(
                f"prediction failed with {type(error).__name__} at {place.filename}, line "
                f"{place.lineno}; please report this as a bug"
            )
            raise HTTPException(500, "the model failed on this request; see the server's log")
        return answer.result()

    def _run_batch(self, texts: list[str], thresholds: Thresholds) -> list[Document]:
        self.metrics.batch_texts.observe(len(texts))
        self.metrics.characters.inc(sum(map(len, texts)))
        return self._model.predict(texts, min_score=thresholds)
