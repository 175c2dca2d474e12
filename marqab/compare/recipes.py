"""The one table of systems. A system is named `RECIPE`, `RECIPE:FEATURES` or `RECIPE:ENCODER`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from marqab.errors import MarqabError


@dataclass(frozen=True)
class Features:
    unit: str
    ngrams: tuple[int, int]
    tfidf: bool = False


@dataclass(frozen=True)
class Recipe:
    family: str
    # For scikit-learn, the class and its arguments; for a network, its shape.
    estimator: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    most_features: int = 300_000
    epochs: int = 0
    batch: int = 32
    learning_rate: float = 1e-3


def _sklearn(estimator: str, most_features: int = 300_000, **arguments: Any) -> Recipe:
    return Recipe("classical", estimator, arguments, most_features)


def _network(**shape: Any) -> Recipe:
    return Recipe("networks", arguments=shape, epochs=4)


def _encoder(abmm: bool) -> Recipe:
    arguments = {"abmm": abmm, "tokens": 128, "dropout": 0.1}
    return Recipe("encoders", arguments=arguments, epochs=3, batch=16, learning_rate=3e-5)


OWN_MODEL = "marqab"
FEATURES = {
    "counts": Features("word", (1, 1)),
    "words": Features("word", (1, 3)),
    "chars": Features("char", (2, 5)),
    "tfidf": Features("word", (1, 1), tfidf=True),
    "words-tfidf": Features("word", (1, 3), tfidf=True),
    "chars-tfidf": Features("char", (2, 5), tfidf=True),
}
RECIPES = {
    "svm": _sklearn("svm.LinearSVC"),
    "logistic": _sklearn("linear_model.LogisticRegression", max_iter=1000),
    "sgd": _sklearn("linear_model.SGDClassifier"),
    "multinomial-nb": _sklearn("naive_bayes.MultinomialNB"),
    "bernoulli-nb": _sklearn("naive_bayes.BernoulliNB", 20_000),
    "gaussian-nb": _sklearn("naive_bayes.GaussianNB", 50_000),
    "tree": _sklearn("tree.DecisionTreeClassifier", 20_000),
    "forest": _sklearn("ensemble.RandomForestClassifier", 20_000),
    "boosting": _sklearn("ensemble.GradientBoostingClassifier", 20_000),
    "knn": _sklearn("neighbors.KNeighborsClassifier", metric="cosine"),
    "mlp": _sklearn("neural_network.MLPClassifier", 20_000, max_iter=15),
    "fasttext": Recipe("networks", arguments={"tokens": 1000}, epochs=10, learning_rate=0.2),
    "cnn": _network(filters=100),
    "lstm": _network(units=64),
    "bilstm": _network(units=64, both_ways=True),
    "cnn-lstm": _network(filters=64, widths=(3,), units=64),
    "cnn-bilstm": _network(filters=64, widths=(3,), units=64, both_ways=True),
    "encoder": _encoder(abmm=False),
    "abmm": _encoder(abmm=True),
    OWN_MODEL: Recipe(OWN_MODEL),
}
QUICK = ("svm", "logistic", "sgd", "multinomial-nb")
DEFAULT_FEATURES = ("words", "chars-tfidf")


@dataclass(frozen=True)
class System:
    recipe_name: str
    recipe: Recipe
    # The features' name, or the hub id or folder of an encoder or of a Marqab model.
    variant: str = ""

    @property
    def name(self) -> str:
        return f"{self.recipe_name}:{self.variant}" if self.variant else self.recipe_name


def systems(
    names: Sequence[str],
    features: Sequence[str],
    encoder: str | None,
    changes: Mapping[str, Mapping[str, Any]],
) -> list[System]:
    """The named systems. One that names no features or encoder takes those given here."""
    if "all" in names:
        every = [name for name in RECIPES if encoder or RECIPES[name].family != "encoders"]
        names = [*every, *(name for name in names if name != "all")]
    found = {}
    for name, _, variant in (name.partition(":") for name in names):
        if name not in RECIPES:
            raise MarqabError(f"There is no system {name!r}: choose from {', '.join(RECIPES)}.")
        recipe = _changed(RECIPES[name], changes.get(name, {}))
        for each in _variants(name, recipe, variant, features, encoder):
            found[name, each] = System(name, recipe, each)
    return list(found.values())


def _changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    own = {key: value for key, value in changes.items() if hasattr(recipe, key)}
    arguments = {key: value for key, value in changes.items() if key not in own}
    return replace(recipe, arguments={**recipe.arguments, **arguments}, **own)


def _variants(
    name: str, recipe: Recipe, variant: str, features: Sequence[str], encoder: str | None
) -> Sequence[str]:
    if recipe.family == "encoders":
        if not (source := variant or encoder):
            raise MarqabError(f"Name the encoder to fine-tune, as in --system {name}:HUB_ID.")
        return [source]
    if recipe.family == OWN_MODEL:
        return [variant]
    if recipe.family == "networks":
        if variant:
            raise MarqabError(f"{name} learns its own features: leave out ':{variant}'.")
        return [""]
    chosen = [variant] if variant else features
    if unknown := [each for each in chosen if each not in FEATURES]:
        raise MarqabError(f"There are no features {unknown[0]!r}: use {', '.join(FEATURES)}.")
    return chosen
