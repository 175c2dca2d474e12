"""Commands that read and write files."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from marqab.cli.common import store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, printable, say
from marqab.cli.progress import progress_bar
from marqab.cli.read_options import with_read_options
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.files.records import Reading, ReadOptions
    from marqab.jobs.importing import Summary
    from marqab.settings import Settings
    from marqab.storage.query.filters import Filters

app = typer.Typer()

Format = Annotated[
    str | None,
    Option(help="jsonl, json, csv, tsv, xlsx or parquet. Default: by the output's name, or jsonl."),
]
Output = Annotated[Path | None, Option("--output", "-o", help="A file. Default: stdout.")]


@app.command("import")
@with_read_options(whole_posts=True)
def import_files(
    files: Annotated[list[str], Argument(help="Tables, tool exports or saved pages; - is stdin.")],
    watch: Annotated[str | None, Option(help="Count the posts under this watch.")] = None,
    dataset: Annotated[str | None, Option(help="The dataset to add the files to.")] = None,
    preview: Annotated[
        bool, Option("--preview", help="Show how each file would be read, and store nothing.")
    ] = False,
    format: Annotated[Literal["text", "json"], Option(help="How to print the summary.")] = "text",
    *,
    options: "ReadOptions",
) -> None:
    """Store and classify files."""
    from contextlib import closing
    from dataclasses import asdict, replace

    from marqab.files.output.replacing import unwinding_on_signals
    from marqab.files.records import FileError
    from marqab.jobs.importing import Summary, import_file, preview_file
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store
    from marqab.stream.sinks import open_sink

    settings = load_settings()
    options = replace(options, timezone=options.timezone or settings.timezone)
    if preview:
        with unwinding_on_signals(), closing(_on_disk(files, settings)) as sources:
            return print_json([asdict(preview_file(path, options, name=n)) for path, n in sources])
    summaries, failed = [], False
    with (
        unwinding_on_signals(),
        open_store(settings) as store,
        closing(open_sink(settings, store)) as sink,
        closing(_on_disk(files, settings)) as sources,
    ):
        run = partial(import_file, store, sink, options=options, watch=watch, dataset=dataset)
        for path, name in sources:
            summary = Summary(name)
            try:
                with progress_bar(Path(name).name) as progress, _saying_what_stays(summary):
                    rejecter = _rejecter(name)
                    run(path, name=name, progress=progress, on_reject=rejecter, summary=summary)
            except FileError as error:
                say(f"Error: {error}")
                failed = True
                continue
            failed |= 0 < summary.rejected == summary.rows - summary.empty
            summaries.append(summary.as_dict())
            if format == "text":
                _report(summary)
    if format == "json":
        print_json(summaries)
    raise typer.Exit(int(failed))


@app.command()
@with_read_options(whole_posts=False)
def classify(
    file: Annotated[str | None, Argument(help="Any file that import reads; - is stdin.")] = None,
    text: Annotated[list[str] | None, Option(help="A text to classify; may be repeated.")] = None,
    format: Format = None,
    output: Output = None,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="In JSON, add the file's own columns as `row`.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that drive each result.")
    ] = False,
    experimental: Annotated[
        bool, Option("--experimental", help="Add the labels that are not yet reliable.")
    ] = False,
    model: Annotated[str | None, Option(help="A model folder or hub id.")] = None,
    *,
    options: "ReadOptions",
) -> None:
    """Give one result for each row, in order, and store nothing.

    The table formats give the file's own columns with the results beside them.
    """
    if (file is None) == (not text):
        raise MarqabError("Give either a file (- for stdin) or --text.")
    if file and output and output.resolve() == Path(file).resolve():
        raise MarqabError(
            f"Writing to {output} would replace the file being read; choose a new name."
        )
    from marqab.classifiers.classifier import Classifier
    from marqab.jobs.classifying import Classification
    from marqab.settings import load_settings
    from marqab.storage.model_in_use import model_in_use, spellings_in_use

    format, settings = _chosen_format(format, output), load_settings()
    with _input(file, text or [], options) as reading, _output(output, format) as stream:
        classifier = Classifier(model or model_in_use(settings), settings.device)
        classifier.use_spellings(spellings_in_use(settings))
        score = partial(classifier.classify, explain=explain, experimental=experimental)
        job = Classification(reading, score, _rejecter(file or "--text"))
        job.write(stream, format, is_pipe=file == "-", keep_columns=keep_columns)
    raise typer.Exit(int(0 < job.rejected == job.rows))


@app.command()
@with_filters
def export(
    format: Format = None,
    output: Output = None,
    corpus: Annotated[
        bool, Option("--corpus", help="For sharing: no ids or authors, and contacts masked.")
    ] = False,
    *,
    filters: "Filters",
) -> None:
    """Write stored posts with their results."""
    from marqab.jobs.caveats import caveats
    from marqab.jobs.exporting import export_posts

    format = _chosen_format(format, output)
    with store_for(filters) as store, _output(output, format) as stream:
        count = export_posts(store, stream, filters, format, corpus)
        notes = caveats(store, filters)
    say("\n".join([f"Posts exported: {count}.", *notes]))


def _chosen_format(format: str | None, output: Path | None) -> str:
    from marqab.files.output.writers import FORMATS, check_format

    suffix = output.suffix.lower().removeprefix(".") if output else ""
    # JSON under the name of a workbook or an archive would open in nothing.
    is_named = suffix in (*FORMATS, "xls", "xlsm", "ods", "zip", "gz")
    chosen = format.lower() if format else suffix if is_named else "jsonl"
    check_format(chosen)
    return chosen


@contextmanager
def _input(file: str | None, texts: list[str], options: "ReadOptions") -> Iterator["Reading"]:
    if file is None:
        from marqab.files.records import Reading, text_row

        rows = (text_row(place, text, {"text": text}) for place, text in enumerate(texts, 1))
        yield Reading(kind="text", unit="text", rows=rows, columns=["text"])
        return
    from marqab.files.reader import open_rows

    with open_rows(sys.stdin.buffer if file == "-" else file, options) as reading:
        yield reading


@contextmanager
def _output(path: Path | None, format: str) -> Iterator[IO[bytes]]:
    from marqab.files.output.replacing import replacing

    if path and str(path) != "-":
        with replacing(path) as stream:
            yield stream
    elif format in ("xlsx", "parquet") and sys.stdout.isatty():
        raise MarqabError(f"A terminal cannot show {format}; name a file with -o.")
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _on_disk(names: list[str], settings: "Settings") -> Generator[tuple[Path, str], None, None]:
    """An import reads its file twice, so a pipe is first copied into the data folder."""
    import shutil
    from contextlib import nullcontext
    from tempfile import TemporaryDirectory

    for name in names:
        if name != "-" and not Path(name).is_fifo():
            yield Path(name), name
            continue
        with TemporaryDirectory(dir=settings.folder("uploads")) as folder:
            path = Path(folder, "piped")
            pipe = nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")  # noqa: SIM115
            with pipe as source, path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            yield path, "stdin"


def _rejecter(name: str) -> Callable[[str], None]:
    return lambda problem: say(f"{name}: rejected {problem}.")


@contextmanager
def _saying_what_stays(summary: "Summary") -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if summary.number:
            undo = f'marqab dataset remove "{summary.dataset}" --import {summary.number}'
            say(f"{summary.file}: stopped part-way. New posts kept: {summary.new}.")
            say(f"Run the command again to add the rest, or undo it with: {undo}")
        elif not isinstance(error, Exception):
            say(f"{summary.file}: stopped. New posts kept: 0.")
        raise


def _report(summary: "Summary") -> None:
    used = ", ".join(f'{role} from "{column}"' for role, column in summary.fields.items())
    dataset = f', into the dataset "{summary.dataset}"' if summary.dataset else ""
    say(f"{summary.file}: read as {summary.kind}{used and f' ({used})'}{dataset}.")
    for note in summary.notes:
        say(f"{summary.file}: {note}")
    forgotten = f", {summary.forgotten} erased earlier and left out" if summary.forgotten else ""
    counts = (
        f"{summary.rows} rows: {summary.new} new, {summary.stored} already stored, "
        f"{summary.empty} empty, {summary.rejected} rejected{forgotten}."
    )
    print(printable(f"{summary.file}: {counts}"), flush=True)
