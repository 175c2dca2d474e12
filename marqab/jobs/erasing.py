"""`forget`, and the retention period."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.exc import OperationalError

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.errors import MarqabError, NotFoundError
from marqab.files.fields.captures import author_key
from marqab.files.fields.links import locate, platform_name
from marqab.masking import names_someone
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store, StoreUnavailableError, is_disk_failure
from marqab.storage.upkeep import erasure
from marqab.stream.logs import kind_of

OUT_OF_REACH = (
    "backups made before now",
    "exports and evidence bundles, and the files that were imported",
    "models trained on the posts",
    "Kafka, if it is used, whose topics keep messages for 7 days",
    "alerts already sent, and other people's posts that quote these",
)
_POSTGRES = "PostgreSQL's log and its unused space, until it vacuums and reuses them"
_OPEN_LOG = "SQLite's log, which a long read is holding open; run this again afterwards"
_EVERY_SECONDS = 6 * 3600
_RETRY_SECONDS = 60
_LONGEST_DAYS = 36_500

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Erased:
    posts: int
    out_of_reach: list[str]


def find_post_key(store: Store, post: str, platform: str | None = None) -> tuple[str, str]:
    """The `(platform, id)` of a stored post, from its id or a link to it."""
    id = post.strip()
    if "/" in id and (found := locate(id)):
        platform, id = platform or found[0], found[2] or found[1]
    if not (platforms := erasure.platforms_with(store, id)) and names_someone(id):
        digest = pseudonymiser_for(store).safe_id(id)
        if platforms := erasure.platforms_with(store, digest):
            id = digest
    if platform:
        wanted = (platform, platform_name(platform), f"dataset:{platform}")
        platforms = [name for name in wanted if name in platforms][:1]
    if not platforms:
        raise NotFoundError(
            "No post with the id {id!r} is stored.", id=id, cli="`marqab export` shows the ids."
        )
    if len(platforms) > 1:
        raise MarqabError(
            "{choices} each have a post {id!r}; choose a platform.",
            choices=list(platforms),
            id=id,
            cli="Use --platform.",
        )
    return platforms[0], id


def find_authors(store: Store, author: str, platform: str | None = None) -> list[str]:
    """The pseudonym of an author given by it, or by the id or name that the source gave."""
    author = author.strip()
    if erasure.known_authors(store, [author]):
        return [author]
    pseudonym = pseudonymiser_for(store).pseudonym
    platforms = erasure.stored_platforms(store)
    if platform:
        platforms = [platform, platform_name(platform), f"dataset:{platform}"]
    guesses = {pseudonym(p, name): p for p in platforms for name in (author, author_key(author))}
    found = sorted(erasure.known_authors(store, guesses))
    if not found:
        raise NotFoundError(
            "No stored post has that author.",
            cli="Collectors know people by the platform's numeric id, so give that, "
            "their pseudonym, or --author-of with one of their posts.",
        )
    if len(where := sorted({guesses[each] for each in found})) > 1 and author.isdecimal():
        raise MarqabError(
            "{choices} each have an author {author}; choose a platform.",
            choices=list(where),
            author=author,
            cli="Use --platform.",
        )
    return found


def forget(
    store: Store,
    keys: Collection[tuple[str, str]] = (),
    authors: Collection[str] = (),
    audit: Callable[[int], None] = lambda posts: None,
) -> Erased:
    """`audit` is given the count once the erasure is certain, and before the slower scrub."""
    erased = erasure.erase(store, erase_from_alerts, set(keys), set(authors))
    try:
        audit(erased)
    finally:
        more = _scrub(store)
    return Erased(erased, [*OUT_OF_REACH, *more])


def finish_erasing(store: Store) -> bool:
    """Do the scrub that a crash, a full disk or a long read prevented. False if none is owed."""
    if owed := erasure.is_scrub_owed(store):
        _scrub(store)
    return owed


def _scrub(store: Store) -> list[str]:
    """What still holds the text afterwards."""
    try:
        return [_POSTGRES] if store.is_postgres else [] if erasure.scrub(store) else [_OPEN_LOG]
    except OperationalError as error:
        if not is_disk_failure(error.orig):
            raise
        raise StoreUnavailableError(
            "The posts are erased, but the disk is too full to overwrite what is left of their "
            "words. Free some space, and Marqab will finish.",
            cli="Run this command again, or `marqab serve`.",
        ) from None


def apply_retention(store: Store, days: int, stop: threading.Event | None = None) -> int:
    """Clear every post written more than `days` ago that is not an incident, and count them."""
    if days < 1:
        raise MarqabError("A retention period is one day or more.")
    cleared = 0
    for count in erasure.clear_older(store, now() - timedelta(days=min(days, _LONGEST_DAYS))):
        cleared += count
        if stop and stop.is_set():
            break
    # Rewriting a large index takes a while, so the service does it only when there is cause.
    if cleared or stop is None:
        _scrub(store)
    return cleared


def run(store: Store, settings: Settings, stop: threading.Event) -> None:
    """The service in `serve`: retention, and whatever a crash left unerased, uploads included."""
    due = 0.0
    while not stop.is_set():
        try:
            finish_erasing(store)
            if time.monotonic() >= due:
                _sweep_uploads(settings)
                if settings.retention_days:
                    cleared = apply_retention(store, settings.retention_days, stop)
                    log.info("Retention cleared %d posts", cleared)
                due = time.monotonic() + _EVERY_SECONDS
        except Exception as error:
            log.error("Retention failed and will be tried again: %s", kind_of(error))
        stop.wait(_RETRY_SECONDS)


def _sweep_uploads(settings: Settings) -> None:
    for path in settings.folder("uploads").iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _EVERY_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
