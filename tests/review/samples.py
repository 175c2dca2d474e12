"""Posts whose text says what they truly are, and a reviewer who reads it."""

import random
import time

from marqab.review import labelling
from marqab.storage.review.projects import get_project
from marqab.storage.write.writing import write_posts
from tests.storage.samples import post, result

LETTERS = "بتثجحخدذرزسشصضطظعغفقكلمن"


def scored(score, dialect="levantine", **more):
    scores = {"hate": score, "offensive": score, "violence": 0.0}
    return result("hate" if score >= 0.5 else "normal", dialect, scores=scores, **more)


def add_posts(store, count, start=0, **fields):
    """Each is hate as often as half its score says, and then starts with the word `hateful`."""
    posts, results = [], []
    for number in range(start, start + count):
        generator = random.Random(number)
        score = generator.random() ** 4
        words = ["".join(generator.sample(LETTERS, 5)) for _ in range(4)]
        truth = "hateful" if generator.random() < score / 2 else "harmless"
        posts.append(post(number, " ".join([truth, *words]), **fields))
        results.append(scored(score, ("levantine", "gulf")[number % 2]))
    write_posts(store, posts, results)
    return posts, results


def truthful(text):
    hate = {"label": "hate", "categories": ["origin"]}
    return hate if text.startswith("hateful") else {"label": "normal"}


def label(store, project, reviewer, count=10**6, answer=truthful, state="labelled"):
    """Answer up to `count` items, and return their ids."""
    project, done = get_project(store, project.id), []
    asked = {question["key"] for question in project.questions}
    while len(done) < count and (item := labelling.next_item(store, project.id, reviewer)):
        given = answer(labelling.blind_view(store, project, item)["text"])
        answers = {key: value for key, value in given.items() if key in asked}
        labelling.record(store, project.id, item, reviewer, state, answers)
        done.append(item)
    return done


def finished(client, path):
    """The task at that address, once it has ended."""
    while (task := client.get(path).json())["state"] == "running":
        time.sleep(0.1)
    return task
