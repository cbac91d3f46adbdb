"""Batches the texts of concurrent requests, from a bounded queue."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from shiyi.core.document import Document

Thresholds = Mapping[str, float]
Predict = Callable[[list[str], Thresholds], list[Document]]

# In characters. A larger batch is no faster, and delays its first request.
_BATCH_SIZE = 4000
# Callers who were answered together tend to ask again at once, and one large batch is faster than
# two halves. So the next batch waits for this share of the last one's time, up to a limit.
_PAUSE_SHARE = 0.05
_LONGEST_PAUSE = 0.02


class QueueFullError(Exception):
    pass


class _Job(NamedTuple):
    texts: Sequence[str]
    thresholds: Thresholds
    size: int
    answer: asyncio.Future[list[Document]]


def size_of(texts: Sequence[str]) -> int:
    return sum(len(text) or 1 for text in texts)


def in_batches(texts: Sequence[str], limit: int) -> Iterator[Sequence[str]]:
    """Split texts into batches of at most `limit` characters. A longer text is a batch alone."""
    start = size = 0
    for end, text in enumerate(texts):
        if size and size + size_of([text]) > min(limit, _BATCH_SIZE):
            yield texts[start:end]
            start, size = end, 0
        size += size_of([text])
    yield texts[start:]


class Batcher:
    """Queues requests while the model is busy, and then runs them together as one batch."""

    def __init__(self, predict: Predict, capacity: int) -> None:
        self._predict, self._capacity = predict, capacity
        self._queue: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None
        self.waiting = 0  # The characters in the queue, at most `capacity`.

    def submit(
        self, texts: Sequence[str], thresholds: Thresholds, admitted: bool = False
    ) -> asyncio.Future[list[Document]]:
        """Queue texts, and return a future of their predictions. Cancelling it skips them.

        Raise QueueFullError if the queue has no room, unless `admitted` says that an earlier part
        of the same request was already accepted.
        """
        answer = asyncio.get_running_loop().create_future()
        job = _Job(texts, thresholds, size_of(texts) or 1, answer)
        if not admitted and self.waiting + job.size > self._capacity:
            raise QueueFullError
        self._queue.append(job)
        self.waiting += job.size
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return job.answer

    async def _drain(self) -> None:
        while jobs := self._next_batch():
            started = time.monotonic()
            await self._answer(jobs)
            if len(jobs) > 1 and self.waiting < _BATCH_SIZE:
                taken = time.monotonic() - started
                await asyncio.sleep(min(_PAUSE_SHARE * taken, _LONGEST_PAUSE))

    def _next_batch(self) -> list[_Job]:
        jobs: list[_Job] = []
        size = 0
        while self._queue:
            if jobs and (
                size + self._queue[0].size > _BATCH_SIZE
                or self._queue[0].thresholds != jobs[0].thresholds
            ):
                break
            job = self._queue.popleft()
            self.waiting -= job.size
            if not job.answer.cancelled():
                jobs.append(job)
                size += job.size
        return jobs

    async def _answer(self, jobs: list[_Job]) -> None:
        texts = [text for job in jobs for text in job.texts]
        try:
            # In a thread, so that the event loop goes on accepting requests.
            documents = iter(await asyncio.to_thread(self._predict, texts, jobs[0].thresholds))
        except Exception as error:
            if len(jobs) > 1:  # One request's fault must not fail the others.
                for job in jobs:
                    await self._answer([job])
            elif not jobs[0].answer.cancelled():
                jobs[0].answer.set_exception(error)
            return
        for job in jobs:
            results = list(islice(documents, len(job.texts)))
            if not job.answer.cancelled():
                job.answer.set_result(results)
