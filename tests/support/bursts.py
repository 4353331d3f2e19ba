"""Many requests at once, each on a connection of its own."""

import asyncio
import resource
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit


class Answer(NamedTuple):
    #: 0 if there was none in time.
    status: int
    seconds: float


def burst(url: str, paths: Sequence[str], headers: Mapping[str, str], seconds: float) -> list[Answer]:
    """It connects for them all before it sends any. Bare sockets leave the processor to the service."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    address = urlsplit(url)
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    async def ask(path: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Answer:
        start = time.monotonic()
        writer.write(
            f"GET {path} HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: close\r\n{lines}\r\n".encode()
        )
        try:
            status = int((await asyncio.wait_for(reader.read(), seconds)).split(maxsplit=2)[1])
        except (OSError, IndexError):
            status = 0
        writer.close()
        return Answer(status, time.monotonic() - start)

    async def ask_all() -> list[Answer]:
        streams = [await asyncio.open_connection(address.hostname, address.port) for _ in paths]
        return await asyncio.gather(*(ask(path, *pair) for path, pair in zip(paths, streams, strict=True)))

    return asyncio.run(ask_all())
