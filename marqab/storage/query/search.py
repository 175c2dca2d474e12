"""The full-text index over `posts.words`: FTS5 on SQLite, GIN on PostgreSQL."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, and_, false, literal, not_, or_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from marqab.storage.query.words import Phrase, parse_query
from marqab.storage.sql import Condition, contains, is_postgres
from marqab.storage.tables import posts

_WORD_ARRAY = "string_to_array(btrim({}), ' ')"


def create_index(connection: Connection) -> None:
    if is_postgres(connection):
        connection.exec_driver_sql(
            "CREATE INDEX IF NOT EXISTS ix_posts_words ON posts "
            f"USING gin ({_WORD_ARRAY.format('words')})"
        )
    else:
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE IF NOT EXISTS post_words USING fts5(words, content='posts', "
            "content_rowid='pk', tokenize='ascii', detail='none', columnsize=0)"
        )


def index_words(connection: Connection, entries: list[tuple[int, str]]) -> None:
    """PostgreSQL keeps its own index. Triggers would do so on SQLite, at a segment for each row."""
    if entries and not is_postgres(connection):
        connection.exec_driver_sql("INSERT INTO post_words (rowid, words) VALUES (?, ?)", entries)


def unindex_words(connection: Connection, entries: list[tuple[int, str]]) -> None:
    if entries and not is_postgres(connection):
        connection.exec_driver_sql(
            "INSERT INTO post_words (post_words, rowid, words) VALUES ('delete', ?, ?)", entries
        )


def purge_index(connection: Connection) -> None:
    """Rewrite SQLite's index, in which the words of erased posts stay until they are merged out."""
    if not is_postgres(connection):
        connection.exec_driver_sql("INSERT INTO post_words (post_words) VALUES ('optimize')")


def rebuild_index(connection: Connection) -> None:
    if not is_postgres(connection):
        connection.exec_driver_sql("INSERT INTO post_words (post_words) VALUES ('rebuild')")


def matches(
    query: str, *, indexed: bool = True, key: ColumnElement[int] = posts.c.pk
) -> ColumnElement[bool]:
    """Posts that match. Without the index, each post that other conditions find is read."""
    wanted, unwanted = parse_query(query)
    if not wanted and not unwanted:
        return false()
    tests = [*map(has_phrase, wanted), *(not_(has_phrase(phrase)) for phrase in unwanted)]
    return and_(in_index(wanted, key), *tests) if indexed and wanted else and_(*tests)


def has_phrase(phrase: Phrase) -> ColumnElement[bool]:
    # One look for the shared ending rules out most posts.
    shortest = min(phrase.forms, key=len)
    ending = next(
        shortest[i:]
        for i in range(len(shortest) + 1)
        if all(form.endswith(shortest[i:]) for form in phrase.forms)
    )
    exact = or_(*(contains(posts.c.words, needle) for needle in phrase.needles))
    return and_(contains(posts.c.words, " ".join((ending, *phrase.rest, ""))), exact)


def in_index(wanted: Sequence[Phrase], key: ColumnElement[int] = posts.c.pk) -> ColumnElement[bool]:
    """Posts that have all the words of the phrases, in any order.

    With an expression for `pk` as the `key`, SQLite tests posts against the matches, and does
    not start from them.
    """
    groups = [group for p in wanted for group in (p.forms, *((word,) for word in p.rest))]
    query = " AND ".join("(" + " OR ".join(f'"{w}"' for w in group) + ")" for group in groups)
    lists = (literal(" ".join(group), Text) for group in groups)
    return _InIndex(key, posts.c.words, literal(query, Text), *lists)


class _InIndex(Condition):
    inherit_cache = True


@compiles(_InIndex, "sqlite")
def _in_fts(element: _InIndex, compiler: SQLCompiler, **options: Any) -> str:
    pk, _, query, *_ = element.clauses
    key, match = compiler.process(pk, **options), compiler.process(query, **options)
    return f"({key} IN (SELECT rowid FROM post_words WHERE post_words MATCH {match}))"


@compiles(_InIndex, "postgresql")
def _in_gin(element: _InIndex, compiler: SQLCompiler, **options: Any) -> str:
    _, words, _, *groups = element.clauses
    array = _WORD_ARRAY.format(compiler.process(words, **options))
    tests = (f"{array} && string_to_array({compiler.process(g, **options)}, ' ')" for g in groups)
    return f"({' AND '.join(tests)})"
