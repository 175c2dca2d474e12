"""Does the standing audit's 95% interval hold the true rate of a view? `audit.py` runs this.

Each run is a month of posts in two watches, drawn and estimated by Marqab's own code. Some posts
come a day late, the team misses days and never finishes its queue, and today is not yet drawn.
"""

from dataclasses import dataclass

import numpy as np

from marqab.intervals import share
from marqab.review.chances import chances, serving_order
from marqab.review.standing import MOST_DAYS, PER_DAY
from marqab.review.weighted import LabelSum, correct

DAYS, DAILY_POSTS, LATE, LEAST_COVERAGE = 30, 1000, 0.1, 0.93
LABELS = ("normal", "abusive", "hate")
# The chances of each label, for a harmless post and for a hateful one.
GOOD = ((0.87, 0.10, 0.03), (0.08, 0.22, 0.70))
POOR = ((0.80, 0.11, 0.09), (0.35, 0.30, 0.35))
USELESS = (GOOD[0], GOOD[0])
Model = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Scene:
    # The true rate on the first day and on the last.
    rates: tuple[float, float]
    # The model until the 18th day, and the one that then rescores everything.
    models: tuple[Model, Model] = (GOOD, GOOD)
    # From the 15th day, this share of hate is in a code that no model reads.
    coded: float = 0
    # Three days have this many times the posts and the hate.
    surge: float = 1


SCENES = {
    "steady at 1%": Scene((0.01, 0.01)),
    "steady at 5%": Scene((0.05, 0.05)),
    "drift from 2% to 15%": Scene((0.02, 0.15)),
    "drift into coded hate": Scene((0.04, 0.12), coded=0.6),
    "a surge": Scene((0.04, 0.04), surge=4),
    "drift and a better model": Scene((0.03, 0.12), (POOR, GOOD)),
    "drift and a worse model": Scene((0.12, 0.03), (GOOD, POOR)),
    "a useless model": Scene((0.05, 0.10), (USELESS, USELESS)),
}


class Month:
    def __init__(self, scene: Scene, random: np.random.Generator) -> None:
        surge = np.where(np.isin(np.arange(DAYS), (23, 24, 25)), scene.surge, 1)
        volume = (DAILY_POSTS * surge * random.lognormal(0, 0.3, DAYS)).astype(int)
        self.day = day = np.repeat(np.arange(DAYS), volume)
        self.stored = np.minimum(day + (random.random(len(day)) < LATE), DAYS - 1)
        self.small_watch = random.random(len(day)) < 0.25
        rate = (np.linspace(*scene.rates, DAYS) * surge)[day] * np.where(self.small_watch, 1.6, 0.8)
        self.hate = random.random(len(day)) < rate
        is_plain = self.hate & ~((day >= 15) & (random.random(len(day)) < scene.coded))
        first, self.label = (
            (random.random((len(day), 1)) > np.cumsum(model, 1)[is_plain * 1, :2]).sum(1)
            for model in scene.models
        )
        self.label = first if scene.models[0] is scene.models[1] else self.label
        self.when_drawn = np.where(self.stored < 18, first, self.label)
        self.views = {
            "month": day >= 0,
            "last week": day >= DAYS - 7,
            "small watch": self.small_watch,
        }

    def audit(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """What each labelled post stands for, with 0 for the rest; and those never drawn from."""
        weights, start = np.zeros(len(self.day)), 0
        for today in np.flatnonzero(random.random(DAYS - 1) < 0.7):
            fresh = np.flatnonzero((self.stored >= start) & (self.stored <= today))
            members = {name: fresh[self.when_drawn[fresh] == n] for n, name in enumerate(LABELS)}
            strata = {name: len(own) for name, own in members.items() if len(own)}
            taken = round(PER_DAY * min(MOST_DAYS, today + 1 - start) * random.uniform(0.3, 1))
            order = serving_order(strata, taken, random)
            for name, chance in chances(strata, taken).items():
                weights[random.choice(members[name], order.count(name), replace=False)] = 1 / chance
            start = today + 1
        return weights, self.stored >= start

    def outcomes(self, random: np.random.Generator) -> dict[str, tuple[bool, float, float]]:
        """For each view that gets a figure: whether it holds the truth, its ratio to the truth,
        and its width as a share of that from a simple random sample of as many labels."""
        (weights, missed), found = self.audit(random), {}
        for name, view in self.views.items():
            labels = tuple(
                LabelSum.of(self.label[n], "identity" if self.hate[n] else "normal", [weights[n]])
                for n in np.flatnonzero(view & (weights > 0))
            )
            sizes = tuple(np.bincount(self.label[view], minlength=3).tolist())
            if rate := correct(sizes, labels, int((view & missed).sum())).hate:
                truth = self.hate[view].mean()
                _, low, high = share(truth * len(labels), len(labels))
                width = (rate.high - rate.low) / (high - low)
                found[name] = rate.low <= truth <= rate.high, rate.value / truth, width
        return found


def report(runs: int, random: np.random.Generator) -> bool:
    print("Standing audit: coverage (mean estimate / truth, width, share of runs with a figure)")
    lowest = 1.0
    for title, scene in SCENES.items():
        months = [Month(scene, random) for _ in range(min(runs, 20))]
        results = [months[run % len(months)].outcomes(random) for run in range(runs)]
        cells = []
        for view in months[0].views:
            shown = [each[view] for each in results if view in each]
            coverage, ratio, width = np.mean(shown, axis=0)
            lowest = min(lowest, coverage)
            cells.append(
                f"{view} {coverage:6.1%} ({ratio:.2f}, {width:.2f}, {len(shown) / runs:4.0%})"
            )
        print(f"{title:26}", *cells, sep="  ")
    print(
        f"Target: coverage {LEAST_COVERAGE:.0%}. {'Met' if lowest >= LEAST_COVERAGE else 'Missed'}."
    )
    return lowest >= LEAST_COVERAGE
