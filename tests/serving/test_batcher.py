import asyncio

from shiyi import Document
from shiyi.serving import batcher


def test_callers_answered_together_rejoin_the_next_batch(monkeypatch):
    monkeypatch.setattr(batcher, "_PAUSE_SHARE", 1e9)
    batches = []

    async def serve():
        loop, late = asyncio.get_running_loop(), []

        def predict(texts, _):
            batches.append(sorted(texts))
            if len(batches) == 1:
                loop.call_soon_threadsafe(lambda: late.append(queue.submit(["c"], {})))
            return [Document(text) for text in texts]

        async def ask_twice(text):
            await queue.submit([text], {})
            await queue.submit([text], {})

        queue = batcher.Batcher(predict, capacity=100)
        await asyncio.gather(ask_twice("a"), ask_twice("b"))
        await late[0]

    asyncio.run(serve())
    assert batches == [["a", "b"], ["a", "b", "c"]]


def test_each_request_gets_its_own_thresholds():
    def predict(texts, thresholds):
        return [Document(text, meta=thresholds) for text in texts]

    async def serve():
        queue = batcher.Batcher(predict, capacity=100)
        return await asyncio.gather(*(queue.submit(["a"], each) for each in asked))

    asked = [{}, {}, {"PER": 0.1}, {}]
    assert [document.meta for [document] in asyncio.run(serve())] == asked
