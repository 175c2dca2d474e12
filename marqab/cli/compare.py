"""The command that runs the literature's systems on a labelled corpus."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from marqab.cli.common import TableOrJson
from marqab.cli.output import print_json, print_table, printable, say
from marqab.errors import MarqabError, require_extra

app = typer.Typer()

Names = list[str] | None


@app.command()
def compare(
    files: Annotated[list[Path], typer.Argument(help="Labelled files, taken as one corpus.")],
    paper: Annotated[
        str | None, Option(help="Start from adhar, so-hateful, awane, abmm or dziriofn.")
    ] = None,
    system: Annotated[
        Names, Option(help="A system, such as svm, svm:chars, bilstm, encoder:HUB_ID or all.")
    ] = None,
    features: Annotated[
        Names, Option(help="counts, words, chars, tfidf, words-tfidf or chars-tfidf.")
    ] = None,
    encoder: Annotated[str | None, Option(help="The hub id or folder to fine-tune.")] = None,
    label: Annotated[Names, Option(help="The label or column to predict.")] = None,
    text_column: Annotated[str | None, Option(help="The column that holds the text.")] = None,
    clean: Annotated[
        Names,
        Option(help="links, handles, hashtags, normalise, punctuation, non-arabic or stop-words."),
    ] = None,
    oversample: Annotated[
        bool, Option("--oversample", help="Even out the classes of the training part.")
    ] = False,
    test: Annotated[Path | None, Option(help="Test on this file instead of a part.")] = None,
    test_share: Annotated[
        float | None, Option(min=0.01, max=0.8, help="The share held out. Default: 0.2.")
    ] = None,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate instead.")] = None,
    dialect_input: Annotated[
        bool, Option("--dialect-input", help="Give each system the text's dialect too.")
    ] = False,
    dialect_matrix: Annotated[
        bool, Option("--dialect-matrix", help="Also train on each dialect and test on each.")
    ] = False,
    epochs: Annotated[int | None, Option(min=1, help="For networks and encoders.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31, help="Fixes the split and training.")] = 0,
    save: Annotated[Path | None, Option(help="Save the best system, for MARQAB_MODEL.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The report's folder.")] = Path(
        "comparison"
    ),
    format: TableOrJson = "table",
) -> None:
    """Train and test the literature's systems on a labelled corpus, and write a report."""
    require_extra("train")
    from marqab.compare import experiment
    from marqab.compare.report import write_report
    from marqab.compare.setups import choose_setup
    from marqab.settings import load_settings

    setup = choose_setup(
        paper,
        names=system,
        features=features,
        encoder=encoder,
        labels=label,
        cleaning=clean,
        oversample=oversample,
        test_share=test_share,
        folds=folds,
        epochs=epochs,
        dialect_input=dialect_input,
        dialect_matrix=dialect_matrix,
        seed=seed,
    )
    # Whatever can be refused is refused before the hours of training.
    setup.systems()
    if save and save.exists() and any(save.iterdir()):
        raise MarqabError(f"{save} is not empty: choose another folder for --save.")
    if test and (folds or test_share):
        raise MarqabError("With --test, leave out --folds and --test-share.")
    rows = [row for file in files for row in _read(file, text_column)]
    if label:
        setup = replace(setup, labels=tuple(_key_of(name, rows) for name in label))
    if test:
        setup = replace(setup, test_share=None, baseline_folds=0)
        rows = [{**row, "split": "train"} for row in rows]
        rows += [{**row, "split": "test"} for row in _read(test, text_column)]
    output.mkdir(parents=True, exist_ok=True)
    with _progress() as progress:
        results = experiment.compare(rows, setup, save, load_settings().device, progress)
    results["files"] = [file.name for file in [*files, test] if file]
    page = write_report(results, output)
    _present(results, format)
    say(f"The report is {page}." + (f" Saved {results['saved']} in {save}." if save else ""))


def _read(file: Path, text_column: str | None) -> Iterator[dict[str, Any]]:
    from marqab.files.labelled import read_labelled
    from marqab.files.records import ReadOptions

    return read_labelled(file, ReadOptions(text_column=text_column), on_reject=say)


def _key_of(column: str, rows: list[dict[str, Any]]) -> str:
    from marqab.files.labelled import label_key

    return column if any(column in row for row in rows) else label_key(column)


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("")

        def show(name: str, done: int, total: int) -> None:
            if not done and not console.is_terminal:
                say(f"Training {name}")
            bar.update(task, description=escape(printable(name)), completed=done, total=total)

        yield show


def _present(results: dict[str, Any], format: str) -> None:
    from marqab.compare.report import summary

    systems = [system for task in results["tasks"] for system in task["systems"]]
    problems = list(dict.fromkeys(system["problem"] for system in systems if "problem" in system))
    if not (rows := summary(results)):
        raise MarqabError(problems[0])
    if format == "json":
        print_json(results)
    else:
        print_table(rows, list(rows[0]))
    notes = [note for part in (results, *results["tasks"]) for note in part["notes"]]
    for note in dict.fromkeys([*notes, *(f"Not run: {problem}" for problem in problems)]):
        say(note)
