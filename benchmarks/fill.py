"""Fills a store with millions of made-up posts, for the benchmarks that need a big one.

One day's posts go through the real write routine. SQL then copies that day, with its rollups,
onto each earlier day, and the indexes are built once at the end.

    python benchmarks/fill.py [POSTS]    fills the store that the settings name
"""

import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import accumulate

from sqlalchemy import Connection, func, select, text

from marqab.groups import bundled_groups
from marqab.labels import Result
from marqab.post import Post, now
from marqab.settings import load_settings
from marqab.storage.collection.tags import set_tags
from marqab.storage.opening import open_store
from marqab.storage.query import search
from marqab.storage.query.subjects import save_subject
from marqab.storage.sql import add_rows
from marqab.storage.store import Store
from marqab.storage.tables import posts as posts_table
from marqab.storage.tables import rollups
from marqab.storage.tiers import DAY, TIERS
from marqab.storage.write.writing import write_posts

DAYS = 90
# So many texts are pasted every day, each time with one word added.
CAMPAIGNS, PASTED_SHARE = 20, 0.01
WATCHES = [f"watch-{number}" for number in range(40)]
TAGS = ["party", "region", "media", "campaign"]
SUBJECTS = [f"subject-{number}" for number in range(5)]
REGIONS = [f"region-{number}" for number in range(5)]
GROUPS = list(bundled_groups())[:30]
PLATFORMS = ("facebook", "x", "youtube", "news")
_DIALECTS = {"levantine": 30, "egyptian": 22, "msa": 15, "gulf": 12, "maghrebi": 9, "iraqi": 6}
_DIALECTS["unsure"] = 6
_LABELS = {"normal": 76, "abusive": 15, "hate": 5, "unassessed": 4}
_LETTERS = "ابتثجحخدذرزسشصضطعغفقكلمنهوي"


@cache
def vocabulary() -> list[str]:
    """Words from the commonest to the rarest, used as often as Zipf's law has it."""
    draw = random.Random(1)
    words = ("".join(draw.sample(_LETTERS, draw.randint(3, 6))) for _ in range(150_000))
    return list(dict.fromkeys(words))


@cache
def _zipf(size: int) -> list[float]:
    return list(accumulate(1 / (rank + 2) for rank in range(size)))


def made_up(
    count: int, start: datetime, seconds: float, seed: int = 0
) -> Iterator[tuple[Post, Result]]:
    """Posts spread evenly over a period, with results. Each seed gives other ids."""
    draw = random.Random(seed)
    for number in range(count):
        written = start + timedelta(seconds=seconds * number / count)
        # A few threads are huge and most are small.
        thread = draw.choices(range(5000), cum_weights=_zipf(5000))[0]
        watch = thread % len(WATCHES)
        post = Post(
            platform=PLATFORMS[watch % len(PLATFORMS)],
            id=f"{seed + 1}{number:08}{draw.getrandbits(30):010}",
            text=_text(draw),
            parent_id=f"{seed + 1}{thread:017}",
            thread_id=f"{seed + 1}{thread:017}",
            created_at=written,
            captured_at=written,
            url=f"https://example.org/status/{seed}{number:018}",
            author=f"{draw.getrandbits(80):020x}",
            reactions=int(draw.paretovariate(0.9)) - 1,
            kept={"region": REGIONS[watch % len(REGIONS)]} if watch % 4 == 1 else {},
            watches=(WATCHES[watch], *WATCHES[:1] * (draw.random() < 0.05)),
        )
        yield post, _result(draw)


def _text(draw: random.Random) -> str:
    words = vocabulary()
    if draw.random() < PASTED_SHARE:
        first = 1000 + 10 * draw.randrange(CAMPAIGNS)
        return " ".join([*words[first : first + 10], draw.choice(words)])
    chosen = draw.choices(words, cum_weights=_zipf(len(words)), k=draw.randint(3, 30))
    prefixes = draw.choices(("", "ال", "و"), (75, 20, 5), k=len(chosen))
    hashtag = f" #{chosen[0]}_{words[draw.randrange(20)]}" * (draw.random() < 0.15)
    return " ".join(map(str.__add__, prefixes, chosen)) + hashtag


