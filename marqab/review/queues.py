"""The ways to choose posts for review. All of them are biased, so none may feed a rate."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from marqab.classifiers.card import load_card
from marqab.errors import MarqabError
from marqab.labels import ARABIC_DIALECTS, CATEGORIES
from marqab.review.duplicates import SeenTexts
from marqab.storage.promotion import current_model
from marqab.storage.query.filters import Filters
from marqab.storage.review import sampling
from marqab.storage.review.projects import (
    Project,
    add_items,
    changing,
    get_project,
    read_items,
    update_project,
)
from marqab.storage.review.tables import CORRECTIONS, DECIDED, SKIPPED
from marqab.storage.store import Store

Order = Literal["severe", "uncertain", "bands", "quotas"]
# A quota's classes: hate is split by category.
QUOTA_CLASSES = ("normal", "abusive", *CATEGORIES)
MOST_ITEMS = 20_000
# The search widens when near-duplicates use up the candidates, but not without end.
_WIDENINGS = (2, 30, 500)

Cell = tuple[str, str]


@dataclass(frozen=True)
class Queue:
    by: Order = "severe"
    # For quotas, the number wanted in each cell.
    size: int = 100
    filters: Filters = field(default_factory=Filters)
    min_length: int = 0
    max_length: int | None = None
    score: Literal["hate", "offensive"] = "hate"


def default_size(by: Order) -> int:
    return 10 if by == "quotas" else 100


def fill(store: Store, which: int | str, queue: Queue) -> int:
    """Add posts to the project, none of them a near-duplicate of another. Returns how many."""
    project = get_project(store, which)
    if project.audit:
        raise MarqabError("An audit takes only its own random sample: extend it instead.")
    if project.name == CORRECTIONS:
        raise MarqabError("Corrections are made on a post's own page: queue posts in a project.")
    if not 1 <= queue.size <= MOST_ITEMS:
        raise MarqabError("A queue takes 1 to {limit:,} posts at a time.", limit=MOST_ITEMS)
    chosen = _choose(store, project, queue)
    with changing(store, project.id) as (connection, project):
        added = add_items(connection, project, [{"post": pk, "queue": queue.by} for pk in chosen])
        record = asdict(queue) | {"filters": queue.filters.to_json(), "added": added}
        update_project(connection, project, queues=[*project.queues, record])
    return added


def quota_progress(store: Store, project: Project) -> list[dict[str, Any]]:
    """For each cell of the latest quotas: the number wanted, decided and still waiting."""
    latest = next((q for q in reversed(project.queues) if q["by"] == "quotas"), None)
    if latest is None:
        return []
    items = read_items(store, project, text=False)
    decided = _tally(item for item in items if item.standing == DECIDED)
    waiting = _tally(item for item in items if item.standing not in (DECIDED, SKIPPED))
    return [
        {"dialect": cell[0], "class": cell[1], "quota": latest["size"]}
        | {"decided": decided[cell], "waiting": waiting[cell]}
        for cell in _grid(Filters.from_json(latest["filters"]))
    ]


def _choose(store: Store, project: Project, queue: Queue) -> list[int]:
    items, seen = read_items(store, project), SeenTexts()
    for item in items:
        seen.add(item.text)
    wanted = Counter({("", ""): queue.size})
    if queue.by == "quotas":
        wanted = Counter(dict.fromkeys(_grid(queue.filters), queue.size))
        wanted -= _tally(item for item in items if item.standing != SKIPPED)
    chosen: list[int] = []
    tried: set[int] = set()
    for widening in _WIDENINGS:
        with store.read() as connection:
            ranked = _ranked(store, project, queue, queue.size * widening)
            posts = [p for p in sampling.read_candidates(connection, ranked) if p.pk not in tried]
        for post in posts:
            cells = _cells(post, {}) if queue.by == "quotas" else [("", "")]
            if any(wanted[cell] > 0 for cell in cells) and seen.add(post.text):
                wanted.subtract(cells)
                chosen.append(post.pk)
        tried.update(post.pk for post in posts)
        # A cell that the store cannot fill is no reason to search on; a run of copies is.
        short = (
            {cell for post in posts for cell in _cells(post, {})}
            if queue.by == "quotas"
            else wanted
        )
        if not posts or not any(wanted[cell] > 0 for cell in short):
            break
    return chosen[:MOST_ITEMS]


def _ranked(store: Store, project: Project, queue: Queue, limit: int) -> sampling.Query:
    query = sampling.eligible(project, queue.filters, queue.min_length, queue.max_length)
    match queue.by:
        case "severe":
            return sampling.most_severe(query, limit)
        case "uncertain":
            return sampling.most_uncertain(query, load_card(current_model(store)).thresholds, limit)
        case "bands":
            return sampling.from_each_band(query, queue.score, limit)
        case "quotas":
            return sampling.from_each_cell(query, limit)


def _grid(filters: Filters) -> list[Cell]:
    return [(d, name) for d in filters.dialects or ARABIC_DIALECTS for name in QUOTA_CLASSES]


def _tally(items: Iterable[Any]) -> Counter[Cell]:
    return Counter(cell for item in items for cell in _cells(item, item.decision or {}))


def _cells(post: Any, decision: dict[str, Any]) -> list[Cell]:
    """Where a post counts: by what people have decided, and by the model for the rest."""
    dialect, label = decision.get("dialect", post.dialect), decision.get("label", post.label)
    if label != "hate":
        return [(dialect, label)]
    return [(dialect, category) for category in decision.get("categories", post.categories)]
