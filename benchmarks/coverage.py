"""Do the daily 95% intervals hold the long-run rate, where threads and copies make posts alike?

Each scene is written to a store and read back as `marqab rates --by day` reads it. `audit.py` runs
this before its own part.
"""

import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.fill import vocabulary
from marqab.intervals import share
from marqab.post import Post
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.storage.query.filters import Filters
from marqab.storage.query.rate import share_of
from marqab.storage.query.rates import rates
from marqab.storage.write.writing import write_posts
from marqab.web.pages.change import change
from tests.storage.samples import result

LEAST_COVERAGE, MOST_WIDTH, RATE = 0.9, 1.1, 0.05
START = datetime(2025, 1, 1, 12, tzinfo=UTC)
Random = np.random.Generator


class Scene(NamedTuple):
    name: str
    # The sizes of one day's threads.
    threads: Callable[[Random], np.ndarray]
    correlation: float
    # The chance that a post is pasted 40 times.
    campaigns: float = 0


SHAPES = {
    "100 threads of 2-6": lambda random: random.integers(2, 7, 100),
    "15 threads of 10-50": lambda random: random.integers(10, 51, 15),
    "4 threads of 50-200": lambda random: random.integers(50, 201, 4),
    "60 threads, a few huge": lambda random: np.minimum(random.zipf(1.8, 60), 500),
}
SCENES = (
    Scene("no threads", lambda _: np.ones(450, int), 0),
    Scene("no threads, with copies", lambda _: np.ones(450, int), 0, campaigns=0.004),
    *(Scene(name, sizes, each) for name, sizes in SHAPES.items() for each in (0, 0.02, 0.08, 0.3)),
)


def posts_of(scene: Scene, days: int, random: Random) -> Iterator[tuple[Post, bool]]:
    words, spread = vocabulary(), scene.correlation and 1 / scene.correlation - 1
    for day in range(days):
        for thread, size in enumerate(scene.threads(random)):
            chance = random.beta(RATE * spread, (1 - RATE) * spread) if spread else RATE
            for number in range(size):
                text = " ".join(words[n] for n in random.integers(len(words), size=5))
                is_hate, where = random.random() < chance, f"{day}-{thread}"
                for copy in range(40 if random.random() < scene.campaigns else 1):
                    post = Post(platform="x", id=f"{where}-{number}-{copy}", text=text)
                    post.thread_id = None if copy else where
                    post.created_at = START + timedelta(days=day)
                    yield post, is_hate


def measure(scene: Scene, days: int, random: Random) -> tuple[float, float, float, float]:
    """Coverage, Wilson's coverage, width as a share of Wilson's, and days marked as a change."""
    made, results = list(posts_of(scene, days, random)), [result(), result("hate")]
    with tempfile.TemporaryDirectory() as home, open_store(Settings(home=Path(home))) as store:
        write_posts(store, [post for post, _ in made], [results[int(hate)] for _, hate in made])
        rows = rates(store, Filters(), "day")
    ours = np.array([share_of(row, "identity")[2:] for row in rows])
    plain = np.array([share(row["identity"], row["posts"])[1:] for row in rows])
    held, plain_held = (((low <= RATE) & (high >= RATE)).mean() for low, high in (ours.T, plain.T))
    marked = np.mean([change(*pair, "identity").is_clear for pair in pairwise(rows)])
    return held, plain_held, (np.diff(ours) / np.diff(plain)).mean(), marked


def report(days: int, random: Random) -> bool:
    """Print a line for each scene, and return whether all met their targets."""
    print(f"{'each day':<26}correlation  coverage  Wilson's  width  marked as a change")
    met = True
    for scene in SCENES:
        held, plain, width, marked = measure(scene, days, random)
        figures = f"{held:10.0%}{plain:10.0%}{width:7.2f}{marked:8.0%}"
        print(f"{scene.name:<26}{scene.correlation:11.2f}{figures}", flush=True)
        independent = not (scene.correlation or scene.campaigns)
        met &= held >= LEAST_COVERAGE and (width <= MOST_WIDTH or not independent)
    print(f"Targets: coverage {LEAST_COVERAGE:.0%}; width {MOST_WIDTH} for independent posts.")
    return met
