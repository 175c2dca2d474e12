"""Commands for subjects and tags, by which posts and watches are grouped."""

from typing import Annotated

import typer

from marqab.cli.common import opened_store
from marqab.cli.output import print_table, say

app = typer.Typer()
subject = typer.Typer(help="Name who or what you follow in posts.", no_args_is_help=True)
tag = typer.Typer(help="Group watches, as by party or region.", no_args_is_help=True)
app.add_typer(subject, name="subject")
app.add_typer(tag, name="tag")


@subject.command("add")
def add_subject(
    name: str,
    spellings: Annotated[
        list[str] | None, typer.Argument(help="Words or phrases, besides the name.")
    ] = None,
    append: Annotated[bool, typer.Option("--append", help="Keep the spellings it has.")] = False,
) -> None:
    """Add a subject or replace its spellings, and find it in the posts already stored."""
    from marqab.jobs.caveats import caveats
    from marqab.storage.query import subjects
    from marqab.storage.query.filters import Filters
    from marqab.storage.query.listing import list_size

    with opened_store(create=True) as store:
        before = {each.name: each.spellings for each in subjects.list_subjects(store)}
        replace = bool(spellings) and not append
        saved = subjects.save_subject(store, name, spellings or (), apply=False, replace=replace)
        # Before the matching, which is long and may be interrupted.
        if dropped := sorted(set(before.get(saved.name, ())) - {saved.name, *saved.spellings}):
            say(f"These spellings were replaced: {', '.join(dropped)}. --append adds to them.")
        subjects.apply_subjects(store)
        mentions = Filters(subjects=(saved.name,))
        found, notes = list_size(store, mentions).posts, caveats(store, mentions)
    say("\n".join([f"{saved.name} is mentioned in {found:,} stored posts.", *notes]))


@subject.command("match")
def match_subjects() -> None:
    """Finish matching stored posts to subjects and groups, after an interruption."""
    from marqab.jobs.rescore import apply_spellings
    from marqab.storage.query.subjects import apply_subjects

    with opened_store() as store:
        apply_subjects(store)
        apply_spellings(store)
    say("Every stored post is matched.")


@subject.command("list")
def list_subjects() -> None:
    """Show the subjects and their spellings."""
    from marqab.storage.query import subjects

    with opened_store() as store:
        found = subjects.list_subjects(store)
    rows = [{"subject": each.name, "spellings": ", ".join(each.spellings)} for each in found]
    print_table(rows, ["subject", "spellings"])


@subject.command("remove")
def remove_subject(name: str) -> None:
    """Stop following a subject. The posts stay."""
    from marqab.storage.query import subjects

    with opened_store() as store:
        subjects.remove_subject(store, name)


@tag.command("set")
def set_tags(
    watch: str,
    tags: Annotated[list[str] | None, typer.Argument(help="None, to remove them all.")] = None,
) -> None:
    """Replace a watch's tags."""
    from marqab.storage.collection.tags import set_tags
    from marqab.storage.query.choices import check_names
    from marqab.storage.query.filters import Filters

    with opened_store(create=True) as store:
        check_names(store, Filters(watches=(watch,)))
        set_tags(store, watch, tags or ())


@tag.command("list")
def list_tags() -> None:
    """Show each tagged watch."""
    from marqab.storage.collection.tags import tags_by_watch

    with opened_store() as store:
        rows = [{"watch": w, "tags": ", ".join(t)} for w, t in tags_by_watch(store).items()]
    print_table(rows, ["watch", "tags"])
