"""The encryption of a backup.

The file has a line that names it, a line with a random key sealed under the passphrase, the
content under that key with AES-256-GCM, and the tag.
"""

import io
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from marqab.errors import MarqabError
from marqab.storage.sealing import seal, unseal

_MAGIC = b"Marqab encrypted backup 1\n"
_AES_BYTES = _TAG_BYTES = 16
_BLOCK_BYTES = 1 << 20
# A key encrypts one file, so its nonce need not vary.
_NONCE = bytes(12)


class _Encrypting(io.RawIOBase):
    def __init__(self, stream: IO[bytes], key: bytes) -> None:
        self._stream = stream
        self._encryptor = Cipher(algorithms.AES256(key), modes.GCM(_NONCE)).encryptor()

    def write(self, data: Any) -> int:
        self._stream.write(self._encryptor.update(data))
        return len(data)

    def finish(self) -> None:
        self._stream.write(self._encryptor.finalize() + self._encryptor.tag)


@contextmanager
def encrypting(stream: IO[bytes], passphrase: str) -> Iterator[Any]:
    """A stream to write to. What was written cannot be opened if the block raises."""
    key = secrets.token_bytes(32)
    stream.write(_MAGIC + seal(key.hex(), passphrase).encode() + b"\n")
    yield (content := _Encrypting(stream, key))
    content.finish()


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


class _Decrypting(io.RawIOBase):
    """The content, from any place in it. GCM's cipher is AES-CTR, counting blocks from 2."""

    def __init__(self, file: IO[bytes], key: bytes, start: int, size: int) -> None:
        self._file, self._key, self._start, self._size = file, key, start, size
        self._place = 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, (0, self._place, self._size)[whence] + offset)
        return self._place

    def readinto(self, buffer: Any) -> int:
        block, skipped = divmod(self._place, _AES_BYTES)
        counter = modes.CTR(_NONCE + (block + 2).to_bytes(4))
        self._file.seek(self._start + self._place)
        data = self._file.read(max(0, min(len(buffer), self._size - self._place)))
        decryptor = Cipher(algorithms.AES256(self._key), counter).decryptor()
        buffer[: len(data)] = decryptor.update(bytes(skipped) + data)[skipped:]
        self._place += len(data)
        return len(data)


@contextmanager
def decrypting(path: Path, passphrase: str) -> Iterator[IO[bytes]]:
    """The content, which never touches a disk. `ValueError` if the file was changed or cut."""
    with path.open("rb") as file:
        file.seek(len(_MAGIC))
        if (found := unseal(file.readline(1000).decode().strip(), passphrase)) is None:
            raise MarqabError(f"That passphrase does not open {path}.")
        key, start, end = bytes.fromhex(found), file.tell(), path.stat().st_size - _TAG_BYTES
        checker = Cipher(algorithms.AES256(key), modes.GCM(_NONCE)).decryptor()
        while (left := end - file.tell()) > 0:
            checker.update(file.read(min(left, _BLOCK_BYTES)))
        try:
            checker.finalize_with_tag(file.read())
        except InvalidTag:
            raise ValueError("the content does not match its tag") from None
        yield io.BufferedReader(_Decrypting(file, key, start, end - start), _BLOCK_BYTES)
