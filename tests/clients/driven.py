"""An `AsyncClient` behind the plain client's interface, so that one test covers both."""

import asyncio
import inspect
import threading

from voronoid_client import AsyncAnswerStream, AsyncClient, AsyncEventStream, AsyncRemoteModel


class Driven:
    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _settled(self, value):
        async def settle():
            return await value

        if inspect.isawaitable(value):
            value = asyncio.run_coroutine_threadsafe(settle(), self._loop).result()
        handle = isinstance(value, AsyncRemoteModel | AsyncAnswerStream | AsyncEventStream)
        return Driven(value, self._loop) if handle else value

    def __getattr__(self, name):
        value = getattr(self._target, name)
        return (lambda *args, **keys: self._settled(value(*args, **keys))) if callable(value) else self._settled(value)

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return self._settled(anext(self._target))
        except StopAsyncIteration:
            raise StopIteration from None

    def __enter__(self):
        self._settled(self._target.__aenter__())
        return self

    def __exit__(self, *error):
        self._settled(self._target.__aexit__(*error))


class DrivenClient(Driven):
    def __init__(self, address, **options):
        super().__init__(AsyncClient(address, **options), None)

    def __enter__(self):
        self._loop, self._done = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        return super().__enter__()

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._done.wait())

    def __exit__(self, *error):
        super().__exit__(*error)
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()
