import csv
import gzip
import json
from random import Random

from marqab.classifiers.card import text_digest
from marqab.training.corpora import model_labels
from marqab.training.corpora.model_labels import with_model_labels
from marqab.training.made.written import written_rows
from tests.classifiers.samples import DIALECTS


def test_a_model_label_fills_a_gap_and_never_replaces_the_corpus(tmp_path, monkeypatch):
    file = tmp_path / "labels.csv.gz"
    header = "digest,dialect,sure,label,category,violence"
    table = f"{header}\n{text_digest('نص').hex()},iraqi,0,hate,religion,0\n"
    file.write_bytes(gzip.compress(table.encode()))
    monkeypatch.setattr(model_labels, "_FILE", file)

    bare, clean, other = with_model_labels(
        [{"text": "نص"}, {"text": "نص", "offensive": 0, "dialect": "gulf"}, {"text": "غيره"}]
    )

    assert (bare["hate"], bare["categories"], bare["dialect"]) == (1, ["religion"], "iraqi")
    assert bare["weights"]["dialect"] < 1
    assert (clean["offensive"], clean["hate"], clean["dialect"]) == (0, 0, "gulf")
    assert other == {"text": "غيره"}


def test_written_rows_keep_abuse_and_dialect_apart():
    rows = written_rows([], 3000, Random(0))
    found = {(row["dialect"], row["offensive"]) for row in rows}
    assert found == {(dialect, flag) for dialect in DIALECTS for flag in (0, 1)} | {
        ("sudanese", 0),
        ("yemeni", 0),
    }
    assert all(row["text"].strip() and row["corpus"] == "made" for row in rows)


def test_no_dev_row_has_a_model_label(shared):
    dev = {
        text_digest(json.loads(line)["text"]).hex()
        for path in (shared / "corpora" / "dev").glob("*.jsonl")
        for line in path.read_bytes().splitlines()
    }
    with gzip.open(model_labels._FILE, "rt", encoding="utf-8") as file:
        assert dev and dev.isdisjoint(line["digest"] for line in csv.DictReader(file))
