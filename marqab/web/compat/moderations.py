"""OpenAI's moderation endpoint."""

import secrets
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.errors import MarqabError
from marqab.labels import Result
from marqab.web.api.classify import MAX_TEXTS, Text
from marqab.web.compat.scores import identity_score, is_identity_hate
from marqab.web.dependencies import RuntimeDep, needs

router = APIRouter(tags=["compatible"], dependencies=[needs("classify")])

# OpenAI's schema requires them all.
CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit"),
    *("illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual"),
    *("sexual/minors", "violence", "violence/graphic"),
)
_Many = Field(min_length=1, max_length=MAX_TEXTS)


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: Text = ""


class ModerationRequest(BaseModel):
    input: Text | Annotated[list[Text], _Many] | Annotated[list[Part], _Many]
    model: str | None = Field(None, description="Accepted and ignored.")


class Moderation(BaseModel):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]] = Field(
        description="Empty for a category that was not judged, whose score is then 0."
    )
    label: str = Field(description="Marqab's own. Nothing is judged in an `unassessed` text.")


class Moderations(BaseModel):
    id: str
    model: str
    results: list[Moderation]


@router.post("/v1/moderations")
async def moderate(given: ModerationRequest, runtime: RuntimeDep) -> Moderations:
    """For OpenAI's clients: set their base URL to this server's `/v1`, and their key to a token."""
    results = await runtime.batcher.classify(_texts(given))
    moderations = list(map(_moderation, results))
    request_id = f"modr-{secrets.token_hex(16)}"
    return Moderations(id=request_id, model=results[0]["model"], results=moderations)


def _texts(given: ModerationRequest) -> list[str]:
    if isinstance(given.input, str):
        return [given.input]
    parts = [part for part in given.input if isinstance(part, Part)]
    if any(part.type != "text" for part in parts):
        raise MarqabError("Marqab reads text only; leave the images out.")
    # Parts make up one input, where strings are one input each.
    return ["\n".join(part.text for part in parts)] if parts else list(map(str, given.input))


def _moderation(result: Result) -> Moderation:
    judged = {} if result["label"] == "unassessed" else _categories(result)
    every = dict.fromkeys(CATEGORIES, (False, 0.0)) | judged
    return Moderation(
        flagged=any(flag for flag, _ in judged.values()),
        categories={name: flag for name, (flag, _) in every.items()},
        category_scores={name: score for name, (_, score) in every.items()},
        category_applied_input_types={name: ["text"] * (name in judged) for name in every},
        label=result["label"],
    )


def _categories(result: Result) -> dict[str, tuple[bool, float]]:
    scores = result["scores"]
    judged = {
        "harassment": (result["offensive"], scores["offensive"]),
        "hate": (is_identity_hate(result), identity_score(result)),
    }
    if "violence" in scores:
        for name, (flag, score) in list(judged.items()):
            both = flag and result["violence"], min(score, scores["violence"])
            judged[f"{name}/threatening"] = both
        judged["violence"] = result["violence"], scores["violence"]
    return judged
