"""English, French and Arabic, through gettext. Each area keeps `locales/LANGUAGE/AREA.po`."""

import json
import re
from collections.abc import Callable
from functools import cache
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path
from typing import Any, Self

LOCALES = Path(__file__).parent / "locales"
LANGUAGES = {"en": "English", "fr": "Français", "ar": "العربية"}
PLACEHOLDER = re.compile(r"\{(\w+)(!r|:,)?\}")


class Message(str):
    """A sentence that can be translated later. As a string, it is what a terminal shows.

    `id` is the English, with `{name}`, `{name!r}` (quoted) or `{name:,}` (digits grouped) for each
    value. A value is a text, a number, another message, or a list of these. `cli` is advice
    about commands and flags: it follows the sentence in a terminal, and no page shows it.
    """

    id: str
    cli: str
    values: dict[str, Any]

    def __new__(cls, id: str, /, cli: str = "", **values: Any) -> Self:
        english = _filled(id, values, "en", str)
        message = super().__new__(cls, f"{english} {cli}" if cli else english)
        message.id, message.cli, message.values = id, cli, values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.id, self.cli), self.values


def N_(id: str) -> str:
    """Marks a constant that is translated later, as with `_(variable)` in a template."""
    return id


def at(place: str, message: str) -> Message:
    """The message after the file, row or field that it is about."""
    return Message("{place}: {message}", place=place, message=message)


def translate(language: str, message: str) -> str:
    """A `Message` as a page shows it. Any other text is returned as it is."""
    if not isinstance(message, Message):
        return message
    wording = message.id and translations(language).gettext(message.id)
    shown = _filled(wording, message.values, language, lambda text: translate(language, text))
    # Without this mark, an Arabic sentence that begins with a Latin name is laid out from the left.
    return f"\u200f{shown}" if language == "ar" and shown.startswith("\u2068") else shown


def pack_message(message: str) -> str:
    """For a database column or the network, so that `unpack_message` can still translate it."""

    def plain(value: Any) -> Any:
        if isinstance(value, Message):
            values = {name: plain(item) for name, item in value.values.items()}
            return {"id": value.id, "cli": value.cli, "values": values}
        return [plain(item) for item in value] if isinstance(value, list | tuple) else value

    if not isinstance(message, Message):
        return message
    return json.dumps(plain(message), ensure_ascii=False, default=str)


def unpack_message(text: str) -> str:
    """What `pack_message` was given. Text that was stored as plain words stays so."""

    def revive(item: dict[str, Any]) -> Any:
        if item.keys() != {"id", "cli", "values"}:
            return item
        return Message(item["id"], item["cli"], **item["values"])

    try:
        message = json.loads(text, object_hook=revive)
    except (ValueError, TypeError, RecursionError):
        return text
    return message if isinstance(message, Message) else text


@cache
def translations(language: str) -> GNUTranslations:
    """Every area's catalogue, compiled in memory so that there is no build step."""
    import polib

    merged = polib.POFile()
    for path in sorted((LOCALES / language).glob("*.po")):
        merged += (area := polib.pofile(str(path), encoding="utf-8"))
        merged.metadata |= area.metadata
    return GNUTranslations(BytesIO(merged.to_binary()))


def _filled(
    wording: str, values: dict[str, Any], language: str, nested: Callable[[str], str]
) -> str:
    def written(value: Any, style: str | None) -> str:
        if isinstance(value, Message):
            return nested(value)
        if isinstance(value, list | tuple):
            return ("، " if language == "ar" else ", ").join(written(v, style) for v in value)
        text = repr(value) if style == "!r" else str(value)
        if style == ":," and isinstance(value, int):
            text = f"{value:,}".replace(",", "\u202f" if language == "fr" else ",")
        # Amid Arabic, the parts of a Latin name, a date or an address would change places.
        return f"\u2068{text}\u2069" if language == "ar" else text

    return PLACEHOLDER.sub(
        lambda found: written(values[found[1]], found[2]) if found[1] in values else found[0],
        wording,
    )
