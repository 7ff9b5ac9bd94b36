import pytest
from hypothesis import given
from hypothesis import strategies as st

from baitwatch.features.similarity import similarities
from baitwatch.features.style import STYLE_FEATURES, style_features


def test_style_of_a_spanish_teaser():
    assert style_features("¡No creerás ESTO: 7 barcos", "es") == {
        "word_count": 5,
        "cue_count": 3,
        "cue_ratio": 0.6,
        "has_cue": 1,
        "has_number": 1,
        "has_exclamation": 1,
        "has_question": 0,
        "uppercase_ratio": 5 / 19,
    }


@pytest.mark.parametrize(
    ("lang", "text", "cues"),
    [
        ("en", "You won’t believe the fare", 3),
        ("en", "Council believes fares will fall", 0),
        ("ar", "لن تُصدق: والمفاجأة في الميناء", 3),
        ("he", "צְפוּ: והסוד של המעבורת", 2),
        ("de", "Das glaubst du nie", None),
    ],
)
def test_cues(lang, text, cues):
    assert style_features(text, lang)["cue_count"] == cues


def test_arabic_has_its_own_marks_and_digits_and_no_case():
    features = style_features("هل وصلت ٣ سفن من BBC؟", "ar")
    assert features["has_question"] == features["has_number"] == 1
    assert features["uppercase_ratio"] is None


def test_no_words_have_no_style():
    assert style_features("", "en") == dict.fromkeys(STYLE_FEATURES)


def test_similarity_runs_from_no_shared_stem_to_all():
    headlines = ["The ferry sails", "Ferries stop", "Bread prices rise", "The", None]
    assert similarities(headlines, "Ferries are sailing.", "en") == [1, 0.5, 0, None, None]
    assert similarities(["Ferry"], None, "en") == similarities(["Ferry"], "…", "en") == [None]


@given(st.text(), st.text(), st.sampled_from(["ar", "he", "es", "en", "zh", None]))
def test_similarity_is_a_share_or_unknown(headline, body, lang):
    [score] = similarities([headline], body, lang)
    assert score is None or 0 <= score <= 1
