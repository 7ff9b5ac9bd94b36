"""With `web.token` set, programs send it in a header, and people trade it for a cookie."""

import hmac
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from baitwatch.settings.web import WebSettings
from baitwatch.web.page import ThisPage, go_to

PATH = "/sign-in"
SESSION_COOKIE = "baitwatch_session"
SESSION_S = 30 * 86_400

router = APIRouter()


def admits(request: Request, web: WebSettings) -> bool:
    path = request.scope["path"]
    if not web.token or path == PATH or path.startswith("/static/"):
        return True
    token = web.token.get_secret_value()
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and _same(offered.strip(), token):
        return True
    session = request.cookies.get(SESSION_COOKIE, "")
    expiry = session.partition(".")[0]
    return _same(session, session_until(expiry, token)) and int(expiry) > time.time()


def session_until(expiry: str, token: str) -> str:
    """Signed with the token, so a new token signs everybody out."""
    signature = hmac.new(token.encode(), f"session {expiry}".encode(), "sha256")
    return f"{expiry}.{signature.hexdigest()}"


@router.get(PATH)
def ask_for_token(page: ThisPage, back: str = "/") -> Response:
    if not page.settings.web.token:
        return go_to(back)
    return page.render("sign_in.html", back=back, refused=False)


@router.post(PATH)
def sign_in(
    page: ThisPage, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/"
) -> Response:
    web = page.settings.web
    if not web.token or not _same(token.strip(), web.token.get_secret_value()):
        return page.render("sign_in.html", 401, back=back, refused=True)
    response = go_to(back)
    response.set_cookie(
        SESSION_COOKIE,
        session_until(str(int(time.time()) + SESSION_S), web.token.get_secret_value()),
        max_age=SESSION_S,
        httponly=True,
        secure=page.request.headers.get("origin", "").startswith("https:"),
        samesite="lax",  # A link in an alert must open without signing in again.
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to(PATH)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _same(offered: str, expected: str) -> bool:
    return offered.isascii() and hmac.compare_digest(offered, expected)
