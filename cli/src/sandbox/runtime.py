"""The execution environment of a `provided.*` function, with response streaming in its runtime API."""

import http.client
import os
import selectors
import socketserver
import threading
from collections.abc import Iterator
from io import BufferedReader
from typing import Any

from chunked import TruncatedBodyError
from ministack.core import lambda_runtime
from streaming import ResponseStream, current_stream

PRELUDE_CONTENT_TYPE = "application/vnd.awslambda.http-integration-response"


def read_chunks(request_body: BufferedReader) -> Iterator[bytes]:
    """Decodes the chunked transfer coding up to the trailers."""
    try:
        while size := int(request_body.readline().partition(b";")[0], 16):
            yield request_body.read(size)
            request_body.readline()
    except (ValueError, ConnectionError) as error:
        raise TruncatedBodyError from error


class StreamingWorker(lambda_runtime.ProvidedWorker):
    """Relays a streamed response as it arrives, and ends the invocation as soon as the response has ended.

    The base class waits up to 50 ms for more output after each response, which would hold the execution that long.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.streams_by_path: dict[str, ResponseStream | None] = {}
        self.output = bytearray()
        self.output_pipe: BufferedReader | None = None
        self.output_lock = threading.Lock()

    def invoke(self, event: Any, request_id: str, **options: Any) -> dict:
        self.streams_by_path = {f"/2018-06-01/runtime/invocation/{request_id}/response": current_stream.get()}
        return super().invoke(event, request_id, **options)

    def _build_handler_class(self, generation: int, pending: Any) -> type:
        worker = self

        class RuntimeApiHandler(super()._build_handler_class(generation, pending)):
            def _read_body(self) -> bytes:
                """The base class parses a buffered response as text, and fails on invalid UTF-8."""
                return super()._read_body().decode(errors="replace").encode()

            def do_POST(self) -> None:
                stream = worker.streams_by_path.pop(self.path, None)
                is_streamed = self.headers.get("Lambda-Runtime-Function-Response-Mode") == "streaming"
                if stream is None or not is_streamed:
                    super().do_POST()
                    return
                stream.has_prelude = self.headers.get("Content-Type") == PRELUDE_CONTENT_TYPE
                try:
                    for chunk in read_chunks(self.rfile):
                        stream.write_chunk(chunk)
                except TruncatedBodyError:
                    self.close_connection = True
                    return
                error_type = http.client.parse_headers(self.rfile).get("Lambda-Runtime-Function-Error-Type")
                stream.is_complete = error_type is None
                result = ("error", {"errorType": error_type}) if error_type else ("response", None)
                is_accepted = worker._record_result(generation, self.path.split("/")[-2], *result)
                self._respond(202 if is_accepted else 400)

        return RuntimeApiHandler

    def read_output(self, pipe: BufferedReader | None) -> bool:
        """Appends the bytes available in `pipe` to `self.output` without blocking. Returns False at EOF."""
        with self.output_lock:
            data = b"" if pipe is None or pipe.closed else pipe.raw.readall()
            self.output += data or b""
        return data != b""

    def _pump_output(self, pipe: BufferedReader, _log_queue: Any) -> None:
        os.set_blocking(pipe.fileno(), False)
        self.output_pipe = pipe
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while self.read_output(pipe):
                selector.select()
        with self.output_lock:
            pipe.close()

    def _drain_stderr(self) -> str:
        self.read_output(self.output_pipe)
        with self.output_lock:
            output, self.output = self.output, bytearray()
        return output.decode(errors="replace").rstrip("\n")

    def _drain_stderr_bounded(self, **_timeouts: float) -> str:
        return self._drain_stderr()


def install_patches() -> None:
    lambda_runtime.ProvidedWorker = StreamingWorker
    # Nagle's algorithm would add 40 ms to each invocation.
    socketserver.StreamRequestHandler.disable_nagle_algorithm = True
