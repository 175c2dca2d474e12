"""Failures that a user can put right."""

import sys
from importlib.util import find_spec
from typing import Any

from marqab.translation import Message

_EXTRA_MODULES = {
    "kafka": ("kafka", "faust"),
    "pandas": ("pandas",),
    "postgres": ("psycopg",),
    "models": ("tokenizers", "huggingface_hub"),
    "gpu": ("torch", "transformers", "onnx"),
    "train": ("torch", "transformers", "sklearn", "onnx", "justext"),
}


class MarqabError(Exception):
    """Its message is one sentence that says what to change. It is shown with no traceback.

    It takes a `Message`, or the arguments of one. `str(error)` is English, for a terminal or a
    log; `error.message` can be translated.
    """

    def __init__(self, message: str = "", /, **values: Any) -> None:
        super().__init__(message if isinstance(message, Message) else Message(message, **values))

    @property
    def message(self) -> Message:
        return self.args[0]


class NotFoundError(MarqabError):
    """The named post, watch or other record does not exist."""


def has_extra(extra: str) -> bool:
    return all(module in sys.modules or find_spec(module) for module in _EXTRA_MODULES[extra])


def require_extra(extra: str) -> None:
    if not has_extra(extra):
        raise MarqabError(
            'This needs the {extra} extra: pip install "marqab[{extra}]"', extra=extra
        )
