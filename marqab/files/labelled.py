"""Files whose rows carry their own labels, for training and evaluation."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from marqab.files.fields.columns import find_column, fold
from marqab.files.reader import open_rows
from marqab.files.records import (
    CELL_ERRORS,
    FileError,
    Reading,
    ReadOptions,
    Row,
    RowError,
    cell_text,
    quoted,
)
from marqab.groups import OTHER_GROUP, bundled_groups
from marqab.labels import CHOICES, FLAGS, SETS, Example


def _spellings(listed: dict[Any, str]) -> dict[str, Any]:
    return {fold(word): value for value, words in listed.items() for word in words.split(",")}


_SETS = {**SETS, "groups": (*bundled_groups(), OTHER_GROUP)}
_COLUMNS = {fold(name): name for name in (*FLAGS, *CHOICES, *_SETS)} | _spellings(
    {
        "label": "label,labels,class,التصنيف,الصنف,الوسم,classe,étiquette",
        "offensive": "is offensive,مسيء,offensant",
        "hate": "is hate,hate speech,hateful,كراهية,خطاب كراهية,haine",
        "humour": "humor",
        "categories": "category,الفئة,الفئات,catégorie",
        "emotions": "emotion",
        "dialect": "اللهجة,dialecte",
        "split": "split",
    }
)
_ANSWERS = _spellings(
    {
        1: "1,١,true,yes,y,نعم,oui,vrai,صح,off,offensive,hs,hate",
        0: "0,٠,false,no,n,لا,non,faux,خطأ,not off,not offensive,not hs,not hate",
    }
)
_LABELS = _spellings(
    {
        "normal": "normal,عادي",
        "abusive": "abusive,مسيء,abusif,injurieux",
        "hate": "hate,hateful,hate speech,كراهية,خطاب كراهية,haine,haineux",
    }
)
_DIALECTS = _spellings(
    {
        "msa": "فصحى,العربية الفصحى,arabe standard,modern standard arabic",
        "egyptian": "مصري,مصرية,égyptien,egy",
        "levantine": "شامي,شامية,levantin,lev",
        "gulf": "خليجي,خليجية,golfe,glf",
        "maghrebi": "مغاربي,مغاربية,maghrébin,mgr",
        "iraqi": "عراقي,عراقية,irakien,irq",
        "sudanese": "سوداني,سودانية,soudanais",
        "yemeni": "يمني,يمنية,yéménite",
    }
)
_SPLITS = _spellings(
    {"train": "train,training", "dev": "dev,val,valid,validation", "test": "test,testing"}
)
_IMPLIED = {"normal": (0, 0), "abusive": (1, 0), "hate": (1, 1)}
_NOT_LABELLED = frozenset(("", "na", "nan", "null", "unsure", "unassessed"))


def read_labelled(
    path: Path | str,
    options: ReadOptions | None = None,
    label_column: str | None = None,
    on_reject: Callable[[str], None] | None = None,
) -> Iterator[Example]:
    """Each row's text and labels, in the keys and values of `marqab.labels`.

    A label that is missing or empty is left out: it means "not labelled", never "no". Other
    columns pass through. A bad row raises `FileError`, unless `on_reject` takes its message.
    """
    with open_rows(path, options) as reading:
        names = _Names(reading, label_column)
        for row in reading:
            try:
                # A text that a spreadsheet lost has nothing to learn from, like an empty one.
                if (
                    on_reject is None
                    and row.values.get(reading.fields.get("text", "")) in CELL_ERRORS
                ):
                    continue
                if row.problem:
                    raise RowError(row.problem)
                if row.text:
                    yield _example(row, names)
            except RowError as error:
                row.problem = error.message
                if on_reject is None:
                    raise FileError(reading.describe(row)) from None
                on_reject(f"{path}: {reading.describe(row)}")


def label_key(column: str) -> str:
    """The key under which a column is usually given: `Class` becomes `label`."""
    return _COLUMNS.get(fold(column), column)


class _Names(dict[str, str | None]):
    """The key under which each column is given. JSON may bring new columns at any row."""

    def __init__(self, reading: Reading, label_column: str | None) -> None:
        self._taken = {fold(column) for column in reading.columns} | {"text"}
        self[reading.fields.get("text", "text")] = None
        if label_column:
            self.update({name: None for name in reading.columns if self[name] == "label"})
            self[str(find_column(reading.columns, label_column, "label_column"))] = "label"

    def __missing__(self, column: str) -> str | None:
        key = label_key(column)
        # A column with the exact name wins over one with another word for it.
        self[column] = column if fold(column) != fold(key) and key in self._taken else key
        return self[column]


def _example(row: Row, names: _Names) -> Example:
    example: Example = {}
    for column, cell in row.values.items():
        if (key := names[column]) and (value := _value(key, column, cell)) is not None:
            example[key] = value
    if implied := _IMPLIED.get(example.get("label", "")):
        example = dict(zip(("offensive", "hate"), implied, strict=True)) | example
    return example | {"text": row.text}


def _value(key: str, column: str, cell: Any) -> Any:
    if key in _SETS:
        return _members(cell, _SETS[key])
    if key == "split":
        return _SPLITS.get(fold(cell_text(cell)), cell) or None
    if key not in FLAGS and key not in CHOICES and key != "label":
        return None if cell == "" else cell
    text = re.sub(r"^([01])([.,]0+)?([eE][+-]?0+)?$", r"\1", cell_text(cell))
    if fold(text) in _NOT_LABELLED:
        return None
    if key == "label":
        return _LABELS.get(fold(text), text)
    if key in CHOICES:
        return _choice(text, key, column)
    if fold(text) not in _ANSWERS or re.search(r"^-|\d\W\d", text):
        raise RowError("{column} is {text}, where 0 or 1 belongs", column=column, text=quoted(text))
    return _ANSWERS[fold(text)]


def _members(cell: Any, usual: Sequence[str]) -> list[str] | None:
    """Marqab's own values in its spelling, and a file's other values as typed, in lower case."""
    if not isinstance(cell, list):
        text = cell_text(cell)
        if fold(text) in _NOT_LABELLED and not text.startswith("["):
            return None
        cell = re.split(r"""[,;|/،؛\n\[\]'"]""", text)
    members = []
    for typed in map(cell_text, cell):
        words = typed.lower().split()
        members += words if set(words) <= set(usual) else [" ".join(words)]
    return [member for member in dict.fromkeys(members) if member not in ("none", "neutral")]


def _choice(text: str, key: str, column: str) -> str:
    allowed = CHOICES[key]
    wanted = _DIALECTS.get(fold(text), fold(text))
    if match := next((value for value in allowed if fold(value) == wanted), None):
        return match
    # A file may know dialects that the model does not.
    if key == "dialect" and text[0].isalpha():
        return " ".join(text.lower().split())
    raise RowError(
        "{column} is {text}, which is not one of {choices}",
        column=column,
        text=quoted(text),
        choices=list(allowed),
    )
