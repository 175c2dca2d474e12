"""The labels and selectors of labels.toml, with the operator's own laid over them."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marqab.crawlers.registry import BROWSERS
from marqab.errors import MarqabError


@dataclass(frozen=True, slots=True)
class Labels:
    selectors: dict[str, str]
    # Every language at once, since the account's own setting decides which one is shown.
    words: dict[str, list[str]]


def load_labels(platform: str, override: Path | None = None) -> Labels:
    bundled = {name: _read(Path(__file__).parent / name / "labels.toml")[name] for name in BROWSERS}
    own = _read(override) if override else {}
    if override:
        _check(own, bundled, override)
    tables = bundled[platform]
    for name, table in own.get(platform, {}).items():
        tables[name] = tables.get(name, {}) | table
    selectors = tables.pop("selectors")
    words = {
        role: [label for language in tables.values() for label in language.get(role, [])]
        for role in tables["en"]
    }
    return Labels(selectors, words)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MarqabError(
            "Cannot read the labels file {path} as UTF-8 TOML: {error}.",
            path=path,
            error=str(error),
        ) from None


def _check(own: dict[str, Any], bundled: dict[str, Any], path: Path) -> None:
    for platform, tables in own.items():
        if platform not in bundled or not isinstance(tables, dict):
            raise MarqabError(
                "{path} has [{platform}], but labels are for {names}.",
                path=path,
                platform=platform,
                names=list(bundled),
            )
        for name, table in tables.items():
            model = bundled[platform]["selectors" if name == "selectors" else "en"]
            if not isinstance(table, dict) or not all(_fits(model, *i) for i in table.items()):
                raise MarqabError(
                    "In {path}, the keys of [{table}] must be among {keys}, each with a valid "
                    "selector or a list of labels.",
                    path=path,
                    table=f"{platform}.{name}",
                    keys=list(model),
                )


def _fits(model: dict[str, Any], key: str, value: Any) -> bool:
    same_kind = type(value) is type(model.get(key))
    if not same_kind or not all(isinstance(label, str) for label in value):
        return False
    try:
        return key != "data" or bool(re.compile(value))
    except re.error:
        return False