def _result(draw: random.Random) -> Result:
    label, dialect = (draw.choices(list(d), list(d.values()))[0] for d in (_LABELS, _DIALECTS))
    offensive, hate = label in ("abusive", "hate"), label == "hate"
    political, group = draw.random() < 0.2, draw.choices(GROUPS, cum_weights=_zipf(len(GROUPS)))[0]
    flags = ("offensive", "hate", "vulgar", "violence", "sarcasm", "spam")
    return {
        "text": "",
        "label": label,
        "offensive": offensive,
        "hate": hate,
        "vulgar": offensive and draw.random() < 0.2,
        "violence": offensive and draw.random() < 0.02,
        "sarcasm": draw.random() < 0.1,
        "spam": False,
        "target": "group" if hate else None,
        "sentiment": draw.choice(("negative", "neutral", "positive")),
        "categories": ["ideology" if political else bundled_groups()[group].category] * hate,
        "groups": [group] * (hate and not political),
        "language": "other" if label == "unassessed" else "ar",
        "emotions": ["anger", "disgust"] * offensive,
        "dialect": "not_arabic" if label == "unassessed" else dialect,
        "script": draw.choices(("arabic", "mixed", "arabizi"), (90, 6, 4))[0],
        "scores": {flag: round(draw.random(), 4) for flag in flags},
        "dialect_scores": {name: round(draw.random(), 4) for name in list(_DIALECTS)[:6]},
        "model": "made-up@1",
    }


def fill(store: Store, posts: int = 5_000_000) -> None:
    """About so many posts, over the `DAYS` days up to the last midnight UTC, in an empty store."""
    for _ in steps(store, posts):
        pass


def steps(store: Store, posts: int) -> Iterator[str]:
    """The work of `fill`, naming each step once it is committed."""
    _write_first_day(store, -(-posts // DAYS))
    with store.write(exclusive=True) as connection:
        last = connection.scalar(select(func.max(posts_table.c.pk)))
        _copy_rollups(connection)
        for index in posts_table.indexes:
            index.drop(connection)
        if store.is_postgres:
            connection.exec_driver_sql("DROP INDEX ix_posts_words")
    yield "rollups"
    for day in range(1, DAYS):
        with store.write(exclusive=True) as connection:
            _copy_posts(connection, last, day)
        yield f"day {day + 1} of {DAYS}"
    builders = {index.name: index.create for index in posts_table.indexes}
    for name, build in (builders | {"the search index": _index_words}).items():
        with store.write(exclusive=True) as connection:
            if store.is_postgres:
                connection.exec_driver_sql("SET LOCAL maintenance_work_mem = '1GB'")
            build(connection)
        yield name
    if store.is_postgres:
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
        yield "statistics"


def _write_first_day(store: Store, posts: int) -> None:
    for number, watch in enumerate(WATCHES):
        set_tags(store, watch, [TAGS[number % len(TAGS)]])
    for number, name in enumerate(SUBJECTS):
        save_subject(store, name, [vocabulary()[20 * (number + 1)]])
    start = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS)
    day = list(made_up(posts, start, DAY))
    for first in range(0, len(day), 5000):
        write_posts(store, *zip(*day[first : first + 5000], strict=True))


def _index_words(connection: Connection) -> None:
    search.create_index(connection)
    search.rebuild_index(connection)


def _copy_posts(connection: Connection, last: int, day: int) -> None:
    names = posts_table.c.keys()[1:]
    times = ("created_at", "captured_at", "first_seen", "last_seen")
    values = {name: f"{name} + {day * DAY * 10**6}" for name in times}
    values |= {name: f"'1{day:02}' || {name}" for name in ("id", "parent_id", "thread_id")}
    # Each day has its own threads and texts.
    values["conversation"] = f"conversation - {day}"
    values["wording"] = f"CASE wording WHEN 0 THEN 0 ELSE wording - {day} END"
    columns = ", ".join(values.get(name, name) for name in names)
    source = f"SELECT {columns} FROM posts WHERE pk <= {last} ORDER BY pk"
    connection.execute(text(f"INSERT INTO posts ({', '.join(names)}) {source}"))


def _copy_rollups(connection: Connection) -> None:
    first_day = connection.execute(select(rollups)).all()
    midnight = max(row.start for row in first_day) // DAY * DAY
    seconds = {tier.number: tier.seconds for tier in TIERS}
    for day in range(1, DAYS):
        moved = []
        for tier, start, *rest in first_day:
            # A row for several days begins before the one day that it holds so far.
            moment = max(start, midnight) + day * DAY
            moved.append((tier, moment - moment % seconds[tier], *rest))
        add_rows(connection, rollups, sorted(moved))


if __name__ == "__main__":
    with open_store(load_settings()) as opened:
        for step in steps(opened, int(sys.argv[1]) if sys.argv[1:] else 5_000_000):
            print(step, file=sys.stderr)
