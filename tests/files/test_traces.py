"""After `forget` and retention, every table is searched, so that a new one cannot be missed."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import MetaData, select

from marqab.alerts.kinds.watchlist import WatchlistRule
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.rules import add_rule
from marqab.alerts.sending.channels import NewChannel, add_channel
from marqab.jobs import api_terms, erasing
from marqab.post import now
from marqab.review import labelling
from marqab.review.presets import PRESETS
from marqab.review.projects import create_project
from marqab.review.queues import Queue, fill
from marqab.storage.access.audit_log import record
from marqab.storage.collection.api_posts import note_checked
from marqab.storage.collection.dead_letters import count_dead_letters, keep_dead_letters
from marqab.storage.query.posts import find_post
from marqab.storage.reporting.examples import save_example
from marqab.storage.review.incidents import mark_incident
from marqab.storage.review.tables import DISCUSS
from marqab.storage.upkeep.erasure import scrub
from marqab.stream.message import dead_letter, pack, unpack
from tests.alerts import receivers
from tests.alerts.scene import Scene

ID, AUTHOR, WORD, EARLIER, NOTE = "7700770077", "f00df00d", "zqsecret", "zqearlier", "zqnote"


def everything(store):
    """Every cell of every table, and on SQLite every byte of the files."""
    tables = MetaData()
    tables.reflect(store.engine)
    with store.read() as connection:
        cells = {
            name: str(list(map(tuple, connection.execute(select(table)))))
            for name, table in tables.tables.items()
        }
    files = store.settings.home.glob("marqab.db*")
    return cells | {path.name: path.read_bytes().decode("latin-1") for path in files}


def holding(store, *marks):
    return {name for name, cells in everything(store).items() if any(m in cells for m in marks)}


@pytest.fixture
def scene(store, configure):
    """A threat that was edited, reviewed, quoted, exported, alerted on and twice a dead letter."""
    scene = Scene(store, now())
    configure(allow_private_addresses=True)
    with receivers.webhook() as hook:
        add_channel(store, NewChannel(name="team", url=hook.url))
    add_rule(store, WatchlistRule(name="terms", kind="watchlist", terms=("كلمة",)))
    scene.look()
    fields = {"id": ID, "author": AUTHOR, "thread_id": None, "url": f"https://x.com/i/status/{ID}"}
    note_checked(store, "x", [first := scene.post(f"{EARLIER} نص", **fields)])
    scene.put(first)
    threat = scene.post(f"{WORD} كلمة", edited_at=scene.now, **fields)
    scene.put(threat, label="abusive", violence=0.995)
    scene.put(scene.post("كلمة أخرى"))
    assert {kind for alert in scene.look() for kind in alert.kinds} == {"threat", "watchlist"}
    project = create_project(store, "check", PRESETS["categories"])
    fill(store, project.id, Queue(size=1))
    item = labelling.next_item(store, project.id, "reviewer")
    labelling.record(store, project.id, item, "reviewer", DISCUSS, {}, NOTE)
    save_example(store, find_post(store, "x", ID)["pk"], WORD, NOTE)
    record(store, "owner", "export.posts", "csv", {"thread_id": ID})
    record(store, "owner", "export.figures", "rates", {"query": f"thread={ID}&format=csv"})
    (message,) = pack([threat, scene.post()], 1)
    _, unread = unpack(json.dumps(json.loads(message.value) | {"version": 99}).encode())
    keep_dead_letters(store, [dead_letter(threat, "failed"), *unread])
    return scene


@pytest.mark.parametrize("by_author", [False, True])
def test_nothing_of_a_forgotten_post_is_in_any_table(store, scene, by_author):
    mark_incident(store, "x", ID, note=NOTE)
    marks = (ID, AUTHOR, WORD, EARLIER, NOTE)
    places = {
        "versions",
        "alerts",
        "alert_outbox",
        "review_labels",
        "incident_notes",
        "dead_letters",
    }
    assert holding(store, *marks) >= places
    erasing.forget(store, authors=[AUTHOR]) if by_author else erasing.forget(store, [("x", ID)])
    assert holding(store, *marks) == set()
    (alert,) = scene.look()
    assert [(finding.kind, finding.count) for finding in alert.findings] == [("watchlist", 1)]
    assert count_dead_letters(store) == 1


def test_retention_leaves_no_words_link_or_author_in_any_table(store, scene, monkeypatch):
    before = list_alerts(store)
    monkeypatch.setattr(erasing, "now", lambda: now() + timedelta(days=31))
    assert erasing.apply_retention(store, 30) == 2
    assert holding(store, AUTHOR, WORD, EARLIER, NOTE, "x.com/i/") == set()
    assert list_alerts(store) == before


def test_a_post_that_its_platform_deleted_is_quoted_nowhere(store, scene):
    api_terms._clear(store, "x", [ID])
    scrub(store)
    assert holding(store, EARLIER, NOTE) == set()
