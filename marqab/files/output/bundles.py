"""An evidence bundle: a ZIP of records, a page to read them on, and a SHA-256 manifest."""

import hashlib
import zipfile
from collections.abc import Iterable
from html import escape
from typing import IO, Any

import msgspec

from marqab.labels import HATE_DEFINITION, is_political
from marqab.post import now

FORMAT = 1
MANIFEST = "SHA256SUMS"
ABOUT = (
    "Each text is as Marqab stored it: handles and tagged names are replaced by @user, and the "
    "author by a pseudonym. Labels are a model's, unless they are under reviews. Times are in UTC. "
    f"`sha256sum -c {MANIFEST}` shows whether a file has changed since the bundle was made; "
    "it does not prove what the platform showed."
)
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evidence</title><style>body{font:16px/1.5 sans-serif;max-width:50em;margin:2em auto}
blockquote{white-space:pre-wrap;margin:.5em 0;padding:.5em 1em;background:#f3f3f3}
th{text-align:left;padding-right:1em;vertical-align:top}section{border-top:1px solid #999}</style>
<h1>Evidence</h1>"""

Record = dict[str, Any]


def write_bundle(stream: IO[bytes], records: Iterable[Record]) -> int:
    made, sections, digests = now(), [], {}
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, content: bytes) -> None:
            archive.writestr(name, content)
            digests[name] = hashlib.sha256(content).hexdigest()

        # Numbered, because an id is someone else's text and no safe name for a file.
        for number, record in enumerate(records, 1):
            add(f"posts/{number:04}.json", _json(record))
            add(f"posts/{number:04}.txt", record["post"]["text"].encode())
            sections.append(_section(number, record))
        about = {"about": ABOUT, "hate_definition": HATE_DEFINITION}
        add(
            "bundle.json",
            _json({"format": FORMAT, "made_at": made, "posts": len(sections), **about}),
        )
        intro = f"<p>Made {made:%Y-%m-%d %H:%M} UTC. {escape(ABOUT)}<p>{escape(HATE_DEFINITION)}"
        add("index.html", "\n".join([_PAGE, intro, *sections]).encode())
        archive.writestr(MANIFEST, "".join(f"{sum}  {name}\n" for name, sum in digests.items()))
    return len(sections)


def _json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str)) + b"\n"


def _section(number: int, record: Record) -> str:
    post, incident = record["post"], record["incident"] or {}
    kind = "political hostility" if is_political(post["categories"]) else "on identity"
    grounds = f" ({kind}: {', '.join(post['categories'])})" if post["hate"] else ""
    facts = {
        "Post": f"{post['platform']} {post['id']}",
        "Link": post["url"],
        "Written": post["created_at"],
        "First seen": post["first_seen"],
        "Last seen": post["last_seen"],
        "Author's pseudonym": post["author"],
        "Model's label": f"{post['label']}{grounds}, by {post['model']}",
        "Reviews": "; ".join(each.get("label") or each["state"] for each in record["reviews"]),
        "Incident": incident.get("status"),
        "Retention": "The text, link and author have been cleared." if post["cleared"] else None,
    }
    rows = "".join(f"<tr><th>{name}<td>{escape(str(v))}" for name, v in facts.items() if v)
    parents = record["ancestors"]
    return (
        f"<section><h2>Post {number}</h2>{_quotes('', [post['text']])}<table>{rows}</table>"
        + _quotes("Other versions", [version["text"] for version in record["versions"]])
        + _quotes("In reply to", [p["text"] for p in record["thread"] if p["id"] in parents])
        + _quotes("Notes", [entry["note"] for entry in incident.get("notes", ()) if entry["note"]])
        + "</section>"
    )


def _quotes(title: str, texts: list[str]) -> str:
    heading = f"<h3>{title}</h3>" if title and texts else ""
    return heading + "".join(
        f'<blockquote dir="auto">{escape(text)}</blockquote>' for text in texts
    )
