import asyncio

from shiyi import Document
from shiyi.serving import batcher


def test_callers_answered_together_rejoin_the_next_batch(monkeypatch):
    monkeypatch.setattr(batcher, "_PAUSE_SHARE", 1e9)
    batches = []

    async def serve():
        loop, late = asyncio.get_running_loop(), []

        def predict(texts):
            batches.append(sorted(texts))
            if len(batches) == 1:
                loop.call_soon_threadsafe(lambda: late.append(queue.submit(["c"])))
            return [Document(text) for text in texts]

        async def ask_twice(text):
            await queue.submit([text])
            await queue.submit([text])

        queue = batcher.Batcher(predict, capacity=100)
        await asyncio.gather(ask_twice("a"), ask_twice("b"))
        await late[0]

    asyncio.run(serve())
    assert batches == [["a", "b"], ["a", "b", "c"]]
