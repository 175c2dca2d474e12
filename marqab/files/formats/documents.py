"""JSON files: a known tool's export, a platform's own payload, or plain records."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain, islice
from typing import Any

from marqab.files.fields.columns import header_score
from marqab.files.formats.json_values import Value
from marqab.files.formats.payloads import read_posts
from marqab.files.formats.tables import Record, read_grid, read_records
from marqab.files.records import Reading, ReadOptions, RowError

_FLATTEN_DEPTH = 3
_NOT_A_ROW = RowError("it is not a list of cells")
_RESULT_LISTS = ("data", "results", "items", "records")
_MONGO_TYPES = {"$oid", "$date", "$numberLong"}
_REPLY_LISTS = ("replies", "comments", "children")
_ID_KEYS = ("id_str", "comment_id", "commentId", "cid", "id")


def read_documents(
    kind: str, values: Iterator[Value], options: ReadOptions, ahead: int, saved_at: datetime
) -> Reading:
    top = list(islice(values, min(ahead, 3)))
    values = chain(top, values)
    first = next((value for _, value in top if isinstance(value, dict)), None)
    if first and (reading := read_posts(first, values, options, saved_at)):
        return reading
    if top and isinstance(top[0][1], list) and not any(isinstance(v, dict) for v in top[0][1]):
        grid = ((place, row if isinstance(row, list) else _NOT_A_ROW) for place, row in values)
        return read_grid(kind, "line", grid, options, ahead)
    records = _records(values, options, is_alone=len(top) == 1)
    return read_records(kind, "line", list(islice(records, ahead)), records, options)


def flatten(record: Mapping[str, Any], depth: int = _FLATTEN_DEPTH) -> Mapping[str, Any]:
    """`{"user": {"id": 1}}` becomes `{"user.id": 1}`, as in the tools' own CSV."""
    if dict not in map(type, record.values()) or not depth:
        return record
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and len(value) == 1 and value.keys() & _MONGO_TYPES:
            flat[name] = next(iter(value.values()))
        elif isinstance(value, dict):
            flat.update((f"{name}.{k}", v) for k, v in flatten(value, depth - 1).items())
        else:
            flat[name] = value
    return flat


def _records(values: Iterable[Value], options: ReadOptions, is_alone: bool) -> Iterator[Record]:
    plain = False
    for place, value in values:
        # Once a file has shown plain records, a later one is never mistaken for a wrapper.
        items = None if plain else _wrapped(value, options)
        if (
            isinstance(items, list)
            and not is_alone
            and not any(_has_text(i, options) for i in items)
        ):
            items = None
        plain = plain or (items is None and isinstance(value, dict))
        for item in (value,) if items is None else items:
            yield from _with_replies(place, item, options)


def _with_replies(place: int, item: Any, options: ReadOptions) -> Iterator[Record]:
    if isinstance(item, str):
        yield place, {options.text_column or "text": item}
    elif not isinstance(item, dict):
        yield place, item if isinstance(item, RowError) else RowError("it is not a JSON object")
    else:
        yield place, flatten(item)
        waiting = _replies(item)
        while waiting:
            reply = waiting.pop()
            # A deleted comment has no text, and may still have replies.
            if _has_text(reply, options):
                yield place, flatten(reply)
            waiting += _replies(reply)


def _replies(item: dict[str, Any]) -> list[dict[str, Any]]:
    """The records nested in this one, last first, each with this one's id as its parent."""
    found: list[Any] = []
    for name in _REPLY_LISTS:
        member = item.get(name)
        # Facebook and YouTube wrap the list in an object.
        if type(member) is dict:
            member = member.get("data") or member.get("comments")
        if type(member) is list:
            found += member
    if not found:
        return []
    above = next(({"parent_id": item[key]} for key in _ID_KEYS if key in item), {})
    return [above | reply for reply in reversed(found) if type(reply) is dict]


def _wrapped(value: Any, options: ReadOptions, depth: int = 0) -> Iterable[Any] | None:
    """The records inside a wrapper such as `{"data": [...]}`, or a table saved by column."""
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _zipped(map(str, value["columns"]), value["data"])
    named = [value[key] for key in value if header_score([key], options)[0]]
    if any(not isinstance(member, list | dict | int) for member in named):
        # A service's answer may have a `message` of its own beside the records.
        lists = [value[key] for key in _RESULT_LISTS if isinstance(value.get(key), list)]
        return lists[0] if lists and "text" not in value else None
    if any(map(_is_column, named)):
        cells = {k: list(v.values()) if isinstance(v, dict) else v for k, v in value.items()}
        size = max(len(member) for member in named if _is_column(member))
        cells = {k: v for k, v in cells.items() if isinstance(v, list) and len(v) == size}
        return _zipped(cells, map(list, zip(*cells.values(), strict=True)))
    if len(value) > 1 and all(_has_text(member, options) for member in value.values()):
        return value.values()
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if lists and not header_score(flatten(value).keys() - value.keys(), options)[0]:
        return max(lists, key=lambda items: (header_score(items[0], options), len(items)))
    inner = (_wrapped(member, options, depth + 1) for member in value.values() if depth < 2)
    return next((items for items in inner if items is not None), None)


def _has_text(item: Any, options: ReadOptions) -> bool:
    return isinstance(item, dict) and header_score(flatten(item), options)[0]


def _is_column(member: Any) -> bool:
    if isinstance(member, dict):
        return all(key.isdecimal() for key in member)
    return isinstance(member, list) and not any(isinstance(cell, dict) for cell in member)


def _zipped(names: Iterable[str], rows: Iterable[Any]) -> Iterator[Any]:
    names = list(names)
    return (dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows)
