import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from marqab import Classifier
from marqab.training.fitting import linear, loop
from marqab.training.made.frames import framed_rows
from marqab.training.recipe import RECIPES, load_recipe
from tests.classifiers.samples import ABUSIVE, CALM, HATEFUL
from tests.training.conftest import RUDE, SLUR


def labels(model, words):
    texts = [" ".join([*words[:2], *marks, *words[2:4]]) for marks in ([], [RUDE], [SLUR])]
    return [result["label"] for result in Classifier(model).classify(texts)]


def test_a_team_teaches_new_words_promotes_and_rolls_back(cli, write_rows, plain_words):
    def own(label):
        return {"categories": ["tribe"] * (label == "hate"), "coded": int(label != "normal")}

    file, bundled = write_rows(240, own), json.loads(cli("model", "show").stdout)["name"]
    assert "held-back rows" in cli("train", file, "-o", "new").stderr
    assert labels("new", plain_words) == ["normal", "abusive", "hate"]
    *known, coded = Classifier("new").classify([CALM[0], ABUSIVE, HATEFUL, f"اليوم {SLUR} كان"])
    assert [result["label"] for result in known] == ["normal", "abusive", "hate"]
    hard = [row["text"] for row in framed_rows([], "ar", 300, Random(1))]
    before, after = ([r["hate"] for r in Classifier(m).classify(hard)] for m in (None, "new"))
    assert sum(map(bool.__ne__, before, after)) <= 0.04 * len(hard)
    assert coded["coded"] and "tribe" in coded["categories"]

    measured = cli("evaluate", file, "--model", "new", "--format", "json")
    assert "rows that the model was trained on" in measured.stderr
    assert all(line["rows"] < 80 for line in json.loads(measured.stdout)["corpora"])

    cli("model", "promote", "new", file)
    assert json.loads(cli("model", "show").stdout)["measured_model"] == bundled
    (result,) = cli("classify", "-", "--format", "jsonl", input="text\nنص\n").stdout.splitlines()
    assert json.loads(result)["model"].startswith("team@")
    refused = cli("model", "promote", Classifier().card.folder, file, check=False)
    assert "Not promoted: it is worse on" in refused.stderr
    cli("model", "rollback")
    assert json.loads(cli("model", "show").stdout)["name"] == bundled


def test_an_encoder_is_fine_tuned_and_resumes(
    cli, write_rows, tiny_encoder, monkeypatch, plain_words
):
    Path("quick.toml").write_text(
        'name = "quick"\nbase = ""\nlearning_rate = 4e-3\nepochs = 24\nbatch_tokens = 256'
        "\nmade_share = 0"
    )
    command = ("train", write_rows(300), "--recipe", "quick.toml", "--base", tiny_encoder)
    save = loop._save

    def save_and_stop(state, checkpoint):
        save(state, checkpoint)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "_save", save_and_stop)
        assert cli(*command, "-o", "new", check=False).returncode
    assert "Resuming encoder after step 1" in cli(*command, "-o", "new").stderr
    cli("train", command[1], "--model", "new", "-o", "continued")
    for model in ("new", "continued"):
        assert labels(model, plain_words) == ["normal", "abusive", "hate"]


def test_every_stage_of_the_bundled_recipe(cli, write_rows, tiny_encoder, monkeypatch, plain_words):
    monkeypatch.setattr(linear, "_BITS", 14)
    small = replace(
        load_recipe("bundled"),
        base=str(tiny_encoder),
        masked_epochs=1,
        # Enough rows that the networks learn the two telling words, and not the rows by heart.
        made_share=0.1,
        epochs=5,
        learning_rate=4e-3,
        batch_tokens=256,
        lessons=3000,
        lesson_batch_tokens=512,
        refining_epochs=3,
        gloss_encoder=str(tiny_encoder),
        convolution_width=32,
        convolution_epochs=15,
        convolution_turns={},
        second_epochs=5,
        second_turns={},
        correcting_rows=500,
        network={"bits": 13, "word_width": 32, "width": 64, "hidden": 64, "layers": 2},
    )
    monkeypatch.setattr("marqab.training.recipe.load_recipe", lambda name: small)
    cli("train", write_rows(1500), "--recipe", "bundled", "-o", "new")
    assert Classifier("new").card.kind == "ngram"
    assert labels("new", plain_words) == ["normal", "abusive", "hate"]
    # Whoever may read the card, such as a worker under another user, may read the weights.
    assert len({file.stat().st_mode for file in Path("new").iterdir()}) == 1


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_shipped_recipe_names_a_hub_encoder(path):
    assert len(load_recipe(path.stem).base.split("/")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file or folder missing.csv"),
        ([], "no store"),
        (["team.jsonl", "--recipe", "nonesuch"], "one of arabert"),
        (["team.jsonl", "--without", "other"], "no corpus named other"),
        (["team.jsonl", "--name", "../up"], "name is up to"),
        (["team.jsonl", "-o", "."], "in the way"),
        (["team.jsonl", "--distil"], "need --base"),
    ],
)
def test_mistakes_get_one_sentence(cli, write_rows, arguments, message):
    write_rows(9)
    done = cli("train", *arguments, check=False)
    assert done.returncode and message in done.stderr
