"""The core tables. Each feature declares its own on the same `metadata`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TextClause,
    text,
)

from marqab.counted import COUNTS
from marqab.storage.columns import CleanText, Id, Key, Names, UtcTime
from marqab.storage.lots import LOWEST_INDEXED

__all__ = ["CleanText", "Id", "Key", "Names", "UtcTime", "metadata", "post_reference", "posts"]

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# Spelt out, because a database uses a partial index only for a query that repeats its condition.
IS_HATE = text("label = 'hate'")
IS_DRAWN = text(f"lot >= {LOWEST_INDEXED}")
HAS_REACH = text("interactions > 0")
IS_CHAINED = text("thread_id IS NULL AND parent_id IS NOT NULL")
_IN_THREAD = text("thread_id IS NOT NULL")
# Carried in the indexes, so that the usual filters never have to read the much wider rows.
_FILTERED = ("scope", "platform", "dialect", "label", "categories")
_COUNTED = (*_FILTERED, "groups", "marks", "language", "script", "model")


def _only(condition: TextClause) -> dict[str, Any]:
    return {"sqlite_where": condition, "postgresql_where": condition}


def _text(name: str, kind: Any, primary_key: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default="", primary_key=primary_key)


def _number(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def post_reference(name: str = "post", *, primary_key: bool = False) -> Column[int]:
    """A column that points at a post, and whose row goes when the post is erased."""
    target = ForeignKey("posts.pk", ondelete="CASCADE")
    return Column(name, Id, target, nullable=False, primary_key=primary_key, index=not primary_key)


# Only `storage.write` changes this table, so that the rollups and the search index follow it.
posts = Table(
    "posts",
    metadata,
    Column("pk", Id, primary_key=True),
    Column("platform", Key, nullable=False),
    Column("id", Key, nullable=False),
    Column("parent_id", Key),
    Column("thread_id", Key),
    Column("created_at", UtcTime),
    # These two date the version whose text is current.
    Column("edited_at", UtcTime),
    Column("captured_at", UtcTime, nullable=False),
    Column("first_seen", UtcTime, nullable=False),
    Column("last_seen", UtcTime, nullable=False),
    Column("url", Text),
    Column("author", Key),
    Column("reactions", BigInteger),
    Column("replies", BigInteger),
    Column("clipped", Boolean, nullable=False),
    # Whether the earliest capture was a live one.
    Column("live", Boolean, nullable=False),
    # Retention has removed the text, link and author for good.
    Column("cleared", Boolean, nullable=False),
    # JSON: the version that each field came from, where that is not the text's version.
    Column("stamps", Text),
    Column("watches", Names, nullable=False),
    Column("subjects", Names, nullable=False),
    Column("scope", BigInteger, nullable=False),
    Column("model", Key, nullable=False),
    Column("label", Key, nullable=False),
    Column("dialect", Key, nullable=False),
    Column("script", Key, nullable=False),
    Column("categories", Names, nullable=False),
    # Every other label, as `vulgar` or `target:group`.
    Column("traits", Names, nullable=False),
    Column("offensive_score", Float),
    Column("hate_score", Float),
    Column("violence_score", Float),
    Column("text", Text, nullable=False),
    # The folded words with a space on each side of each, for search.
    Column("words", Key, nullable=False),
    # JSON: the model's whole result, less the text.
    Column("result", Text, nullable=False),
    Column("shares", BigInteger),
    Column("views", BigInteger),
    # The cells that an import kept, as `region=Beirut`.
    _text("kept", Names),
    _text("groups", Names),
    _text("language", Key),
    # The rest are set by `write.derived`. A bit for each of `COUNTS` that the post is in.
    _number("marks"),
    _number("interactions"),
    # Equal for the posts of one thread, and for the copies of one text.
    _number("conversation"),
    _number("wording"),
    _number("lot"),
    Index("ix_posts_key", "id", "platform", unique=True),
    Index("ix_posts_time", "created_at", "pk", *_FILTERED, "wording"),
    Index(
        "ix_posts_hate",
        "created_at",
        "pk",
        *_COUNTED,
        "interactions",
        "thread_id",
        **_only(IS_HATE),
    ),
    Index(
        "ix_posts_thread",
        "thread_id",
        "created_at",
        *_FILTERED,
        "groups",
        "marks",
        **_only(_IN_THREAD),
    ),
    Index(
        "ix_posts_lot", "lot", "created_at", *_COUNTED, "conversation", "wording", **_only(IS_DRAWN)
    ),
    Index("ix_posts_chain", "conversation", "platform", "parent_id", **_only(IS_CHAINED)),
    Index("ix_posts_parent", "parent_id", "platform", **_only(IS_CHAINED)),
    Index("ix_posts_reach", "interactions", "pk", "created_at", *_FILTERED, **_only(HAS_REACH)),
    sqlite_autoincrement=True,
)

# Every text that a post has had, other than its current one.
versions = Table(
    "versions",
    metadata,
    post_reference(primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("clipped", Boolean, nullable=False),
    Column("edited_at", UtcTime),
    Column("captured_at", UtcTime, nullable=False),
    Column("text", Text, nullable=False),
)

# Each combination of watches, subjects and kept cells that some post has. A post is in exactly one,
# so any choice of them adds up without counting a post twice. Each combination of watches is also
# here on its own.
scopes = Table(
    "scopes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("watches", Names, nullable=False),
    Column("subjects", Names, nullable=False),
    _text("kept", Names),
)

rollups = Table(
    "rollups",
    metadata,
    # One of `storage.tiers.TIERS`. No tier counts a post twice.
    Column("tier", Integer, primary_key=True),
    # Seconds since 1970, or -1 for posts with no date.
    Column("start", BigInteger, primary_key=True),
    Column("model", Key, primary_key=True),
    Column("scope", BigInteger, primary_key=True),
    *(_text(name, Key, primary_key=True) for name in ("platform", "dialect", "script", "language")),
    # Packed names, in the one tier that keeps them apart.
    *(_text(name, Key, primary_key=True) for name in ("categories", "groups")),
    *(_number(count.name) for count in COUNTS),
    sqlite_with_rowid=False,
)

# One row for each transaction that stored posts, numbered in the order of the commits.
arrivals = Table(
    "arrivals",
    metadata,
    Column("number", Id, primary_key=True, autoincrement=False),
    Column("stored_at", UtcTime, nullable=False),
    Column("posts", JSON, nullable=False),
)

# Digests of the posts and authors that must never be stored again.
tombstones = Table("tombstones", metadata, Column("digest", Key, primary_key=True))

subjects = Table(
    "subjects",
    metadata,
    Column("name", CleanText, primary_key=True),
    Column("spellings", Names, nullable=False),
)

watch_tags = Table(
    "watch_tags",
    metadata,
    Column("watch", CleanText, primary_key=True),
    Column("tag", CleanText, primary_key=True),
)

state = Table(
    "state",
    metadata,
    Column("key", Key, primary_key=True),
    Column("value", JSON, nullable=False),
)

named_leases = Table(
    "named_leases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("holder", Key, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
)
