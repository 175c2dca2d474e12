"""Commands that measure the true rate of hate with a random sample."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from marqab.cli.common import TableOrJson, opened_store, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters

app = typer.Typer(help="Measure the true rate of hate by labelling a sample.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The name of the project or audit.")]
_MAIN = ("dialect", "posts", "labels", "skipped", "flagged", "hate", "more_labels")
_FURTHER = ("identity_hate", "political", "offensive", "precision", "recall")


@app.command()
def standing(
    per_day: Annotated[int, Option(help="How many posts to serve each day.")] = 20,
    reviewers: Annotated[int, Option(help="How many people label each post.")] = 1,
) -> None:
    """Start the running sample that gives any view its true rate, or change its pace."""
    from marqab.review.projects import summary
    from marqab.review.standing import start_standing

    with opened_store(create=True) as store:
        waiting = summary(store, start_standing(store, per_day, reviewers))["open"]
    say(
        f"{waiting:,} posts wait for a label, and {per_day:,} will be added a day. "
        "Label them under Review, in marqab serve."
    )


@app.command()
@with_filters
def start(
    name: Name,
    filters: "Filters",
    size: Annotated[int, Option(help="How many posts to label.")] = 300,
    reviewers: Annotated[int, Option(help="How many people label each post.")] = 1,
) -> None:
    """Start a one-off audit: freeze the posts that the filters choose, and draw a sample."""
    from marqab.review.audits import audit_of, start_audit

    with store_for(filters) as store:
        audit = audit_of(start_audit(store, name, filters, size, reviewers))
    posts = sum(row["posts"] for row in audit["counts"])
    say(f"Drew {audit['size']:,} of {posts:,} posts. Label them under Review, in marqab serve.")


@app.command()
@with_filters
def extend(
    name: Name,
    filters: "Filters",
    more: Annotated[int, Option(min=1, help="How many posts to add.")] = 300,
) -> None:
    """Serve more posts, to narrow the interval. For the standing audit, filters choose a view."""
    from marqab.review.audits import extend_audit

    with store_for(filters) as store:
        say(f"The audit now has {extend_audit(store, name, more, filters):,} posts.")


@app.command()
@with_filters
def show(name: Name, filters: "Filters", format: TableOrJson = "table") -> None:
    """Show the corrected rates, with the model's precision and recall."""
    from marqab.review.corrected import report_of
    from marqab.storage.review.projects import get_project

    with store_for(filters) as store:
        report = report_of(store, get_project(store, name), filters)
    if format == "json":
        return print_json(report)
    if not report["overall"]:
        return say("No assessed post passes these filters.")
    rows = [
        _shown(name, row) for name, row in {"all": report["overall"], **report["dialects"]}.items()
    ]
    print_table(rows, _MAIN)
    if measured := [row for row in rows if row["enough"]]:
        print_table(measured, ("dialect", *_FURTHER))
    frozen = f", frozen on {at:%Y-%m-%d %H:%M} UTC" if (at := report.get("frozen_at")) else ""
    say(
        f"Scored by {report['model']}{frozen}. In brackets are 95% intervals. More labels: those "
        "that would halve the interval, or give a first figure."
    )


def _shown(dialect: str, row: dict[str, Any]) -> dict[str, Any]:
    figures = {name: _interval(row[name]) for name in ("hate", *_FURTHER)}
    return row | figures | {"dialect": dialect, "flagged": f"{row['flagged']:.1%}"}


def _interval(figure: dict[str, float] | None) -> str:
    return "{value:.1%} ({low:.1%}-{high:.1%})".format(**figure) if figure else "too few labels"
