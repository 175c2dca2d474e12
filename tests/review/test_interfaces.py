import io
import json
import zipfile
from dataclasses import fields
from pathlib import Path

import pytest

from marqab.files.labelled import read_labelled
from marqab.review.presets import PRESETS
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import get_project
from marqab.translation import translations
from marqab.web.api.review import Chosen
from tests.review.samples import add_posts, label
from tests.storage.samples import post, put

API = "/api/v1/review"


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_project_goes_from_commands_to_a_corpus(sqlite_store, cli, format):
    add_posts(sqlite_store, 60)
    put(sqlite_store, post("phone", "harmless اتصل على 0791234567", author="writer"))
    cli("review", "create", "pilot", "--preset", "categories", "--reviewers", "2")
    assert "added: 61" in cli("review", "queue", "pilot").stderr
    for reviewer in ("nour", "sami"):
        label(sqlite_store, get_project(sqlite_store, "pilot"), reviewer)
    shown = json.loads(cli("review", "show", "pilot", "--format", "json").stdout)
    assert (shown["decided"], shown["agreement"][0]["kappa"]) == (61, 1)
    assert "label: hate" in cli("review", "show", "pilot").stdout

    cli("review", "export", "pilot", "-o", "corpus", "--format", format)
    splits = [list(read_labelled(f"corpus/{name}.{format}")) for name in ("train", "dev", "test")]
    rows = [row for split in splits for row in split]
    assert len(rows) == 61
    assert all(row["hate"] == row["text"].startswith("hateful") for row in rows)
    everything = "".join(path.read_text("utf-8") for path in Path("corpus").iterdir())
    assert "Krippendorff" in everything
    assert not any(private in everything for private in ("nour", "0791234567", 'writer"'))
    assert cli("review", "lexicon", "--format", "txt").stdout == "hateful\n"
    assert "hateful" in cli("review", "lexicon", "pilot", "--label", "origin").stdout

    assert "add --yes" in cli("review", "remove", "pilot", check=False).stderr
    cli("review", "remove", "pilot", "--yes")
    assert json.loads(cli("review", "list", "--format", "json").stdout) == []


def test_own_questions_are_written_on_the_command_line(sqlite_store, cli):
    own = ("--question=rumour", "--question=stance=مع،ضد", "--question=topics[]=a, b")
    cli("review", "create", "pilot", "--ask", "dialect", *own)
    questions = get_project(sqlite_store, "pilot").questions
    assert [(q["key"], q["options"], q["many"]) for q in questions[1:]] == [
        ("rumour", ["no", "yes"], False),
        ("stance", ["مع", "ضد"], False),
        ("topics", ["a", "b"], True),
    ]
    assert "already" in cli("review", "create", "pilot", check=False).stderr


def test_the_api_chooses_posts_to_review_by_every_filter():
    assert Chosen.model_fields.keys() == {field.name for field in fields(Filters)}


def test_an_audit_runs_through_the_api_with_the_model_hidden(any_site):
    add_posts(any_site.store, 40)
    admin, reviewer = any_site.client("admin"), any_site.client("reviewer")
    new = {"name": "march", "size": 2, "filters": {"dialects": ["gulf"], "until": "2026-03-10"}}
    assert reviewer.post(f"{API}/audits", json=new).status_code == 403
    id = admin.post(f"{API}/audits", json=new).json()["id"]
    assert any_site.client("viewer").post(f"{API}/projects/{id}/next").status_code == 403

    turn = reviewer.post(f"{API}/projects/{id}/next").json()
    assert set(turn["post"]) == {
        "item",
        "text",
        "platform",
        "created_at",
        "before",
        "after",
        "opinions",
    }
    while turn["post"]:
        path = f"{API}/projects/{id}/items/{turn['post']['item']}/label"
        assert reviewer.put(path, json={"answers": {"label": "awful"}}).status_code == 400
        turn = reviewer.put(path, json={"answers": {"label": "normal"}}).json()
    overall = reviewer.get(f"{API}/audits/{id}").json()["overall"]
    assert (overall["posts"], overall["labels"], overall["enough"]) == (20, 2, False)
    assert admin.post(f"{API}/audits/{id}/extend", json={"more": 500}).json() == {"size": 20}
    archive = zipfile.ZipFile(io.BytesIO(reviewer.get(f"{API}/projects/{id}/corpus").content))
    assert "A random sample" in archive.read("DATA_STATEMENT.md").decode()
    assert admin.delete(f"{API}/projects/{id}").status_code == 204
    assert admin.get(f"{API}/audits/{id}").status_code == 404


def test_a_decision_is_shown_on_the_post_and_exported(site, cli):
    put(site.store, post(1))
    client = site.client("reviewer")
    [stored] = client.get("/api/v1/posts").json()["posts"]
    answers = {"label": "hate", "categories": ["origin"]}
    client.put(f"{API}/posts/{stored['pk']}/decision", json={"answers": answers}).raise_for_status()
    assert client.get(f"/api/v1/posts/{stored['pk']}").json()["decision"].items() >= answers.items()
    assert "Reviewed: Hate · Origin" in client.get("/posts/thread?platform=x&id=1").text
    exported = json.loads(cli("export", "--format", "jsonl").stdout)
    assert (exported["label"], exported["decision"]["label"]) == ("normal", "hate")
    cli("review", "export", "corrections", "-o", "corpus")
    assert "model's opinion in view" in Path("corpus/DATA_STATEMENT.md").read_text("utf-8")
    assert "own page" in cli("review", "queue", "corrections", check=False).stderr
    assert client.put(f"{API}/posts/999/decision", json={"answers": answers}).status_code == 404


def test_terms_for_a_watchlist_leave_out_what_ordinary_posts_say(sqlite_store, new_project, cli):
    def texts(name, count, words):
        return [post(f"{name}{n}", f"{words} {name}{n} {n}x{n} {n}y{n}") for n in range(count)]

    put(sqlite_store, *texts("h", 8, "hateful في ال لبنان"), label="hate")
    put(sqlite_store, *texts("n", 12, "harmless"))
    project = new_project(sqlite_store, posts=0)
    refused = cli("review", "lexicon", "--format", "txt", check=False)
    assert refused.returncode and not refused.stdout
    label(sqlite_store, project, "a")
    put(sqlite_store, *texts("o", 20, "صباح الخير بلبنان"), *texts("p", 200, "صباح"))
    assert "لبنان" in cli("review", "lexicon").stdout
    assert cli("review", "lexicon", "--format", "txt").stdout == "hateful\n"


@pytest.mark.parametrize("language", ["fr", "ar"])
def test_every_question_and_guideline_is_translated(language):
    questions = [question for preset in PRESETS.values() for question in preset]
    texts = {t for q in questions for t in (q.prompt, q.guideline, *q.guidelines.values()) if t}
    assert {text for text in texts if translations(language).gettext(text) == text} == set()
