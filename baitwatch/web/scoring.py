"""Checks a headline before it is published: an API for a CMS, and a box for people."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from baitwatch.classify.explanations import explain
from baitwatch.records import MAX_TEXT_CHARS, Label
from baitwatch.runtime.scoring import score_text
from baitwatch.web.highlights import shaded
from baitwatch.web.page import ThisPage

router = APIRouter()
api = APIRouter()
# The guard checks the token. This only tells the OpenAPI description about it.
_BEARER = HTTPBearer(auto_error=False, description="web.token, if one is set.")


class Draft(BaseModel, extra="forbid"):
    text: str = Field(
        max_length=MAX_TEXT_CHARS,
        description="The headline or post. Links and closing credits are ignored.",
        examples=["You won't believe what the harbour master found"],
    )
    explain: bool = Field(False, description="Also weigh each word, which takes longer.")


class Word(BaseModel):
    word: str
    start: int = Field(description="Where it begins in `headline`, in Unicode code points.")
    end: int
    weight: float = Field(description="How much higher the score is with it than without it.")


class Score(BaseModel):
    headline: str | None = Field(description="The wording that was judged; null if there is none.")
    lang: str | None = Field(description="Its ISO 639-1 code; null if it cannot be told.")
    score: float | None = Field(description="The chance of clickbait; null if `label` is unknown.")
    label: Label = Field(description="unknown: no words, or a script that the model cannot read.")
    threshold: float = Field(description="The least score that is clickbait in this language.")
    model: str
    words: list[Word] | None = Field(description="Null unless `explain` was true.")


class Problem(BaseModel):
    detail: str


async def _marked_as_json(request: Request) -> None:
    if "json" not in request.headers.get("content-type", "").lower():
        raise HTTPException(415, "Send the header 'Content-Type: application/json'.")


@api.post(
    "/api/score",
    operation_id="score",
    dependencies=[Depends(_BEARER), Depends(_marked_as_json)],
    responses={
        401: {"model": Problem, "description": "The token is missing or wrong."},
        413: {"description": "The body is too large."},
        415: {"model": Problem, "description": "The body is not marked as JSON."},
        422: {"model": Problem, "description": "The body is not a valid draft."},
    },
)
def score(page: ThisPage, draft: Draft) -> Score:
    """Score one headline with the live model. Nothing is stored or fetched."""
    model = page.model.current()
    verdict = score_text(draft.text, model)
    post = verdict.enriched
    return Score(
        headline=post.headline,
        lang=post.lang,
        score=verdict.score,
        label=verdict.label,
        threshold=model.threshold(post.lang),
        model=verdict.model,
        words=[Word(**asdict(word)) for word in explain(post, model)] if draft.explain else None,
    )


@router.get("/score")
def empty_box(page: ThisPage) -> Response:
    return page.render("score.html", text="", verdict=None)


# A post, so that an unpublished headline stays out of histories and proxies' logs.
@router.post("/score")
def filled_box(
    page: ThisPage, text: Annotated[str, Form()] = "", weigh: Annotated[bool, Form()] = False
) -> Response:
    """The box asks twice: for the score, which is quick, and then to weigh the words."""
    if not text.strip():
        return empty_box(page)
    model = page.model.current()
    verdict = score_text(text, model)
    post = verdict.enriched
    return page.render(
        "score.html",
        text=text,
        verdict=verdict,
        threshold=model.threshold(post.lang),
        pieces=shaded(post.headline or "", explain(post, model)) if weigh else None,
    )
