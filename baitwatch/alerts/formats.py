"""Writes a message as each service wants it. A stranger's text stays text in all of them."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

import msgspec

from baitwatch.alerts.messages import Link, Message, clip
from baitwatch.settings.alerts import MessageFormat

MAX_JSON_BYTES = 20_000
MAX_SLACK_TEXT_CHARS = 3_000
MAX_DISCORD_CHARS = 2_000
CHAT_DIGEST_ENTRIES = 10
# Each line can double when escaped for Discord, and grow five times for Slack.
_MAX_LINE_CHARS = 350
_MAX_ENTRY_CHARS = 160
_MAX_LINK_CHARS = 900
_DIGEST_KEYS = ("platform", "post_id", "outlet", "headline", "score", "title", "page_url")
_DISCORD_SUPPRESS_EMBEDS = 1 << 2
_DISCORD_MARKUP = re.compile(r"[\\*_~`|\[\]()<>@#]|:(?=\S)")
# A new line could pass for one of ours, and a direction override could reverse what follows.
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")

Payload = dict[str, Any]
Row = tuple[str, Sequence[Link]]


def encode(message: Message, format: MessageFormat) -> bytes:
    return msgspec.json.encode(_WRITERS[format](message))


def _json(message: Message) -> Payload:
    payload = {"type": message.type, "timestamp": message.timestamp, "data": message.data}
    if not message.entries:
        return payload
    entries: list[Payload] = []
    payload["data"] = message.data | {"alerts": entries}
    room = MAX_JSON_BYTES - len(msgspec.json.encode(payload))
    for entry in message.entries:
        brief = {"type": entry.type} | {k: v for k, v in entry.data.items() if k in _DIGEST_KEYS}
        room -= len(msgspec.json.encode(brief)) + 1
        if room <= 0:
            break
        entries.append(brief)
    return payload


def _slack(message: Message) -> Payload:
    blocks: list[Payload] = []
    title, rows, links = _for_people(message)
    for text, row_links in [(title, ()), *rows, ("", links)]:
        if text:
            plain = {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}
            blocks.append({"type": "section", "text": plain})
        if row_links:
            marked = [f"<{link.url.replace('&', '&amp;')}|{link.label}>" for link in row_links]
            elements = [
                {"type": "mrkdwn", "text": link, "verbatim": True}
                for link in marked
                if len(link) <= MAX_SLACK_TEXT_CHARS
            ]
            blocks += [{"type": "context", "elements": elements}] if elements else []
    return {
        # Shown in notifications.
        "text": html.escape(" ".join([title, *(text for text, _ in rows[:1])]), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": blocks,
    }


def _discord(message: Message) -> Payload:
    title, rows, links = _for_people(message)
    lines = [f"**{_discord_text(title)}**"]
    footer: list[str] = []

    def add(to: list[str], part: str) -> None:
        # Discord may count a character outside the basic plane as two.
        if len(" · ".join([*lines, *footer, part]).encode("utf-16-le")) <= 2 * MAX_DISCORD_CHARS:
            to.append(part)

    texts = [" ".join([_discord_text(text), *map(_discord_link, own)]) for text, own in rows]
    # In the order of need: a long link or digest must not crowd out the post or its page.
    for part in texts[:1]:
        add(lines, part)
    for link in links:
        add(footer, _discord_link(link))
    for part in texts[1:]:
        add(lines, part)
    return {
        "content": "\n".join([*lines, " · ".join(footer)]).rstrip(),
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_SUPPRESS_EMBEDS,
    }


def _discord_text(text: str) -> str:
    return _DISCORD_MARKUP.sub(r"\\\g<0>", text)


def _discord_link(link: Link) -> str:
    return f"[{link.label}]({link.url})"


def _teams(message: Message) -> Payload:
    title, rows, links = _for_people(message)
    body = [[_teams_run(title) | {"weight": "Bolder"}]]
    for text, own in rows:
        opens = [_teams_run(f" {link.label}") | {"selectAction": _teams_open(link)} for link in own]
        body.append([_teams_run(text), *opens])
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        # A TextBlock would render Markdown links; a TextRun does not.
        "body": [{"type": "RichTextBlock", "inlines": runs} for runs in body],
        "actions": [_teams_open(link) for link in links],
    }
    kind = "application/vnd.microsoft.card.adaptive"
    attachment = {"contentType": kind, "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _teams_run(text: str) -> Payload:
    # A card replaces {{DATE(...)}} even in plain text.
    return {"type": "TextRun", "text": re.sub(r"\{(?=\{)", "{\u200b", text)}


def _teams_open(link: Link) -> Payload:
    return {"type": "Action.OpenUrl", "title": link.label, "url": link.url}


def _for_people(message: Message) -> tuple[str, list[Row], list[Link]]:
    """The title, the lines with their own links, and the closing links."""
    rows: list[Row] = [(_one_line(line, _MAX_LINE_CHARS), ()) for line in message.lines]
    for entry in message.entries[:CHAT_DIGEST_ENTRIES]:
        text = _one_line(f"• {entry.title}: {entry.lines[0]}", _MAX_ENTRY_CHARS)
        rows.append((text, _safe([Link("Open", link.url) for link in entry.links[:1]])))
    return _one_line(message.title, _MAX_LINE_CHARS), rows, _safe(message.links)


def _one_line(text: str, limit: int) -> str:
    return clip(_BREAKS.sub(" ", text).strip(), limit)


def _safe(links: Sequence[Link]) -> list[Link]:
    """Web links only, with no character that could end a link in any chat's markup."""
    safe = []
    for link in links:
        if parts := re.fullmatch(r"(https?://(?:\[[0-9a-f:.]+\])?)(.+)", link.url, re.I | re.S):
            url = parts[1] + quote(parts[2], safe="%/:?#&=+,;@!$")
            safe += [Link(link.label, url)] if len(url) <= _MAX_LINK_CHARS else []
    return safe


_WRITERS: dict[MessageFormat, Callable[[Message], Payload]] = {
    MessageFormat.JSON: _json,
    MessageFormat.SLACK: _slack,
    MessageFormat.DISCORD: _discord,
    MessageFormat.TEAMS: _teams,
}
