import numpy as np
import pytest
from onnxruntime import InferenceSession
from scipy.special import softmax
from tokenizers import Tokenizer

from marqab.compare.experiment import Experiment
from marqab.compare.recipes import FEATURES, OWN_MODEL, RECIPES
from marqab.compare.setups import Setup
from marqab.compare.tasks import make_task
from marqab.compare.tokens import clean

CLEANING = ("links", "punctuation", "stop-words")
UNSEEN = ["", "غبي", "يا غبي، في السوق! https://example.org/a تافه", "جميل رائع كلمة_جديدة " * 90]
# A tiny corpus and a tiny random encoder need larger steps than the recipes take.
QUICKER = {
    name: {"learning_rate": 0.003 if recipe.family == "encoders" else 0.02, "epochs": 8}
    for name, recipe in RECIPES.items()
    if recipe.family != "classical" and name != "fasttext"
}
QUICKER |= {"mlp": {"learning_rate_init": 0.02}, "fasttext": {"epochs": 20}}
SYSTEMS = [
    *(name for name in RECIPES if name != OWN_MODEL),
    *(f"logistic:{features}" for features in FEATURES),
]


def saved_probabilities(folder, texts):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    session = InferenceSession(folder / "model.onnx")
    logits = []
    for encoded in map(tokenizer.encode, texts):
        known = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask}
        feed = {each.name: np.array([known[each.name]]) for each in session.get_inputs()}
        logits.append(session.run(None, feed)[0][0])
    return softmax(logits, axis=1)


@pytest.mark.parametrize("name", SYSTEMS)
def test_each_system_learns_and_its_saved_graph_gives_the_same_scores(
    name, rows, tmp_path, request
):
    is_encoder = name in ("encoder", "abmm")
    setup = Setup(
        names=[name],
        features=["words-tfidf"],
        encoder=request.getfixturevalue("tiny_encoder") if is_encoder else None,
        cleaning=CLEANING,
        changes=QUICKER,
    )
    experiment = Experiment(make_task(rows, "label"), setup, "cpu")
    [result] = experiment.run()["systems"]
    assert result["macro_f1"]["value"] > 0.75

    experiment.save_best(tmp_path)
    # Among equally distant neighbours, either choice is right.
    texts = [row["text"] + " بحر" for row in rows[:8]] + ([] if name == "knn" else UNSEEN)
    trained = experiment._best[2].probabilities(clean(texts, CLEANING))
    loose = is_encoder or name == "knn"
    assert saved_probabilities(tmp_path, texts) == pytest.approx(
        trained, abs=0.21 if loose else 1e-3
    )


@pytest.mark.parametrize("name", ["svm", "sgd", "logistic", "boosting", "forest", "mlp"])
def test_two_class_graphs_match_too(name, rows, tmp_path):
    experiment = Experiment(make_task(rows, "hate"), Setup(names=[name], features=["counts"]))
    experiment.run()
    experiment.save_best(tmp_path)
    trained = experiment._best[2].probabilities(UNSEEN)
    assert saved_probabilities(tmp_path, UNSEEN) == pytest.approx(trained, abs=1e-3)


@pytest.mark.parametrize(
    ("step", "cleaned"),
    [
        ("links", "@user إلى #المدرسة_الآن، ok ذَهبنا"),
        ("handles", "إلى #المدرسة_الآن، ok ذَهبنا https://a.b/c"),
        ("hashtags", "@user إلى ، ok ذَهبنا https://a.b/c"),
        ("normalise", "@user الي #المدرسه_الان، ok ذهبنا https://a.b/c"),
        ("non-arabic", "إلى المدرسة الآن ذَهبنا"),
        ("stop-words", "@user #المدرسة_الآن، ok ذَهبنا https://a.b/c"),
    ],
)
def test_cleaning_steps(step, cleaned):
    assert clean(["@user إلى #المدرسة_الآن، ok ذَهبنا https://a.b/c"], [step]) == [cleaned]
