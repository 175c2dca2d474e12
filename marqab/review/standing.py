"""The standing audit: a small random sample of all posts, which grows as they arrive.

Posts are drawn in the order in which they were stored, not written, so a late one is simply in a
later draw. A draw is made when somebody looks at the queue, and so each soon has labels.
"""

from collections import Counter
from datetime import timedelta
from math import ceil
from typing import Any

import numpy as np
from sqlalchemy import Connection

from marqab.errors import MarqabError
from marqab.post import now
from marqab.review.chances import serving_order
from marqab.review.presets import PRESETS
from marqab.review.projects import project_values
from marqab.storage.query.filters import Filters
from marqab.storage.review import draws
from marqab.storage.review.projects import (
    Project,
    add_items,
    changing,
    find_standing,
    insert_project,
    update_project,
)
from marqab.storage.review.tables import OPEN, RESERVE
from marqab.storage.store import Store

NAME = "standing"
PER_DAY, FIRST_SIZE, MOST_PER_DAY = 20, 100, 500
BETWEEN_DRAWS = timedelta(hours=6)
# An import that adds this share of all posts does not wait for that.
LARGE_ARRIVAL = 0.25
# However long the team was away, it comes back to this many days' labels at most.
MOST_DAYS = 7
# For each post served, a draw takes this many, so that it can be extended.
DEPTH = 10
_MOST_DRAWN = 5000


def start_standing(store: Store, per_day: int = PER_DAY, reviewers: int = 1) -> Project:
    """Start it, or change its pace. The number of reviewers counts only at the start."""
    if not 1 <= per_day <= MOST_PER_DAY:
        raise MarqabError("An audit takes 1 to {limit:,} labels.", limit=MOST_PER_DAY)
    audit = {"standing": True, "per_day": per_day}
    if running := find_standing(store):
        with changing(store, running.id) as (connection, project):
            update_project(connection, project, audit=audit)
    else:
        questions = [each for each in PRESETS["groups"] if each.key != "violence"]
        values = project_values(NAME, questions, reviewers, "")
        with store.write() as connection:
            project = insert_project(connection, **values, audit=audit)
    keep_up(store)
    return project


def keep_up(store: Store, at_once: bool = False) -> None:
    """Draw from the posts that have arrived since the last draw, if it is time."""
    if (project := find_standing(store)) is None:
        return
    with store.read() as connection:
        made = draws.read_draws(connection, project)
        arrived = draws.count_since(connection, made[-1].last if made else 0)
    is_large = arrived >= LARGE_ARRIVAL * sum(sum(each.strata.values()) for each in made)
    if arrived and (at_once or is_large or now() - made[-1].drawn_at >= BETWEEN_DRAWS):
        last = draws.newest_post(store)
        with changing(store, project.id) as (connection, project):
            # Of two reviewers who come at the same moment, one draws.
            if draws.read_draws(connection, project)[-1:] == made[-1:]:
                _draw(connection, project, made, last, is_large)


def extend_standing(store: Store, project: Project, more: int, filters: Filters) -> None:
    """Serve more posts of a view. Others that were drawn before them come too."""
    keep_up(store, at_once=True)
    with changing(store, project.id) as (connection, project):
        if draws.serve_more(connection, project, filters, more):
            return
    raise MarqabError(
        "The standing audit has served all that it drew of these posts: start a one-off audit of "
        "them."
    )


def _draw(
    connection: Connection, project: Project, made: list[Any], last: int, large: bool
) -> None:
    per_day, least = project.audit["per_day"], 1  # type: ignore[index]
    if made and not draws.is_begun(connection, project, made[-1].id):
        # Fewer, larger draws each get a label sooner.
        *made, unseen = made
        draws.delete_draw(connection, project, unseen.id)
        least = unseen.size
    if made:
        days = min(MOST_DAYS, (now() - made[-1].drawn_at) / timedelta(days=1))
        size = max(least, ceil(per_day * max(days, large)))
    else:
        size = max(least, per_day, FIRST_SIZE)
    span = (made[-1].last if made else 0), last
    strata = draws.strata_between(connection, *span)
    order = serving_order(
        strata, max(size, min(DEPTH * size, _MOST_DRAWN)), np.random.default_rng()
    )
    chosen = {
        name: draws.random_posts(connection, *span, name, n) for name, n in Counter(order).items()
    }
    facts = {
        "strata": strata,
        "size": size,
        "cleared_until": draws.cleared_until(connection, *span),
    }
    draw = draws.insert_draw(connection, project, after=span[0], last=last, **facts)
    rows = [
        {"post": chosen[stratum].pop(), "queue": "audit", "draw": draw, "stratum": stratum}
        | {"position": draws.position_of(rank, size), "state": OPEN if rank < size else RESERVE}
        for rank, stratum in enumerate(order)
        # A rescore may have moved posts since they were counted.
        if chosen[stratum]
    ]
    add_items(connection, project, rows)
