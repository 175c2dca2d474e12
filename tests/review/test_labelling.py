from datetime import timedelta

import pytest

from marqab.errors import MarqabError
from marqab.jobs.rescore import rescore
from marqab.post import now
from marqab.review import labelling
from marqab.review.audits import start_audit
from marqab.review.corpus import decided_items, team_labels
from marqab.review.presets import choose_questions
from marqab.review.projects import assign_dialects, project_agreement, summary
from marqab.review.questions import as_labels, checked, own_question
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import find_post
from marqab.storage.query.rates import totals
from marqab.storage.review import labels as review_labels
from marqab.storage.review.decisions import decisions_for, reviews_of
from marqab.storage.review.projects import read_items
from marqab.storage.upkeep.erasure import clear_older
from marqab.storage.write.writing import erase_posts
from tests.review.samples import label
from tests.storage.samples import WordModel, at, post, put


def decision(store, id="0"):
    pk = find_post(store, "x", id)["pk"]
    with store.read() as connection:
        return decisions_for(connection, [pk]).get(pk)


def abusive(_):
    return {"label": "abusive"}


def test_a_claim_is_kept_until_it_runs_out(store, new_project, monkeypatch):
    project = new_project(store, posts=1)
    item = labelling.next_item(store, project.id, "a")
    assert labelling.next_item(store, project.id, "a") == item
    assert labelling.next_item(store, project.id, "b") is None
    monkeypatch.setattr(review_labels, "CLAIM_TIME", timedelta(seconds=-1))
    assert labelling.next_item(store, project.id, "b") == item


def test_a_disagreement_waits_for_adjudication_and_still_counts_in_agreement(store, new_project):
    project = new_project(store, posts=1, reviewers=2)
    [item] = label(store, project, "a")
    assert labelling.next_dispute(store, project.id, "c") is None
    label(store, project, "b", answer=abusive)
    assert decision(store) is None
    assert labelling.next_dispute(store, project.id, "c") == item
    opinions = labelling.dispute_view(store, project, item)["opinions"]
    assert [each["reviewer"] for each in opinions] == ["a", "b"]

    labelling.adjudicate(store, project.id, item, "c", {"label": "hate"})
    assert decision(store).items() >= {"label": "hate", "offensive": 1, "hate": 1}.items()
    assert project_agreement(store, project)[0].agreed == 0
    with store.read() as connection:
        [reviews] = reviews_of(connection, [read_items(store, project)[0].post]).values()
    assert [review["label"] for review in reviews][1] == "abusive"
    with pytest.raises(MarqabError, match="adjudicated"):
        labelling.undo(store, project.id, "a")


def test_undo_goes_back_item_by_item(store, new_project):
    project = new_project(store)
    first, second = label(store, project, "a", 2)
    third = labelling.next_item(store, project.id, "a")
    assert labelling.undo(store, project.id, "a") == second
    assert labelling.undo(store, project.id, "a") == first
    assert summary(store, project)["decided"] == 0
    assert label(store, project, "a", 3) == [first, second, third]


def test_a_skipped_item_passes_on_and_one_to_discuss_does_not(store, new_project):
    project = new_project(store, posts=2)
    [skipped] = label(store, project, "a", 1, state="skipped")
    label(store, project, "a", state="discuss")
    assert summary(store, project).items() >= {"skipped": 1, "disputed": 1, "open": 0}.items()
    assert label(store, project, "b") == [skipped]


def test_a_reviewer_gets_only_their_dialects(site, new_project):
    site.client("reviewer", name="nour")
    project = new_project(site.store)
    assign_dialects(site.store, project.id, "nour", ["gulf"])
    done = label(site.store, project, "nour")
    assert done == [item.id for item in read_items(site.store, project) if item.dialect == "gulf"]
    with pytest.raises(MarqabError, match="no account"):
        assign_dialects(site.store, project.id, "nuor", ["gulf"])


def test_a_decision_survives_a_rescore_and_changes_no_rate(store, new_project):

    project = new_project(store, posts=1)
    before = totals(store, Filters())
    label(store, project, "a", answer=abusive)
    assert totals(store, Filters()) == before
    rescore(store, WordModel("next@2"))
    assert find_post(store, "x", "0")["model"] == "next@2"
    assert decision(store)["label"] == "abusive"


def test_a_decision_on_an_edited_or_erased_text_is_not_trained_on(store, new_project):
    label(store, new_project(store, posts=3), "a")
    assert [set(row) for row in team_labels(store)] == [
        {"text", "label", "offensive", "hate", "split"}
    ] * 3
    put(store, post("0", "نص جديد", edited_at=at(5), captured_at=at(90)))
    assert decision(store)["edited"]
    pk = find_post(store, "x", "1")["pk"]
    with store.write(exclusive=True) as connection:
        erase_posts(connection, [pk])
    assert len(team_labels(store)) == 1


def test_a_later_correction_replaces_the_verdict_and_keeps_the_rest(store, new_project):
    project = new_project(store, posts=1, preset="categories", keys=["sarcasm"])
    answers = {"label": "hate", "categories": ["gender"], "sarcasm": "yes"}
    label(store, project, "a", answer=lambda _: answers)
    labelling.correct_post(store, find_post(store, "x", "0")["pk"], "b", {"label": "normal"})
    [row] = team_labels(store)
    assert (row["label"], row["sarcasm"], row.get("categories")) == ("normal", 1, None)


