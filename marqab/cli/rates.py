"""`marqab rates`, and how it lays its rows out."""

import sys
from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli.common import opened_store
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError
from marqab.labels import HATE_DEFINITION

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters

app = typer.Typer()

_SPLITS = (
    "dialect, platform, watch, category, script, model, subject, tag, "
    "minute, quarter, hour, day, week, month or total."
)
_FORMATS = ("table", "json", "csv")
_FLAGGED = (
    "Rates are the share of collected posts that the model flags, with a 95% interval for "
    "sampling alone. The model's errors differ by dialect, so they are not true rates, and they "
    "describe no people or country. Unassessed posts have no words or are in another language."
)
_NOT_VALIDATED = (
    "Not validated: half these posts or more are in a dialect or script on which the model's hate "
    "label has not been measured, so go by the offensive rate beside it."
)
_TIME_FORMATS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m"}

Row = dict[str, Any]


@app.command()
@with_filters
def rates(
    filters: "Filters",
    zone: tzinfo,
    by: Annotated[str, typer.Option(help=_SPLITS)] = "dialect",
    format: Annotated[str, typer.Option(help="table, json or csv.")] = "table",
) -> None:
    """Show the share of posts flagged as hate, with counts and 95% intervals."""
    from marqab.jobs.rates import rate_report
    from marqab.storage.query.choices import check_names

    if format not in _FORMATS:
        raise MarqabError(f"{format!r} is not a format: choose from {', '.join(_FORMATS)}.")
    with opened_store() as store:
        check_names(store, filters)
        _print_rates(rate_report(store, filters, by, zone), by, format)


def _print_rates(rows: list[Row], by: str, format: str) -> None:
    """Notes go to stderr beside JSON and CSV, so that stdout holds only the data."""
    if format == "table" and rows:
        lines = [_line(row, by) for row in rows]
        print_table(lines, list(dict.fromkeys(name for line in lines for name in line)))
    elif format == "json":
        print_json([_with_iso_times(row, by) for row in rows])
    elif format == "csv":
        _print_csv([_with_iso_times(row, by) for row in rows], by)
    if not rows:
        say("No posts match. Bring some in with `marqab import` or `marqab collect`.")
    for note in _notes(rows) if rows else ():
        print(note, end="\n\n") if format == "table" else say(note)


def _notes(rows: list[Row]) -> list[str]:
    notes = [_FLAGGED, HATE_DEFINITION]
    if not all(row["validated"] for row in rows):
        notes.append(_NOT_VALIDATED)
    if audits := {row["corrected"]["audit"] for row in rows if "corrected" in row}:
        notes.append(f"Corrected rates come from the audit {', '.join(sorted(audits))}.")
    models = sorted({model for row in rows for model in row["models"]})
    if len(models) > 1:
        notes.append(f"These figures mix models ({', '.join(models)}); `marqab rescore` ends that.")
    elif models:
        notes.append(f"Model: {models[0]}.")
    return notes


def _line(row: Row, by: str) -> Row:
    when = "start" in row and row["start"].strftime(_TIME_FORMATS.get(by, "%Y-%m-%d %H:%M"))
    line = {by: when or row.get(by, "all"), "posts": f"{row['posts']:,}"}
    if row["posts"]:
        mark = "" if row["validated"] else "\nnot validated"
        line["hate"] = f"{row['hate']:,}"
        line["hate_rate"] = _interval(row["hate_rate"], row["low"], row["high"]) + mark
        line["on_identity"] = f"{row['identity_rate']:.1%}"
        line["political"] = f"{row['political_rate']:.1%}"
        line["offensive"] = f"{row['offensive_rate']:.1%}"
    else:
        line |= dict.fromkeys(("hate", "hate_rate", "on_identity", "political", "offensive"), "-")
    line["unassessed"] = f"{row['unassessed']:,}"
    if corrected := row.get("corrected"):
        hate = corrected.get("hate")
        figures = hate and (hate["value"], hate["low"], hate["high"])
        line["corrected_hate"] = _interval(*figures) if figures else "too few labels"
    return line


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({low * 100:.1f}-{high * 100:.1f})"


def _with_iso_times(row: Row, by: str) -> Row:
    if "start" not in row:
        return row
    start = row["start"].isoformat()
    name = row["start"].strftime(_TIME_FORMATS[by]) if by in _TIME_FORMATS else start
    return {by: name} | row | {"start": start, "end": row["end"].isoformat()}


def _print_csv(rows: list[Row], by: str) -> None:
    from marqab.files.output.writers import write_table
    from marqab.jobs.rates import flattened

    rows = list(map(flattened, rows))
    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_table(sys.stdout.buffer, rows, columns or [by, "posts", "hate", "hate_rate"], "csv")
