import gzip

import pytest

from marqab.classifiers.card import BUNDLED, load_card, text_digest
from marqab.training.corpora import guide_labels
from marqab.training.corpora.guide_labels import with_guide_labels
from marqab.training.corpora.roles import SAMPLE


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    def apply(row, *lines):
        file, digest = tmp_path / "labels.csv.gz", text_digest("نص").hex()
        table = "digest,part,label,violence,groups\n" + "".join(f"{digest},{x}\n" for x in lines)
        file.write_bytes(gzip.compress(table.encode()))
        monkeypatch.setattr(guide_labels, "_FILE", file)
        return with_guide_labels([{"text": "نص", "corpus": "own", "split": "dev"} | row])

    return apply


def test_an_unlabelled_row_gains_labels_and_an_unlisted_group_is_other(labelled):
    (row,) = labelled({}, "train,identity,1,jews martians")
    assert (row["hate"], row["violence"], row["split"]) == (1, 1, "train")
    assert (row["groups"], row["categories"]) == (["jews", "other"], ["origin", "religion"])


def test_the_guide_outweighs_a_corpus_on_hate(labelled):
    (row,) = labelled({"offensive": 1, "hate": 1, "categories": ["origin"]}, "train,abusive,0,")
    assert (row["hate"], row["soft"]["hate"]) == (0, pytest.approx(0.3))
    assert "categories" not in row


def test_a_held_back_row_counts_only_where_both_labellings_agree(labelled):
    (row,) = labelled({}, f"{SAMPLE},political,0,", f"{SAMPLE},political,0,")
    assert (row["corpus"], row["split"], row["categories"]) == (SAMPLE, "test", ["ideology"])
    assert labelled({}, f"{SAMPLE},political,0,", f"{SAMPLE},normal,0,") == []


def test_the_bundled_model_has_seen_no_held_back_row():
    table = gzip.decompress(guide_labels._FILE.read_bytes()).decode()
    lines = [line.split(",") for line in table.splitlines()[1:]]
    held_back = {bytes.fromhex(digest) for digest, part, *_ in lines if part != "train"}
    assert len(held_back) > 20_000 and held_back.isdisjoint(load_card(BUNDLED).seen)
