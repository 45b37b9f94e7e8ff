"""Forwards authorized ConverseStream requests to a model server on loopback."""

import asyncio
import functools
import ipaddress
from collections.abc import AsyncGenerator
from urllib.parse import SplitResult, quote, urlsplit

import h11
from chunked import ChunkedBody, TruncatedBodyError
from ministack import app
from ministack.core.responses import error_response_json

FORWARDED_RESPONSE_HEADERS = (b"content-type", b"x-amzn-errortype")
READ_SIZE = 65536

original_handle_request = app.SERVICE_HANDLERS["bedrock-runtime"]


def parse_loopback_url(url: str) -> SplitResult:
    try:
        server = urlsplit(url)
        is_loopback = server.hostname == "localhost" or ipaddress.ip_address(server.hostname or "").is_loopback
        if server.scheme == "http" and is_loopback and server.port:
            return server
    except ValueError:
        pass
    raise SystemExit(f"CHATTICUS_SANDBOX_BEDROCK_URL must be http://HOST:PORT with a loopback HOST, got {url!r}")


async def send_request(server: SplitResult, path: str, body: bytes) -> AsyncGenerator[h11.Response | bytes, None]:
    """Yields the response head, then each chunk of the body. Closing the generator closes the connection."""
    connection = h11.Connection(h11.CLIENT)
    headers = [("host", server.netloc), ("content-type", "application/json"), ("content-length", str(len(body)))]
    request = h11.Request(method="POST", target=server.path.rstrip("/") + path, headers=headers)
    writer = None
    try:
        reader, writer = await asyncio.open_connection(server.hostname, server.port)
        writer.write(connection.send(request) + body)
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                connection.receive_data(await reader.read(READ_SIZE))
            elif isinstance(event, h11.Response):
                yield event
            elif isinstance(event, h11.Data):
                yield bytes(event.data)
    except (OSError, h11.RemoteProtocolError) as error:
        raise TruncatedBodyError(f"POST {server.geturl()} failed: {error}") from error
    finally:
        if writer:
            writer.close()


async def handle_request(server: SplitResult, method: str, path: str, headers: dict, body: bytes, query: dict) -> tuple:
    if method != "POST" or not (path.startswith("/model/") and path.endswith("/converse-stream")):
        return await original_handle_request(method, path, headers, body, query)
    # `path` is percent-decoded, and an SDK encodes the model id as one segment.
    model_id = path.removeprefix("/model/").removesuffix("/converse-stream")
    response = send_request(server, f"/model/{quote(model_id, safe='')}/converse-stream", body)
    try:
        head = await anext(response)
    except TruncatedBodyError as error:
        return error_response_json("ServiceUnavailableException", str(error), 503)
    forwarded = {name.decode(): value.decode() for name, value in head.headers if name in FORWARDED_RESPONSE_HEADERS}
    return head.status_code, forwarded, ChunkedBody(response)


def install_patches(server_url: str | None) -> None:
    if server_url:
        app.SERVICE_HANDLERS["bedrock-runtime"] = functools.partial(handle_request, parse_loopback_url(server_url))
