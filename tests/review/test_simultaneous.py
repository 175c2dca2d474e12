"""Reviewers working at the same moment, through the API, on each database."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from marqab.review.corpus import team_labels
from marqab.review.projects import summary
from marqab.storage.review.projects import read_items
from tests.review.samples import label

API = "/api/v1/review"
NAMES = "abcd"


@pytest.fixture
def at_once(any_site):
    """Runs `work(client, name)` for four reviewers, released together."""
    clients = {name: any_site.client("reviewer", name) for name in NAMES}

    def run(work):
        start = Barrier(len(NAMES))

        def one(name):
            start.wait()
            return work(clients[name], name)

        with ThreadPoolExecutor(len(NAMES)) as pool:
            return list(pool.map(one, NAMES))

    return run


def test_each_post_is_labelled_twice_and_settled_once(any_site, new_project, at_once):
    project = new_project(any_site.store, posts=8, reviewers=2)
    path = f"{API}/projects/{project.id}"

    def labelling(client, name):
        done, turn = [], client.post(f"{path}/next").json()
        while post := turn["post"]:
            done.append(post["item"])
            answers = {"label": "normal" if name in "ab" else "abusive"}
            turn = client.put(f"{path}/items/{done[-1]}/label", json={"answers": answers}).json()
        return done

    given = Counter(item for done in at_once(labelling) for item in done)
    assert list(given.values()) == [2] * 8
    waiting = summary(any_site.store, project)["to_settle"]

    def settling(client, _):
        done = []
        while post := client.get(f"{path}/unsettled").json()["post"]:
            done.append(post["item"])
            decision = {"answers": {"label": "hate"}}
            client.put(f"{path}/items/{done[-1]}/decision", json=decision).raise_for_status()
        return done

    settled = [item for done in at_once(settling) for item in done]
    assert len(settled) == len(set(settled)) == waiting
    assert summary(any_site.store, project)["decided"] == 8


def test_of_four_decisions_on_one_post_the_first_stands(any_site, new_project, at_once):
    store = any_site.store
    project = new_project(store, posts=4)
    first, *_ = label(store, project, "z", state="discuss")
    path, hate = f"{API}/projects/{project.id}", {"answers": {"label": "hate"}}
    held = at_once(lambda client, _: client.get(f"{path}/unsettled").json()["post"]["item"])
    assert len(set(held)) == 4

    codes = at_once(lambda c, _: c.put(f"{path}/items/{first}/decision", json=hate).status_code)
    assert sorted(codes) == [204, 409, 409, 409]
    assert read_items(store, project)[0].adjudicator == NAMES[codes.index(204)]
    undone = at_once(lambda client, _: client.post(f"{path}/unsettled/undo").is_success)
    assert (undone, team_labels(store)) == ([code == 204 for code in codes], [])

    pk = read_items(store, project)[0].post
    codes = at_once(lambda c, _: c.put(f"{API}/posts/{pk}/decision", json=hate).status_code)
    assert (codes, len(team_labels(store))) == ([204] * 4, 1)
