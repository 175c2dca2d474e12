"""Gathers the rows that `train` learns from, and those that it holds back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from marqab.errors import MarqabError
from marqab.labels import LABELS, Result
from marqab.review.duplicates import split_of
from marqab.training.corpora.roles import TEST_ONLY
from marqab.training.heads import Example, standard_heads
from marqab.translation import Message

if TYPE_CHECKING:
    from marqab.files.records import ReadOptions
    from marqab.storage.store import Store

# A file's own classes, when they are not normal, abusive and hate.
OWN_CLASS = "own_class"
_STANDARD = {head.name for head in standard_heads()}
_INTERNAL = ("weights", "soft", "any_language")
_LANGUAGES = {"ar": "ar", "arabic": "ar", "fr": "fr", "french": "fr", "en": "en", "english": "en"}
_RESERVED = {*Result.__annotations__, "id", "corpus", "split", *_INTERNAL} - _STANDARD


@dataclass
class Sources:
    paths: Sequence[Path] = ()
    without: Sequence[str] = ()
    options: "ReadOptions | None" = None
    label_column: str | None = None

    def read(self) -> list[Example]:
        """Each row names its file as its `corpus`."""
        from marqab.files.labelled import read_labelled

        files = [file for path in self.paths for file in _files(path)]
        if unknown := set(self.without) - {file.stem for file in files}:
            raise MarqabError(f"There is no corpus named {min(unknown)} to leave out.")
        return [
            _plain(row) | {"corpus": file.stem, "split": _split(row, file)}
            for file in files
            if file.stem not in self.without
            for row in read_labelled(file, self.options, self.label_column)
            if row["text"].strip()
        ]


@dataclass
class Data:
    train: list[Example]
    held_back: list[Example]
    own_labels: list[str] = field(default_factory=list)
    unlabelled: list[Example] = field(default_factory=list)


def team_rows(model_labels: bool = False) -> list[Example]:
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store

    with open_store(load_settings(), create=False) as store:
        return review_rows(store, model_labels)


def review_rows(store: "Store", model_labels: bool = False) -> list[Example]:
    """The team's decisions, and if asked, language models' labels on the posts that have none."""
    from marqab.review.corpus import team_labels
    from marqab.review.model_reviewer import rows_to_learn

    rows = team_labels(store) + (rows_to_learn(store) if model_labels else [])
    return [row | {"corpus": "reviews"} for row in rows]


def divide(rows: list[Example], learn: Sequence[str] = ()) -> Data:
    """`learn` names columns to learn beside Marqab's labels and any columns of 0 and 1."""
    rows = with_own_class(rows)
    learn = [*learn, *{OWN_CLASS for row in rows if OWN_CLASS in row}]
    for name in learn:
        if name in _RESERVED or not any(name in row for row in rows):
            raise MarqabError(f"{name} cannot be learnt: no row has it, or results use that name.")
    own = sorted({*learn, *_own_labels(rows)} - _STANDARD)
    keys = {*_STANDARD, *own, "region"} - {"language"}
    labelled = [row for row in rows if row.keys() & keys]
    train = [row for row in labelled if row["split"] == "train"]
    if not train:
        raise MarqabError(
            Message(
                "There are no labelled rows to train on: decide some posts in review.",
                cli="Or give a file with a label, offensive or hate column.",
            )
        )
    learnt = {row["text"] for row in train}
    unlabelled = [row for row in rows if row["split"] == "train" and not row.keys() & keys]
    return Data(train, [row for row in labelled if row["text"] not in learnt], own, unlabelled)


def with_own_class(rows: list[Example]) -> list[Example]:
    if all(row.get("label", "normal") in LABELS for row in rows):
        return rows
    return [row | {OWN_CLASS: row["label"]} if "label" in row else row for row in rows]


def _plain(row: Example) -> Example:
    """Without the keys that training keeps for itself, and with a language as its code."""
    plain = {key: value for key, value in row.items() if key not in _INTERNAL}
    language = _LANGUAGES.get(str(plain.pop("language", "")).lower())
    return plain | {"language": language} if language else plain


def _own_labels(rows: list[Example]) -> Iterable[str]:
    seen: dict[str, set[str]] = {}
    for row in rows:
        for key in row.keys() - _RESERVED - _STANDARD:
            if row["corpus"] == "reviews":
                yield key
            elif len(values := seen.setdefault(key, set())) < 3:
                values.add(str(row[key]))
    yield from (key for key, values in seen.items() if values == {"0", "1"})


def _split(row: Example, file: Path) -> str:
    if file.stem in TEST_ONLY:
        return "test"
    named = (str(row.get("split")).lower(), file.parent.name)
    return next((name for name in named if name in ("train", "dev", "test")), "") or split_of(
        row["text"]
    )


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise MarqabError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("[!.]*") if file.is_file() and file.suffix != ".md")
    return sorted(found)
