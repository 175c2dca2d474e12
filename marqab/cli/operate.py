"""Commands that run and check a deployment."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say
from marqab.errors import MarqabError, require_extra

if TYPE_CHECKING:
    from marqab.jobs.doctor import Finding

app = typer.Typer()
letters = typer.Typer(help="See and retry records that a worker set aside.", no_args_is_help=True)
app.add_typer(letters, name="dead-letters")


_LARGEST = 2**63 - 1
Numbers = Annotated[
    list[int] | None, typer.Argument(min=1, max=_LARGEST, help="From `dead-letters list`.")
]


@app.command()
def worker(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve /healthz and /metrics here.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address for --port.")] = "127.0.0.1",
    stall_seconds: Annotated[
        float, typer.Option(min=2, help="Fail /healthz after this long with no progress.")
    ] = 120,
) -> None:
    """Classify and store posts from Kafka. Run several to go faster."""
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store
    from marqab.stream.logs import configure_logging
    from marqab.stream.process import Processor

    require_extra("kafka")
    from marqab.stream.broker import client_options
    from marqab.stream.worker import run_worker

    settings = load_settings()
    client_options(settings)
    configure_logging(settings.log_format)
    run_worker(Processor(open_store(settings)), (host, port) if port else None, stall_seconds)


@app.command()
def migrate() -> None:
    """Create or upgrade the database's tables, and the Kafka topic if there is a broker."""
    with opened_store(create=True) as store:
        say("The database is up to date.")
        if store.settings.kafka:
            require_extra("kafka")
            from marqab.stream.broker import open_topic

            partitions = open_topic(store.settings)
            say(f"The topic {store.settings.kafka_topic} has {partitions} partitions.")


@app.command()
def doctor(
    collect: Annotated[
        str | None,
        typer.Option(metavar="TARGET", help="Try one small visit instead, and store nothing."),
    ] = None,
    record: Annotated[Path, typer.Option(help="Where --collect writes its recording.")] = Path(
        "marqab-doctor.jsonl"
    ),
    format: TableOrJson = "table",
) -> None:
    """Check the store, model, broker, browser and sign-ins, and say how to fix each."""
    from marqab.jobs.doctor import examine
    from marqab.settings import load_settings

    findings = []
    for finding in _try_visit(collect, record) if collect else examine(load_settings()):
        findings.append(finding)
        if format == "table":
            print(printable(f"{finding.status:<8}{finding.check:<16}{finding.detail}"), flush=True)
    if format == "json":
        print_json([finding._asdict() for finding in findings])
    if any(finding.status == "failed" for finding in findings):
        raise typer.Exit(1)


def _try_visit(target: str, record: Path) -> Iterator["Finding"]:
    from marqab.crawlers.urls import parse_target
    from marqab.jobs.trial_visit import try_visit
    from marqab.settings import load_settings

    settings, parsed = load_settings(), parse_target(target)
    with record.open("w", encoding="utf-8") as file:
        yield from try_visit(settings, parsed, file)
    say(f"Nothing was stored. {record} holds no text, name, id or secret, so it is safe to send.")


@letters.command("list")
def list_letters(
    limit: Annotated[int, typer.Option(min=1, max=_LARGEST, help="The most to list.")] = 100,
    format: TableOrJson = "table",
) -> None:
    """List dead letters with their reasons, the newest first."""
    from marqab.storage.collection.dead_letters import LISTED, count_dead_letters, list_dead_letters

    with opened_store() as store:
        rows, total = list_dead_letters(store, limit), count_dead_letters(store)
    for row in rows:
        row["failed_at"] = row["failed_at"].isoformat(timespec="seconds")
    if format == "json":
        print_json(rows)
    elif rows:
        print_table(rows, LISTED)
    say(f"{len(rows):,} of {total:,} dead letters." if total else "There are no dead letters.")


@letters.command()
def show(number: Annotated[int, typer.Argument(min=1, max=_LARGEST)]) -> None:
    """Print a dead letter's message."""
    from marqab.storage.collection.dead_letters import read_dead_letter

    with opened_store() as store:
        print(printable(read_dead_letter(store, number).payload.decode(errors="backslashreplace")))


@letters.command()
def replay(numbers: Numbers = None) -> None:
    """Try these dead letters again, or all of them. Those that still fail are kept."""
    from marqab.storage.collection.dead_letters import list_dead_letters
    from marqab.stream import replay
    from marqab.stream.process import Processor

    with opened_store() as store:
        numbers = numbers or [row["id"] for row in list_dead_letters(store)]
        stored, failed = replay.replay(Processor(store), sorted(set(numbers)))
    say(f"Posts stored: {stored:,}.")
    if failed:
        raise MarqabError(f"Still failing: {failed:,}; `marqab dead-letters list` says why.")


@letters.command()
def drop(
    numbers: Numbers = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
) -> None:
    """Delete dead letters for good."""
    from marqab.storage.collection.dead_letters import drop_dead_letters, list_dead_letters

    if bool(numbers) == everything:
        raise MarqabError("Give either the numbers of the dead letters to delete, or --all.")
    with opened_store() as store:
        numbers = numbers or [row["id"] for row in list_dead_letters(store)]
        say(f"Dead letters deleted: {drop_dead_letters(store, numbers):,}.")
