"""An experiment's set-up, and that of each paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from marqab.compare.recipes import DEFAULT_FEATURES, QUICK, System, systems
from marqab.compare.tokens import STEPS
from marqab.errors import MarqabError


@dataclass(frozen=True)
class Setup:
    credit: str = ""
    # Keys or columns to predict. With none, the fullest of the usual labels that the file has.
    labels: Sequence[str] = ()
    names: Sequence[str] = QUICK
    features: Sequence[str] = DEFAULT_FEATURES
    encoder: str | None = None
    # Departures from the table of recipes, by recipe.
    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    cleaning: Sequence[str] = ()
    # With none, the file's own `split` column, or else a fifth.
    test_share: float | None = None
    dev_share: float = 0.0
    folds: int = 0
    # Folds for the scikit-learn systems alone.
    baseline_folds: int = 0
    oversample: bool = False
    dialect_input: bool = False
    dialect_matrix: bool = False
    epochs: int = 0
    seed: int = 0

    def systems(self) -> list[System]:
        return systems(self.names, self.features, self.encoder, self.changes)

    def folds_for(self, system: System) -> int:
        return self.folds or (self.baseline_folds if system.recipe.family == "classical" else 0)


_ARABERT = "aubmindlab/bert-base-arabertv02"
PAPERS = {
    "adhar": Setup(
        "Charfi et al. 2024",
        labels=("hate", "categories"),
        test_share=0.25,
        cleaning=("links", "stop-words", "punctuation", "non-arabic"),
        features=("words", "chars"),
        names=(*QUICK, "bernoulli-nb", "tree", "forest", "cnn-bilstm", "encoder"),
        encoder=_ARABERT,
        changes={"cnn-bilstm": {"dimensions": 300, "units": 32, "dropout": 0.3}},
    ),
    "so-hateful": Setup(
        "Zaghouani et al. 2024",
        labels=("offensive", "hate"),
        test_share=0.4,
        features=("counts",),
        names=("logistic", "svm", "forest", "tree", "boosting", "encoder"),
        encoder=_ARABERT,
    ),
    "awane": Setup(
        "Awane et al. 2021",
        labels=("offensive",),
        test_share=0.05,
        dev_share=0.05,
        oversample=True,
        names=("encoder",),
        encoder="asafaya/bert-large-arabic",
        changes={"encoder": {"tokens": 100, "dropout": 0.3, "learning_rate": 2e-5, "epochs": 10}},
    ),
    "abmm": Setup(
        "Almaliki et al. 2023",
        labels=("label",),
        test_share=0.3,
        baseline_folds=10,
        cleaning=("handles", "links", "hashtags"),
        features=("tfidf",),
        names=("svm", "logistic", "multinomial-nb", "tree", "knn", "lstm", "cnn-lstm", "abmm"),
        encoder="asafaya/bert-mini-arabic",
        changes={"abmm": {"epochs": 10}},
    ),
    "dziriofn": Setup(
        "Boucherit and Abainia 2022",
        labels=("offensive", "dziriofn"),
        test_share=0.1,
        features=("tfidf",),
        names=("svm", "multinomial-nb", "gaussian-nb", "fasttext", "cnn", "bilstm"),
        changes={"cnn": {"filters": 512}},
    ),
}


def choose_setup(paper: str | None, **options: Any) -> Setup:
    """The paper's set-up or the default one, changed by the options that are set."""
    if paper is not None and paper not in PAPERS:
        raise MarqabError(f"There is no paper {paper!r}: choose from {', '.join(PAPERS)}.")
    if options.get("folds") and options.get("test_share"):
        raise MarqabError("Give either --folds or --test-share, not both.")
    given = {name: value for name, value in options.items() if value}
    setup = replace(PAPERS[paper] if paper else Setup(), **given)
    if unknown := [step for step in setup.cleaning if step not in STEPS]:
        raise MarqabError(f"There is no cleaning step {unknown[0]!r}: use {', '.join(STEPS)}.")
    return setup
