"""Commands for the model's life cycle."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, say
from marqab.cli.read_options import with_read_options
from marqab.errors import MarqabError, require_extra

if TYPE_CHECKING:
    from marqab.classifiers.classifier import Classifier
    from marqab.files.records import ReadOptions
    from marqab.training.measuring.contest import Contest

app = typer.Typer()
model_app = typer.Typer(help="Show, promote or roll back the model.", no_args_is_help=True)
app.add_typer(model_app, name="model")

Files = Annotated[
    list[Path] | None,
    typer.Argument(help="Labelled files, or folders of them. Default: the team's reviews."),
]
LabelColumn = Annotated[str | None, typer.Option(help="The column of classes, by name or number.")]
Model = Annotated[str | None, typer.Option(help="A folder or hub id. Default: the model in use.")]


@app.command()
@with_read_options(whole_posts=False)
def train(
    options: "ReadOptions",
    files: Files = None,
    reviews: Annotated[
        bool, typer.Option("--reviews", help="Add the team's labels to the files.")
    ] = False,
    model_labels: Annotated[
        bool, typer.Option("--model-labels", help="Add those, and language models' labels too.")
    ] = False,
    model: Model = None,
    base: Annotated[str | None, typer.Option(help="Start from this hub encoder instead.")] = None,
    recipe: Annotated[str | None, typer.Option(help="Build by a recipe: its name or file.")] = None,
    distil: Annotated[
        bool, typer.Option("--distil", help="Make the encoder into a small, fast model.")
    ] = False,
    epochs: Annotated[
        float | None, typer.Option(min=0.01, help="Passes of an encoder over the rows.")
    ] = None,
    without: Annotated[list[str] | None, typer.Option(help="A corpus to leave out.")] = None,
    learn: Annotated[list[str] | None, typer.Option(help="A column of your own to learn.")] = None,
    label_column: LabelColumn = None,
    name: Annotated[str | None, typer.Option(help="The new model's name.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for it.")
    ] = None,
) -> None:
    """Continue the model with new labels, or build one from an encoder."""
    require_extra("train")
    from marqab.classifiers.loading import choose_device
    from marqab.settings import load_settings
    from marqab.training import recipe as recipes
    from marqab.training.corpora import data
    from marqab.training.corpora.guide_labels import with_guide_labels
    from marqab.training.measuring.contest import contest
    from marqab.training.train import train as run

    plan = recipes.choose(recipe, base, distil, epochs)
    rows = data.Sources(
        files or [], [*(without or []), *(plan.without if plan else [])], options, label_column
    ).read()
    if plan:
        rows = with_guide_labels(rows)
    if reviews or model_labels or not files:
        rows += data.team_rows(model_labels)
    divided = data.divide(rows, learn or [])
    say(f"Training on {len(divided.train):,} rows; {len(divided.held_back):,} are held back.")
    current, models = _classifier(model), load_settings().folder("models")
    name = name or (plan.name if plan else "team")
    card = run(divided, plan or current, name, output, models, choose_device())
    outcome = contest(current, _classifier(str(card.folder)), divided.held_back)
    _show(outcome)
    arguments = " ".join(f'"{path}"' for path in (card.folder, *(files or [])))
    command = f"marqab model promote {arguments}"
    if outcome.objection:
        say(f"Saved {card.name}, but it is not fit to promote: {outcome.objection}.")
        say(f"To use it all the same: {command} --force")
    else:
        say(f"Saved {card.name}. To use it: {command}")


@app.command()
@with_read_options(whole_posts=False)
def evaluate(
    options: "ReadOptions",
    files: Files = None,
    model: Model = None,
    label_column: LabelColumn = None,
    format: TableOrJson = "table",
) -> None:
    """Measure a model on labelled rows, leaving out any that it was trained on."""
    from marqab.training.corpora import data
    from marqab.training.corpora.guide_labels import held_back_under_guide
    from marqab.training.measuring import evaluate as figures
    from marqab.training.measuring.contest import unseen

    rows = data.Sources(files, (), options, label_column).read() if files else data.team_rows()
    classifier = _classifier(model)
    rows = held_back_under_guide(rows)
    fair = data.with_own_class(unseen(rows, classifier))
    if len(fair) < len(rows):
        say(f"Left out {len(rows) - len(fair):,} rows that the model was trained on.")
    results = classifier.classify((row["text"] for row in fair), experimental=True)
    tables = figures.evaluate(fair, results, classifier.card.heads)
    if not tables:
        raise MarqabError("There are no labelled rows, unseen by the model, to measure it on.")
    if format == "json":
        return print_json({"model": classifier.name} | tables)
    say(f"{classifier.name}; figures are percentages.")
    for title, table in tables.items():
        print(title.capitalize())
        print_table(table, list(table[0]))


@model_app.command()
def show(model: Model = None) -> None:
    """Print the model's name, thresholds, hidden labels, and how well it was measured to do."""
    from marqab.classifiers.card import load_card

    card = load_card(model or _in_use())
    facts = (
        "name",
        "folder",
        "thresholds",
        "experimental",
        "validated",
        "trained_on",
        "measured_model",
    )
    print_json(
        {fact: getattr(card, fact) for fact in facts} | {"measured": asdict(card)["measured"]}
    )


