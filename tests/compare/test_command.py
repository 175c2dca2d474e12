import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from marqab.classifiers.classifier import Classifier
from marqab.compare.figures import figures
from marqab.compare.setups import PAPERS, Setup
from marqab.compare.tasks import make_task, oversampled, splits
from marqab.review.presets import PRESETS
from tests.classifiers.samples import HATEFUL


def results(cli, *arguments):
    return json.loads(cli("compare", *map(str, arguments), "--format", "json").stdout)


def test_the_report_has_every_figure(cli, corpus):
    shown = cli("compare", str(corpus), "--system", "svm:chars", "--dialect-matrix")
    assert "svm:chars" in shown.stdout
    page = Path("comparison/report.html").read_text(encoding="utf-8")
    assert page.count("<polyline") == 3
    assert "Confusion matrix" in page
    [task] = json.loads(Path("comparison/results.json").read_bytes())["tasks"]
    assert list(task["classes"]) == ["normal", "abusive", "hate"]
    matrix = task["systems"][0]["dialect_matrix"]
    assert {name: list(scores) for name, scores in matrix.items()} == {
        "egyptian": ["egyptian", "gulf"],
        "gulf": ["egyptian", "gulf"],
    }


def test_marqabs_own_model_is_tested_untrained_on_rows_that_it_never_saw(cli, rows, classifier):
    texts = [f"{row['text']} {HATEFUL * (n % 2)}" for n, row in enumerate(rows[:120])]
    lines = (
        json.dumps({"text": result["text"], "hate": int(result["hate"])})
        for result in classifier.classify(texts)
    )
    Path("agreeing.jsonl").write_text("\n".join(lines))
    chosen = "--system", "marqab", "--system", "svm:counts", "--label", "hate", "--save", "best"
    found = results(cli, "agreeing.jsonl", *chosen)
    systems = {each["system"]: each for each in found["tasks"][0]["systems"]}
    assert (systems["marqab"]["macro_f1"]["value"], systems["marqab"]["train_rows"]) == (1, 0)
    assert systems["marqab"]["test_rows"] == systems["svm:counts"]["test_rows"]
    assert found["saved"] == "svm:counts"


def test_folds_test_every_row_once(cli, corpus):
    [task] = results(cli, corpus, "--system", "sgd:tfidf", "--folds", 3, "--dialect-input")["tasks"]
    assert task["systems"][0]["test_rows"] == sum(task["classes"].values())


def test_any_column_can_be_predicted_and_stays_text_in_the_report(cli, rows):
    with Path("own.csv").open("w", encoding="utf-8", newline="") as file:
        lines = [(row["text"], "<b>rude" if row["offensive"] else "fine") for row in rows]
        csv.writer(file).writerows([("comment", "tone"), *lines])
    [task] = results(cli, "own.csv", "--label", "tone", "--system", "logistic:counts")["tasks"]
    assert set(task["classes"]) == {"<b>rude", "fine"}
    assert "<b>rude" not in Path("comparison/report.html").read_text(encoding="utf-8")


def test_a_files_own_spelling_of_its_label_and_split_is_followed(cli, rows):
    parts = ["Training"] * 140 + ["Validation"] * 90 + ["Test"] * 10
    with Path("own.csv").open("w", encoding="utf-8", newline="") as file:
        lines = [(f"{r['text']} {n}", r["hate"], parts[n]) for n, r in enumerate(rows)]
        csv.writer(file).writerows([("Tweet", "Class", "Split"), *lines])
    [task] = results(cli, "own.csv", "--label", "Class", "--system", "sgd:counts")["tasks"]
    assert (task["systems"][0]["train_rows"], task["systems"][0]["test_rows"]) == (140, 10)


def test_a_paper_sets_the_labels_and_split_and_a_missing_encoder_costs_only_itself(cli, corpus):
    arguments = ("--system", "svm", "--system", "encoder", "--encoder", corpus.parent)
    found = results(cli, corpus, "--paper", "dziriofn", *arguments)
    assert [list(task["classes"]) for task in found["tasks"]] == [
        ["not_offensive", "offensive"],
        ["normal", "offensive", "abusive"],
    ]
    svm, encoder = found["tasks"][0]["systems"]
    assert (svm["system"], svm["test_rows"]) == ("svm:tfidf", 24)
    assert "could not be loaded" in encoder["problem"]


@pytest.mark.parametrize("paper", PAPERS)
def test_each_paper_names_known_systems_and_is_a_review_preset(paper):
    assert PAPERS[paper].systems()
    assert set(PAPERS[paper].labels) & {question.key for question in PRESETS[paper]}


def test_a_saved_system_classifies_as_marqabs_model(cli, corpus, rows):
    cli("compare", str(corpus), "--system", "logistic:counts", "--save", "best")
    classifier = Classifier("best")
    found = classifier.classify(["الناس في السوق جميل رائع", "الناس حشرات اطردوهم من المدينه"])
    assert [result["label"] for result in found] == ["normal", "hate"]
    assert 0.7 < np.mean([classifier.card.was_trained_on(row["text"]) for row in rows]) < 0.9


def test_a_saved_encoder_is_an_ordinary_hugging_face_folder(cli, corpus, tiny_encoder):
    from transformers import pipeline

    cli("compare", str(corpus), f"--system=encoder:{tiny_encoder}", "--epochs=1", "--save=best")
    assert pipeline("text-classification", "best")("غبي")[0]["label"] in (
        "normal",
        "abusive",
        "hate",
    )
    assert Classifier("best").classify(["هذا كلام غبي"])[0]["model"].startswith("best@")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--system", "magic"], "no system 'magic'"),
        (["--system", "encoder"], "Name the encoder"),
        (["--features", "bytes"], "no features 'bytes'"),
        (["--paper", "none"], "no paper 'none'"),
        (["--label", "sarcasm"], "No row is labelled for 'sarcasm'. The columns: dialect"),
        (["--folds", "500"], "rarest class"),
        (["--save", "x", "--dialect-input"], "cannot be saved"),
    ],
)
def test_bad_options_are_named(cli, corpus, arguments, message):
    failed = cli("compare", str(corpus), *arguments, check=False)
    assert failed.returncode
    assert message in failed.stderr


def test_no_text_is_on_both_sides_even_with_repeats_and_oversampling(rows):
    task = make_task(rows + rows, "label")
    [split] = splits(task, Setup(test_share=0.2, dev_share=0.1), 0)
    train = oversampled(split.train, task.truth, 0)
    assert len(set(np.bincount(task.truth[train]))) == 1
    texts = [{task.rows[row]["text"] for row in part} for part in (train, split.dev, split.test)]
    assert sum(map(len, texts)) == len(set.union(*texts))


def test_figures_match_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=400)
    scores = random.random((400, 3)) + np.eye(3)[truth] / 2
    found, guesses = figures(truth, scores, "abc", 0), scores.argmax(1)
    for average in ("macro", "weighted"):
        figure = found[f"{average}_f1"]
        expected = metrics.f1_score(truth, guesses, average=average)
        assert figure["value"] == pytest.approx(expected, abs=1e-4)
        assert figure["value"] - 0.06 < figure["low"] < figure["value"] < figure["high"]
    assert found["confusion"] == metrics.confusion_matrix(truth, guesses).tolist()
    auc = metrics.roc_auc_score(truth == 2, scores[:, 2])
    assert found["classes"][2]["auc"] == pytest.approx(auc, abs=1e-4)
