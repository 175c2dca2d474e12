"""Classifies texts and stores nothing."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator, with_config
from starlette.concurrency import run_in_threadpool

from marqab.labels import HATE_DEFINITION, Result
from marqab.post import MAX_TEXT_LENGTH
from marqab.web.dependencies import ClassifierDep, RuntimeDep, needs

router = APIRouter(prefix="/api/v1", tags=["classify"])

MAX_TEXTS, MAX_EXPLAINED = 10_000, 100
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


class Texts(BaseModel):
    text: Text | None = Field(None, description="One text; the answer is its result.")
    texts: list[Text] | None = Field(
        None, max_length=MAX_TEXTS, description="Several; the answer is a list, in the same order."
    )
    explain: bool = Field(False, description="Add the `words` that drove each score.")
    experimental: bool = Field(False, description="Add the labels that are not yet reliable.")

    @model_validator(mode="after")
    def _check(self) -> "Texts":
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either text or texts")
        if self.explain and len(self.texts or ()) > MAX_EXPLAINED:
            raise ValueError(f"explain takes at most {MAX_EXPLAINED} texts")
        return self


@with_config(ConfigDict(extra="allow"))
class Classified(Result):
    """`passages` come only with a long text, and `words` only with `explain`."""


class Model(BaseModel):
    name: str
    thresholds: dict[str, float]
    validated: dict[str, list[str]] = Field(description="Where each flag has been measured.")
    experimental: list[str]
    hate_definition: str = HATE_DEFINITION


@router.post(
    "/classify", dependencies=[needs("classify")], response_model=Classified | list[Classified]
)
async def classify(given: Texts, runtime: RuntimeDep) -> Response:
    """Requests that arrive together go through the model as one batch."""
    texts = given.texts or [] if given.text is None else [given.text]
    if given.explain or given.experimental:
        results = await run_in_threadpool(
            lambda: runtime.classifier().classify(texts, given.explain, given.experimental)
        )
    else:
        results = await runtime.batcher.classify(texts)
    answer = results if given.text is None else results[0]
    return Response(msgspec.json.encode(answer), media_type="application/json")


@router.get("/model", dependencies=[needs("read")])
def current_model(classifier: ClassifierDep) -> Model:
    return Model.model_validate(classifier.card, from_attributes=True)
