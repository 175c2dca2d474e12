"""The demo: the whole pipeline on a synthetic sample."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from marqab.cli.output import say

app = typer.Typer()

# Whatever the environment says, the sample must never reach a real store, broker or network.
_APART = dict.fromkeys(("database_url", "kafka", "pseudonym_key", "retention_days", "public_url"))


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8750. 0 takes any free port.")
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the dashboard in a browser.")
    ] = True,
) -> None:
    """Stream a synthetic sample through the real model, with the dashboard up. Nothing is kept."""
    say("Classifying the synthetic sample...")
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store
    from marqab.stream.logs import configure_logging
    from marqab.web.demo.show import Show
    from marqab.web.server import listen, serve
    from marqab.web.services import standard_services

    with TemporaryDirectory(prefix="marqab-demo-", ignore_cleanup_errors=True) as home:
        own = {**_APART, "home": Path(home), "host": "127.0.0.1"}
        settings = load_settings().model_copy(update=own)
        settings.port = settings.port if port is None else port
        # A port that is taken is reported before the wait, not after it.
        listen(settings).close()
        with open_store(settings) as store:
            show = Show(store)
            show.fill()
            say("A surge starts in a few seconds, and its alert follows within a minute.")
            configure_logging(settings.log_format)
            serve(settings, [*standard_services(), show.stream], open_browser, synthetic=True)
