"""Opening the store that the settings name."""

from pathlib import Path

from sqlalchemy.exc import DBAPIError

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.engines import database_url, make_engine
from marqab.storage.schema import ensure_schema, has_schema
from marqab.storage.store import Store, StoreUnavailableError, is_disk_failure, unavailable


class NoStoreError(MarqabError):
    """Nothing has made a store where the settings point."""


def open_store(settings: Settings, *, create: bool = True) -> Store:
    """Open the store, and upgrade its schema if need be.

    Without `create`, a missing store is refused, since an empty one in place of an unmounted
    disk would pass for the real one, and a store that cannot be written is opened for reading.
    """
    url = database_url(settings)
    file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
    place = str(file or url.set(query={}).render_as_string())
    if create and settings.database_url is None:
        settings.folder()
    if file and not create and not (file.is_file() and file.stat().st_size):
        raise _missing(place)
    store = Store(make_engine(url, must_write=create), settings)
    try:
        if not (create or has_schema(store)):
            raise _missing(place)
        ensure_schema(store)
    except BaseException as error:
        store.close()
        if not isinstance(error, DBAPIError):
            raise
        if is_disk_failure(error.orig):
            raise unavailable(error) from None
        reason = str(error.orig).partition("\n")[0]
        raise StoreUnavailableError(
            "Cannot open the database at {place}: {reason}.", place=place, reason=reason
        ) from None
    return store


def _missing(place: str) -> NoStoreError:
    return NoStoreError(
        "There is no store at {place}.",
        place=place,
        cli="Check that its disk is mounted, and MARQAB_HOME or MARQAB_DATABASE_URL. "
        "`marqab import` or `marqab serve` starts a new one.",
    )
