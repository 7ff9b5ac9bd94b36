import random

from baitwatch.language.text import LINK, without_links
from baitwatch.language.tokens import tokens, unordered_tokens


def test_looking_only_at_likely_words_finds_every_link():
    pieces = ["https://t.co/a", "http:/", "https…", "WWW.", "www.b", "a.co/x", " ", "\n", "\xa0"]
    chance = random.Random(0)
    for _ in range(2_000):
        text = "".join(chance.choices(pieces, k=6))
        assert without_links(text, "|") == LINK.sub("|", text)


def test_the_quick_way_through_a_long_text_finds_the_same_words():
    pieces = [
        *("Ferry", "ΟΔΟΣ", "أَخْبار", 'צה"ל', "हिंदी", "東京都", "e\u0301", "½", "٣", "won’t", "a_b"),
        *("@desk", "https://t.co/a", "'", '"', ".", "…", "\u0301", " ", " ", "\n", "\xa0"),
    ]
    chance = random.Random(0)
    for _ in range(2_000):
        text = "".join(chance.choices(pieces, k=8))
        assert sorted(unordered_tokens(text)) == sorted(tokens(text))
