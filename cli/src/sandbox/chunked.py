"""An HTTP response body that is sent chunk by chunk."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from ministack.core.responses import StreamingResponse

Send = Callable[[dict], Awaitable[None]]
Receive = Callable[[], Awaitable[dict]]


class TruncatedBodyError(Exception):
    """The source of a body ended before the body was complete."""


class ChunkedBody(StreamingResponse):
    """Sends each item of `chunks` at once, and closes `chunks` when the client disconnects.

    After a TruncatedBodyError or a read timeout, the connection closes without the terminating chunk.
    """

    def __init__(self, chunks: AsyncGenerator[bytes, None]) -> None:
        super().__init__(self.send_body)
        self.chunks = chunks
        self.read_timeout_seconds: float | None = None

    async def send_body(self, send: Send, receive: Receive) -> None:
        sender = asyncio.create_task(self.send_chunks(send))
        disconnect = asyncio.create_task(wait_for_disconnect(receive))
        try:
            await asyncio.wait((sender, disconnect), return_when=asyncio.FIRST_COMPLETED)
            is_complete = sender.done() and sender.result()
        finally:
            sender.cancel()
            disconnect.cancel()
        # The terminating chunk itself causes `http.disconnect`, so `sender` must not be the task that sends it.
        if is_complete:
            await send({"type": "http.response.body", "more_body": False})

    async def send_chunks(self, send: Send) -> bool:
        """Returns whether the whole body was sent."""
        async with aclosing(self.chunks):
            try:
                while (
                    chunk := await asyncio.wait_for(anext(self.chunks, None), self.read_timeout_seconds)
                ) is not None:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            except (TruncatedBodyError, asyncio.TimeoutError):  # noqa: UP041 (not TimeoutError in Python 3.10)
                return False
        return True


async def wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
