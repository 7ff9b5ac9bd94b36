"""A post's own wording, and the forms in which words are compared."""

import re
import unicodedata

LINK = re.compile(
    r"(?:https?:/{1,2}|\bwww\.(?=\w))\S*"
    r"|\bhttps?:?…"  # What is left of a link at the end of a cut retweet.
    # Bluesky and Mastodon show links with no scheme. The path tells one from "Amazon.com".
    r"|(?<![\w.@/-])(?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,12}/\S+",
    re.IGNORECASE | re.ASCII,
)
MENTION = re.compile(r"(?<![\w@])@\w+(?:[.@-]\w+)*")
HASHTAG = re.compile(r"(?<![\w&#])#(?!\d+\b)[\w\u0300-\u036f\u064b-\u065f\u0900-\u0dff]+")

_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069"
    "\ufeff\ud800-\udfff]"
)
_REPOST_PREFIX = re.compile(r"\A(?:\s*(?:RT|MT) @[\w.@-]+:?(?=\s|\Z))+")
_SPACED_WORD = re.compile(r"(\s*)(\S+)")
_TAG = re.compile(r"[#@]\w\S*")
_POINTER = re.compile(r"[-–—|►▶▷➡➜➔→⇒>•·\ufe0f]+")
_CREDITS = frozenset({"via", "vía", "h/t", "عبر", "באמצעות"})
_SENTENCE_ENDS = tuple(".!?؟…。！？")
_LETTER = re.compile(r"[^\W\d_]")

# Arabic vowel signs and tatweel, Hebrew points and cantillation: all optional in writing.
_OPTIONAL_MARKS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\u06d6-\u06dc\u06df-\u06e4\u0307]+"
)
_SPELLINGS = {
    **dict.fromkeys("أإآٱ", "ا"),
    "ى": "ي",
    "ة": "ه",
    "ؤ": "و",
    "ئ": "ي",
    **dict.fromkeys("’‘ʼ׳", "'"),
    "״": '"',
    # Romanian is typed with cedillas as often as with its own commas.
    "ș": "ş",
    "ț": "ţ",
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
}


def own_words(text: str) -> str:
    """The wording that is judged, on one line; "" when there are only links, tags or symbols.

    Links, "RT @x:" and the credits and tags that follow the last sentence say who posted, not
    what was said. Case, punctuation, emoji and the tags inside a sentence stay.
    """
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = _REPOST_PREFIX.sub("", without_links(text, "\n"))
    words = text.split()
    if words and (_POINTER.fullmatch(words[-1]) or _TAG.fullmatch(words[-1])):
        del words[_sign_off_start(_SPACED_WORD.findall(text.rstrip())) :]
    wording = " ".join(words)
    return wording if _LETTER.search(without_tags(wording)) else ""


def _sign_off_start(words: list[tuple[str, str]]) -> int:
    """Where the closing credits, tags and arrows begin. A tag that ends a sentence is not one."""
    start = len(words)
    for index in range(len(words) - 1, 0, -1):
        space, word = words[index]
        following = words[index + 1][1] if index + 1 < len(words) else ""
        if _POINTER.fullmatch(word) or (
            following[:1] == "@" and word.lower().lstrip("(") in _CREDITS
        ):
            start = index
        elif not _TAG.fullmatch(word):
            break
        elif "\n" in space or words[index - 1][1].endswith(_SENTENCE_ENDS):
            start = index
    return start


def without_links(text: str, filler: str = " ") -> str:
    # The pattern is slow, so it sees only the words that have a sign which every link has.
    if "/" not in text and "…" not in text and "www." not in text.lower():
        return text
    return " ".join(
        [
            LINK.sub(filler, word) if "/" in word or "." in word or "…" in word else word
            for word in text.split(" ")
        ]
    )


def without_tags(text: str) -> str:
    if "#" not in text and "@" not in text:
        return text
    return HASHTAG.sub(" ", MENTION.sub(" ", text))


def normalise(text: str) -> str:
    """Lower case, with one spelling for each letter that is written in several ways."""
    if text.isascii():
        return text.lower()
    text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", text).lower())
    # Several times quicker than a pattern, or than `translate`.
    for variant in filter(text.__contains__, _SPELLINGS):
        text = text.replace(variant, _SPELLINGS[variant])
    return text
