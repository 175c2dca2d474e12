"""The groups as a team has them: the bundled list, with its own names, spellings and additions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from marqab.errors import MarqabError, NotFoundError
from marqab.groups import OTHER_GROUP, bundled_groups
from marqab.storage.collection.tags import checked_name
from marqab.storage.query.words import checked_spellings
from marqab.storage.state_keys import GROUP_EDITS
from marqab.storage.store import Store, get_state, set_state
from marqab.translation import LANGUAGES, Message, translate

# Spellings added or removed whose stored posts have not all been scored again.
UNAPPLIED_SPELLINGS = "unapplied_group_spellings"
_ID = re.compile(r"[a-z][a-z0-9_]{0,39}")
_OTHER = Message("Other or unnamed groups")


@dataclass(frozen=True)
class TeamGroup:
    id: str
    # By language.
    names: dict[str, str]
    # Those that the team has added.
    spellings: list[str]
    # The neutral ones that come with Marqab; none for a group of the team's own.
    bundled_spellings: list[str]
    edited: bool


def list_groups(store: Store) -> list[TeamGroup]:
    edits, bundled = store.get_state(GROUP_EDITS, {}), bundled_groups()
    return [
        TeamGroup(
            id,
            _usual_names(id) | edits.get(id, {}).get("names", {}),
            edits.get(id, {}).get("spellings", []),
            bundled[id].spellings if id in bundled else [],
            id in edits,
        )
        for id in dict.fromkeys([*bundled, *edits])
    ]


def edited_ids(connection: Connection) -> list[str]:
    """Among them are all the groups of the team's own."""
    return list(get_state(connection, GROUP_EDITS, {}))


def group_names(store: Store, language: str) -> dict[str, str]:
    """What to call each group. One that is missing is called by its id."""
    names = {group.id: group.names[language] for group in list_groups(store)}
    return names | {OTHER_GROUP: translate(language, _OTHER)}


def added_spellings(store: Store) -> dict[str, list[str]]:
    """For `Classifier.use_spellings`."""
    edits = store.get_state(GROUP_EDITS, {})
    return {id: edit["spellings"] for id, edit in edits.items() if edit["spellings"]}


def save_group(
    store: Store,
    id: str,
    names: Mapping[str, str] | None = None,
    spellings: Iterable[str] | None = None,
    *,
    replace: bool = True,
) -> TeamGroup:
    """Change what is given. An empty name goes back to the usual one."""
    if not _ID.fullmatch(id) or id == OTHER_GROUP:
        raise MarqabError(
            "{id!r} cannot be a group's id: use up to 40 small Latin letters, digits or _.", id=id
        )
    if unknown := sorted(set(names or ()) - LANGUAGES.keys()):
        raise MarqabError(
            "A group has names in en, fr and ar, and not in {code!r}.", code=unknown[0]
        )
    given = {code: n.strip() and checked_name("group", n) for code, n in (names or {}).items()}
    with store.write(exclusive=True) as connection:
        known = get_state(connection, GROUP_EDITS, {}).get(id, {"names": {}, "spellings": []})
        kept = known["spellings"] if spellings is None or not replace else []
        own = list(checked_spellings([*kept, *(spellings or ())]))
        if not (own or id in bundled_groups()):
            raise MarqabError("A new group needs at least one spelling.")
        usual = _usual_names(id)
        named = {
            c: name for c, name in (known["names"] | given).items() if name not in ("", usual[c])
        }
        _write(connection, id, {"names": named, "spellings": own} if named or own else None)
    return next(group for group in list_groups(store) if group.id == id)


def reset_group(store: Store, id: str) -> None:
    """Remove a group of the team's own, or undo its changes to a bundled one."""
    with store.write(exclusive=True) as connection:
        if id not in {*bundled_groups(), *get_state(connection, GROUP_EDITS, {})}:
            raise NotFoundError(
                "There is no {kind} named {name!r}.", kind=Message("group"), name=id
            )
        _write(connection, id, None)


def _usual_names(id: str) -> dict[str, str]:
    group = bundled_groups().get(id)
    return dict(group.names) if group else dict.fromkeys(LANGUAGES, id)


def _write(connection: Connection, id: str, edit: dict | None) -> None:
    edits = get_state(connection, GROUP_EDITS, {})
    before = edits.pop(id, {}).get("spellings", ())
    set_state(connection, GROUP_EDITS, (edits | {id: edit} if edit else edits) or None)
    changed = sorted(set(before).symmetric_difference(edit["spellings"] if edit else ()))
    waiting = get_state(connection, UNAPPLIED_SPELLINGS, [])
    set_state(connection, UNAPPLIED_SPELLINGS, [*waiting, *changed] or None)
