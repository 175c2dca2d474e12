"""`marqab rates`, and how it lays its rows out."""

import sys
from collections.abc import Mapping
from datetime import tzinfo
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli.common import store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, printable, say
from marqab.errors import MarqabError
from marqab.facets import SPLITS, STEPS
from marqab.labels import HATE_DEFINITION

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters
    from marqab.storage.query.rate import Rate
    from marqab.storage.store import Store

app = typer.Typer()

_BY = (
    f"{', '.join((*SPLITS, *STEPS))}, total or a kept column. Give it twice for pairs. "
    "Default: dialect."
)
_FORMATS = ("table", "json", "csv")
_FLAGGED = (
    "Rates are the share of collected posts that the model flags, with a 95% interval for "
    "sampling alone. The model's errors differ by dialect, so they are not true rates, and they "
    "describe no people or country. Unassessed posts have no words or are in another language."
)
_NOT_VALIDATED = (
    "Not validated: half these posts or more are of a kind on which the model's hate "
    "label has not been measured, so go by their offensive rate."
)
_ONCE = (
    "Once: the rate with each cluster of near-identical posts counted as one post. "
    "`marqab campaigns` lists them."
)
_MEASURED = (
    "Precision and recall are the model's for hate on identity, on test posts. "
    "A * marks those that were model-labelled."
)
_TIME_FORMATS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m"}
_SHOWN = ("hate", "identity", "political", "violence", "offensive")
# Only hate has a category, and only hate on identity a group: every row would repeat one figure.
_NOT_SPLIT = {"category": ("offensive",), "group": ("political", "offensive")}
_COLUMN_NAMES = {"identity": "on_identity"}


@app.command()
@with_filters
def rates(
    filters: "Filters",
    zone: tzinfo,
    by: Annotated[list[str] | None, typer.Option(help=_BY)] = None,
    sort: Annotated[str, typer.Option(help="A figure, such as identity: highest first.")] = "",
    format: Annotated[str, typer.Option(help="table, json or csv.")] = "table",
) -> None:
    """Show the share of posts flagged as hate, with counts and 95% intervals."""
    from marqab.jobs.caveats import caveats, future_posts
    from marqab.jobs.rates import RateReport, ranked

    if format not in _FORMATS:
        raise MarqabError(f"{format!r} is not a format: choose from {', '.join(_FORMATS)}.")
    by = by or ["dialect"]
    with store_for(filters) as store:
        rows = ranked(RateReport(store, filters, zone).by(*by), sort)
        missing = [*caveats(store, filters, by), future_posts(store, filters)]
        notes = _notes(store, filters, rows) if rows else []
    _print_rates(rows, by, format, [*notes, *filter(None, missing)])


def _print_rates(rows: "list[Rate]", by: list[str], format: str, notes: list[str]) -> None:
    """Notes go to stderr beside JSON and CSV, so that stdout holds only the data."""
    step = next((name for name in by if name in STEPS), "")
    if format == "table" and rows:
        hidden = {label for name in by for label in _NOT_SPLIT.get(name, ())}
        labels = [label for label in _SHOWN if label not in hidden]
        lines = [_line(row, step, labels) for row in rows]
        print_table(lines, list(dict.fromkeys(name for line in lines for name in line)))
    elif format == "json":
        print_json([_with_iso_times(row, step) for row in rows])
    elif format == "csv":
        _print_csv([_with_iso_times(row, step) for row in rows], by)
    if not rows:
        say("No posts match. Bring some in with `marqab import` or `marqab collect`.")
    for note in notes:
        print(printable(note), end="\n\n") if format == "table" else say(note)


