import csv
import io
import json
import subprocess
import sys

import openpyxl
import pytest

from marqab.storage.groups import save_group
from marqab.storage.model_in_use import model_in_use, spellings_in_use
from marqab.storage.promotion import promote

INSULT, GREETING = "يا حمار يا كلب يا حقير", "صباح الخير يا جماعة"


def lines(done):
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def test_each_row_gets_the_librarys_result_in_order(cli, save, classifier, settings):
    rows = f"id,text,date\n1,{INSULT},03/04/2026\n2,,\n3,a,b,c\n4,{GREETING},\n"
    done = cli("classify", save("a.csv", rows), "--format", "jsonl")
    results = lines(done)
    assert "line 4" in results[2].pop("error") and "line 4" in done.stderr
    assert results == classifier.classify([INSULT, "", "", GREETING])
    assert not list(settings.home.glob("*.db"))


def test_order_holds_across_batches(cli, monkeypatch, save):
    monkeypatch.setattr("marqab.jobs.classifying.BATCH_ROWS", 3)
    texts = [f"{GREETING} {number}" for number in range(20)]
    for source in ("-", save("a.txt", "\n".join(texts))):
        done = cli("classify", source, input="\n".join(texts))
        assert [result["text"] for result in lines(done)] == texts


@pytest.mark.parametrize(
    "first", [f"{INSULT}\n", f'{{"text": "{INSULT}"}}\n', f"id,text\n1,{INSULT}\n"]
)
def test_a_pipe_is_answered_before_it_closes(first):
    command = [sys.executable, "-X", "importtime", "-m", "marqab", "classify", "-"]
    with open("imports", "wb") as log:  # noqa: PTH123
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        )
    with process:
        process.stdin.write(first.encode())
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["offensive"]
    with open("imports", encoding="utf-8") as log:  # noqa: PTH123
        loaded = {line.rpartition("|")[2].strip() for line in log}
    assert "msgspec" in loaded and not loaded & {"sqlalchemy", "arro3", "dateparser"}


def test_texts_can_be_given_and_explained(cli):
    first, second = lines(cli("classify", "--text", INSULT, "--text", GREETING, "--explain"))
    assert first["offensive"] and first["words"] and not second["offensive"]


def test_the_users_table_comes_back_with_results_beside_it(cli, save):
    table = [["id", "النص", "label"], ["1790441814857826439", INSULT, "mine"], [2, "@a =1+1", None]]
    source = save("a.xlsx", {"s": table})
    cli("classify", source, "-o", "out.xlsx")
    header, first, _ = openpyxl.load_workbook("out.xlsx").active.values
    assert (header[:4], first[:3]) == ((*table[0], "marqab_label"), tuple(table[1]))
    text = cli("classify", source, "--format", "csv").stdout.lstrip("\ufeff")
    assert [(row["id"], row["النص"]) for row in csv.DictReader(io.StringIO(text))][1] == (
        "2",
        "'@a =1+1",
    )


@pytest.mark.parametrize(("output", "cause"), [("a.csv", "being read"), ("b.xls", "not a format")])
def test_an_output_that_would_be_lost_or_useless_is_refused(cli, save, output, cause):
    source = save("a.csv", f"text\n{GREETING}\n")
    assert cause in cli("classify", source, "-o", output, check=False).stderr
    assert source.read_text("utf-8") == f"text\n{GREETING}\n"


def test_a_table_on_stdin_with_no_text_column_is_refused(cli):
    done = cli("classify", "-", input="id,foo\n1,bar\n", check=False)
    assert done.returncode == 1 and "--text-column" in done.stderr


def test_a_text_gets_the_groups_that_it_would_get_if_stored(store, cli):
    save_group(store, "villagers", spellings=["الزعاطرة"])
    text = "الزعاطرة كلاب انجاس مثل اليهود يجب طردهم"
    assert spellings_in_use(store.settings) == {"villagers": ["الزعاطرة"]}
    if not store.is_postgres:
        assert "villagers" in json.loads(cli("classify", "--text", text).stdout)["groups"]


def test_the_promoted_model_is_found(store):
    assert model_in_use(store.settings) is None
    promote(store, "/models/ours")
    assert model_in_use(store.settings) == "/models/ours"
