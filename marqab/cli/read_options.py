"""The options that say how to read a file, shared by every command that reads one."""

from collections.abc import Callable
from functools import partial

from marqab.cli.option_groups import Command, Values, add_options, option

_COLUMN = "The column of {}, by name or number; `none` for no column."
_TEXT_OPTIONS = {
    "text_column": "The column of texts, by name or number.",
    "sheet": "The workbook's sheet, by name or number.",
    "encoding": "Such as utf-8 or windows-1256. Default: detected.",
    "input_format": "csv, json, jsonl, txt or html. Default: detected.",
}
_POST_OPTIONS = {
    "id_column": _COLUMN.format("ids"),
    "date_column": _COLUMN.format("dates"),
    "author_column": _COLUMN.format("authors"),
    "parent_column": _COLUMN.format("the ids replied to"),
    "thread_column": _COLUMN.format("thread ids"),
    "url_column": _COLUMN.format("links"),
    "watch_column": "The column that names each row's page; the row counts under that watch.",
    "platform": "The platform that the file's ids belong to, such as x or facebook.",
    "date_order": "day-first or month-first, for dates such as 03/04/2026.",
    "timezone": "The zone of times that name none. Default: MARQAB_TIMEZONE.",
}


def with_read_options(*, whole_posts: bool) -> Callable[[Command], Command]:
    """Gives a command the options, gathered into its `options` parameter as `ReadOptions`."""
    helps = _TEXT_OPTIONS | (_POST_OPTIONS if whole_posts else {})
    added = [option(name, str | None, help) for name, help in helps.items()]
    added.append(option("header", bool, "Whether a table has a row of column names.", default=True))
    added.append(option("header_row", int | None, "The header's line or row. Default: detected."))
    if whole_posts:
        kept = "A column to store, to filter and split by; may be repeated."
        added.append(option("keep", list[str] | None, kept))
    return partial(add_options, added=added, gather=_gather, fills=["options"])


def _gather(values: Values) -> Values:
    from marqab.files.records import ReadOptions

    return {"options": ReadOptions(**{**values, "keep": tuple(values.get("keep") or ())})}
