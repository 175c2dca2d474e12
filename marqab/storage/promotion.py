"""Which model is in use. Running processors read this before each batch."""

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.state_keys import PROMOTIONS
from marqab.storage.store import Store, get_state, set_state


def promoted_model(store: Store) -> str | None:
    """The folder or hub id last promoted, or `None` for the bundled model."""
    return (store.get_state(PROMOTIONS) or [None])[-1]


def current_model(store: Store) -> str | None:
    """The model that new posts get: `MARQAB_MODEL` if set, or else the promoted one."""
    return store.settings.model or promoted_model(store)


def check_unpinned(settings: Settings) -> None:
    if settings.model:
        raise MarqabError("MARQAB_MODEL overrides any promotion; unset it first.")


def promote(store: Store, model: str) -> None:
    """`model` is a hub id, or an absolute folder that every worker can read."""
    with store.write(exclusive=True) as connection:
        history = get_state(connection, PROMOTIONS, [])
        if history[-1:] != [model]:
            set_state(connection, PROMOTIONS, [*history, model])


def roll_back(store: Store) -> str | None:
    """Undo the last promotion, and return the model that is then in use."""
    check_unpinned(store.settings)
    with store.write(exclusive=True) as connection:
        history = get_state(connection, PROMOTIONS, [])
        if not history:
            raise MarqabError("No model has been promoted, so there is nothing to roll back.")
        set_state(connection, PROMOTIONS, history[:-1])
    return history[-2] if len(history) > 1 else None
