"""Perspective's `comments:analyze`. An attribute that the model lacks is refused, never guessed."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from starlette.concurrency import run_in_threadpool

from marqab.classifiers import passages
from marqab.labels import ASSESSED_LANGUAGES, Result
from marqab.post import MAX_TEXT_LENGTH
from marqab.web.compat.errors import google_error
from marqab.web.compat.scores import identity_score
from marqab.web.dependencies import RuntimeDep, needs

router = APIRouter(tags=["compatible"], dependencies=[needs("classify")])

ATTRIBUTES = {
    "TOXICITY": "offensive",
    "INSULT": "offensive",
    "IDENTITY_ATTACK": "hate",
    "PROFANITY": "vulgar",
    "THREAT": "violence",
}
_ARABIC = frozenset({"ar", "ara", "arb", "arz", "apc", "ajp", "afb", "acm", "ary", "arq", "aeb"})
_READABLE = _ARABIC | {*ASSESSED_LANGUAGES}


class _Message(BaseModel):
    # Google's services take each field in either spelling.
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class TextEntry(_Message):
    text: str = ""
    type: str | None = None


class AttributeParameters(_Message):
    score_type: str | None = None
    score_threshold: float | None = None


class AnalyzeCommentRequest(_Message):
    comment: TextEntry = TextEntry()
    requested_attributes: dict[str, AttributeParameters | None] = Field(
        {}, description=f"By name: {', '.join(ATTRIBUTES)}."
    )
    languages: list[str] | str | None = None
    span_annotations: bool | None = Field(None, description="Score each sentence too.")
    drop_unsupported_attributes: bool | None = None
    client_token: str | None = None
    do_not_store: bool | None = Field(None, description="Nothing is stored either way.")


class _Refusal(Exception):
    def __init__(self, kind: str, message: str, **details: Any) -> None:
        self.response = google_error(400, message, errorType=kind, **details)


@router.post("/v1alpha1/comments:analyze")
async def analyze_comment(given: AnalyzeCommentRequest, runtime: RuntimeDep) -> Response:
    """For Perspective's clients: point them at this server, with a token as their `key`."""
    text = given.comment.text
    try:
        _check(given)
        spans = await run_in_threadpool(passages.split, text) if given.span_annotations else []
        whole, *parts = await runtime.batcher.classify([text, *(text[a:b] for a, b in spans)])
        wanted = _supported(given, whole)
    except _Refusal as refusal:
        return refusal.response
    pieces = list(zip(spans, parts, strict=True)) or [((0, len(text)), whole)]
    return JSONResponse(_answer(given, whole, list(_in_utf16(text, pieces)), wanted))


def _check(given: AnalyzeCommentRequest) -> None:
    if not given.comment.text:
        raise _Refusal("COMMENT_EMPTY", "Comment must be non-empty.")
    if len(given.comment.text) > MAX_TEXT_LENGTH:
        raise _Refusal("COMMENT_TOO_LONG", "Comment text too long.")
    if given.comment.type not in (None, "PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"):
        raise _Refusal("INVALID_REQUEST", "Currently, only 'PLAIN_TEXT' comments are supported")
    if not given.requested_attributes:
        raise _Refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")
    for name, parameters in given.requested_attributes.items():
        kind = parameters and parameters.score_type
        if kind not in (None, "PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            message = f"Requested score type {kind} is not supported by attribute {name}"
            raise _Refusal("INVALID_REQUEST", message)


def _supported(given: AnalyzeCommentRequest, whole: Result) -> dict[str, float]:
    """The attributes that can be scored, each with its threshold."""
    stated = _stated_languages(given)
    is_stated = not stated or any(code.lower().partition("-")[0] in _READABLE for code in stated)
    is_readable = is_stated and whole["label"] != "unassessed"
    supported = {}
    for name, parameters in given.requested_attributes.items():
        is_known = ATTRIBUTES.get(name) in whole["scores"]
        if is_known and is_readable:
            supported[name] = (parameters and parameters.score_threshold) or 0.0
        elif not given.drop_unsupported_attributes:
            if not is_known:
                raise _Refusal("INVALID_REQUEST", f"Unknown requested attribute: {name}")
            raise _wrong_language(name, [] if is_stated else stated)
    return supported


def _wrong_language(attribute: str, stated: list[str]) -> _Refusal:
    languages = stated or ["und"]
    key = "requestedLanguages" if stated else "detectedLanguages"
    return _Refusal(
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
        languageNotSupportedByAttributeError={key: languages, "attribute": attribute},
    )


def _stated_languages(given: AnalyzeCommentRequest) -> list[str]:
    return [given.languages] if isinstance(given.languages, str) else given.languages or []


def _in_utf16(
    text: str, pieces: list[tuple[passages.Span, Result]]
) -> Iterator[tuple[int, int, Result]]:
    """Perspective counts positions in UTF-16 units, in which an emoji takes two."""
    done = position = 0
    for (start, end), result in pieces:
        position, done = position + _units(text[done:start]), start
        if result["label"] != "unassessed":
            yield position, position + _units(text[start:end]), result


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _answer(
    given: AnalyzeCommentRequest,
    whole: Result,
    pieces: list[tuple[int, int, Result]],
    wanted: dict[str, float],
) -> dict[str, Any]:
    scores = {
        name: {
            "summaryScore": summary,
            "spanScores": [
                {"begin": begin, "end": end, "score": score}
                for begin, end, result in pieces
                if (score := _score(name, result))["value"] >= threshold
            ],
        }
        for name, threshold in wanted.items()
        if (summary := _score(name, whole))["value"] >= threshold
    }
    detected = ["und" if whole["label"] == "unassessed" else whole["language"]]
    answer = {
        "attributeScores": scores,
        "languages": _stated_languages(given) or detected,
        "detectedLanguages": detected,
        "clientToken": given.client_token,
    }
    return {key: value for key, value in answer.items() if value}


def _score(attribute: str, result: Result) -> dict[str, Any]:
    flag = ATTRIBUTES[attribute]
    value = identity_score(result) if flag == "hate" else result["scores"][flag]
    return {"value": value, "type": "PROBABILITY"}
