from collections import Counter

import pytest

from marqab.classifiers.card import load_card
from marqab.review.presets import PRESETS
from marqab.review.projects import create_project
from marqab.review.queues import Queue, fill, quota_progress
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import get_project, read_items
from marqab.storage.write.writing import write_posts
from tests.review.samples import add_posts, label, scored
from tests.storage.samples import post, put


@pytest.fixture
def project(store):
    return create_project(store, "pilot", PRESETS["categories"])


@pytest.fixture
def scores(store):
    posts, results = add_posts(store, 300)
    return {each.text: got["scores"]["hate"] for each, got in zip(posts, results, strict=True)}


def queued(store, project, **options):
    fill(store, project.id, Queue(**options))
    return [item.text for item in read_items(store, project)]


def test_the_most_severe_come_first_and_a_refill_goes_on(store, project, scores):
    queued(store, project, size=5)
    assert queued(store, project, size=5) == sorted(scores, key=scores.get, reverse=True)[:10]


def test_the_most_uncertain_are_nearest_a_threshold(store, project, scores):
    def distance(text):
        return min(abs(scores[text] - load_card().thresholds[f]) for f in ("hate", "offensive"))

    assert queued(store, project, by="uncertain", size=5) == sorted(scores, key=distance)[:5]


def test_bands_take_evenly_from_every_score(store, project, scores):
    bands = Counter(int(scores[text] * 5) for text in queued(store, project, by="bands", size=20))
    assert bands == dict.fromkeys(range(5), 4)


def test_quotas_are_refilled_where_people_disagree_with_the_model(store, project, scores):
    def progress():
        cells = quota_progress(store, get_project(store, project.id))
        found = {c["class"]: (c["decided"], c["waiting"]) for c in cells}
        return {name: counts for name, counts in found.items() if any(counts)}

    quotas = {"by": "quotas", "size": 3, "filters": Filters(dialects=("gulf",))}
    queued(store, project, **quotas)
    assert progress() == {"normal": (0, 3), "religion": (0, 3)}
    label(store, project, "a", answer=lambda _: {"label": "normal"})
    queued(store, project, **quotas)
    assert progress() == {"normal": (6, 0), "religion": (0, 3)}


def test_a_campaign_of_copies_fills_one_place(store, project, scores):
    copies = [post(f"c{n}", f"نفس الكلام المنسوخ في كل مكان {n}") for n in range(400)]
    write_posts(store, copies, [scored(1.0)] * len(copies))
    texts = queued(store, project, size=4)
    assert [text in scores for text in texts] == [False, True, True, True]


def test_keyword_and_length_filter_and_unassessed_posts_can_be_reviewed(store, project):
    put(store, post(1, "اللاجئين"), post(2, "كلام عن اللاجئين هنا"), post(3, "كلام عن الطقس اليوم"))
    put(store, post(4, "another language"), label="unassessed", scores={})
    assert len(queued(store, project, filters=Filters(search="لاجئين"), min_length=10)) == 1
    assert queued(store, project, max_length=16)[1:] == ["اللاجئين", "another language"]
