"""Teaching the model from the team's decisions, step by step, as the Review page does."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from marqab.classifiers.card import load_card
from marqab.errors import MarqabError, has_extra
from marqab.jobs.background import BackgroundTask, OnProgress, read_task, start_task
from marqab.jobs.rates import current_card
from marqab.jobs.rescore import rescore, scored_by_others
from marqab.review.corpus import team_labels
from marqab.review.model_reviewer import rows_to_learn
from marqab.storage import promotion
from marqab.storage.groups import added_spellings
from marqab.storage.query.filters import Filters
from marqab.storage.store import Store
from marqab.stream.process import CurrentClassifier
from marqab.translation import pack_message, unpack_message

if TYPE_CHECKING:
    from marqab.classifiers.classifier import Classifier

TASK = "teaching"
_CANDIDATE = "candidate_model"


def status(store: Store) -> dict[str, Any]:
    rows, name = team_labels(store), current_card(store).name
    learnable = sum(row["split"] == "train" for row in rows)
    return {
        "model": name,
        "can_train": has_extra("train"),
        "is_pinned": bool(store.settings.model),
        "can_roll_back": promotion.promoted_model(store) is not None,
        "to_learn": learnable,
        "held_back": len(rows) - learnable,
        "model_labelled": len(rows_to_learn(store)),
        "to_rescore": scored_by_others(store, Filters(), name)[0],
        "candidate": _candidate(store),
        "task": read_task(store, TASK),
    }


def start_training(store: Store, model_labels: bool) -> BackgroundTask:
    """Continue the model in use, and compare the result with it. Nothing else changes."""
    from marqab.training.corpora import data

    if not has_extra("train"):
        raise MarqabError(
            'Training needs the train extra on the server: pip install "marqab[train]".'
        )
    rows = data.review_rows(store, model_labels)
    if not any(row["split"] == "train" for row in rows):
        raise MarqabError("There is nothing to learn from yet: decide some posts in a project.")

    def work(progress: OnProgress) -> None:
        from marqab.classifiers.loading import choose_device
        from marqab.training.fitting.linear import on_step
        from marqab.training.train import train

        on_step.set(progress)
        current = _classifier(store, promotion.current_model(store))
        folder = store.settings.folder("models")
        card = train(data.divide(rows), current, "team", None, folder, choose_device())
        _compare(store, str(card.folder.resolve()))

    return start_task(store, TASK, "train", work)


def start_comparing(store: Store) -> BackgroundTask:
    """Again, on the labels and against the model that there are now."""
    folder = _required_candidate(store)["folder"]
    return start_task(store, TASK, "compare", lambda _: _compare(store, folder))


def start_rescoring(store: Store) -> BackgroundTask:
    def work(progress: OnProgress) -> None:
        rescore(store, CurrentClassifier(store)(), None, progress)

    return start_task(store, TASK, "rescore", work)


def promote(store: Store, name: str, force: bool) -> None:
    """`name` is the model whose comparison the admin saw."""
    _check_switchable(store)
    candidate = _required_candidate(store)
    if (candidate["name"], candidate["against"]) != (name, current_card(store).name):
        raise MarqabError("The models have changed since that comparison: compare them again.")
    if candidate["objection"] and not force:
        raise MarqabError("Not promoted: {reason}.", reason=candidate["objection"])
    promotion.promote(store, candidate["folder"])


def roll_back(store: Store) -> None:
    _check_switchable(store)
    promotion.roll_back(store)


def _check_switchable(store: Store) -> None:
    promotion.check_unpinned(store.settings)
    if (task := read_task(store, TASK)) and task.state == "running":
        raise MarqabError("That work is already under way: wait for it, or stop it.")


def _classifier(store: Store, model: str | None) -> "Classifier":
    """With the team's spellings, so that it is measured as it would run."""
    from marqab.classifiers.classifier import Classifier

    classifier = Classifier(model)
    classifier.use_spellings(added_spellings(store))
    return classifier


def _compare(store: Store, folder: str) -> None:
    from marqab.training.measuring.contest import contest

    current = _classifier(store, promotion.current_model(store))
    outcome = contest(current, _classifier(store, folder), team_labels(store))
    models = {"name": load_card(folder).name, "folder": folder, "against": current.name}
    found = {"rows": outcome.rows, "table": outcome.table, "verdict": outcome.verdict}
    store.set_state(
        _CANDIDATE, models | found | {"objection": pack_message(outcome.objection or "")}
    )


def _candidate(store: Store) -> dict[str, Any] | None:
    saved = store.get_state(_CANDIDATE)
    if not (saved and Path(saved["folder"]).is_dir()):
        return None
    return saved | {"objection": unpack_message(saved["objection"])}


def _required_candidate(store: Store) -> dict[str, Any]:
    if (candidate := _candidate(store)) is None:
        raise MarqabError("There is no new model yet: train one first.")
    return candidate
