"""Chats as messaging apps export them: WhatsApp's text, and Telegram Desktop's HTML."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePath
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from marqab.files.formats.archives import is_safe_to_unpack
from marqab.files.formats.decoding import HEAD_BYTES, Text, check_legible, open_text
from marqab.files.records import (
    MAX_LINE_LENGTH,
    FileError,
    Layout,
    Reading,
    Row,
    text_row,
    too_long,
)
from marqab.masking import USER, mask_names
from marqab.translation import Message

_MARKS = "\ufeff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_GAP = rf"[\s{_MARKS}]"
_DAY = rf"\d{{1,4}}{_GAP}?[/.-] ?\d\d?{_GAP}?[/.-] ?\d{{1,4}}"
_TIME = r"\d\d?(?:[:.h]| h )\d\d(?:[:.]\d\d)?"
# Words for the part of the day, which differ with the phone's language.
_PART = rf"(?:{_GAP}{{0,2}}[^\W\d][^\d\n,،:\[\]–-]{{0,18}}?)?"
_STAMP = rf"{_DAY}(?:[,،à]|{_GAP}){{1,4}}{_TIME}{_PART}|{_TIME}{_PART}[,،] {_GAP}?{_DAY}"
# An iPhone puts the time in brackets, and Android puts a dash after it.
_MESSAGE_START = re.compile(
    rf"{_GAP}{{0,3}}(?:\[{_GAP}?({_STAMP})\]|({_STAMP}){_GAP}{{1,2}}[-–])\s"
)
_STAMP_PARTS = re.compile(
    rf"(?=(?:.*?[,،] )??({_DAY}))(?:\1\D+)?(\d+)\D+(\d\d)(?:[:.](\d\d))?([^,،]*)"
)
_MORNING = re.compile(r"a\W*m\b|\bص|فجر|morning|morgens|vorm", re.IGNORECASE)
_LATER = re.compile(r"p\W*m\b|م|ظهر|noon|evening|abends|mittags|nachm", re.IGNORECASE)
_NIGHT = re.compile(r"ليل|night|nachts")
# A notice may quote a group's name, but a sender's own quotation marks close before the colon.
_SENDER = re.compile(r'((?:[^:"“«\n]|["“«][^:"”»\n]{1,30}["”»]){1,80}?)\s?:(?:\s|$)')
# The header that WhatsApp gives each message when several are copied into another.
_PASTED_SENDER = re.compile(r"(?m)^(\[[^\]\n]{0,20}\d:\d\d[^\]\n]{0,20}\] )[^:\n]{1,80}(?=: )")
_STAND_IN = re.compile(
    r"<[^<>\d\n][^<>\n]{0,80}>|[^\n]{1,80}\.[a-z]\w{1,3} \([^()\n]{0,15}(?:attached|joint|مرفق)\)"
    r"|\S{1,80}\.\w{2,4} \([^()\n]{1,30}\)|\w+ ?: https://maps\.google\.com/\?q=\S+"
    r"|(?:null|This message was deleted|You deleted this message|Waiting for this message"
    r"|Missed (?:voice|video) call|Appel (?:vocal|vidéo) manqué|مكالمة (?:صوتية|فيديو) فائتة"
    r"|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|(?:تم حذف|لقد حذفت|حذفت) هذه الرسالة|(?:image|video|audio|sticker|GIF) omitted)\.?"
)
# An iPhone's words after a caption, or after a document's name.
_ATTACHMENT = re.compile(
    r"^[^\n]{1,200}\.\w{3,4}(?: • [^\n]{1,20})? [\u200e\u200f]document [^\n]{1,12}$"
    r"|[\u200e\u200f](?:<[^<>\n]{1,200}>|\w{1,12} (?:omitted|absente?|omise?)"
    r"|لم يتم إدراج [^\n]{1,20})"
)
# An iPhone puts a direction mark before its own words. People's Arabic may start with the
# right-to-left one too, so there the words must also be a notice's.
_IPHONE_NOTICE = re.compile(
    r"\u200f?\u200e|\u200f(?:الرسائل والمكالمات|[أا]ضاف|أضفت|أزال|أنشأ|انضم|غادر|غيّر|تغيّر|قام)"
)
_EDITED = re.compile(rf"{_GAP}{{0,3}}<[^<>\n]{{0,30}}(?:edited|modifié|تعديل)[^<>\n]{{0,30}}>$")
_APP_NAME = re.compile("whatsapp|واتس ?[اآأ]ب", re.IGNORECASE)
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


def read_zipped_whatsapp(source: BinaryIO, encoding: str | None) -> Reading | None:
    """Phones share a chat as a ZIP file, with any media beside it. None if it holds no chat."""
    found = []
    # The reader of workbooks, which is tried next, says what is wrong with a damaged archive.
    with suppress(BadZipFile, zlib.error, RuntimeError), ZipFile(source) as archive:
        for member in archive.infolist():
            if member.filename.lower().endswith(".txt") and is_safe_to_unpack([member]):
                content: Any = archive.open(member)
                text = open_text(io.BufferedReader(content, HEAD_BYTES), encoding)
                found += [text] if is_whatsapp(text.head) else []
            if len(found) > 1:
                raise FileError("it holds several chats; unpack it first.")
    return read_whatsapp(found[0]) if found else None


def is_named_after_chat(file: PurePath) -> bool:
    """As in "WhatsApp Chat with NAME.txt", whose other words differ with the phone's language."""
    has_name = len(re.findall(r"[^\W_]+", file.stem)) > 2
    return (
        has_name and file.suffix.lower() in (".txt", ".zip") and bool(_APP_NAME.search(file.stem))
    )


