"""One training run, from rows to a finished model folder."""

import hashlib
import re
import shutil
from pathlib import Path

from marqab.classifiers.card import CARD_FILE, ModelCard, load_card
from marqab.classifiers.classifier import Classifier
from marqab.errors import MarqabError
from marqab.training.corpora.data import Data
from marqab.training.heads import extended, standard_heads
from marqab.training.recipe import Recipe
from marqab.translation import Message


def train(
    data: Data,
    start: Classifier | Recipe,
    name: str,
    output: Path | None,
    models: Path,
    device: str,
) -> ModelCard:
    """Continues a model, or builds one by a recipe. The same call resumes an interrupted run."""
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise MarqabError("A model's name is up to 60 letters, digits, dots and hyphens.")
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise MarqabError(f"{output} is in the way: name a new or empty folder.")
    origin = start.name if isinstance(start, Classifier) else start
    run = hashlib.sha256(ascii((data, origin)).encode()).hexdigest()[:12]
    work = models / f".training-{run}"
    (work / "model").mkdir(parents=True, exist_ok=True)
    card = _run(data, start, name, work, device)
    output = output or models / card.name.replace("@", "-")
    # Modes are not copied: safetensors writes files that a worker under another user cannot read.
    but_card = shutil.ignore_patterns(CARD_FILE)
    shutil.copytree(
        card.folder, output, ignore=but_card, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    # The card goes last, so that a half-copied folder is never taken for a model.
    shutil.copy(card.folder / CARD_FILE, output)
    shutil.rmtree(work)
    return load_card(output)


def _run(data: Data, start: Classifier | Recipe, name: str, work: Path, device: str) -> ModelCard:
    if isinstance(start, Recipe):
        from marqab.training.build import build

        own = [label for label in data.own_labels if label not in start.ignored_columns]
        heads = extended(standard_heads(), data.train, own)
        return build(start, data, heads, name, work, device)
    if start.card.kind == "foreign":
        raise MarqabError(
            Message(
                "Marqab did not train {model}, so cannot continue it.",
                model=start.name,
                cli="Fine-tune it with --base instead.",
            )
        )
    from marqab.training.update import update

    heads = extended(start.card.heads, data.train, data.own_labels)
    return update(start.card, data.train, heads, name, work / "model", device)
