"""Chats as messaging apps export them: WhatsApp's text, and Telegram Desktop's HTML."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from marqab.files.formats.decoding import Text, check_legible
from marqab.files.records import MAX_LINE_LENGTH, Layout, Reading, Row, text_row, too_long
from marqab.masking import USER, mask_names
from marqab.translation import Message

_MARKS = "\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_GAP = rf"[\s{_MARKS}]"
_DAY = rf"\d{{1,4}}{_GAP}?[/.-] ?\d\d?{_GAP}?[/.-] ?\d{{1,4}}"
_HALF = r"(?:[AaPp]\.? ?[Mm]\.?|ص|م|صباح\S{0,2}|مساء\S?)"
_STAMP = rf"{_DAY}(?:[,،à]|{_GAP}){{1,4}}\d\d?[:.h]\d\d(?:[:.]\d\d)?{_GAP}{{0,2}}{_HALF}?"
# An iPhone puts the time in brackets, and Android puts a dash after it.
_MESSAGE_START = re.compile(
    rf"{_GAP}{{0,3}}(?:\[{_GAP}?({_STAMP})\]|({_STAMP}){_GAP}{{1,2}}[-–])\s"
)
_SENDER = re.compile(r'([^:"“«\n]{1,80}?)\s?:(?:\s|$)')
_STAND_IN = re.compile(
    r"<[^<>\n]{1,80}>|\S{1,80}\.\w{2,4} \([^()\n]{1,30}\)|^(?:null|This message was deleted\.?"
    r"|You deleted this message\.?|Ce message a été supprimé\.?|Vous avez supprimé ce message\.?"
    r"|تم حذف هذه الرسالة\.?|لقد حذفت هذه الرسالة\.?|(?:image|video|audio|sticker|GIF) omitted)$"
)
_EDITED = re.compile(rf"{_GAP}{{0,3}}<[^<>\n]{{0,30}}(?:edited|modifié|تعديل)[^<>\n]{{0,30}}>$")
_WHATSAPP = Layout("WhatsApp chat", platform="whatsapp")
_TELEGRAM = Layout("Telegram Desktop HTML", platform="telegram")


def is_whatsapp(head: str) -> bool:
    lines = [line for line in head.split("\n")[:200] if line.strip()]
    starts = [_MESSAGE_START.match(line) for line in lines]
    has_sender = any(start and _SENDER.match(start.string, start.end()) for start in starts)
    return has_sender and any(starts[:3])


def read_whatsapp(text: Text) -> Reading:
    check_legible(text.head.split("\n")[:200])
    first = _MESSAGE_START.search(text.head)
    rows = _whatsapp_rows(text.lines(), is_iphone=bool(first and first[1]))
    return _reading(_WHATSAPP, "line", rows, ["date", "author", "text"])


def is_telegram_page(head: str) -> bool:
    return bool(re.search(r'class="(page_body chat_page|message default clearfix[ "])', head))


def read_telegram_page(text: Text) -> Reading:
    rows = _telegram_rows(text.whole())
    reading = _reading(_TELEGRAM, "row", rows, ["id", "date", "author", "parent", "thread", "text"])
    reading.note(
        Message("It lacks the chat's id, so a JSON export of the same chat would count again.")
    )
    return reading


def _reading(layout: Layout, unit: str, rows: Iterator[Row], columns: list[str]) -> Reading:
    fields = {column: column for column in columns} | {"name": "author"}
    return Reading(
        kind=layout.name, unit=unit, rows=rows, columns=columns, fields=fields, layout=layout
    )


def _whatsapp_rows(lines: Iterable[str], is_iphone: bool) -> Iterator[Row]:
    senders: set[str] = set()
    for place, stamp, body in _whatsapp_entries(lines):
        # What has no sender is a notice, such as who joined.
        if not (found := _SENDER.match(body)):
            yield Row(place)
            continue
        senders.add(sender := re.sub(f"[{_MARKS}]", "", found[1]).strip("~ \u202f"))
        text = body[found.end() :]
        # An iPhone puts a left-to-right mark before its own words.
        text = "" if is_iphone and text.lstrip("\u200f")[:1] == "\u200e" else _written(text)
        if "@" in text:
            text = mask_names(text, [name for name in senders if f"@{name}" in text])
        yield text_row(place, text, {"date": stamp, "author": sender, "text": text})


def _whatsapp_entries(lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    """The line that each entry starts on, its time, and the rest with any further lines."""
    first, stamp, parts, length = 0, "", list[str](), 0
    for place, line in enumerate(lines, 1):
        if start := _MESSAGE_START.match(line):
            if first:
                yield first, stamp, "".join(parts)
            stamp = re.sub(
                r"(?<=[ ,])(\d\d?)\.(\d\d)(?:\.\d\d)?(?![\d.])",
                r"\1:\2",
                start[start.lastindex or 0],
            )
            first, parts, length, line = place, [], 0, line[start.end() :]
        parts.append(line)
        if (length := length + len(line)) > MAX_LINE_LENGTH:
            raise too_long(Message("a cell"))
    if first:
        yield first, stamp, "".join(parts)


def _written(text: str) -> str:
    """What the sender typed, without WhatsApp's words for a picture, a deletion or an edit."""
    first, _, rest = _EDITED.sub("", text.strip()).partition("\n")
    is_stand_in = _STAND_IN.fullmatch(first.strip("\u200e\u200f "))
    text = rest if is_stand_in else f"{first}\n{rest}"
    return re.sub(r"\u200e(?:<[^<>\n]{1,200}>|\w{1,12} omitted)", "", text).strip()


def _telegram_rows(page: str) -> Iterator[Row]:
    from lxml.html import HTMLParser, document_fromstring

    tree = document_fromstring(page.encode(errors="replace"), HTMLParser(encoding="utf-8"))
    # The page does not give the chat's id, and its title may be someone's name.
    title = tree.xpath("normalize-space(//*[contains(@class, 'page_header')])")
    chat, author = sha256(title.encode()).hexdigest()[:12], ""
    for place, message in enumerate(tree.find_class("message"), 1):
        if "default" not in message.classes:
            continue
        # A message that follows one by the same person has no name above it.
        author = message.xpath("normalize-space(*/*[@class='from_name']/text())") or author
        reply = message.xpath("string(*/*[contains(@class, 'reply_to')]/a/@href)")
        parent = re.search(r"go_to_message(\d+)", reply)
        values = {
            "id": f"{chat}:{message.get('id', '').removeprefix('message')}",
            "date": message.xpath("string(*/*[contains(@class, 'date')]/@title)"),
            "author": author,
            "parent": parent and f"{chat}:{parent[1]}",
            "thread": chat,
            "text": "\n".join(map(_telegram_text, message.xpath(".//div[@class='text']"))),
        }
        yield text_row(place, values["text"], values)


def _telegram_text(block: Any) -> str:
    for line_break in block.iter("br"):
        line_break.text = "\n"
    for tagged in block.xpath(".//a[contains(@onclick, 'MentionName')]"):
        tagged.clear(keep_tail=True)
        tagged.text = USER
    return str(block.text_content()).strip()
