"""A client for any service that speaks OpenAI's chat completions."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import requests
from requests.adapters import HTTPAdapter, Retry

from baitwatch.errors import InputError, UnavailableError

KEY_VARIABLE = "BAITWATCH_LLM_API_KEY"
TIMEOUT_S = 120
REQUESTS_AT_ONCE = 4
_PASSING = (408, 429, 500, 502, 503, 504)


class _Message(msgspec.Struct):
    content: str | None = None  # None when the model refuses.


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def ask(
    endpoint: str, model: str, prompts: Sequence[str], seed: int, temperature: float
) -> list[str]:
    """An answer to each prompt. `endpoint` is the base address, which mostly ends in /v1."""
    if not endpoint.lower().startswith(("http://", "https://")):
        raise InputError("endpoint must begin with http:// or https://")
    url = endpoint.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    bodies = [
        {
            "model": model,
            "messages": [{"role": "user", "content": prompt}],
            "temperature": temperature,
            "seed": seed * len(prompts) + number,
        }
        for number, prompt in enumerate(prompts)
    ]
    with requests.Session() as session, ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        retry = Retry(
            4,
            backoff_factor=0.5,
            status_forcelist=_PASSING,
            allowed_methods=None,
            raise_on_status=False,
        )
        session.mount(url, HTTPAdapter(max_retries=retry))
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            session.headers["Authorization"] = f"Bearer {key}"
        return list(pool.map(partial(_complete, session, url), bodies))


def _complete(session: requests.Session, url: str, body: dict[str, object]) -> str:
    # Messages leave out the address and the reply, either of which may hold a key.
    try:
        reply = session.post(url, json=body, timeout=TIMEOUT_S, allow_redirects=False)
    except requests.RequestException as error:
        raise UnavailableError(f"cannot reach the endpoint ({type(error).__name__})") from None
    if reply.status_code in _PASSING:
        raise UnavailableError(f"the endpoint keeps answering {reply.status_code}: try again later")
    if reply.status_code != 200:
        raise InputError(
            f"the endpoint answered {reply.status_code}: check the options endpoint and model, "
            f"and the key in {KEY_VARIABLE}"
        )
    try:
        choice = msgspec.json.decode(reply.content, type=_Completion).choices[0]
    except (msgspec.DecodeError, IndexError):
        raise InputError("the endpoint's answer is no chat completion: check its address") from None
    return (choice.message.content or "").strip()
