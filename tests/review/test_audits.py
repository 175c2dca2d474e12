import json
import re

import pytest

from marqab.classifiers.card import ModelCard
from marqab.errors import MarqabError
from marqab.review.audits import extend_audit, start_audit
from marqab.review.queues import Queue, fill
from marqab.review.true_rates import audit_result, true_rates
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import read_items
from marqab.storage.write.writing import erase_posts
from tests.review.samples import add_posts, label
from tests.storage.samples import at, post, put

ALL = Filters()


def width(interval):
    return interval.high - interval.low


def audited(store, posts=1500, size=70, labels=70):
    add_posts(store, posts)
    project = start_audit(store, "march", ALL, size, seed=1)
    label(store, project, "a", labels)
    return project


def test_an_audit_corrects_the_flagged_share_and_more_labels_narrow_it(store):
    posts, _ = add_posts(store, 1500)
    truth = sum(each.text.startswith("hateful") for each in posts) / len(posts)
    project = start_audit(store, "march", ALL, 70, seed=1)
    assert len(label(store, project, "a")) == 70
    found = true_rates(store, ALL)
    first = found.overall
    assert first.hate.low < truth < first.hate.high
    assert first.identity_hate == first.hate
    assert first.precision.low < 0.37 < first.precision.high
    assert sum(each.labels for each in found.dialects.values()) == 70

    assert extend_audit(store, project.id, 40) == 110
    label(store, project, "a")
    second = true_rates(store, ALL).overall
    assert second.labels == 110
    assert width(second.hate) / second.hate.value**0.5 < width(first.hate) / first.hate.value**0.5


def test_labelling_every_post_gives_the_exact_rate(sqlite_store):
    project = audited(sqlite_store, posts=25)
    truth = sum(item.text.startswith("hateful") for item in read_items(sqlite_store, project)) / 25
    found = true_rates(sqlite_store, ALL).overall
    assert (found.hate.low, found.hate.value, found.hate.high) == pytest.approx([truth] * 3)
    assert found.more_labels == 0


def test_too_few_labels_give_no_figure_and_other_queues_do_not_count(sqlite_store, new_project):
    project = audited(sqlite_store, labels=10)
    label(sqlite_store, new_project(sqlite_store, posts=0), "a", 35)
    found = true_rates(sqlite_store, ALL).overall
    assert (found.enough, found.hate, found.labels, found.more_labels) == (False, None, 10, 20)
    with pytest.raises(MarqabError, match="own random sample"):
        fill(sqlite_store, project.id, Queue())


def test_skipped_and_erased_items_widen_the_interval(sqlite_store):
    project = audited(sqlite_store, labels=60)
    before = audit_result(sqlite_store, project).overall
    erased = read_items(sqlite_store, project)[60].post
    with sqlite_store.write(exclusive=True) as connection:
        erase_posts(connection, [erased])
    label(sqlite_store, project, "a", state="skipped")
    after = audit_result(sqlite_store, project).overall
    assert (after.labels, after.skipped) == (60, 10)
    assert after.hate.low <= before.hate.low
    assert after.hate.high > before.hate.high + 0.05


def test_the_result_is_shown_only_for_the_audited_posts(store):
    project = audited(store, posts=100, labels=0)
    assert true_rates(store, Filters(since=at(-60), platforms=("x",))).audit == "march"
    for other in (Filters(dialects=("gulf",)), Filters(categories=("religion",))):
        assert true_rates(store, other) is None
    put(store, post("later", created_at=at(120)))
    late = true_rates(store, ALL)
    assert (late.changed, late.for_row(None, 101)["outdated"]) == (True, False)
    assert late.for_row(None, 150)["outdated"]
    assert true_rates(store, Filters(until=at(60))).audit == "march"
    assert audit_result(store, project).overall.posts == 100


def test_other_posts_with_the_same_counts_are_another_population(store):
    put(store, post(1, watches=("a",)), post(2, watches=("b",)))
    start_audit(store, "march", Filters(watches=("a",)))
    assert true_rates(store, Filters(watches=("a",)))
    assert true_rates(store, Filters(watches=("b",))) is None


def test_texts_that_the_model_learnt_from_do_not_measure_it(sqlite_store, monkeypatch):
    monkeypatch.setattr(ModelCard, "was_trained_on", lambda self, text: True)
    found = audit_result(sqlite_store, audited(sqlite_store)).overall
    assert found.hate
    assert (found.precision, found.recall) == (None, None)


def test_an_empty_or_mixed_population_is_refused(sqlite_store):
    with pytest.raises(MarqabError, match="nothing to audit"):
        start_audit(sqlite_store, "march", ALL)
    put(sqlite_store, post(1))
    put(sqlite_store, post(2), model="next@2")
    with pytest.raises(MarqabError, match="marqab rescore"):
        start_audit(sqlite_store, "march", ALL)


def test_rates_the_api_the_dashboard_and_the_report_show_the_correction(site, cli):
    expected = audit_result(site.store, audited(site.store, size=90, labels=90))
    client = site.client("viewer")
    from_command = json.loads(cli("rates", "--by", "dialect", "--format", "json").stdout)
    for rows in (from_command, client.get("/api/v1/rates?by=dialect").json()):
        gulf = next(row for row in rows if row["dialect"] == "gulf")
        assert gulf["corrected"] == expected.for_row("gulf")
    assert f"{expected.dialects['gulf'].hate.value:.1%}" in cli("rates", "--by", "dialect").stdout
    assert f"{expected.overall.hate.value:.1%}" in cli("audit", "show", "march").stdout
    for page, heading in (("/", "True rate"), ("/report", "True share")):
        shown = client.get(page, params={"since": "2026-03-10", "until": "2026-03-10"}).text
        assert f"{heading}, from an audit" in shown
        assert f"{expected.overall.hate.value:.1%}" in shown
    put(site.store, post("late"))
    admin = site.client("admin")
    [link] = re.findall(r'href="([^"]*)">See these posts', admin.get(f"/review/{expected.id}").text)
    shown = admin.get(link).text
    assert "since the audit" in shown and f"{expected.overall.hate.value:.1%}" in shown
