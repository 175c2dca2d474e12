"""How `collect` and `browse` show their progress and their results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.crawlers.target import Target
    from marqab.crawlers.visit import Report
    from marqab.jobs.collecting import Collection


@contextmanager
def status_line(first: str) -> Iterator[Callable[[str], None]]:
    """One line that is rewritten in a terminal, and a line each time elsewhere."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(first) as status:
        yield (lambda text: status.update(Text(text))) if sys.stderr.isatty() else say


def run_with_progress(collection: "Collection") -> list[tuple["Target", "Report"]]:
    visits: list[tuple[Target, Report]] = []
    with status_line("Opening") as show:
        collection.on_progress = lambda report: show(_progress(report, len(visits)))
        collection.on_wait = lambda until: show(f"Rate limit: waiting until {until:%H:%M} UTC.")
        for visit in collection.run():
            visits.append(visit)
    return visits


def _progress(report: "Report", number: int) -> str:
    if not report.thread_id:
        return f"Listed {report.posts} posts"
    total = "" if report.advertised is None else f" of {report.advertised}"
    return f"Thread {max(number, 1)}: {report.collected}{total} comments"


def coverage_in_words(threads: list["Report"]) -> str:
    """Threads that advertise no count stay out of the share, or they would hide what was missed."""
    counted = [thread for thread in threads if thread.advertised is not None]
    got = sum(min(thread.collected, thread.advertised or 0) for thread in counted)
    shown = sum(thread.advertised or 0 for thread in counted)
    others = sum(thread.collected for thread in threads if thread.advertised is None)
    if not counted:
        return f"Collected {others} comments; no count was advertised."
    rest = f", and {others} where no count was advertised" if others else ""
    share = f" ({coverage_share(got, shown)})" if shown else ""
    return f"Collected {got} of {shown} advertised comments{share}{rest}."


def print_visits(visits: list[tuple["Target", "Report"]], format: str) -> None:
    rows = [_row(target, report) for target, report in visits]
    if format == "json":
        print_json(rows)
    elif any(report.posts for _, report in visits):
        print_table(rows, ("url", "posts", "collected", "advertised", "coverage", "outcome"))
        threads = [report for _, report in visits if report.thread_id]
        print(coverage_in_words(threads))
    notes = {row["outcome"]: f"{row['message']} {row['advice']}".strip() for row in rows}
    # One deleted post in a list is not the command's failure.
    minor = ("gone", "refused") if visits[0][1].outcome.ok else ()
    failure = next(
        (r.outcome for _, r in visits if not r.outcome.ok and r.outcome not in minor), ""
    )
    for outcome, note in notes.items():
        if note and outcome != failure:
            say(note)
    if failure:
        raise MarqabError(f"{failure}: {notes[failure]}")


def _row(target: "Target", report: "Report") -> dict[str, Any]:
    names = ("outcome", "message", "thread_id", "posts", "requests", "gaps", "ordering", "sections")
    row = {"platform": target.platform, "url": target.url}
    row |= {name: getattr(report, name) for name in (*names, "ignored", "official")}
    return row | {
        "advice": report.outcome.advice(target.platform),
        "advertised": report.advertised,
        "collected": report.collected if report.thread_id else None,
        "coverage": coverage_share(report.collected, report.advertised) or None,
    }


def coverage_share(collected: int, advertised: int | None) -> str:
    # Rounded down, so that 100% means all.
    return f"{min(100, 100 * collected // advertised)}%" if advertised else ""