def _notes(store: "Store", filters: "Filters", rows: "list[Rate]") -> list[str]:
    from marqab.jobs.rates import current_card
    from marqab.jobs.rescore import scored_by_others

    notes = [_FLAGGED, HATE_DEFINITION]
    if not all(row["validated"] for row in rows):
        notes.append(_NOT_VALIDATED)
    if any("copies_once" in row for row in rows):
        notes.append(_ONCE)
    if any("measured" in row for row in rows):
        notes.append(_MEASURED)
    if audits := {row["corrected"]["audit"] for row in rows if "corrected" in row}:
        notes.append(f"Corrected rates come from the audit {', '.join(sorted(audits))}.")
    models = sorted({model for row in rows for model in row["models"]})
    if len(models) > 1:
        waiting, cleared = scored_by_others(store, filters, current_card(store).name)
        cure = "; `marqab rescore` ends that" + " for the posts that have a text" * bool(cleared)
        cause = f": {cleared:,} posts keep their scores, as retention has cleared their text"
        notes.append(f"These figures mix models ({', '.join(models)}){cure if waiting else cause}.")
    elif models:
        notes.append(f"Model: {models[0]}.")
    return notes


def _line(row: "Rate", step: str, labels: list[str]) -> dict[str, Any]:
    from marqab.storage.query.rate import share_of

    line = _heading(row, step) | {"posts": f"{row['posts']:,}"}
    for label in labels:
        flagged, rate, low, high = share_of(row, label)
        if label == "hate":
            mark = "" if row["validated"] else "\nnot validated"
            line["hate"] = f"{flagged:,}" if row["posts"] else "-"
            line["hate_rate"] = _interval(rate, low, high) + mark if row["posts"] else "-"
        else:
            line[_COLUMN_NAMES.get(label, label)] = f"{rate:.1%}" if row["posts"] else "-"
        if label in (once := row.get("copies_once", {})).get("moved", ()):
            column = "hate_rate" if label == "hate" else _COLUMN_NAMES.get(label, label)
            line[column] += f"\n{share_of(once, label).rate:.1%} once"
    if measured := row.get("measured"):
        both = (measured[name] for name in ("precision", "recall"))
        shown = " / ".join("-" if figure is None else f"{figure:.0f}%" for figure in both)
        line["precision / recall"] = shown + "*" * measured["model_labelled"]
    line["unassessed"] = f"{row['unassessed']:,}"
    if row["hate_interaction_share"] is not None:
        line["hate's share of interactions"] = f"{row['hate_interaction_share']:.1%}"
    if corrected := row.get("corrected"):
        hate = corrected.get("hate")
        figures = hate and (hate["value"], hate["low"], hate["high"])
        line["corrected_hate"] = _interval(*figures) if figures else _lack(corrected)
    return line


def _lack(corrected: dict[str, Any]) -> str:
    if corrected.get("outdated"):
        return "posts changed since the audit"
    return f"too few labels: needs {corrected['more_labels']:,} more"


def _heading(row: "Rate", step: str) -> dict[str, Any]:
    """The values of the splits, which come before the figures."""
    heading: dict[str, Any] = {}
    for name, value in takewhile(lambda field: field[0] != "posts", row.items()):
        if name == "start":
            heading[step] = row["start"].strftime(_TIME_FORMATS.get(step, "%Y-%m-%d %H:%M"))
        elif name != "end":
            heading[name] = value
    return heading or {"total": "all"}


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({low * 100:.1f}-{high * 100:.1f})"


def _with_iso_times(row: "Rate", step: str) -> Mapping[str, Any]:
    if not step:
        return row
    start = row["start"].isoformat()
    name = row["start"].strftime(_TIME_FORMATS[step]) if step in _TIME_FORMATS else start
    return {step: name, **row, "start": start, "end": row["end"].isoformat()}


def _print_csv(rows: list[Mapping[str, Any]], by: list[str]) -> None:
    from marqab.files.output.writers import write_table
    from marqab.jobs.rates import flattened

    flat = list(map(flattened, rows))
    columns = list(dict.fromkeys(name for row in flat for name in row))
    write_table(sys.stdout.buffer, flat, columns or [*by, "posts", "hate", "hate_rate"], "csv")
