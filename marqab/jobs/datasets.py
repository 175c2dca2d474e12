"""Listing what was imported, and undoing it."""

from collections import defaultdict
from dataclasses import dataclass

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.errors import NotFoundError
from marqab.post import DATASET_PREFIX
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import rates
from marqab.storage.store import Store
from marqab.storage.upkeep.undoing import Undone, undo
from marqab.storage.write.imports import Import, read_imports


@dataclass(frozen=True)
class DatasetStatus:
    name: str
    posts: int
    # Where its posts are. Those with no platform of their own are under `dataset:NAME`.
    platforms: list[str]
    # The first release kept no record of its imports, so this may be empty.
    imports: list[Import]


def list_datasets(store: Store) -> list[DatasetStatus]:
    sizes = {
        row["platform"]: row["posts"] + row["unassessed"]
        for row in rates(store, Filters(), "platform")
    }
    imports = defaultdict(list)
    with store.read() as connection:
        for each in read_imports(connection):
            imports[each.dataset].append(each)
    recorded = {name for own in imports.values() for each in own for name in each.platforms}
    older = (name for name in sizes.keys() - recorded if name.startswith(DATASET_PREFIX))
    names = {*imports, *(name.removeprefix(DATASET_PREFIX) for name in older)}
    return [_status(name, imports[name], sizes) for name in sorted(names)]


def remove_dataset(store: Store, name: str, number: int | None = None) -> Undone:
    """With a `number`, only that one of its imports is undone."""
    name, hint = name.strip().removeprefix(DATASET_PREFIX), "`marqab dataset list` shows them."
    imports = {each.name: each.imports for each in list_datasets(store)}.get(name)
    if number is None:
        if imports is None:
            raise NotFoundError("There is no dataset named {name!r}.", name=name, cli=hint)
        return undo(store, erase_from_alerts, imports, name)
    if not (chosen := [each for each in imports or () if each.number == number]):
        raise NotFoundError(
            "The dataset {name!r} has no such import; it may have been undone or imported again.",
            name=name,
            cli=hint,
        )
    return undo(store, erase_from_alerts, chosen)


def _status(name: str, imports: list[Import], sizes: dict[str, int]) -> DatasetStatus:
    home = f"{DATASET_PREFIX}{name}"
    platforms = sorted({platform for each in imports for platform in each.platforms}) or [home]
    # On a shared platform, only the records can tell its posts from the others.
    posts = sizes.get(home, 0) if platforms == [home] else sum(each.posts for each in imports)
    return DatasetStatus(name, posts, platforms, imports)
