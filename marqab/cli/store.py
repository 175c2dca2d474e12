"""Commands that maintain the store: rescoring and recounting."""

from typing import TYPE_CHECKING

import typer

from marqab.cli.common import opened_store, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.progress import progress_bar
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters

app = typer.Typer()
rollups = typer.Typer(help="Check the counts behind the rates.", no_args_is_help=True)
app.add_typer(rollups, name="rollups")


@app.command()
@with_filters
def rescore(filters: "Filters") -> None:
    """Score stored posts again with the model now in use. Run it again to resume."""
    from marqab.jobs.rescore import rescore as rescore_posts
    from marqab.jobs.rescore import scored_by_others
    from marqab.stream.process import CurrentClassifier

    with store_for(filters) as store, progress_bar("Rescoring") as progress:
        classifier = CurrentClassifier(store)()
        done = rescore_posts(store, classifier, filters, progress)
        _, cleared = scored_by_others(store, filters, classifier.name)
    print(f"Rescored {done:,} posts with {classifier.name}.")
    if cleared:
        print(
            f"Posts that keep another model's scores, as retention cleared their text: {cleared:,}."
        )


@rollups.command("check")
def check_rollups() -> None:
    """Compare the rollups with a recount of the posts, and fail if they differ."""
    from marqab.storage.write import recount

    with opened_store() as store:
        found = recount.check_rollups(store)
    if found.wrong:
        raise MarqabError(
            f"{found.wrong:,} rollups differ from a recount: run `marqab rollups rebuild`."
        )
    print(f"All {found.rollups:,} rollups equal a recount of {found.posts:,} posts.")


@rollups.command("rebuild")
def rebuild_rollups() -> None:
    """Count the posts again and rewrite the rollups that differ."""
    from marqab.storage.write import recount

    with opened_store() as store:
        found = recount.check_rollups(store, repair=True)
    print(f"Recounted {found.posts:,} posts and corrected {found.wrong:,} rollups.")
