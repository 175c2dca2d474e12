"""A real `marqab serve`, and a bare HTTP client, light enough to share two cores with it."""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

try:
    from uvloop import run
except ImportError:
    from asyncio import run

__all__ = ["Connection", "run", "serving"]


@contextmanager
def serving(home: Path, url: str | None) -> Iterator[tuple[int, psutil.Process]]:
    environment = os.environ | {"MARQAB_HOME": str(home), "MARQAB_DATABASE_URL": url or ""}
    command = [sys.executable, "-m", "marqab", "serve", "--port", "0", "--no-collect"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield (
                int(re.findall(r":(\d+)", server.stdout.readline())[0]),
                psutil.Process(server.pid),
            )
        finally:
            server.terminate()
            server.communicate()


class Connection:
    def __init__(self, port: int, token: str) -> None:
        self._port, self._token = port, token

    async def __aenter__(self) -> "Connection":
        self._reader, self._writer = await asyncio.open_connection(
            "127.0.0.1", self._port, limit=2**24
        )
        return self

    async def __aexit__(self, *_error: object) -> None:
        self._writer.close()

    def prepare(self, path: str, body: Any = None, headers: str = "") -> bytes:
        content = b"" if body is None else json.dumps(body, ensure_ascii=False).encode()
        head = (
            f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {self._token}\r\nContent-Type: application/json\r\n"
            f"{headers}Content-Length: {len(content)}\r\n\r\n"
        )
        return head.encode() + content

    async def call(self, request: bytes) -> bytes:
        head = await self._send(request)
        start = head.index(b"content-length: ") + len(b"content-length: ")
        return await self._reader.readexactly(int(head[start : head.index(b"\r", start)]))

    async def chunks(self, request: bytes) -> AsyncIterator[bytes]:
        await self._send(request)
        while size := int(await self._reader.readline() or b"0", 16):
            yield await self._reader.readexactly(size + 2)

    async def _send(self, request: bytes) -> bytes:
        self._writer.write(request)
        head = await self._reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{request[:80]!r}: {await self._reader.read(300)!r}")
        return head
