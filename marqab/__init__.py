"""Marqab: a live monitor for hate speech in Arabic social media."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from marqab.classifiers.classifier import Classifier as Classifier
    from marqab.library import open as open

__version__ = "0.1.0"
# Without `open`, which `from marqab import *` would put in the place of Python's own.
__all__ = ["Classifier", "__version__"]

_HOMES = {"Classifier": "marqab.classifiers.classifier", "open": "marqab.library"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no model start quickly.
    if name not in _HOMES:
        raise AttributeError(f"module 'marqab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
