"""A recipe says everything about how a model is built. Those in `recipes/` ship with Marqab."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from marqab.errors import MarqabError

RECIPES = Path(__file__).with_name("recipes")


@dataclass
class Recipe:
    name: str
    # A hub encoder, or the folder of a small network, which then goes straight to refining.
    base: str
    seed: int = 0

    # Data
    without: list[str] = field(default_factory=list)
    # Columns of 0 and 1 that are not to be learnt as labels.
    ignored_columns: list[str] = field(default_factory=list)
    # How much of each corpus's class share is explained away in training, from 0 to 1.
    balance: float = 0.5
    # Made-up rows, as a share of the real ones.
    made_share: float = 0.25

    # The encoder
    prune_vocabulary: bool = False
    masked_epochs: float = 0
    epochs: float = 3
    learning_rate: float = 5e-5
    batch_tokens: int = 4096

    # The small model that learns from it. With no lessons, the encoder itself is the result.
    linear_share: float = 0.35
    lessons: int = 0
    lesson_epochs: float = 4
    lesson_batch_tokens: int = 24_576
    network: dict[str, int] = field(
        default_factory=lambda: {
            "bits": 18,
            "word_width": 96,
            "width": 384,
            "hidden": 1024,
            "layers": 4,
        }
    )

    # Refining the small network on the rows themselves
    refining_epochs: float = 1
    # How often a row is read in an epoch, by the kinds in `fitting/harms.py`. The default is once.
    turns: dict[str, float] = field(default_factory=dict)

    # The convolution beside it and the second reader. The English encoder, which must be laid out
    # as BERT is, tells the first what each gloss means, and is fine-tuned into the second.
    gloss_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    convolution_width: int = 128
    convolution_epochs: int = 2
    convolution_turns: dict[str, float] = field(default_factory=dict)
    second_epochs: int = 1
    second_turns: dict[str, float] = field(default_factory=dict)
    # How many rows are drawn, by the same turns, to correct the second reader at the end.
    correcting_rows: int = 60_000

    # Thresholds: the most of any dialect's harmless posts that a flag may mark.
    harmless_limits: dict[str, float] = field(
        default_factory=lambda: {"offensive": 0.07, "hate": 0.012, "violence": 0.01}
    )


def choose(name: str | None, base: str | None, distil: bool, epochs: float | None) -> Recipe | None:
    """The recipe that `train`'s options describe, or `None` to continue the current model."""
    if not name and not base:
        if distil or epochs:
            raise MarqabError("--distil and --epochs need --base or --recipe.")
        return None
    recipe = load_recipe(name) if name else Recipe("encoder", "")
    recipe.base, recipe.epochs = base or recipe.base, epochs or recipe.epochs
    if distil and not recipe.lessons:
        recipe.lessons = load_recipe("bundled").lessons
    return recipe


def load_recipe(name: str) -> Recipe:
    """A shipped recipe by its name, or any by its path."""
    path = Path(name) if name.endswith(".toml") else RECIPES / f"{name}.toml"
    if not path.is_file():
        shipped = ", ".join(sorted(path.stem for path in RECIPES.glob("*.toml")))
        raise MarqabError(f"There is no recipe {name}; give a .toml file or one of {shipped}.")
    try:
        return Recipe(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise MarqabError(f"{path} is not a valid recipe: {error}.") from None
