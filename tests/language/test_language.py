from collections import Counter
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baitwatch.language.detection import detect_language, normalise_code, usual_languages
from baitwatch.language.languages import LANGUAGES, Phrase, phrases
from baitwatch.language.text import own_words
from baitwatch.language.tokens import stem_words, stems, tokens


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("RT @gazette: Ferry  sinks\nhttps://t.example/a via @desk", "Ferry sinks"),
        ("Ferry sinks gazette.example/news/fe... (via @desk)", "Ferry sinks"),
        ("El ferri se hunde. #Puerto #Gaceta ►https://t.example/a", "El ferri se hunde."),
        ("Ferry sinks\n\n#Harbour @desk@social.example", "Ferry sinks"),
        ("Ferry sinks htt", "Ferry sinks htt"),
        ("Ferry sinks https:…", "Ferry sinks"),
        ("@mayor wins the #HarbourCup", "@mayor wins the #HarbourCup"),
        (
            "Shop.example cuts 24/7 help and/or jobs 😱",
            "Shop.example cuts 24/7 help and/or jobs 😱",
        ),
        ("\u200fצפו: המעבורת\u200f", "צפו: המעבורת"),
        ("Cafe\u0301", "Café"),
        ("👉 https://t.example/a #news @desk 2026", ""),
    ],
)
def test_own_words(text, wording):
    assert own_words(text) == wording


PIECES = ["RT @a: ", "via ", "@b ", "#c ", "► ", "https://t.example/a ", "word ", "end. ", "\n"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_own_words_are_one_clean_line_with_no_link(text):
    wording = own_words(text)
    assert wording == " ".join(wording.split())
    assert "https://" not in wording
    assert "\x00" not in wording


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("¿Qué pasó? ¡Mirá!", ["qué", "pasó", "mirá"]),
        ("You won’t, @desk 😱 #Big_News https://t.example/a", ["you", "won't", "big", "news"]),
        ("أَحْمَـــد في المدرسة ٢٠؟", ["احمد", "في", "المدرسه", "20"]),
        ("שָׁלוֹם לצה״ל בתל־אביב", ["שלום", 'לצה"ל', "בתל", "אביב"]),
        ("İSTANBUL ｆｅｒｒｙ", ["istanbul", "ferry"]),
        ("新码头5月", ["新码", "码头", "5", "月"]),
        ("नया पुल", ["नया", "पुल"]),
    ],
)
def test_tokens(text, words):
    assert tokens(text) == words


@pytest.mark.parametrize(
    ("lang", "one", "other"),
    [
        ("en", "The ferries are sailing", "a ferry sails"),
        ("es", "Los barcos que llegaron", "el barco llega"),
        ("ar", "والمعلمون في المدرسة", "معلم مدرسة"),
        ("he", "ובספרים של הילדים", "ספר ילד"),
        ("he", "לממשלה", "הממשלות"),
        ("xx", "Same WORDS", "same words"),
    ],
)
def test_forms_of_a_word_share_a_stem_and_stop_words_go(lang, one, other):
    assert stems(one, lang) == stems(other, lang) != []


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "17 Things Only Ferry People Will Understand"),
        ("es", "LO QUE NADIE TE CONTÓ DEL NUEVO PUENTE"),
        ("pt", "O que ninguém contou sobre a nova ponte"),
        ("gl", "O concello aproba unha ponte nova sen apoio da oposición"),
        ("id", "Pembangunan Dermaga Baru Diresmikan Gubernur"),
        ("ms", "Polis tahan lelaki disyaki curi wang kerana tiada kerja"),
        ("ar", "ارتفاع أسعار الخبز"),
        ("fa", "افزایش قیمت نان در تهران"),
        ("he", "המעבורת החדשה יוצאת לדרך"),
        ("zh", "新码头五月开工"),
        ("ja", "新しい橋が開通"),
        (None, "2026 😱"),
    ],
)
def test_headline_language(lang, text):
    assert detect_language(text) == lang


def test_claim_settles_a_doubt_but_not_against_the_text():
    assert detect_language("Real Madrid", "pt-BR") == "pt"
    assert detect_language("המעבורת החדשה יוצאת לדרך", "en") == "he"
    assert detect_language("Lo que nadie te contó del nuevo puente", "en") == "es"


@pytest.mark.parametrize(
    ("usual", "text"),
    [("vi", "Yamal nghỉ hè cùng Neymar"), ("id", "Preview Liga Champions: Napoli Vs Liverpool")],
)
def test_outlets_usual_language_settles_a_doubt_but_not_against_the_text(usual, text):
    assert detect_language(text) != detect_language(text, None, [usual]) == usual
    assert detect_language("The council has approved a new bridge", usual, [usual]) == "en"


def test_outlet_may_have_two_usual_languages_or_none_yet():
    assert usual_languages(Counter(es=60, ca=30, pt=4)) == ["ca", "es"]
    assert usual_languages(Counter(os=1)) == []


@pytest.mark.parametrize("code", [code for code, each in LANGUAGES.items() if each.stem_cuts])
def test_a_words_stem_does_not_depend_on_its_neighbours(code):
    words = tokens(LANGUAGES[code].cues + LANGUAGES[code].stop_words)
    assert stem_words(words, code) == [stem_words([word], code)[0] for word in words] != words


def test_every_languages_patterns_compile_and_none_matches_everything():
    assert not any(phrases(kind).search("") for kind in get_args(Phrase))
    assert all(stems("zebra", code) for code in LANGUAGES)


@pytest.mark.parametrize(
    ("code", "normal"),
    [("iw", "he"), ("in", "id"), (" EN_us", "en"), ("und", None), ("qst", None), ("", None)],
)
def test_codes(code, normal):
    assert normalise_code(code) == normal
