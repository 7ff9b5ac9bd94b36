"""What users rely on in the bundled models, on model-written headlines that it never saw."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from baitwatch.classify.explanations import explain
from baitwatch.classify.graphs import LOGIT, VECTOR, LoadedGraph
from baitwatch.classify.manifest import Switch
from baitwatch.classify.model import BUNDLED, Model
from baitwatch.classify.stage import classify
from tests.classify.models import posts

CLICKBAIT = [
    "You won't believe what this librarian found inside an old atlas",
    "9 kitchen habits you need to quit right now",
    "El truco que usan los hoteles para que las toallas queden suaves",
    "Cuánto costará el peaje desde abril y quiénes no lo pagarán",
    "هذا ما يحدث لعينيك عندما تنام بالعدسات اللاصقة",
    "عالم آثار يفتح تابوتا مغلقا.. ماذا وجد بداخله؟",
    "זו הסיבה שאסור לכם להשאיר את המטען בשקע",
    "7 דברים שלא ידעתם על הקפה של הבוקר",
    "Wow! Inilah 5 Rahasia Awet Muda yang Bikin Kamu Kaget",
    "Bí mật ít ai ngờ phía sau ngôi nhà bỏ hoang khiến dân mạng choáng váng",
    "Voici l'erreur que vous faites tous en cuisant vos pâtes",
    "Você nunca vai adivinhar o que ela achou no quintal",
]
LEGITIMATE = [
    "Port authority approves $40 million dredging contract",
    "Two hurt as ferry hits pier in thick fog",
    "El peaje de la autopista norte subirá un 6% en abril",
    "Detienen a dos funcionarios de aduanas por contrabando de tabaco",
    "وزارة النقل تفتتح خط حافلات جديدا بين المطار ووسط المدينة",
    "إصابة ثلاثة عمال في انهيار جدار بموقع بناء",
    "עיריית חיפה אישרה הקמת שני בתי ספר חדשים",
    "שלושה פצועים קל בהתהפכות משאית בכביש 90",
    "Pemprov Jawa Barat Tetapkan Upah Minimum Naik 6 Persen",
    "Hà Nội khởi công cầu vượt 500 tỷ đồng tại quận Long Biên",
    "Le conseil régional vote la rénovation de douze lycées",
    "Prefeitura abre licitação para reforma de três hospitais",
]
ALL = CLICKBAIT + LEGITIMATE
PAIRS = [
    ("This is the cheapest town to rent in", "Hull is the cheapest town to rent in"),
    (CLICKBAIT[2], LEGITIMATE[2]),
    (CLICKBAIT[5], LEGITIMATE[4]),
    (CLICKBAIT[6], LEGITIMATE[6]),
    ("Названа самая дешевая для жизни область", "В Омске открыли новый мост через Иртыш"),
    ("इस एक्टर ने छोड़ी फिल्म, वजह जानकर चौंक जाएंगे", "दिल्ली में मेट्रो का किराया 10 रुपये बढ़ा"),
    ("এই খাবার খেলে যা হয়, জানলে অবাক হবেন", "ঢাকায় বাসের ভাড়া পাঁচ টাকা বাড়ল"),
    ("你绝对想不到她在院子里发现了什么", "上海地铁新线路今日开通"),
    ("あの人気俳優が引退、その驚きの理由とは", "東京で震度3の地震 けが人なし"),
    ("이것 먹었더니 깜짝 놀랄 일이 벌어졌다", "서울 지하철 요금 150원 인상"),
    ("คุณจะไม่เชื่อว่าเธอเจออะไรในสวน", "รัฐบาลขึ้นค่าแรงขั้นต่ำเป็น 400 บาท"),
    ("Δεν θα πιστέψετε τι βρήκε στον κήπο της", "Αυξάνεται στα 900 ευρώ ο κατώτατος μισθός"),
]


@pytest.fixture(scope="module")
def model():
    return Model.bundled()


@pytest.fixture(scope="module")
def gap():
    return Model.bundled("gap")


def labels(texts, model):
    return [verdict.label for verdict in classify(posts(*texts), model)]


@pytest.mark.parametrize("text", ALL)
def test_gap_gets_plain_cases_in_eight_languages(gap, text):
    assert labels([text], gap) == ["clickbait" if text in CLICKBAIT else "legitimate"]


@pytest.mark.parametrize(("bait", "plain"), PAIRS)
def test_a_tease_is_told_from_its_plain_twin_in_every_script(model, bait, plain):
    assert labels([bait, plain], model) == ["clickbait", "legitimate"]


def test_plain_news_is_legitimate_in_eight_languages(model):
    assert set(labels(LEGITIMATE, model)) == {"legitimate"}


@pytest.mark.parametrize(
    ("text", "reason", "marked"),
    [
        ("Soap legend dies aged 61 as tributes pour in", "teasing", "legend"),
        ("Mind-blowing new bridge opens in Porto", "exaggeration", "Mind-blowing"),
        ("Clueless minister humiliated over rail fares", "inflammatory", "Clueless"),
        ("Rents in Leeds are going to SOAR next year", "formatting", "SOAR"),
    ],
)
def test_each_reason_is_named_with_its_phrase(model, text, reason, marked):
    [verdict] = classify(posts(text), model)
    assert verdict.reasons[0] == reason
    assert marked in verdict.phrase != text


def test_a_shouted_word_counts_and_an_acronym_does_not(model):
    texts = ["Rents in Leeds are going to soar next year", "NASA delays its Moon launch to May"]
    assert labels(texts, model) == ["legitimate"] * 2


def test_the_two_definitions_differ_on_an_honest_explainer(model, gap):
    [by_codebook], [by_gap] = (
        classify(posts("How the new parking rules work"), chosen) for chosen in (model, gap)
    )
    assert (by_codebook.label, by_codebook.form) == ("legitimate", "explainer")
    assert (by_gap.label, by_gap.definition) == ("clickbait", "gap")


@pytest.mark.parametrize("text", ["Good morning, everyone!", "Subscribe today and save 40%"])
def test_a_greeting_or_an_advert_is_unknown(model, text):
    [verdict] = classify(posts(text), model)
    assert (verdict.label, verdict.why_unknown) == ("unknown", "not_news")


def test_the_default_alert_fires_on_blatant_clickbait(model):
    [score] = model.scores(posts("You won't believe what happened next"))
    assert score >= model.alert_threshold("en")


@given(st.text(st.sampled_from("AÄЖΣ ßİﬁ'@#<s>😱⇧\u0301中"), max_size=12))
def test_marking_capitals_never_fails(model, text):
    assert len(classify(posts(text), model)) == 1


@pytest.mark.parametrize(
    "restyle",
    [str.title, "{} https://news.example/a".format, "{} via @harbourgazette".format],
    ids=["title case", "link", "via"],
)
def test_house_style_changes_no_score(model, restyle):
    assert model.scores(posts(*map(restyle, ALL))) == model.scores(posts(*ALL))


def test_who_is_mentioned_changes_no_score(model):
    first, second = model.scores(posts("Why @ann left the band", "Why @daily_buzz left the band"))
    assert first == second


def test_a_score_does_not_depend_on_its_batch():
    # Two models, because each remembers what it has scored.
    alone, together = Model.load(BUNDLED), Model.load(BUNDLED)
    assert [alone.scores([post])[0] for post in posts(*ALL)] == together.scores(posts(*ALL))


def test_asking_for_vectors_changes_no_verdict_and_gives_each_post_one(model):
    without, whole = (model.base_rows(posts(*ALL), wanted) for wanted in (False, True))
    assert (whole[:, : VECTOR.start] == without).all()
    # Also the plain news that leaves before the layer which gives the vector.
    assert whole[:, VECTOR].all()


def test_gap_reads_the_shared_network_to_its_last_layer(gap):
    thorough = gap.manifest.graphs[-1]
    hasty = replace(thorough, inputs=thorough.inputs | {"thorough": Switch()})
    first, second = (LoadedGraph(g, BUNDLED).run(posts(*LEGITIMATE)) for g in (thorough, hasty))
    assert (first[:, LOGIT] != second[:, LOGIT]).mean() > 0.5


def test_other_scripts_are_unknown(model, gap):
    assert labels(["მთავრობამ ბიუჯეტი დაამტკიცა", "መንግሥት በጀቱን አጸደቀ"], model) == ["unknown"] * 2
    assert labels(["Вы не поверите, что случилось"], gap) == ["unknown"]


def test_the_longest_post_is_scored_by_its_opening(model):
    assert labels([f"{LEGITIMATE[0]}. " * 450], model) == ["legitimate"]


def test_the_teaser_and_not_the_topic_explains_a_score(gap):
    words = explain(posts("Harbour dredging: here's why it matters")[0], gap, masks=300)
    assert max(words, key=lambda word: word.weight).word in {"here's", "why"}


def test_they_are_small_and_hold_only_their_own_files(model, gap):
    sizes = {path.name: path.stat().st_size for path in BUNDLED.iterdir()}
    assert sum(sizes.values()) < 100_000_000
    assert max(sizes.values()) < 50_000_000
    assert sizes.keys() == {*model.manifest.file_names(), *gap.manifest.file_names(), "gap.json"}


def test_scoring_imports_no_training_library():
    program = (
        "import sys; from baitwatch.classify.model import *; Model.load(BUNDLED); "
        "print({'torch', 'sklearn', 'scipy', 'onnx'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "set()"
