"""Alerts: false and caught surges, false threats, and the time from the store to a webhook.

python benchmarks/surge.py [false] [upsets] [caught] [groups] [threats] [latency] [--help]
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from benchmarks.surge_oracle import best_caught  # noqa: E402
from marqab.alerts.detection.baseline import History, fit_baseline  # noqa: E402
from marqab.alerts.detection.counts import DAY, HOUR, QUIET, Counts, group_of  # noqa: E402
from marqab.alerts.detection.hot_threads import hot_threads  # noqa: E402
from marqab.alerts.detection.learning import LEARN  # noqa: E402
from marqab.alerts.kinds.pile_on import PileOnRule  # noqa: E402
from tests.alerts.simulation import SURGE_HOURS, Traffic, alerts, delays  # noqa: E402

Result = tuple[bool, str]
CELLS = [
    Traffic(volume, rate, *spread)
    for spread in ((0.15, 0.02), (0.3, 0.05))
    for volume in (20, 100, 500, 5000)
    for rate in (0.01, 0.03, 0.1)
]
# The share of surges to catch within one hour and within two.
CAUGHT = {
    Traffic(500, 0.03): (0, 0.8),
    Traffic(500, 0.1): (0.85, 0.95),
    Traffic(5000, 0.03): (0.85, 0.95),
    Traffic(5000, 0.1): (0.85, 0.95),
    Traffic(500, 0.1, thread_hours=24): (0, 0.8),
}
# Noisy, with threads that last a day, and with five threads. The target is 75% in two hours,
# where a detector that knew the true parameters would reach that with as few false alerts.
HARD = (
    Traffic(500, 0.03, 0.3, 0.05),
    Traffic(500, 0.03, thread_hours=24),
    Traffic(500, 0.03, threads=5),
)
HARD_TARGET = 0.75
CELLS += HARD[1:]
# What each hour of the day does to the volume.
UPSETS = {"20 times the volume": [20] * 24, "a gap of 12 hours": [1] * 3 + [0] * 12 + [1] * 9}
# Two days and an hour, so that surges fall at every time of day.
HOURS_APART = 49
GROUPS = 12
ORDINARY = ("qadi", "dart", "aoc", "shami", "arsarcasm", "isarcasm", "afrisenti")
MOST_FALSE_THREATS, MOST_SECONDS = 5, 2.0


def verdict(met: bool, line: str) -> bool:
    print(line if met else f"{line}  MISSED", flush=True)
    return met


def false_alerts(options: argparse.Namespace) -> bool:
    print(f"False alerts a month over {options.months} months: surge + pile-on (target: at most 1)")
    return each_cell(calm_months, options, chosen(options, CELLS))


def calm_months(options: argparse.Namespace, traffic: Traffic) -> Result:
    days = 14 + 30 * options.months
    counts = traffic.simulate(seed_for(options, 1, traffic), days)
    surges, threads = len(alerts(counts, days)), false_pile_ons(counts, days)
    line = f"  {traffic}: {surges / options.months:.2f} + {threads / options.months:.2f}"
    return surges + threads <= options.months, line


def false_pile_ons(counts: Counts, days: int) -> int:
    counts = Counts(counts.bin, counts.thread, counts.posts[:, :1], counts.hate[:, :1])
    history, replies, found = (
        History.of(counts),
        PileOnRule(name="default", kind="pile_on").replies,
        0,
    )
    for day in range(LEARN, days * DAY, DAY):
        baseline = fit_baseline(history.between(day - LEARN, day))
        found += len(list(hot_threads(counts.between(day, day + DAY), baseline, replies)))
    return found


def upsets(options: argparse.Namespace) -> bool:
    """A model promotion needs a store, and is in tests/alerts."""
    print("Days that raise a surge alert, after 14 usual ones (target: at most 1 in 30)")
    return each_cell(upset_days, options, UPSETS)


def upset_days(options: argparse.Namespace, upset: str) -> Result:
    volume = np.concatenate([np.ones(14 * 24), UPSETS[upset]])
    raised = [
        bool(alerts(traffic.simulate(seed_for(options, 2, traffic, n), 15, (), volume), 15))
        for traffic in CELLS
        for n in range(options.upsets)
    ]
    return np.mean(raised) <= 1 / 30, f"  {upset}: {sum(raised)} of {len(raised)}"


def caught(options: argparse.Namespace) -> bool:
    print(f"Of {options.surges} surges: caught in 1 h, in 2 h, median minutes; false a month")
    return each_cell(compare, options, chosen(options, [*CAUGHT, *HARD]))


def compare(options: argparse.Namespace, traffic: Traffic) -> Result:
    surges = [15 * 24 + HOURS_APART * number for number in range(options.surges)]
    days, calm_days = surges[-1] // 24 + 2, 14 + 30 * options.months
    calm = traffic.simulate(seed_for(options, 1, traffic), calm_days)
    stormy = traffic.simulate(seed_for(options, 3, traffic), days, surges)
    false = len(alerts(calm, calm_days))
    ours = delays([alert.raised for alert in alerts(stormy, days)], surges)

    keen = delays([alert.raised for alert in alerts(stormy, days, sensitivity="high")], surges)

    calm_test, test = Binomial(calm, calm_days, []), Binomial(stormy, days, surges)
    level = calm_test.tightened_to(false)
    peer = delays(test.raised(level), surges)
    coop = np.log(1 - 0.995), 1.25

    def line(name: str, minutes: np.ndarray, false_alerts: int) -> str:
        shares = f"{np.mean(minutes <= 60):>6.1%} {np.mean(minutes <= 120):>6.1%}"
        monthly = false_alerts / options.months
        return f"    {name:<26}{shares} {np.median(minutes):>4.0f}; {monthly:.2f}"

    # A few months may have no false alert, and the rate is not 0 for that.
    monthly = max(false / options.months, 0.1)
    best = best_caught(traffic, monthly, 10 * options.months, seed_for(options, 4, traffic))
    one, two = CAUGHT.get(traffic) or (0, HARD_TARGET if best >= HARD_TARGET else 0)
    lines = [
        f"  {traffic} (targets: {one:.0%} and {two:.0%}; median no longer than the tightened test)",
        line("binomial, 0.995 and +25%", test.delays(surges, *coop), len(calm_test.raised(*coop))),
        line("binomial, tightened", peer, len(calm_test.raised(level))),
        line("Marqab", ours, false),
        line("Marqab, high sensitivity", keen, len(alerts(calm, calm_days, sensitivity="high"))),
        f"    {'knowing the parameters':<33}{best:>6.1%}     ; {monthly:.2f}",
    ]
    in_time = np.mean(ours <= 60) >= one and np.mean(ours <= 120) >= two
    return in_time and np.median(ours) <= np.median(peer), "\n".join(lines)


def groups(options: argparse.Namespace) -> bool:
    print(f"With {GROUPS} groups: false alerts a month; a rise of 3 points against a rare one")
    return each_cell(against_groups, options, [Traffic(100, 0.03), Traffic(500, 0.03), HARD[0]])


def against_groups(options: argparse.Namespace, traffic: Traffic) -> Result:
    """After the calm months, the last group is attacked in 3% more posts for three hours."""
    calm_days = 14 + 30 * options.months
    surges = [(calm_days + 1) * 24 + HOURS_APART * number for number in range(options.surges // 4)]
    days, rng = surges[-1] // 24 + 2, np.random.default_rng(seed_for(options, 5, traffic))
    counts = traffic.simulate(rng, days)
    shares = 1 / np.arange(1, GROUPS + 1)
    # Each thread leans to a few groups.
    threads, thread = np.unique(counts.thread, return_inverse=True)
    leans = rng.dirichlet(10 * shares / shares.sum(), len(threads))
    rows = np.flatnonzero(counts.hate[:, 0])
    hate = np.zeros((len(counts.bin), GROUPS), np.int64)
    hate[rows] = rng.multinomial(counts.hate[rows, 0], leans[thread[rows]])
    surging = np.isin(counts.bin // HOUR, np.add.outer(surges, range(SURGE_HOURS)))
    extra = rng.binomial((counts.posts - counts.hate)[:, 0], 0.03 * surging)
    hate[:, -1] += extra
    counts.hate[:, 0] += extra
    found = alerts(
        counts.with_groups(list(map(str, range(GROUPS))), np.arange(len(hate)), hate), days
    )
    false = [alert for alert in found if alert.raised < calm_days * DAY]
    own = sum(all(map(group_of, alert.series)) for alert in false)
    caught = np.mean(delays([alert.raised for alert in found], surges) <= 120)
    line = f"  {traffic}: {len(false) / options.months:.2f}, {own / options.months:.2f} from groups"
    return len(false) <= options.months, f"{line}; {caught:.0%} caught in 2 h"


def each_cell(measure: Callable[..., Result], options: argparse.Namespace, cells: Iterable) -> bool:
    with ProcessPoolExecutor(options.jobs) as pool:
        met = [verdict(*result) for result in pool.map(partial(measure, options), cells)]
    return all(met)


def chosen(options: argparse.Namespace, cells: list[Traffic]) -> Iterable[Traffic]:
    return HARD if options.hard else cells


def seed_for(options: argparse.Namespace, part: int, traffic: Traffic, run: int = 0) -> list[int]:
    return [options.seed, part, run, *(round(1000 * value) for value in astuple(traffic))]


class Binomial:
    """An exact test of the trailing hour against the 14 days before, surges left out."""

    def __init__(self, counts: Counts, days: int, surges: list[int]) -> None:
        from scipy.stats import binom

        posts, hate = (
            np.bincount(counts.bin, x[:, 0], days * DAY) for x in (counts.posts, counts.hate)
        )
        usual = np.ones(days * DAY)
        for hour in surges:
            usual[hour * HOUR : (hour + SURGE_HOURS) * HOUR] = 0
        n, k = trailing(posts, HOUR), trailing(hate, HOUR)
        base = np.roll(trailing(hate * usual, LEARN) / trailing(posts * usual, LEARN).clip(1), HOUR)
        self.log_p, self.lift = binom.logsf(k - 1, n, base), k / (n * base).clip(1e-9)
        self.log_p[:LEARN] = 0

    def alarms(self, level: float, lift: float = 1.0) -> np.ndarray:
        return np.flatnonzero((self.log_p < level) & (self.lift >= lift))

    def raised(self, level: float, lift: float = 1.0) -> np.ndarray:
        """Alarms that are close together are one alert, as they are in Marqab."""
        alarms = self.alarms(level, lift)
        return alarms[np.diff(alarms, prepend=-DAY) > QUIET]

    def delays(self, surges: list[int], level: float, lift: float) -> np.ndarray:
        """To any alarm, since this rule is often in a false one when a surge begins."""
        return delays(self.alarms(level, lift), surges)

    def tightened_to(self, false_alerts: int) -> float:
        levels = np.sort(self.log_p)
        return next(level for level in levels if len(self.raised(level + 1e-9)) > false_alerts)


def trailing(values: np.ndarray, width: int) -> np.ndarray:
    total = np.cumsum(values)
    return total - np.concatenate([np.zeros(width), total[:-width]])


def threats(options: argparse.Namespace) -> bool:
    from marqab.classifiers.classifier import Classifier

    if not options.corpora.is_dir():
        print(f"Threats: not measured, because {options.corpora} is not there; pass --corpora.")
        return True
    classifier = Classifier()
    corpora = {path.stem: read_rows(path) for path in sorted(options.corpora.glob("*.jsonl"))}
    rows = [row for name in corpora if name != "hatecheck" for row in corpora[name]]
    peaceful = [row for row in rows if not row.get("violence")]
    groups = {
        "ordinary": [row for name in ORDINARY for row in corpora.get(name, ())],
        "inoffensive": [row for row in peaceful if row.get("offensive") == 0],
        "offensive": [row for row in peaceful if row.get("offensive") and "violence" in row],
        "violent": [row for row in rows if row.get("violence")],
    }
    results = {name: classifier.classify([row["text"] for row in groups[name]]) for name in groups}

    def share(name: str, least: float | None) -> float:
        if least is None:
            return np.mean([result["violence"] for result in results[name]])
        return np.mean(
            [(result["scores"].get("violence") or 0) >= least for result in results[name]]
        )

    sizes = ", ".join(f"{len(group):,} {name}" for name, group in groups.items())
    print(f"Threats with {classifier.name} ({sizes}): alerts per 10,000 posts, and recall")
    for least in (None, 0.3, 0.5, 0.7, 0.9):
        false = ", ".join(f"{1e4 * share(name, least):.1f} {name}" for name in list(groups)[:3])
        print(
            f"  {f'from {least}' if least else 'the flag'}: {false}; {share('violent', least):.0%}"
        )
    met = 1e4 * share("ordinary", None) < MOST_FALSE_THREATS
    return verdict(met, "  The default is the flag (target: under 5 per 10,000 ordinary posts)")


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def latency(options: argparse.Namespace) -> bool:
    """Through the services that `serve` runs, while 500 other posts a second are stored."""
    from marqab.alerts.sending.channels import NewChannel, add_channel
    from marqab.alerts.services import run_evaluator, run_outbox
    from marqab.post import now
    from marqab.settings import Settings
    from marqab.storage.opening import open_store
    from tests.alerts.receivers import webhook
    from tests.alerts.scene import Scene

    with tempfile.TemporaryDirectory() as home, webhook() as hook:
        settings = Settings(home=Path(home), database_url=None, allow_private_addresses=True)
        with open_store(settings) as store:
            add_channel(store, NewChannel(name="benchmark", url=hook.url, kinds=("threat",)))
            scene, stop, stored = Scene(store, now()), threading.Event(), []
            arguments = store, settings, stop
            threads = [
                threading.Thread(target=s, args=arguments) for s in (run_evaluator, run_outbox)
            ]
            for thread in threads:
                thread.start()
            for _ in range(60):
                began, scene.now = time.monotonic(), now()
                scene.traffic(0.01, 0.03, hourly=23_000)
                scene.threat()
                stored.append(time.monotonic())
                time.sleep(max(0, began + 0.46 - time.monotonic()))
            time.sleep(MOST_SECONDS)
            stop.set()
            for thread in threads:
                thread.join()
    arrived = {request.json["data"]["id"]: request.time for request in hook.requests}
    seconds = [arrived.get(id, np.inf) - time for id, time in enumerate(stored, 1)]
    line = f"Threat to webhook: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    return verdict(max(seconds) <= MOST_SECONDS, f"{line} (target: 2 s)")


def main() -> None:
    parts = {"false": false_alerts, "upsets": upsets, "caught": caught, "groups": groups}
    parts |= {"threats": threats, "latency": latency}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. Default: all.")
    parser.add_argument("--months", type=int, default=12, help="Months of calm for each cell.")
    parser.add_argument("--surges", type=int, default=400, help="Surges for each cell.")
    parser.add_argument("--upsets", type=int, default=10, help="Upset days for each cell.")
    parser.add_argument("--hard", action="store_true", help="Only the hard cases.")
    parser.add_argument("--jobs", type=int, help="Processes to simulate in. Default: one a core.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--corpora", type=Path, default=ROOT.parent / "shared/corpora/dev")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"{min(unknown)} is not one of {', '.join(parts)}")
    results = [parts[name](options) for name in options.parts or parts]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
