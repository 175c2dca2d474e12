import runpy
import sys
from datetime import date
from importlib.metadata import version
from pathlib import Path

import pandas
import pytest
import yaml

import marqab
from marqab.errors import MarqabError
from tests.classifiers.samples import HATEFUL

ROOT = Path(__file__).parents[2]


def test_the_store_gives_frames(month, settings):
    with marqab.open(settings.home) as store:
        posts = store.posts(
            label="hate", watch=["south"], since=date(2026, 3, 10), until="2026-03-15"
        )
        days = store.rates(by="day", timezone="Asia/Beirut", since="2026-03-15", until="2026-05-01")
        pairs = store.rates(by=["watch", "region"], where={"region": "sea"}, watch="south")
        nothing = store.posts(search="غائب"), store.rates(by="watch", since="2030-01-01")
        assert store.campaigns()["posts"].tolist() == [40]
        assert 30 in store.themes()["posts"].tolist()
        assert "سرقوا الوظائف" in store.terms()["term"].tolist()
        for mistyped in ({"wach": "south"}, {"watch": "suoth"}):
            with pytest.raises(MarqabError):
                store.posts(**mistyped)
        with pytest.raises(ValueError, match="empty"):
            store.posts(watch=[])

    assert len(posts) == 20 and set(posts["region"]) == {"sea"} and posts["hate_score"].min() > 0.5
    assert days["day"][0] == pandas.Timestamp("2026-03-15", tz="Asia/Beirut")
    assert days["hate"][0] == 41 and days["hate_rate"].isna().iloc[-1]
    assert pairs[["watch", "region", "posts"]].to_numpy().tolist() == [["south", "sea", 50]]
    assert [len(each) for each in nothing] == [0, 0] and "hate_rate" in nothing[1]
    assert list(nothing[0][nothing[0]["hate"]]) == list(posts)


def test_a_missing_store_is_not_made(tmp_path):
    with pytest.raises(MarqabError, match="no store"):
        marqab.open(tmp_path / "mistyped")
    assert not (tmp_path / "mistyped").exists()


def test_a_frame_is_classified_by_its_column_and_never_by_its_names(classifier):
    frame = pandas.DataFrame(
        {"body": [HATEFUL, None, float("nan"), 7], "label": "own"}, [3, 3, 1, 0]
    )
    scored = classifier.classify_frame(frame, column="body")

    assert scored["marqab_label"].tolist() == ["hate", *["unassessed"] * 3]
    assert scored[list(frame)].equals(frame) and scored["hate_score"].iloc[0] > 0.5
    empty = classifier.classify_frame(frame[:0], column="body")
    assert list(empty[empty["hate"]]) == list(scored) and empty.empty
    assert classifier.classify(frame["body"][:1])[0]["label"] == "hate"
    with pytest.raises(MarqabError, match="'body', 'label'"):
        classifier.classify_frame(frame)
    for table in (frame, {"text": [HATEFUL]}):
        with pytest.raises(TypeError, match="classify_frame"):
            classifier.classify(table)


def test_the_example_ends_in_a_figure(month, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example", "figure.png"])
    drawn = runpy.run_path(str(ROOT / "examples" / "hate_by_day.py"))

    assert max(drawn["axes"].lines[0].get_ydata()) == pytest.approx(41 / 61)
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


def test_the_citation_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == marqab.__version__ == version("marqab")