def is_telegram_page(head: str) -> bool:
    return bool(re.search(r'class="(page_body chat_page|message default clearfix[ "])', head))


def read_telegram_page(text: Text) -> Reading:
    rows = _telegram_rows(text.whole())
    return _reading(_TELEGRAM, "row", rows, ["id", "date", "author", "parent", "thread", "text"])


def title_id(title: str) -> str:
    """Telegram's page does not give the chat's id, and its title may be someone's name."""
    return sha256(title.encode()).hexdigest()[:12]


def _reading(layout: Layout, unit: str, rows: Iterator[Row], columns: list[str]) -> Reading:
    fields = {column: column for column in columns} | {"name": "author"}
    return Reading(
        kind=layout.name, unit=unit, rows=rows, columns=columns, fields=fields, layout=layout
    )


def _whatsapp_rows(lines: Iterable[str], is_iphone: bool) -> Iterator[Row]:
    senders: set[str] = set()
    for place, stamp, opening, written in _whatsapp_entries(lines):
        body = "".join(written)[opening:]
        # What has no sender is a notice, such as who joined.
        if not (found := _SENDER.match(body)):
            yield Row(place, lines=written)
            continue
        senders.add(sender := re.sub(f"[{_MARKS}]", "", found[1]).strip("~ \u202f"))
        text = body[found.end() :]
        text = "" if is_iphone and _IPHONE_NOTICE.match(text) else _written(text)
        if "@" in text:
            text = mask_names(text, [name for name in senders if f"@{name}" in text])
        row = text_row(place, text, {"date": stamp, "author": sender, "text": text})
        row.lines = written
        yield row


def _whatsapp_entries(lines: Iterable[str]) -> Iterator[tuple[int, str, int, list[str]]]:
    """The line that each entry starts on, its time, where its time ends, and its lines."""
    first, stamp, opening, parts, length = 0, "", 0, list[str](), 0
    for place, line in enumerate(lines, 1):
        if start := _MESSAGE_START.match(line):
            if first:
                yield first, stamp, opening, parts
            stamp = _plain_stamp(start[start.lastindex or 0])
            first, opening, parts, length = place, start.end(), [], 0
        parts.append(line)
        if (length := length + len(line)) > MAX_LINE_LENGTH:
            raise too_long(Message("a cell"))
    if first:
        yield first, stamp, opening, parts


def _plain_stamp(written: str) -> str:
    """The day as it was written, and the time on a 24-hour clock."""
    if not (found := _STAMP_PARTS.match(written)):
        return written
    day, hour, minute, second, part = found.groups("00")
    is_night = _NIGHT.search(part)
    if _MORNING.search(part) or (is_night and int(hour) % 12 < 6):
        hour, part = str(int(hour) % 12), ""
    elif is_night or _LATER.search(part):
        hour, part = str(int(hour) % 12 + 12), ""
    return f"{day} {hour}:{minute}:{second}{part}"


def _written(text: str) -> str:
    """What the sender typed, without WhatsApp's words for a picture, a deletion or an edit."""
    first, _, rest = _EDITED.sub("", text.strip()).partition("\n")
    is_stand_in = _STAND_IN.fullmatch(first.strip("\u200e\u200f "))
    text = rest if is_stand_in else f"{first}\n{rest}"
    return _PASTED_SENDER.sub(rf"\1{USER}", _ATTACHMENT.sub("", text.strip())).strip()


def _telegram_rows(page: str) -> Iterator[Row]:
    from lxml.html import HTMLParser, document_fromstring

    tree = document_fromstring(page.encode(errors="replace"), HTMLParser(encoding="utf-8"))
    title = tree.xpath("normalize-space(//*[contains(@class, 'page_header')])")
    chat, author = title_id(title), ""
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
    for quotation in block.iter("blockquote", "pre"):
        quotation.text, quotation.tail = f"\n{quotation.text or ''}", f"\n{quotation.tail or ''}"
    for tagged in block.xpath(".//a[contains(@onclick, 'MentionName')]"):
        tagged.clear(keep_tail=True)
        tagged.text = USER
    return str(block.text_content()).strip()