def test_a_correction_reaches_its_projects_corpus_until_it_is_withdrawn(store, new_project):
    project = new_project(store, posts=1, preset="groups")
    hate = {"label": "hate", "categories": ["gender"], "groups": ["women"], "violence": "yes"}
    label(store, project, "a", answer=lambda _: hate)
    [before], pk = decided_items(store, project), find_post(store, "x", "0")["pk"]
    assert team_labels(store)[0].items() >= {"groups": ["women"], "violence": 1}.items()
    labelling.correct_post(store, pk, "b", {"label": "normal"})
    [after] = decided_items(store, project)
    assert after.labels == {"label": "normal", "offensive": 0, "hate": 0, "violence": 0}
    labelling.withdraw_correction(store, pk)
    assert (decided_items(store, project), decision(store)["label"]) == ([before], "hate")
    with pytest.raises(MarqabError, match="no correction"):
        labelling.withdraw_correction(store, pk)


def test_what_is_counted_to_settle_is_offered_and_each_reviewer_sees_their_own_progress(
    store, new_project
):
    project = new_project(store, posts=3, reviewers=2)
    label(store, project, "a")
    progress = summary(store, project, "a")
    assert [progress[name] for name in ("yours", "left", "labels", "decided")] == [3, 0, 3, 0]
    assert summary(store, project, "b")["left"] == 3
    [skipped] = label(store, project, "b", 1, state="skipped")
    assert summary(store, project)["to_settle"] == 1
    assert labelling.next_dispute(store, project.id, "a") == skipped
    label(store, project, "c", 1)
    with pytest.raises(MarqabError, match="agreed on that post meanwhile"):
        labelling.adjudicate(store, project.id, skipped, "a", {"label": "abusive"})


def test_the_post_is_shown_in_its_thread_and_blind(sqlite_store, new_project):
    chain = [post(n, f"t{n}", thread_id="0", parent_id=str(n - 1) if n else None) for n in range(8)]
    put(sqlite_store, *chain[:6], chain[7])
    put(sqlite_store, chain[6], label="hate")
    project = new_project(sqlite_store, posts=0)
    item = labelling.next_item(sqlite_store, project.id, "a")
    view = labelling.blind_view(sqlite_store, project, item)
    shown = [each["text"] for each in (*view["before"], view, *view["after"])]
    assert shown == ["t0", "t3", "t4", "t5", "t6", "t7"]
    assert "hate" not in str(view)


def test_only_what_was_asked_or_implied_becomes_a_label():
    def labels(preset, **answers):
        questions = choose_questions(preset)
        return as_labels(questions, checked(questions, answers))

    assert labels("awane", offensive="yes") == {"offensive": 1}
    assert labels("awane", offensive="no") == {"offensive": 0, "hate": 0, "label": "normal"}
    assert "categories" not in labels("categories", label="abusive", categories=["origin"])
    assert labels("dziriofn", dziriofn="abusive") == {
        "dziriofn": "abusive",
        "offensive": 1,
        "vulgar": 1,
    }
    political = labels(
        "groups", label="hate", categories=["ideology"], groups=["jews"], violence="no"
    )
    assert "groups" not in political
    both = [own_question("own", ["no", "yes"], many=True)]
    assert as_labels(both, checked(both, {"own": ["yes", "no"]})) == {"own": ["no", "yes"]}
    assert both[0].answer_in({"own": ["no"]}) == ["no"]
    adhar = labels("adhar", hate="no", categories=["race"], dialect="gulf")
    assert adhar == {"hate": 0, "categories": ["race"], "dialect": "gulf"}


@pytest.mark.parametrize("answers", [{}, {"label": "awful"}, {"label": ["hate"]}, {"other": "no"}])
def test_wrong_answers_are_refused(answers):
    with pytest.raises(MarqabError):
        checked(choose_questions(None), answers)


@pytest.mark.parametrize(
    ("key", "options"),
    [("two words", []), ("text", []), ("hate", []), ("edited", []), ("a", ["b"])],
)
def test_unusable_own_questions_are_refused(key, options):
    with pytest.raises(MarqabError):
        choose_questions(None, own=[own_question(key, options)])


def test_retention_keeps_a_decision_and_nothing_that_confirms_a_guess_at_its_text(
    store, new_project
):
    project = new_project(store, posts=2)
    label(store, project, "a", answer=abusive)
    before = {item.checksum for item in read_items(store, project)}
    assert sum(clear_older(store, now())) == 2
    assert not before & {item.checksum for item in read_items(store, project)}
    assert (decision(store)["label"], decision(store)["edited"]) == ("abusive", False)
    assert decided_items(store, project) == []


def test_posts_that_retention_cleared_are_not_left_waiting_for_a_label(store, new_project):
    project = new_project(store, posts=3)
    label(store, project, "a", count=1)
    assert sum(clear_older(store, now())) == 3
    progress = summary(store, project)
    assert [progress[name] for name in ("decided", "open", "skipped", "to_settle")] == [1, 0, 2, 0]
    with pytest.raises(MarqabError, match="Retention has cleared"):
        start_audit(store, "late", Filters())
