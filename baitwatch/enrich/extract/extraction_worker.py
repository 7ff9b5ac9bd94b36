"""The process that extracts pages: it answers each batch on stdin with a result to each page.

A parser cannot be interrupted from Python, so a page that is too costly ends the process.
"""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from msgspec import msgpack
from selectolax.lexbor import SelectolaxError

from baitwatch.enrich.extract.extraction import Extracted, HtmlPage, extract

# A usual page takes 0.002 s. In processor time, so that load does not change an outcome.
PAGE_CPU_S = 1.0
MEMORY_BYTES = 300_000_000
READY = b"ready"


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(4) + message


def read_frame(stream: IO[bytes]) -> bytes | None:
    """The next message; None when the other process has gone."""
    size = int.from_bytes(stream.read(4))
    message = stream.read(size)
    return message if size and len(message) == size else None


def request(pages: Sequence[HtmlPage]) -> list[bytes]:
    """The pages follow their sizes as they are, so that only the pipe copies them."""
    sizes = msgpack.encode([(len(page.content), page.charset) for page in pages])
    return [frame(sizes), *(page.content for page in pages)]


def _read_request(stream: IO[bytes]) -> list[HtmlPage]:
    """Read whole before any reply, or each process could wait for the other to empty a pipe."""
    header = read_frame(stream)
    sizes = msgpack.decode(header) if header else []
    return [HtmlPage(stream.read(size), charset) for size, charset in sizes]


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def _end_after(cpu_s: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu_s)


def _extract_in_time(page: HtmlPage) -> Extracted:
    _end_after(PAGE_CPU_S)
    extracted = extract(page)
    _end_after(0)
    return extracted


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    replies.write(frame(READY))
    replies.flush()
    while batch := _read_request(requests):
        # One reply to a batch: each wakes two threads of the other process.
        replies.write(frame(msgpack.encode(list(map(_extract_in_time, batch)))))
        replies.flush()


if __name__ == "__main__":
    _limit_memory()
    # The parser reports a lack of memory as its own error.
    ending = suppress(BrokenPipeError, MemoryError, SelectolaxError)
    with ending, open(1, "wb") as stdout:
        _serve(sys.stdin.buffer, stdout)