@model_app.command()
@with_read_options(whole_posts=False)
def promote(
    options: "ReadOptions",
    candidate: Annotated[str, typer.Argument(help="A model folder or hub id.")],
    files: Files = None,
    label_column: LabelColumn = None,
    force: Annotated[
        bool, typer.Option("--force", help="Promote it whatever the comparison shows.")
    ] = False,
) -> None:
    """Compare a model with the one in use on held-back labels, and switch if it is no worse."""
    from marqab.settings import load_settings
    from marqab.storage import promotion
    from marqab.storage.opening import open_store
    from marqab.training.corpora import data
    from marqab.training.measuring.contest import contest

    promotion.check_unpinned(settings := load_settings())
    rows = data.Sources(files, (), options, label_column).read() if files else data.team_rows()
    challenger = _classifier(candidate)
    outcome = contest(_classifier(None), challenger, rows)
    _show(outcome)
    if outcome.objection and not force:
        raise MarqabError(f"Not promoted: {outcome.objection}; --force overrides this.")
    with open_store(settings) as store:
        folder = Path(candidate).expanduser()
        promotion.promote(store, str(folder.resolve()) if folder.is_dir() else candidate)
    say(f"New posts now get {challenger.name}. `marqab rescore` gives it to stored ones.")


@model_app.command()
def rollback() -> None:
    """Go back to the model that was in use before the last promotion."""
    from marqab.storage.promotion import roll_back

    with opened_store() as store:
        say(f"New posts now get {roll_back(store) or 'the bundled model'}.")


def _in_use() -> str | None:
    from marqab.settings import load_settings
    from marqab.storage.model_in_use import model_in_use

    return model_in_use(load_settings())


def _classifier(model: str | None) -> "Classifier":
    """With the team's spellings, so that it is measured as it would run."""
    from marqab.classifiers.classifier import Classifier
    from marqab.settings import load_settings
    from marqab.storage.model_in_use import spellings_in_use

    classifier = Classifier(model or _in_use())
    classifier.use_spellings(spellings_in_use(load_settings()))
    return classifier


def _show(outcome: "Contest") -> None:
    if outcome.table:
        say(
            f"Macro-F1 and false positives, in percent, on {outcome.rows:,} held-back rows. "
            "Low to high is the 95% interval of the change."
        )
        print_table(outcome.table, list(outcome.table[0]))
    if outcome.verdict == "cannot tell":
        say("These labels cannot tell which model is better: the change may be chance.")
    else:
        say(f"The candidate is {outcome.verdict}, by more than chance would give.")
