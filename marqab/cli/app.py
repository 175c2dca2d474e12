"""The table of commands, and the one place where errors become messages.

Command modules import the rest of Marqab inside their functions, so that `--help` is quick.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import typer

from marqab.errors import MarqabError

app = typer.Typer(
    help="A live monitor for hate speech in Arabic social media.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# In the order of `--help`.
for name in (
    *("serve", "demo", "collect", "files", "datasets", "rates", "posts", "stories", "report"),
    *("incidents", "erasure", "store", "backup", "accounts", "subjects", "groups", "alerts"),
    *("review", "model", "compare", "operate"),
):
    app.add_typer(import_module(f"marqab.cli.{name}").app)


def main() -> None:
    # Nearly all that a command imports lives until it ends, so collecting that garbage, as it
    # starts and again as it exits, would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="marqab")
    except BrokenPipeError:
        # The reader has gone, as with `| head`; Python would complain when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MarqabError, OSError) as error:
        from marqab.cli.output import printable

        sys.exit(f"Error: {printable(str(error))}")
