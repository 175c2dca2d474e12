"""Hate on identity, as a flag beside the others, for labelled rows and for results alike."""

from collections.abc import Mapping
from typing import Any

from marqab.labels import is_political

IDENTITY = "identity_hate"
HARM_LABELS = ("offensive", "hate", IDENTITY, "violence")


def flag_of(labels: Mapping[str, Any], flag: str) -> bool | None:
    """None where the labels do not say."""
    if flag != IDENTITY:
        return bool(labels[flag]) if flag in labels else None
    if not labels.get("hate"):
        return False if "hate" in labels else None
    return not is_political(labels["categories"]) if labels.get("categories") else None
