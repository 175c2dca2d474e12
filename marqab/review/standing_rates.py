"""True rates for any view, from the standing audit's labels on the posts that are in it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection

from marqab.counted import TARGETS
from marqab.facets import STEPS, Facet
from marqab.groups import OTHER_GROUP
from marqab.review.chances import chances
from marqab.review.figures import RATES, verdict_of
from marqab.review.weighted import FLAGGED, OFFENSIVE, PLAIN, LabelSum, correct
from marqab.storage.columns import micros, unpack
from marqab.storage.query.filters import Filters
from marqab.storage.query.grouping import Key, keys_of
from marqab.storage.query.rates import split_named
from marqab.storage.review import draws
from marqab.storage.review.projects import Project
from marqab.storage.review.tables import DECIDED, OPEN
from marqab.storage.store import Store

# By `categories` or `groups`: hate counts if it has any of these.
Wanted = Mapping[str, Sequence[str]]
_STRATA: dict[str | None, int] = {"normal": PLAIN, "abusive": OFFENSIVE, "hate": FLAGGED}


class _Weighted(NamedTuple):
    post: Any
    # How many posts it stands for.
    weight: float


class _Said(NamedTuple):
    """What the model or a person says of a post."""

    verdict: str | None
    categories: Sequence[str] = ()
    groups: Sequence[str] = ()

    def has(self, wanted: Wanted) -> bool:
        return all(set(values) & set(getattr(self, field)) for field, values in wanted.items())


class StandingRates:
    """Make a new one for each page or report."""

    def __init__(self, store: Store, project: Project, filters: Filters) -> None:
        self._store, self._project, self._filters = store, project, filters
        with store.read() as connection:
            made = draws.read_draws(connection, project)
            sample = list(_weighted(made, draws.read_served(connection, project, filters)))
            labelled = {each.post.draw for each in sample}
            missed = draws.probe_missed(connection, filters, made, labelled)
        self._sample = [each for each in sample if each.post.in_view]
        self._missed = [_Weighted(*each) for each in missed]

    def for_rows(
        self, rows: Sequence[Mapping[str, Any]], splits: Sequence[str]
    ) -> list[dict[str, Any] | None]:
        """The figures of each row of rates, ready for JSON; `None` for a row with no posts."""
        starts = sorted({micros(row["start"]) for row in rows if "start" in row})
        with self._store.read() as connection:
            facets = [split_named(connection, name) for name in splits if name not in STEPS]
            plain = [facet for facet in facets if facet.field not in TARGETS]
            sample, missed = (
                self._by_row(connection, posts, starts, plain)
                for posts in (self._sample, self._missed)
            )
        alike = {key: _alike(own) for key, own in sample.items()}
        source = {"audit": self._project.name, "audit_id": self._project.id, "standing": True}

        def figures(row: Mapping[str, Any]) -> dict[str, Any]:
            key = (micros(row["start"]) if starts else None, *(row[facet.name] for facet in plain))
            wanted = {field: own for field in TARGETS if (own := getattr(self._filters, field))}
            wanted |= {facet.field: (row[facet.name],) for facet in facets if facet not in plain}
            sizes = row["posts"] - row["offensive"], row["offensive"] - row["hate"], row["hate"]
            sums = tuple(_narrowed(*each, wanted) for each in alike.get(key, ()))
            found = asdict(correct(sizes, sums, sum(each.weight for each in missed[key])))
            return source | found | ({"offensive": None} if "group" in splits else {})

        return [figures(row) if row["posts"] else None for row in rows]

    def _by_row(
        self, connection: Connection, posts: list[_Weighted], starts: list[int], by: list[Facet]
    ) -> dict[Key, list[_Weighted]]:
        values = [tuple(getattr(post, facet.column) for facet in by) for post, _ in posts]
        keys, found = keys_of(connection, self._filters, by, set(values)), defaultdict(list)
        for each, own in zip(posts, values, strict=True):
            step = bisect_right(starts, each.post.created_at or -1)
            for key in keys[own]:
                found[starts[step - 1] if step else None, *key].append(each)
        return found


def _weighted(made: Sequence[Any], served: Sequence[Any]) -> Iterator[_Weighted]:
    """The items that the team has reached. One that it passed over counts as skipped."""
    by_id = {draw.id: draw for draw in made}
    for draw, group in groupby(served, lambda item: by_id[item.draw]):
        items = list(group)
        end = max((n + 1 for n, item in enumerate(items) if item.standing != OPEN), default=0)
        # Items that a reviewer still holds are left out, which biases nothing.
        reached = [item for item in items[:end] if item.standing != OPEN or not item.in_hand]
        if reached:
            # Erased posts took their turns too. Left out, they would add to the others' weight.
            turns = draws.rank_of(items[end - 1].position, draw.size) + 1
            turns = max(turns, draw.size) if end == len(items) else turns
            chance = chances(draw.strata, turns - (end - len(reached)))
            yield from (_Weighted(item, 1 / chance[item.stratum]) for item in reached)


def _alike(sample: Sequence[_Weighted]) -> list[tuple[_Said, _Said, LabelSum]]:
    """Labels added up by what the model and the person say, so that each group's row is quick."""
    weights = defaultdict(list)
    for item, weight in sample:
        model = _Said(item.label, unpack(item.categories), unpack(item.groups))
        weights[model, _person(item)].append(weight)
    return [
        (model, person, LabelSum.of(_STRATA[model.verdict], person.verdict, own))
        for (model, person), own in weights.items()
    ]


def _person(item: Any) -> _Said:
    if item.standing != DECIDED:
        return _Said(None)
    verdict = verdict_of(item.decision)
    groups = item.decision.get("groups", [OTHER_GROUP] * (verdict == "identity"))
    return _Said(verdict, tuple(item.decision.get("categories", ())), tuple(groups))


def _narrowed(model: _Said, person: _Said, labels: LabelSum, wanted: Wanted) -> LabelSum:
    """Hate that is not of the wanted kind counts as merely offensive, as it does in the rates."""
    if labels.stratum == FLAGGED and not model.has(wanted):
        labels = labels._replace(stratum=OFFENSIVE)
    if labels.verdict in RATES["hate"] and not person.has(wanted):
        labels = labels._replace(verdict="abusive")
    return labels
