"""Commands that manage who may use the server: accounts and tokens."""

from typing import TYPE_CHECKING, Annotated

import typer

from marqab.cli.common import opened_store
from marqab.cli.output import print_table, printable, say
from marqab.errors import NotFoundError

if TYPE_CHECKING:
    from marqab.storage.store import Store

app = typer.Typer()
accounts = typer.Typer(help="Manage who may sign in.", no_args_is_help=True)
tokens = typer.Typer(help="Manage tokens for scripts and feed readers.", no_args_is_help=True)
app.add_typer(accounts, name="account")
app.add_typer(tokens, name="token")

Name = Annotated[str, typer.Argument(help="The name that the person signs in with.")]


@accounts.command("link")
def owner_link() -> None:
    """Print a new one-time link that signs the owner in."""
    from marqab.web.access import team

    with opened_store(create=True) as store:
        _print_link(store, team.owner_link(store))
        _audit(store, "account.link", team.owner(store).name)


@accounts.command("list")
def list_accounts() -> None:
    """List the accounts."""
    from marqab.storage.access import accounts

    columns = ("name", "role", "has_password", "has_totp", "disabled")
    with opened_store() as store:
        found = accounts.list_accounts(store)
    print_table(({column: getattr(each, column) for column in columns} for each in found), columns)


@accounts.command()
def invite(
    name: Name, role: Annotated[str, typer.Option(help="viewer, reviewer or admin.")] = "viewer"
) -> None:
    """Add an account, and print the one-time link at which it chooses a password."""
    from marqab.web.access import team

    with opened_store(create=True) as store:
        account, path = team.invite(store, name, role)
        _print_link(store, path)
        _audit(store, "account.invite", account.name, role=role)


@accounts.command()
def reset(name: Name) -> None:
    """Remove an account's password, authenticator and sessions, and print a one-time link."""
    from marqab.web.access import team

    with opened_store() as store:
        account = team.named_account(store, name)
        _print_link(store, team.reset_password(store, account))
        _audit(store, "account.reset", account.name)


@tokens.command("add")
def add_token(
    label: Annotated[str, typer.Argument(help="What will use the token.")],
    scope: Annotated[
        list[str],
        typer.Option(
            help="read, classify, export, feed, review, manage, push, collect, metrics or admin. "
            "Repeat it, or use commas."
        ),
    ],
    days: Annotated[
        int | None, typer.Option(min=1, max=3650, help="Days until it expires. Default: never.")
    ] = None,
    account: Annotated[str | None, typer.Option(help="Whose it is. Default: the owner's.")] = None,
) -> None:
    """Make a token and print it, this once."""
    from marqab.web.access import team

    with opened_store(create=True) as store:
        scopes = " ".join(scope).replace(",", " ").split()
        holder = team.named_account(store, account) if account else team.owner(store)
        print(team.make_token(store, holder, label, scopes, days)[1])
        _audit(store, "token.add", label, scopes=scopes, account=holder.name)


@tokens.command("list")
def list_tokens() -> None:
    """List the tokens that are in force."""
    from marqab.storage.access.credentials import list_credentials

    with opened_store() as store:
        found = list_credentials(store, "token")
    rows = [
        {
            "id": token.id,
            "label": token.label,
            "account": token.account,
            "scopes": ", ".join(token.scopes),
            "last_used": token.used_at and token.used_at.date(),
            "expires": token.expires_at and token.expires_at.date(),
        }
        for token in found
    ]
    print_table(rows, ("id", "label", "account", "scopes", "last_used", "expires"))


@tokens.command("revoke")
def revoke_token(token_id: Annotated[int, typer.Argument(help="From `token list`.")]) -> None:
    """Revoke a token."""
    from marqab.storage.access.credentials import list_credentials, revoke

    with opened_store() as store:
        token = {each.id: each for each in list_credentials(store, "token")}.get(token_id)
        if token is None:
            raise NotFoundError(f"There is no token {token_id}; `marqab token list` shows them.")
        revoke(store, token.id)
        _audit(store, "token.revoke", token.label, account=token.account)
        say(f"Revoked {token.label}.")


def _print_link(store: "Store", path: str) -> None:
    from marqab.web.access.hosts import base_url
    from marqab.web.access.team import SERVED_AT

    served_at = None if store.settings.public_url else store.get_state(SERVED_AT)
    print(printable((served_at or base_url(store.settings)) + path))


def _audit(store: "Store", action: str, target: str, **details: object) -> None:
    from marqab.storage.access.audit_log import COMMAND_LINE, record

    record(store, COMMAND_LINE, action, target, details)
