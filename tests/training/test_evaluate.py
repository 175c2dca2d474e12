import json
from pathlib import Path

import pytest

from marqab.classifiers.card import load_card
from marqab.classifiers.classifier import Classifier
from tests.classifiers.samples import ABUSIVE, CALM, HATEFUL


def named(cli, group):
    row = {"text": "الزرقاويين خنازير يجب قتلهم وطردهم من البلاد", "label": "hate", "groups": group}
    Path("rows.jsonl").write_text(json.dumps(row))
    tables = json.loads(cli("evaluate", "rows.jsonl", "--format", "json").stdout)
    return tables["groups named"][0]["named"]


def test_groups_are_measured_with_the_teams_spellings_and_under_any_name(cli):
    assert named(cli, "migrants") == 0
    cli("group", "add", "migrants", "زرقاويين")
    assert [named(cli, group) for group in ("Refugees", "اللاجئون", "women")] == [100, 100, 0]


def test_hate_on_identity_is_measured_where_a_file_gives_categories(cli):
    rows = [
        (HATEFUL, "hate", "origin"),
        (CALM[0], "hate", "religion"),
        ("أنصار الحزب كلهم خونة وعملاء", "hate", "ideology"),
        (ABUSIVE, "abusive", ""),
    ]
    for name, width in (("full", 3), ("bare", 2)):
        lines = [",".join(row[:width]) for row in [("text", "label", "category"), *rows]]
        Path(f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")
    table = json.loads(cli("evaluate", "full.csv", "bare.csv", "--format", "json").stdout)
    (line,) = (line for line in table["corpora"] if line["label"] == "identity_hate")
    assert (line["corpus"], line["precision"], line["recall"]) == ("full", 100, 50)
    assert line["f1"] == 66.7


def test_model_show_gives_precision_and_recall(cli):
    shown = json.loads(cli("model", "show").stdout)["measured"]
    assert shown["offensive"]["all"] == vars(load_card().measured["offensive"]["all"])


def test_one_spelling_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="a list for each group"):
        Classifier().use_spellings({"tebu": "التبو"})
