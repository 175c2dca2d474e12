"""Do an audit's 95% intervals cover the true rate, and are they narrower than a plain sample's?

Streams are resampled, at set true rates, from labelled rows that the model has scored. First,
`coverage.py` tries the intervals of flagged rates on threads and copies; last, `standing_audit.py`
tries the standing audit.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import binom

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import coverage as threads
from benchmarks import standing_audit
from marqab import Classifier
from marqab.intervals import share
from marqab.review import design
from marqab.review.design import Floats
from marqab.review.estimates import Estimate, Tally, estimate, fit_slope, share_found
from marqab.review.figures import FEWEST_LABELS

DEV = Path(__file__).resolve().parents[2] / "shared" / "corpora" / "dev"
RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
LEAST_COVERAGE, MOST_WIDTH = 0.93, 0.85
POST = np.dtype([("hate", bool), ("dialect", "U12"), ("flagged", bool), ("score", float)])


def scored_rows(folder: Path) -> np.ndarray:
    lines = (
        line for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().splitlines()
    )
    if not (rows := [row for row in map(json.loads, lines) if "hate" in row]):
        sys.exit(f"No row in {folder} has a hate label: name the corpora with --corpora.")
    results = Classifier().classify([row["text"] for row in rows])
    print(f"{len(rows):,} rows, scored by {results[0]['model']}")
    scored = [
        (row["hate"], result["dialect"], result["hate"], result["scores"]["hate"])
        for row, result in zip(rows, results, strict=True)
        if result["label"] != "unassessed"
    ]
    return np.array(scored, POST)


def stream(rows: np.ndarray, size: int, rate: float, random: np.random.Generator) -> np.ndarray:
    hateful = round(size * rate)
    parts = (rows[rows["hate"]], hateful), (rows[~rows["hate"]], size - hateful)
    return np.concatenate([random.choice(*part) for part in parts])


def audits(
    posts: np.ndarray, labels: int, trials: int, random: np.random.Generator
) -> tuple[list[design.Stratum], Tally]:
    """Many audits of one stream, each drawn as Marqab draws it."""
    strata, members = design.stratify(posts["dialect"], posts["flagged"], posts["score"], labels)
    sizes = np.array([stratum.size for stratum in strata])
    hateful = np.array([posts["hate"][indices].sum() for indices in members])
    orders = (design.serving_order(strata, labels, random) for _ in range(trials))
    drawn = np.array([np.bincount(order, minlength=len(strata)) for order in orders])
    positive = random.hypergeometric(hateful, sizes - hateful, drawn)
    scores = np.array([stratum.score for stratum in strata])
    return strata, Tally(1.0 * sizes, scores, 1.0 * drawn, 1.0 * positive, 0.0 * drawn)


def covers(found: Estimate, truth: float) -> np.ndarray:
    return (found.low <= truth) & (truth <= found.high)


def wilson_width(rate: float, labels: int) -> float:
    """The mean over every count that a simple random sample could give."""
    widths = [high - low for _, low, high in (share(k, labels) for k in range(labels + 1))]
    return float(binom.pmf(np.arange(labels + 1), labels, rate) @ widths)


def by_dialect(
    posts: np.ndarray, strata: list[design.Stratum], tally: Tally, slope: Floats
) -> dict[str, float]:
    """Coverage in each dialect, over the audits that show it, where at least a tenth of them do."""
    coverage = {}
    for dialect in np.unique(posts["dialect"]):
        part = tally.only(np.array([stratum.dialect == dialect for stratum in strata]))
        if (shown := part.answered.sum(-1) >= FEWEST_LABELS).mean() >= 0.1:
            truth = posts["hate"][posts["dialect"] == dialect].mean()
            coverage[str(dialect)] = float(covers(estimate(part, slope), truth)[shown].mean())
    return coverage


def quality(
    posts: np.ndarray, strata: list[design.Stratum], tally: Tally, slope: Floats
) -> tuple[float, float]:
    """The coverage of precision and of recall."""
    flagged = np.array([stratum.flagged for stratum in strata])
    shares = [estimate(tally.only(part), slope) for part in (flagged, ~flagged)]
    found, missed = (
        Estimate(*np.multiply(each, tally.sizes[part].sum()))
        for each, part in zip(shares, (flagged, ~flagged), strict=True)
    )
    precision = covers(shares[0], posts["hate"][posts["flagged"]].mean())
    recall = covers(share_found(found, missed), posts["flagged"][posts["hate"]].mean())
    return float(precision.mean()), float(recall.mean())


def useless_model(
    posts: np.ndarray, labels: int, trials: int, random: np.random.Generator
) -> float:
    """Coverage when the scores say nothing, because the truth is shuffled among the posts."""
    shuffled = posts.copy()
    shuffled["hate"] = random.permutation(posts["hate"])
    _, tally = audits(shuffled, labels, trials, random)
    return float(covers(estimate(tally, fit_slope(tally)), posts["hate"].mean()).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=DEV)
    for name, default in (("size", 200_000), ("labels", 300), ("trials", 4000), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--days", type=int, default=200, help="of each scene of threads")
    parser.add_argument("--threads-only", action="store_true")
    parser.add_argument("--runs", type=int, default=1000, help="of each standing audit")
    parser.add_argument("--standing-only", action="store_true")
    options = parser.parse_args()
    if options.standing_only:
        sys.exit(int(not standing_audit.report(options.runs, np.random.default_rng(options.seed))))
    threads_met = threads.report(options.days, np.random.default_rng(options.seed))
    if options.threads_only:
        sys.exit(int(not threads_met))
    start, rows, missed = time.perf_counter(), scored_rows(options.corpora), False
    random = np.random.default_rng(options.seed)
    print("true  flagged  estimate  coverage  width  precision  recall  useless  by dialect")
    for rate in RATES:
        posts = stream(rows, options.size, rate, random)
        strata, tally = audits(posts, options.labels, options.trials, random)
        slope = fit_slope(tally)
        found = estimate(tally, slope)
        coverage, dialects = covers(found, rate).mean(), by_dialect(posts, strata, tally, slope)
        width = (found.high - found.low).mean() / wilson_width(rate, options.labels)
        precision, recall = quality(posts, strata, tally, slope)
        useless = useless_model(posts, options.labels, options.trials, random)
        print(
            f"{rate:4.0%}  {posts['flagged'].mean():7.1%}  {found.value.mean():8.2%}  "
            f"{coverage:8.1%}  {width:5.2f}  {precision:9.1%}  {recall:6.1%}  {useless:7.1%}  "
            + ", ".join(f"{name} {value:.1%}" for name, value in dialects.items())
        )
        missed |= min([coverage, *dialects.values()]) < LEAST_COVERAGE or width > MOST_WIDTH
    print("Width is a share of Wilson's on a simple random sample. After it, all is coverage.")
    print(f"Targets: coverage {LEAST_COVERAGE:.0%}, width {MOST_WIDTH}.", end=" ")
    print(f"{'Missed' if missed else 'Met'}, in {time.perf_counter() - start:.0f} s.")
    standing_met = standing_audit.report(options.runs, random)
    sys.exit(int(missed or not threads_met or not standing_met))


if __name__ == "__main__":
    main()
