"""Claims on items, and the labels that reviewers give them.

Whatever writes here runs inside `projects.changing`, so two reviewers never race.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, func, select, update

from marqab.errors import NotFoundError
from marqab.post import now
from marqab.storage.review.projects import NEEDS_SETTLING, Project
from marqab.storage.review.tables import CLAIMED, LABELLED, OPEN, RESERVE, items, labels, projects
from marqab.storage.sql import among, upsert
from marqab.storage.store import Store
from marqab.storage.tables import posts

CLAIM_TIME = timedelta(minutes=30)


def claim(connection: Connection, project: Project, reviewer: str) -> int | None:
    """The item that the reviewer holds, or else the first that still needs a label."""
    claims = labels.c.state == CLAIMED, _in(project)
    connection.execute(delete(labels).where(*claims, labels.c.at < now() - CLAIM_TIME))
    first = _available(project, reviewer).order_by(items.c.position, items.c.id).limit(1)
    held = select(labels.c.item).where(labels.c.state == CLAIMED, labels.c.reviewer == reviewer)
    item = connection.scalar(first.where(items.c.id.in_(held))) or connection.scalar(first)
    if item is not None:
        save_label(connection, item, reviewer, CLAIMED)
    return item


def workload(store: Store, project: Project, reviewer: str) -> dict[str, int]:
    """How many items the reviewer has dealt with, and how many are left for them."""
    done = select(labels.c.item).where(labels.c.reviewer == reviewer, labels.c.state != CLAIMED)
    queries = {"yours": done.where(_in(project)), "left": _available(project, reviewer)}
    with store.read() as connection:
        return {
            name: connection.scalar(select(func.count()).select_from(query.subquery())) or 0
            for name, query in queries.items()
        }


def release_claims(connection: Connection, project: Project, reviewer: str) -> None:
    mine = labels.c.state == CLAIMED, labels.c.reviewer == reviewer
    connection.execute(delete(labels).where(*mine, _in(project)))


def save_label(
    connection: Connection,
    item: int,
    reviewer: str,
    state: str,
    answers: dict[str, Any] | None = None,
    note: str | None = None,
) -> None:
    values = {"state": state, "answers": answers, "note": note or None, "at": now()}
    upsert(connection, labels, {"item": item, "reviewer": reviewer, **values})


def last_labelled(connection: Connection, project: Project, reviewer: str) -> int | None:
    """The item that the reviewer last labelled, skipped or put up for discussion."""
    query = select(labels.c.item).where(labels.c.reviewer == reviewer, labels.c.state != CLAIMED)
    return connection.scalar(query.where(_in(project)).order_by(labels.c.at.desc()).limit(1))


def read_item(connection: Connection, project: Project, item: int) -> Any:
    """The item, with its post's `text`."""
    query = select(items, posts.c.text).join(posts).where(items.c.project == project.id)
    row = connection.execute(query.where(items.c.id == item, items.c.state != RESERVE)).first()
    if row is None:
        raise NotFoundError("{name} has no item {item}.", name=project.name, item=item)
    return row


def item_of_post(connection: Connection, project: Project, pk: int) -> int:
    query = select(items.c.id).where(items.c.project == project.id, items.c.post == pk)
    if (item := connection.scalar(query)) is None:
        raise NotFoundError("There is no post {pk}.", pk=pk)
    return item


def update_item(connection: Connection, item: int, **values: Any) -> None:
    connection.execute(update(items).where(items.c.id == item).values(values))


def read_labels(connection: Connection, of_items: Collection[int]) -> dict[int, list[Any]]:
    """What reviewers did with each item, oldest first. A claim is not yet anything."""
    query = select(labels).where(among(labels.c.item, of_items), labels.c.state != CLAIMED)
    found = defaultdict(list)
    for row in connection.execute(query.order_by(labels.c.at)):
        found[row.item].append(row)
    return found


def delete_item(connection: Connection, item: int) -> None:
    connection.execute(delete(items).where(items.c.id == item))


def free_to_settle(connection: Connection, project: Project, settler: str) -> list[int]:
    """Disputed items, then skipped ones, less those that somebody else is settling."""
    free = items.c.held_by.is_(None) | (items.c.held_by == settler)
    query = select(items.c.id).join(posts).where(items.c.project == project.id, NEEDS_SETTLING)
    query = query.where(free | (items.c.held_at < now() - CLAIM_TIME))
    return list(connection.scalars(query.order_by(items.c.state, items.c.position, items.c.id)))


def hold(connection: Connection, project: Project, item: int, settler: str) -> None:
    """Keep the item from other settlers, in place of any that this one held."""
    theirs = items.c.project == project.id, items.c.held_by == settler
    connection.execute(update(items).where(*theirs).values(held_by=None, held_at=None))
    update_item(connection, item, held_by=settler, held_at=now())


def last_settled(connection: Connection, project: Project, settler: str) -> int | None:
    query = select(items.c.id).join(posts).order_by(items.c.decided_at.desc()).limit(1)
    theirs = items.c.project == project.id, items.c.adjudicator == settler
    return connection.scalar(query.where(*theirs, ~posts.c.cleared))


def rename_reviewer(connection: Connection, old: str, new: str) -> None:
    """Under two names, one person could be both of an item's reviewers."""
    for id, assigned in connection.execute(select(*projects.c["id", "dialects"])).all():
        if old in assigned:
            moved = {new if name == old else name: each for name, each in assigned.items()}
            connection.execute(update(projects).where(projects.c.id == id).values(dialects=moved))
    for column in (labels.c.reviewer, items.c.adjudicator, items.c.held_by):
        connection.execute(update(column.table).where(column == old).values({column: new}))


def _available(project: Project, reviewer: str) -> Select:
    """Open items that the reviewer has not dealt with, and that too few others have in hand."""
    of_item, is_claim = labels.c.item == items.c.id, labels.c.state == CLAIMED
    is_mine = labels.c.reviewer == reviewer
    in_hand = (labels.c.state == LABELLED) | (is_claim & (labels.c.at >= now() - CLAIM_TIME))
    others = select(func.count()).where(of_item, ~is_mine, in_hand).scalar_subquery()
    query = select(items.c.id).join(posts).where(items.c.project == project.id, ~posts.c.cleared)
    query = query.where(items.c.state == OPEN, ~exists().where(of_item, is_mine, ~is_claim))
    if dialects := project.dialects.get(reviewer):
        query = query.where(posts.c.dialect.in_(dialects))
    return query.where(others < project.reviewers)


def _in(project: Project) -> ColumnElement[bool]:
    return exists().where(items.c.id == labels.c.item, items.c.project == project.id)
