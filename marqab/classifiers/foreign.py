"""Reads the folder of a classifier that Marqab did not train."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from marqab.errors import MarqabError

_MEANINGS = {
    "normal": r"(not?|non)[ _-]?(hate|offen|toxic|abus).*|not?|normal|neutral|clean|none|neither",
    "hate": r"hate.*|hs|racis[mt]|sexis[mt]|misogyn.*|identity[ _-](hate|attack)",
    "abusive": r"(abus|offensive|(severe.)?toxic|profan).*|off|insult|obscene|vulgar|threat",
}


def has_independent_classes(folder: Path) -> bool:
    config = _config(folder)
    return config.get("problem_type") == "multi_label_classification" or len(_classes(config)) == 1


def _config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise MarqabError(
            "{folder} is not a model: it has no card.json or config.json.", folder=folder
        ) from None


def _classes(config: dict[str, Any]) -> list[str]:
    names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(names[key]) for key in sorted(names, key=int)]


def class_meanings(folder: Path) -> list[str]:
    """`normal`, `abusive` or `hate`, for each of its classes."""
    from marqab.settings import load_settings

    given, classes = load_settings().label_map, _classes(_config(folder))
    meanings = [given.get(name) or _guess(name) for name in classes]
    if unknown := [name for name, meaning in zip(classes, meanings, strict=True) if not meaning]:
        raise MarqabError(
            "Say what the model's classes {classes} mean (normal, abusive or hate), "
            "as in {example}.",
            classes=unknown,
            example=f'MARQAB_LABEL_MAP={{"{unknown[-1]}": "hate"}}',
        )
    return meanings


def _guess(name: str) -> str:
    return next((m for m, form in _MEANINGS.items() if re.fullmatch(form, name.lower())), "")


def model_name(folder: Path) -> str:
    if folder.parent.name == "snapshots":
        hub_id = folder.parents[1].name.removeprefix("models--").replace("--", "/")
        return f"{hub_id}@{folder.name[:8]}"
    return f"{folder.resolve().name}@{version(folder)}"


def version(folder: Path) -> str:
    """Changes whenever a file in the folder does."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:8]
