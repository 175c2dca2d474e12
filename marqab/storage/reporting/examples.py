"""Posts that a person has read, redacted and cleared for quoting in reports."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Column, Connection, Table, delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.query.words import fold_words
from marqab.storage.reporting.overwriting import refuse_unseen
from marqab.storage.sql import among, upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, metadata, post_reference, posts

MAX_LENGTH = 2000
_REDACTED = re.compile(r"\[[^\[\]]*\]")

examples = Table(
    "report_examples",
    metadata,
    post_reference(primary_key=True),
    Column("text", CleanText, nullable=False),
    # A translation or some context, printed under the quotation.
    Column("note", CleanText, nullable=False),
)


@dataclass(frozen=True)
class Example:
    text: str
    note: str
    post: StoredPost


def list_examples(store: Store, filters: Filters) -> list[Example]:
    """Those whose posts pass the filters, in the order in which the posts were stored."""
    with store.read() as connection:
        rows = {row.post: row for row in connection.execute(select(examples))}
        found = read_posts(connection, sorted(rows), *conditions(filters))
    return [Example(rows[post["pk"]].text, rows[post["pk"]].note, post) for post in found]


def save_example(
    store: Store, pk: int, text: str, note: str = "", previous: str | None = None
) -> None:
    """`text` is the post's, less what is left out or replaced by words in square brackets."""
    text, note = text.strip(), note.strip()
    if max(len(text), len(note)) > MAX_LENGTH:
        raise MarqabError("A quotation may have {most:,} characters at most.", most=MAX_LENGTH)
    with store.write() as connection:
        # Locked, or retention could clear the post and leave its quotation behind.
        own = select(posts.c.words).where(posts.c.pk == pk).with_for_update()
        if (words := connection.scalar(own)) is None:
            raise NotFoundError("There is no post {pk}.", pk=pk)
        _check_quotation(text, words)
        refuse_unseen(connection, select(examples.c.text).filter_by(post=pk), previous, text)
        upsert(connection, examples, {"post": pk, "text": text, "note": note})


def remove_example(store: Store, pk: int) -> None:
    with store.write() as connection:
        if not drop_examples(connection, [pk]):
            raise NotFoundError("That post is not an example.")


def drop_examples(connection: Connection, pks: Collection[int]) -> int:
    return connection.execute(delete(examples).where(among(examples.c.post, pks))).rowcount


def _check_quotation(text: str, words: str) -> None:
    """A report must not put words in anyone's mouth."""
    quoted, rest = fold_words([_REDACTED.sub(" ", text)])[0].split(), words
    if not quoted:
        raise MarqabError("A quotation needs some of the post's words.")
    # Not as whole words: a redacted name may leave the prefix that was joined to it.
    for word in quoted:
        _, found, rest = rest.partition(word)
        if not found:
            raise MarqabError(
                "The post does not say {word!r} there. Leave words out, or replace them with "
                "your own in square brackets.",
                word=word,
            )
