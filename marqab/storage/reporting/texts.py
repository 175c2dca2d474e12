"""The analyst's own words for a report, kept under the report's title."""

from sqlalchemy import Column, Table, delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.collection.tags import checked_name
from marqab.storage.reporting.overwriting import refuse_unseen
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, metadata

MAX_LENGTH = 100_000

report_texts = Table(
    "report_texts",
    metadata,
    Column("title", CleanText, primary_key=True),
    Column("text", CleanText, nullable=False),
)


def list_texts(store: Store) -> dict[str, str]:
    with store.read() as connection:
        return dict(sorted(map(tuple, connection.execute(select(report_texts)))))


def saved_text(store: Store, title: str) -> str:
    """Empty if there is none. The title may be spaced in any way, as when it was saved."""
    return list_texts(store).get(" ".join(title.split()), "")


def save_text(store: Store, title: str, text: str, previous: str | None = None) -> str:
    """Returns the title as it is stored."""
    title = checked_name("report", title)
    if len(text) > MAX_LENGTH:
        raise MarqabError("A report's text may have {most:,} characters at most.", most=MAX_LENGTH)
    with store.write() as connection:
        refuse_unseen(
            connection, select(report_texts.c.text).filter_by(title=title), previous, text
        )
        upsert(connection, report_texts, {"title": title, "text": text})
    return title


def remove_text(store: Store, title: str) -> None:
    with store.write() as connection:
        this = delete(report_texts).where(report_texts.c.title == title)
        if not connection.execute(this).rowcount:
            raise NotFoundError("No text is saved under the title {title!r}.", title=title)
