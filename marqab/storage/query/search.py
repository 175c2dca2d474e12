"""The full-text index over `posts.words`: FTS5 on SQLite, GIN on PostgreSQL."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    and_,
    column,
    false,
    func,
    literal,
    literal_column,
    not_,
    or_,
    select,
    table,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from marqab.storage.query.queries import (
    AllOf,
    AnyOf,
    Not,
    Query,
    parse_query,
    required,
    wanted_phrases,
)
from marqab.storage.query.words import Phrase
from marqab.storage.sql import Condition, among, contains, contains_any, is_postgres
from marqab.storage.tables import posts

_POST_WORDS = table("post_words", column("rowid"), column("words"))
_WORD_ARRAY = "string_to_array(btrim(words), ' ')"


def create_index(connection: Connection) -> None:
    if is_postgres(connection):
        connection.exec_driver_sql(
            f"CREATE INDEX IF NOT EXISTS ix_posts_words ON posts USING gin ({_WORD_ARRAY})"
        )
    else:
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE IF NOT EXISTS post_words USING fts5(words, content='posts', "
            "content_rowid='pk', tokenize='ascii', detail='none', columnsize=0)"
        )


def index_words(connection: Connection, pks: list[int]) -> None:
    """PostgreSQL keeps its own index. Triggers would do so on SQLite, at a segment for each row."""
    if pks and not is_postgres(connection):
        stored = select(posts.c.pk, posts.c.words).where(among(posts.c.pk, pks))
        connection.execute(_POST_WORDS.insert().from_select(["rowid", "words"], stored))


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
    search: str | Query | None, *, indexed: bool = True, key: ColumnElement[int] = posts.c.pk
) -> ColumnElement[bool]:
    """Posts that match. Without the index, each post that other conditions find is read.

    With an expression for `pk` as the `key`, SQLite tests posts against the index's matches, and
    does not start from them.
    """
    if (query := parse_query(search) if isinstance(search, str) else search) is None:
        return false()
    if (needed := required(query)) is None:
        # A cleared post has no words, and so would pass every exclusion.
        return and_(not_(posts.c.cleared), _in_words(query))
    if not indexed:
        return _in_words(query)
    in_index = _InIndex(key, literal(_fts_query(needed), Text), _gin_test(needed))
    # The index knows which words a post has, but not their order.
    is_enough = needed == query and not any(phrase.rest for phrase in wanted_phrases(query))
    return in_index if is_enough else and_(in_index, _in_words(query))


def _in_words(query: Query) -> ColumnElement[bool]:
    if isinstance(query, Not):
        return not_(_in_words(query.part))
    if not isinstance(query, Phrase):
        return (and_ if isinstance(query, AllOf) else or_)(*map(_in_words, query.parts))
    # One look for the shared ending rules out most posts.
    needles, ending = query.needles, min(query.needles, key=len)
    while not all(needle.endswith(ending) for needle in needles):
        ending = ending[1:]
    return and_(contains(posts.c.words, ending), contains_any(posts.c.words, needles))


def _fts_query(query: Query) -> str:
    if isinstance(query, AllOf | AnyOf):
        parts = map(_fts_query, query.parts)
        return f"({(' AND ' if isinstance(query, AllOf) else ' OR ').join(parts)})"
    choices = (" OR ".join(f'"{word}"' for word in words) for words in _word_choices(query))
    return f"(({') AND ('.join(choices)}))"


def _gin_test(query: Query) -> ColumnElement[bool]:
    if isinstance(query, AllOf | AnyOf):
        return (and_ if isinstance(query, AllOf) else or_)(*map(_gin_test, query.parts))
    lists = (func.string_to_array(" ".join(words), " ") for words in _word_choices(query))
    return and_(*(literal_column(_WORD_ARRAY).bool_op("&&")(words) for words in lists))


def _word_choices(phrase: Query) -> list[tuple[str, ...]]:
    assert isinstance(phrase, Phrase), "An index cannot answer an exclusion."
    return [phrase.forms, *((word,) for word in phrase.rest)]


class _InIndex(Condition):
    inherit_cache = True


@compiles(_InIndex, "sqlite")
def _in_fts(element: _InIndex, compiler: SQLCompiler, **options: Any) -> str:
    pk, query, _ = element.clauses
    key, match = compiler.process(pk, **options), compiler.process(query, **options)
    return f"({key} IN (SELECT rowid FROM post_words WHERE post_words MATCH {match}))"


@compiles(_InIndex, "postgresql")
def _in_gin(element: _InIndex, compiler: SQLCompiler, **options: Any) -> str:
    *_, test = element.clauses
    return f"({compiler.process(test, **options)})"
