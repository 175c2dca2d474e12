"""Review projects and the items in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, case, delete, exists, func, select, update

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.storage.groups import edited_ids
from marqab.storage.review.tables import (
    DECIDED,
    DISPUTED,
    LABELLED,
    OPEN,
    RESERVE,
    SKIPPED,
    items,
    labels,
    projects,
)
from marqab.storage.sql import among, insert
from marqab.storage.store import Store
from marqab.storage.tables import posts

IS_SKIPPED = (items.c.state == OPEN) & exists().where(
    labels.c.item == items.c.id, labels.c.state == SKIPPED
).correlate(items)
# An open item that somebody passed over is shown as skipped.
STANDING = case((IS_SKIPPED, SKIPPED), else_=items.c.state).label("standing")
NEEDS_SETTLING = ((items.c.state == DISPUTED) | IS_SKIPPED) & ~posts.c.cleared


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    name: str
    questions: list[dict[str, Any]]
    guideline: str
    reviewers: int
    dialects: dict[str, list[str]]
    queues: list[dict[str, Any]]
    audit: dict[str, Any] | None
    created_at: datetime

    @property
    def is_standing(self) -> bool:
        return bool(self.audit and self.audit.get("standing"))


def insert_project(connection: Connection, name: str, **values: Any) -> Project:
    values = {"dialects": {}, "queues": [], "created_at": now(), **values}
    statement = insert(connection, projects).values(name=name, **values).on_conflict_do_nothing()
    if (row := connection.execute(statement.returning(projects)).first()) is None:
        raise MarqabError("There is already a review project or audit called {name!r}.", name=name)
    return Project(*row)


def read_project(connection: Connection, which: int | str) -> Project:
    """The project with that id or name."""
    column = projects.c.name if isinstance(which, str) else projects.c.id
    if (row := connection.execute(select(projects).where(column == which)).first()) is None:
        raise NotFoundError("There is no review project or audit {which!r}.", which=which)
    project = Project(*row)
    for question in project.questions:
        # A group that the team adds is offered in the projects that are under way.
        if question["key"] == "groups" and question["only_if"] == "identity":
            question["options"] = [*dict.fromkeys([*question["options"], *edited_ids(connection)])]
    return project


def get_project(store: Store, which: int | str) -> Project:
    with store.read() as connection:
        return read_project(connection, which)


def list_projects(store: Store, only_audits: bool = False) -> list[Project]:
    """The newest first."""
    query = select(projects).order_by(projects.c.id.desc())
    with store.read() as connection:
        rows = connection.execute(
            query.where(projects.c.audit.is_not(None)) if only_audits else query
        )
        return [Project(*row) for row in rows]


def find_standing(store: Store) -> Project | None:
    # Asked on every page, so the long designs of one-off audits are not read.
    is_standing = projects.c.audit["per_day"].as_integer().is_not(None)
    with store.read() as connection:
        row = connection.execute(select(projects).where(is_standing)).first()
    return Project(*row) if row else None


@contextmanager
def changing(store: Store, which: int | str) -> Iterator[tuple[Connection, Project]]:
    """A transaction in which nobody else can change the project, its items or their labels."""
    column = projects.c.name if isinstance(which, str) else projects.c.id
    with store.write() as connection:
        connection.execute(select(projects.c.id).where(column == which).with_for_update())
        yield connection, read_project(connection, which)


def update_project(connection: Connection, project: Project, **values: Any) -> None:
    connection.execute(update(projects).where(projects.c.id == project.id).values(values))


def delete_project(store: Store, which: int | str) -> Project:
    with changing(store, which) as (connection, project):
        connection.execute(delete(projects).where(projects.c.id == project.id))
        return project


def add_items(connection: Connection, project: Project, rows: Sequence[Mapping[str, Any]]) -> int:
    """Append items in order, except any whose post is erased or is in the project already."""
    here = items.c.project == project.id
    wanted = among(posts.c.pk, [row["post"] for row in rows])
    new = ~exists().where(here, items.c.post == posts.c.pk)
    free = set(connection.scalars(select(posts.c.pk).where(wanted, new)))
    start = connection.scalar(select(func.coalesce(func.max(items.c.position) + 1, 0)).where(here))
    values = [
        {"project": project.id, "position": position, "state": OPEN, **row}
        for position, row in enumerate(rows, start or 0)
        if row["post"] in free
    ]
    if values:
        connection.execute(items.insert(), values)
    return len(values)


def open_reserve(connection: Connection, project: Project, size: int) -> None:
    waiting = items.c.project == project.id, items.c.state == RESERVE, items.c.position < size
    connection.execute(update(items).where(*waiting).values(state=OPEN))


def standings(store: Store, project: Project | None = None) -> dict[int, Counter[str]]:
    """For each project: its items by standing, those `to_settle`, and its `items` and `labels`."""
    # Nobody can label a post that retention has cleared, so it must not wait as open for ever.
    standing = case((posts.c.cleared & (items.c.state != DECIDED), SKIPPED), else_=STANDING)
    served = [items.c.state != RESERVE, *([items.c.project == project.id] if project else [])]
    facts = select(items.c.project, standing.label("standing"), NEEDS_SETTLING.label("unsettled"))
    each = facts.join(posts).where(*served).subquery()
    given = select(items.c.project, func.count()).join(labels).group_by(items.c.project)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    with store.read() as connection:
        for id, state, unsettled, n in connection.execute(
            select(each, func.count()).group_by(*each.c)
        ):
            counts[id].update({state: n, "items": n, "to_settle": n * unsettled})
        for id, n in connection.execute(given.where(*served, labels.c.state == LABELLED)):
            counts[id]["labels"] = n
    return counts


def read_items(store: Store, project: Project, text: bool = True) -> list[Any]:
    """The items in order, each with its standing and its post's fields."""
    shown = ("platform", "created_at", "dialect", "label", "categories", "cleared", "model")
    columns = [posts.c[name] for name in (*shown, *(["text"] if text else []))]
    query = select(items, STANDING, *columns).join(posts).order_by(items.c.position)
    with store.read() as connection:
        served = query.where(items.c.project == project.id, items.c.state != RESERVE)
        return list(connection.execute(served))
