"""Labels that a language model gave to real posts under the guide in `docs/labelling.md`.

The file holds no text: a row is known by its digest, and has a line for each time it was labelled.
"""

import csv
import gzip
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from marqab.classifiers.card import text_digest
from marqab.groups import OTHER_GROUP, bundled_groups
from marqab.training.corpora.roles import RELABELLED, SAMPLE
from marqab.training.heads import Example

Line = dict[str, str]

_FILE = Path(__file__).with_name("guide_labels.csv.gz")
_NOT_LABELS = {"text", "corpus", "split", "country"}
# How far the guide's answer counts against a corpus's own. The corpora draw the line of offence
# much as the guide does, but each means something else by hate and by violence.
_TRUST = {"offensive": 0.5, "hate": 0.7, "violence": 1.0}


def with_guide_labels(rows: list[Example]) -> list[Example]:
    """Training rows gain the guide's labels. Held-back ones go to a corpus named for their part."""
    given = defaultdict(list)
    with gzip.open(_FILE, "rt", encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            given[bytes.fromhex(line["digest"])].append(line)
    result = []
    for row in rows:
        lines = given.get(text_digest(row["text"]))
        if lines and lines[0]["part"] == "train":
            result.append(_merged(row, [line for line in lines if line["label"] != "unsure"]))
            continue
        if not lines or lines[0]["part"] == RELABELLED:
            result.append(row)
        if lines and len({line["label"] for line in lines}) == 1 and lines[0]["label"] != "unsure":
            kept = {key: row[key] for key in ("text", "dialect") if key in row}
            result.append(kept | _labels(lines) | {"corpus": lines[0]["part"], "split": "test"})
    return result


def held_back_under_guide(rows: list[Example]) -> list[Example]:
    """The labelled rows as they are, and those of any rows that the guide's labels hold back."""
    guided = [row for row in with_guide_labels(rows) if row["corpus"] in (SAMPLE, RELABELLED)]
    return [row for row in rows if row.keys() - _NOT_LABELS] + guided


def _shares(lines: list[Line]) -> dict[str, float]:
    return {
        "offensive": fmean(line["label"] != "normal" for line in lines),
        "hate": fmean(line["label"] in ("political", "identity") for line in lines),
        "violence": fmean(line["violence"] == "1" for line in lines),
    }


def _labels(lines: list[Line]) -> Example:
    labels: Example = {flag: int(share >= 0.5) for flag, share in _shares(lines).items()}
    known = bundled_groups()
    named = {name for line in lines for name in line["groups"].split()}
    if groups := sorted({name if name in known else OTHER_GROUP for name in named}):
        labels |= {"groups": groups, "categories": sorted({known[g].category for g in groups})}
    elif labels["hate"]:
        labels["categories"] = ["ideology"]
    return labels


def _merged(row: Example, lines: list[Line]) -> Example:
    """Where the corpus and the guide disagree, `soft` holds a target between the two."""
    if not lines:
        return row | {"split": "train"}
    soft = {
        flag: share + (1 - _TRUST[flag]) * (row.get(flag, share) - share)
        for flag, share in _shares(lines).items()
    }
    soft["offensive"] = max(soft.values())
    merged = row | _labels(lines) | {flag: int(share >= 0.5) for flag, share in soft.items()}
    if not merged["hate"]:
        merged = {
            key: value for key, value in merged.items() if key not in ("categories", "groups")
        }
    return merged | {"soft": soft, "split": "train"}
