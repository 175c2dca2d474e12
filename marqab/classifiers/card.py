"""What a model folder says about itself. Reading it loads no weights."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from marqab.classifiers import foreign
from marqab.errors import MarqabError

BUNDLED = Path(__file__).with_name("model")
CARD_FILE = "card.json"
SEEN_FILE = "trained-on.bin"
FORMAT = 3
_DIGEST_BYTES = 5


@dataclass
class Head:
    """One question that the model answers: a flag, one choice among values, or a set of them."""

    name: str
    kind: Literal["flag", "choice", "set"]
    values: list[str]
    # The flag that must be set for this question to apply, as `offensive` for `hate`.
    given: str | None = None
    # For each value: the calibration of its logit, and the probability from which it is set.
    scales: list[float] = field(default_factory=list)
    shifts: list[float] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    experimental: bool = False
    # The score from which this flag makes a text offensive, whatever that label's own score.
    offends_from: float | None = None

    def __post_init__(self) -> None:
        missing = len(self.values) - len(self.scales)
        self.scales = self.scales + [1.0] * missing
        self.shifts = self.shifts + [0.0] * missing
        self.thresholds = self.thresholds + [0.5] * missing


@dataclass
class Measurement:
    """How a label fared on held-back rows of one dialect, script or language, in percent."""

    rows: int
    positives: int
    # None where the model flagged no row.
    precision: float | None
    recall: float
    model_labelled: bool = False


@dataclass
class ModelCard:
    name: str
    kind: Literal["ngram", "encoder", "foreign"]
    heads: list[Head]
    # For each flag, the dialects and scripts on which it has been measured.
    validated: dict[str, list[str]] = field(default_factory=dict)
    network: dict[str, int] = field(default_factory=dict)
    # Rows by corpus or file, for this model and those it was continued from.
    trained_on: dict[str, int] = field(default_factory=dict)
    # By label (`offensive`, `hate`, `identity_hate`, `violence`), then by dialect, script,
    # language or `all`.
    measured: dict[str, dict[str, Measurement]] = field(default_factory=dict)
    # For a continued model, the earlier one to which those figures belong.
    measured_model: str = ""
    # Whether it was trained on texts in which each mention of a group is marked.
    reads_marks: bool = False
    # The heads that its linear model answers, if it has one, and how many values of each.
    linear: dict[str, int] = field(default_factory=dict)
    folder: Path = BUNDLED

    @property
    def thresholds(self) -> dict[str, float]:
        return {head.name: head.thresholds[0] for head in self.heads if head.kind == "flag"}

    @property
    def rereads(self) -> bool:
        """Whether it has a second reader, for the texts that its first networks find suspect."""
        return bool(self.network.get("second_layers"))

    @property
    def experimental(self) -> list[str]:
        return [head.name for head in self.heads if head.experimental]

    def was_trained_on(self, text: str) -> bool:
        return text_digest(text) in self.seen

    @cached_property
    def seen(self) -> frozenset[bytes]:
        path = self.folder / SEEN_FILE
        digests = path.read_bytes() if path.exists() else b""
        starts = range(0, len(digests), _DIGEST_BYTES)
        return frozenset(digests[start : start + _DIGEST_BYTES] for start in starts)

    def save(self) -> None:
        content = {"format": FORMAT} | asdict(self)
        del content["folder"]
        text = json.dumps(content, ensure_ascii=False, indent=1)
        (self.folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")


def text_digest(text: str) -> bytes:
    plain = " ".join(text.split()).encode(errors="replace")
    return hashlib.blake2b(plain, digest_size=_DIGEST_BYTES).digest()


def columns(heads: list[Head]) -> dict[str, slice]:
    """Where each head's values lie in a row of logits."""
    spans, start = {}, 0
    for head in heads:
        spans[head.name] = slice(start, start + len(head.values))
        start += len(head.values)
    return spans


def load_card(model: str | Path | None = None) -> ModelCard:
    """The card of a folder or hub id; by default, of the model that the settings name."""
    folder = locate(model or _configured())
    if not (folder / CARD_FILE).exists():
        return _foreign_card(folder)
    try:
        return _parse(json.loads((folder / CARD_FILE).read_bytes()), folder)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MarqabError(
            "{path} is not a model card: {reason}.", path=folder / CARD_FILE, reason=str(error)
        ) from None


def _foreign_card(folder: Path) -> ModelCard:
    """Its classes decide offensive and hate, and the bundled model gives the other labels."""
    foreign.class_meanings(folder)
    bundled, own = load_card(BUNDLED), {"offensive": None, "hate": "offensive"}
    heads = [
        Head(head.name, "flag", head.values, own[head.name])
        if head.name in own
        else replace(head, offends_from=None)
        for head in bundled.heads
    ]
    name = foreign.model_name(folder)
    return ModelCard(name, "foreign", heads, reads_marks=bundled.reads_marks, folder=folder)


def _parse(content: dict[str, Any], folder: Path) -> ModelCard:
    if content.pop("format") > FORMAT:
        raise MarqabError("The model in {folder} needs a newer Marqab.", folder=folder)
    heads = [Head(**head) for head in content.pop("heads")]
    measured = {
        label: {where: Measurement(**figures) for where, figures in own.items()}
        for label, own in content.pop("measured", {}).items()
    }
    return ModelCard(**content, heads=heads, measured=measured, folder=folder)


def _configured() -> str | Path:
    from marqab.settings import load_settings

    return load_settings().model or BUNDLED


def locate(model: str | Path) -> Path:
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    from marqab.classifiers.hub import download

    return download(str(model))
