"""Tags on watches, such as a party or a region. They apply to past posts as well as new ones."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, delete, select

from marqab.errors import MarqabError
from marqab.storage.columns import clean, unpack
from marqab.storage.sql import raw, upsert
from marqab.storage.store import Store
from marqab.storage.tables import scopes, watch_tags

MAX_NAME_LENGTH = 100


def checked_name(kind: str, name: str) -> str:
    name = " ".join(clean(name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise MarqabError(
            "Give a name of 1 to {limit} characters.",
            limit=MAX_NAME_LENGTH,
            cli=f"This is the {kind}'s name.",
        )
    return name


def set_tags(store: Store, watch: str, tags: Iterable[str]) -> list[str]:
    """Replace a watch's tags. A name given to `import --watch` can be tagged too."""
    if not 0 < len(watch) <= 4 * MAX_NAME_LENGTH:
        raise MarqabError("Name the watch to tag.")
    names = sorted({checked_name("tag", tag) for tag in tags if tag.strip()})
    with store.write() as connection:
        connection.execute(delete(watch_tags).where(watch_tags.c.watch == watch))
        upsert(connection, watch_tags, [{"watch": watch, "tag": name} for name in names])
    return names


def tags_by_watch(store: Store) -> dict[str, list[str]]:
    with store.read() as connection:
        return read_tags(connection)


def read_tags(connection: Connection) -> dict[str, list[str]]:
    tags = defaultdict(list)
    for watch, tag in sorted(map(tuple, connection.execute(select(watch_tags)))):
        tags[watch].append(tag)
    return dict(tags)


def watch_names(store: Store) -> list[str]:
    """Every watch that has delivered a post, including those that only named an import."""
    with store.read() as connection:
        sets = connection.scalars(select(raw(scopes.c.watches)).distinct())
        return sorted({name for packed in sets for name in unpack(packed)})
