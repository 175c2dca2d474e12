"""Seeded traffic for the surge detector, shared by its tests and its benchmark."""

from dataclasses import dataclass, replace

import numpy as np

from marqab.alerts.detection.baseline import History, fit_baseline
from marqab.alerts.detection.counts import DAY, HOUR, Counts
from marqab.alerts.detection.cusum import detect, joined
from marqab.alerts.detection.learning import LEARN, baseline_period
from marqab.alerts.detection.window import STEP, step_ends, window_start
from marqab.labels import ARABIC_DIALECTS

SURGE_HOURS = SURGE_LIFT = 3
DIALECT_SHARES = np.array([0.2, 0.25, 0.25, 0.15, 0.1, 0.05])
CATEGORY_SHARES = np.array([0.3, 0.2, 0.25, 0.15, 0.07, 0.03])


@dataclass(frozen=True)
class Traffic:
    volume: float
    rate: float
    sigma: float = 0.15
    correlation: float = 0.02
    thread_hours: int = 1
    threads: int = 20

    def __str__(self):
        name = f"V {self.volume:>4}  p {self.rate:>3.0%}  σ {self.sigma:.2f}  ρ {self.correlation}"
        name += f"  threads of {self.thread_hours} h" * (self.thread_hours != 1)
        return name + f"  {self.threads} threads" * (self.threads != Traffic.threads)

    def draw_hours(self, rng, days, surges=(), volume_by_hour=1.0, rate_by_hour=1.0):
        """Each thread's expected posts, its rate, and that rate's ratio to the hour's own."""
        hours = np.arange(days * 24)
        volume = self.volume * (1 + 0.6 * np.sin(2 * np.pi * hours / 24)) * volume_by_hour
        shares = rng.lognormal(0, 1.5, (len(hours), self.threads))
        shares /= shares.sum(axis=1, keepdims=True)
        rate = (
            self.rate * rate_by_hour * rng.lognormal(-(self.sigma**2) / 2, self.sigma, len(hours))
        )
        for hour in surges:
            rate[hour : hour + SURGE_HOURS] *= SURGE_LIFT
        rate = np.minimum(rate, 0.95)[:, None] * np.ones(self.threads)
        size = 1 / self.correlation - 1
        # A thread that lasts keeps its share of the posts, and its lean from the hour's rate.
        born = hours - hours % self.thread_hours
        lean = (rng.beta(rate * size, (1 - rate) * size) / rate)[born]
        return shares[born] * volume[:, None], np.minimum(rate * lean, 1), lean

    def simulate(self, seed, days, surges=(), volume_by_hour=1.0, rate_by_hour=1.0):
        """Counts for `days` days; the rate is tripled for three hours from each of `surges`."""
        rng = np.random.default_rng(seed)
        expected, thread_rate, _ = self.draw_hours(rng, days, surges, volume_by_hour, rate_by_hour)
        posts, thread_rate = (
            rng.poisson(np.repeat(expected / HOUR, HOUR, axis=0)),
            thread_rate.ravel(),
        )
        bin, slot = np.nonzero(posts)
        posts, hour = posts[bin, slot], bin // HOUR
        cell = hour * self.threads + slot
        thread = (hour - hour % self.thread_hours) * self.threads + slot
        # A thread leans to some dialects and categories, as real ones do.
        dialects = rng.dirichlet(DIALECT_SHARES * 10, thread_rate.size)[thread]
        categories = rng.dirichlet(CATEGORY_SHARES * 10, thread_rate.size)[thread]
        dialect_posts = rng.multinomial(posts, dialects)
        dialect_hate = rng.binomial(dialect_posts, thread_rate[cell, None])
        hate = dialect_hate.sum(axis=1)
        # The other dialects have no posts.
        others = ((0, 0), (0, len(ARABIC_DIALECTS) - len(DIALECT_SHARES)))
        dialect_posts, dialect_hate = np.pad(dialect_posts, others), np.pad(dialect_hate, others)
        return Counts(
            bin,
            thread,
            np.column_stack([posts, dialect_posts, np.outer(posts, CATEGORY_SHARES > 0)]),
            np.column_stack([hate, dialect_hate, rng.multinomial(hate, categories)]),
        )


def alerts(counts, days, every_bin=False, **options):
    """What the detector raises once it has had 14 days to learn."""
    looks = range(LEARN, days * DAY) if every_bin else step_ends(LEARN, days * DAY)
    history, found, step = History.of(counts), [], None
    for now in looks:
        if step != (step := now // STEP * STEP):
            alarms = [(alert.start, alert.last) for alert in found]
            baseline = fit_baseline(history.between(*baseline_period(now), without=alarms))
        new = detect(counts.between(window_start(now), now + 1), baseline, **options)
        found = joined([*found, *(replace(each, raised=max(each.raised, step)) for each in new)])
    return [alert for alert in found if alert.last >= LEARN]


def delays(raised, surges):
    """Minutes from the start of each surge to the end of the first bin that raised an alert."""
    starts = np.array(surges) * HOUR
    raised = np.append(np.sort(raised), np.inf)
    late = raised[np.searchsorted(raised, starts)] + 1 - starts
    return np.where(late <= SURGE_HOURS * HOUR, late * 5, np.inf)
