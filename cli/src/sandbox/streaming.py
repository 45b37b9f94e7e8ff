"""Sends the response of a RESPONSE_STREAM function URL while the function is still running."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextvars import ContextVar
from typing import Any

from chunked import ChunkedBody, TruncatedBodyError
from ministack.core.responses import new_uuid
from ministack.services import lambda_svc

PRELUDE_DELIMITER = bytes(8)

original_handle_request = lambda_svc.handle_function_url_request
# The event loop keeps only weak references to tasks, and an invocation continues after its client disconnects.
running_invocations: set[asyncio.Task] = set()


class ResponseStream:
    """Carries one response from a runtime API thread to the event loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.chunks: asyncio.Queue[bytes | None] = asyncio.Queue()
        self.has_prelude = False
        self.is_complete = False

    def write_chunk(self, chunk: bytes | None) -> None:
        """Thread-safe. `None` means that the invocation has ended and released its execution."""
        self.loop.call_soon_threadsafe(self.chunks.put_nowait, chunk)

    async def read_prelude(self) -> tuple[dict, bytes] | None:
        """Returns the prelude and the first bytes of the body, or None if the invocation ended before them."""
        received = b""
        while (chunk := await self.chunks.get()) is not None:
            if not self.has_prelude:
                return {}, chunk
            received += chunk
            prelude, delimiter, first_chunk = received.partition(PRELUDE_DELIMITER)
            if delimiter:
                return json.loads(prelude), first_chunk
        return None

    async def read_body(self, first_chunk: bytes) -> AsyncGenerator[bytes, None]:
        yield first_chunk
        while (chunk := await self.chunks.get()) is not None:
            yield chunk
        if not self.is_complete:
            raise TruncatedBodyError


current_stream: ContextVar[ResponseStream | None] = ContextVar("current_stream", default=None)


def build_headers(prelude: dict) -> dict[str, str | list[str]]:
    headers = {"content-type": "application/octet-stream", "x-amzn-requestid": new_uuid()}
    cookies = list(prelude.get("cookies") or [])
    for name, value in (prelude.get("headers") or {}).items():
        values = value if isinstance(value, list) else [str(value)]
        if name.lower() == "set-cookie":
            cookies += values
        elif name.lower() == "content-length":
            headers["x-amzn-remapped-content-length"] = values[0]
        else:
            headers[name.lower()] = ", ".join(values)
    return {**headers, "set-cookie": list(dict.fromkeys(cookies))}


async def handle_request(url_id: str, method: str, path: str, headers: dict, *rest: Any, **options: Any) -> tuple:
    resolved = options.get("resolved")
    url_config = resolved[-1] if resolved else {}
    if url_config.get("InvokeMode") != "RESPONSE_STREAM":
        return await original_handle_request(url_id, method, path, headers, *rest, **options)
    stream = ResponseStream()

    async def invoke_function() -> tuple:
        current_stream.set(stream)
        try:
            return await original_handle_request(url_id, method, path, headers, *rest, **options)
        finally:
            stream.write_chunk(None)

    invocation = asyncio.create_task(invoke_function())
    running_invocations.add(invocation)
    invocation.add_done_callback(running_invocations.discard)
    response_start = await stream.read_prelude()
    if response_start is None:
        return await invocation
    prelude, first_chunk = response_start
    response_headers = build_headers(prelude) | lambda_svc._function_url_cors_headers(url_config, headers)
    return int(prelude.get("statusCode", 200)), response_headers, ChunkedBody(stream.read_body(first_chunk))


def install_patches() -> None:
    lambda_svc.handle_function_url_request = handle_request
