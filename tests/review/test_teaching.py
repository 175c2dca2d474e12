import threading
from contextvars import copy_context
from unittest.mock import Mock

import numpy as np
import pytest

from marqab.classifiers.card import BUNDLED
from marqab.jobs import background, teaching
from marqab.storage.groups import save_group
from marqab.training.measuring.contest import Contest, change_interval
from marqab.training.measuring.metrics import macro_f1
from tests.review.samples import finished, label

API = "/api/v1/review/teaching"


def test_the_interval_of_a_change_covers_it_and_few_rows_cannot_tell():
    random = np.random.default_rng(0)
    truth = random.random(20_000) < 0.25
    flags = np.stack([truth, *(truth ^ (random.random(20_000) < e) for e in (0.15, 0.12))], 1)
    change = 100 * (macro_f1(truth, flags[:, 2]) - macro_f1(truth, flags[:, 1]))
    low, high = np.transpose([change_interval(rows) for rows in np.split(flags[:19_500], 300)])
    assert np.mean((low <= change) & (change <= high)) >= 0.93
    assert np.mean(low > 0) < 0.15 < change_interval(flags)[0]
    line = {"label": "hate", "dialect": "all", "change": -3, "verdict": "cannot tell"}
    outcome = Contest(65, [line])
    assert (outcome.verdict, outcome.objection) == ("cannot tell", "it may be worse on hate (all)")


def test_an_admin_trains_promotes_rescores_and_rolls_back(site, new_project, monkeypatch):
    # What training learns has tests of its own.
    monkeypatch.setattr("marqab.training.update.rehearsal_texts", lambda words, _: words[:9])
    admin = site.client("admin")

    def post(action, **body):
        return admin.post(f"{API}/{action}", json=body)

    assert site.client("reviewer").post(f"{API}/train", json={}).status_code == 403
    assert "nothing to learn" in post("train").text
    assert "train one first" in post("promote", name="a").text
    hate = {"label": "hate", "categories": ["origin"], "groups": ["syrians"], "violence": "yes"}
    label(
        site.store, new_project(site.store, posts=15, preset="groups"), "a", answer=lambda _: hate
    )
    with monkeypatch.context() as patch:
        patch.setattr("marqab.jobs.teaching.has_extra", lambda _: False)
        assert (
            "marqab[train]" in post("train").text and "marqab[train]" in admin.get("/review").text
        )

    post("train").raise_for_status()
    task = finished(admin, f"{API}/task")
    assert task["state"] == "done" and task["total"] > 1
    before = admin.get(API).json()
    name = before["candidate"]["name"]
    for language in ("fr", "ar", "en"):
        page = admin.get(f"/review?lang={language}").raise_for_status().text
    assert "cannot tell which model is better" in page
    assert "needs 30 held-back labels" in post("promote", name=name).text
    assert "compare them again" in post("promote", name="another", force=True).text
    post("promote", name=name, force=True).raise_for_status()
    post("rescore").raise_for_status()
    assert finished(admin, f"{API}/task")["done"] == 15
    assert admin.get(API).json().items() >= {"model": name, "to_rescore": 0}.items()
    post("rollback").raise_for_status()
    assert admin.get(API).json().items() >= {"model": before["model"], "to_rescore": 15}.items()


def test_training_can_be_stopped_while_it_reads(classifier, tmp_path, monkeypatch):
    from marqab.training import update
    from marqab.training.fitting.linear import on_step

    monkeypatch.setattr(update, "rehearsal_texts", lambda words, _: words[:9])
    monkeypatch.setattr(update, "LinearModel", None)
    context, card, stop = copy_context(), classifier.card, Mock(side_effect=InterruptedError)
    context.run(on_step.set, stop)
    with pytest.raises(InterruptedError):
        context.run(update.update, card, [], card.heads, "team", tmp_path, "cpu")
    stop.assert_called_once_with(0, 100)


def test_a_task_runs_alone_and_never_looks_done_when_it_is_not(site, monkeypatch):
    monkeypatch.setattr(background, "BEAT_SECONDS", 0.01)
    admin, store = site.client("admin"), site.store

    def endless(progress):
        while not threading.Event().wait(0.01):
            progress(1, 2)

    background.start_task(store, "teaching", "rescore", endless)
    assert "already under way" in admin.post(f"{API}/rescore").text
    assert "data-task" in admin.get("/review").text
    with monkeypatch.context() as patch:
        patch.setattr(background, "SILENCE_SECONDS", -1)
        assert background.read_task(store, "teaching").state == "stopped"
    admin.delete(f"{API}/task")
    assert finished(admin, f"{API}/task")["state"] == "stopped"
    assert "Stopped before the end" in admin.get("/review").text
    background.start_task(store, "teaching", "train", lambda _: 1 / 0)
    assert finished(admin, f"{API}/task")["state"] == "failed"


def test_both_models_are_compared_with_the_teams_spellings(sqlite_store, monkeypatch):
    def contest(*given):
        known = [model.use_spellings.call_args.args for model in given[:2]]
        assert known == [({"tribe": ["بني فلان"]},)] * 2
        return Mock(rows=0, table=[], verdict="cannot tell", objection="")

    monkeypatch.setattr("marqab.training.measuring.contest.contest", contest)
    monkeypatch.setattr("marqab.classifiers.classifier.Classifier", lambda _: _named_mock())
    save_group(sqlite_store, "tribe", spellings=["بني فلان"])
    teaching._compare(sqlite_store, str(BUNDLED))
    assert teaching.status(sqlite_store)["candidate"]["against"] == "test@1"


def _named_mock():
    model = Mock()
    model.name = "test@1"
    return model
