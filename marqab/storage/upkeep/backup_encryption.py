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
_TAG_BYTES, _BLOCK_BYTES = 16, 1 << 20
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


def decrypt(path: Path, passphrase: str, content: IO[bytes]) -> None:
    """Raises `ValueError` if the file was changed or cut short: `content` is then unsafe."""
    with path.open("rb") as file:
        file.seek(len(_MAGIC))
        if (key := unseal(file.readline(1000).decode().strip(), passphrase)) is None:
            raise MarqabError(f"That passphrase does not open {path}.")
        decryptor = Cipher(algorithms.AES256(bytes.fromhex(key)), modes.GCM(_NONCE)).decryptor()
        end = path.stat().st_size - _TAG_BYTES
        while (left := end - file.tell()) > 0:
            content.write(decryptor.update(file.read(min(left, _BLOCK_BYTES))))
        try:
            content.write(decryptor.finalize_with_tag(file.read()))
        except InvalidTag:
            raise ValueError("the content does not match its tag") from None
