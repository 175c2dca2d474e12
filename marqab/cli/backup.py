"""`backup` and `restore`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marqab.cli.common import opened_store
from marqab.cli.output import say
from marqab.cli.progress import progress_bar
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.settings import Settings

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, such as marqab.backup.")],
    unencrypted: Annotated[
        bool, typer.Option("--unencrypted", help="Use no passphrase, and leave out the key.")
    ] = False,
) -> None:
    """Save the whole store to one encrypted file, even while Marqab runs."""
    from marqab.files.output.replacing import replacing
    from marqab.storage.upkeep.backup import check_destination, write_backup

    with opened_store() as store:
        passphrase = None if unencrypted else _passphrase(store.settings, confirm=True)
        check_destination(store, file, passphrase)
        with replacing(file) as stream, progress_bar("Backing up") as progress:
            manifest = write_backup(store, stream, passphrase, progress)
    opening = "Anyone can read it." if unencrypted else "Only the passphrase opens it."
    say(f"Saved {manifest.rows['posts']:,} posts to {file}. {opening}")
    if not manifest.key:
        say("It has no pseudonym key: keep the key safe yourself.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file made by `marqab backup`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase whatever the store holds now.")
    ] = False,
) -> None:
    """Fill the store, SQLite or PostgreSQL, from a backup of either."""
    from marqab.alerts.lifecycle.erasure import erase_from_alerts
    from marqab.storage.upkeep.backup import restore_backup
    from marqab.storage.upkeep.backup_encryption import is_encrypted

    if not file.is_file():
        raise MarqabError(f"There is no backup file {file}.")
    with opened_store(create=True) as store:
        passphrase = _passphrase(store.settings, confirm=False) if is_encrypted(file) else None
        with progress_bar("Restoring") as progress:
            restored = restore_backup(
                store,
                file,
                passphrase,
                erase_from_alerts=erase_from_alerts,
                replace=replace,
                progress=progress,
            )
    say(f"Restored {restored.posts:,} posts.")
    if restored.forgotten:
        say(f"Left out {restored.forgotten:,} that were erased after the backup was made.")
    if not restored.has_key:
        say(
            "The store's pseudonym key is not in use here, so nothing can be collected or "
            "imported: set MARQAB_PSEUDONYM_KEY to it. If it is lost, alerts cannot be sent "
            "either, and authenticators must be set up again."
        )


def _passphrase(settings: "Settings", confirm: bool) -> str:
    if settings.backup_passphrase:
        return settings.backup_passphrase.get_secret_value()
    if not sys.stdin.isatty():
        raise MarqabError(
            "The backup needs a passphrase: set MARQAB_BACKUP_PASSPHRASE, or use a terminal."
        )
    return typer.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm, err=True)
