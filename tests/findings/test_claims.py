import pytest

from baitwatch import unsupported_claims

REST = {
    "en": " The meeting was held in the town hall, and was open to the public." * 5,
    "es": " La reunión tuvo lugar en el ayuntamiento y estuvo abierta al público." * 5,
    "ar": " وعقد الاجتماع في مبنى البلدية وكان مفتوحا للجمهور بحسب البيان." * 6,
    "he": " הישיבה התקיימה בבניין העירייה והייתה פתוחה לציבור הרחב." * 6,
    "zh": "会议在市政厅举行，并向公众开放。" * 20,
}


@pytest.mark.parametrize(
    ("lang", "headline", "body", "claims"),
    [
        ("en", "Council approves 4% rise", "Tax rises by 3%, for 4 years.", ["4%"]),
        ("en", "Council approves 4% rise", "Tax rises by 3.9 per cent.", []),
        ("en", "Council approves 4% rise", "Tax rises by four percent.", []),
        ("en", "Fares up 3%", "Fares rise by 3 to 5 percent.", []),
        ("en", "25% of boats leak", "One in four boats leaks.", []),
        ("en", "50% of boats leak", "Half of the boats leak.", []),
        ("en", "Pier to cost £2m", "It will cost £1,950,000.", []),
        ("en", "Pier to cost £2m", "It will cost two million pounds.", []),
        ("en", "Pier to cost £2m", "It will cost £2bn.", ["£2m"]),
        ("en", "Pier to cost £2m", "It will cost $2m.", ["£2m"]),
        ("en", "Pier to cost £2.5 million", "It will cost £2.1 million.", ["£2.5 million"]),
        ("en", "Nearly 500 jobs to go", "The yard will shed 470 jobs.", []),
        ("en", "Nearly 500 jobs to go", "The yard will shed 320 jobs.", ["500"]),
        ("en", "125 jobs to go", "One hundred and twenty-five will go.", []),
        ("en", "120 jobs to go", "Some jobs will go.", ["120"]),
        ("en", "Five boats sink", "Three boats sank.", ["Five"]),
        ("en", "Pier reopens after 30 years", "It closed in 1997.", []),
        ("en", "Pier reopens after 30 years", "It was shut for 21 years.", ["30"]),
        ("en", "12 boats sink", "A dozen boats sank on 3 May.", []),
        ("en", "7 things to see in 2027", "The pier is 300 metres long.", []),
        ("en", "Covid-19 closes the pier #top10", "It closed on 3 May.", []),
        ("en", "Mayor: 'This is a total disaster'", "He was calm.", ["'This is a total disaster'"]),
        ("en", "Mayor: “It's a total disaster”", "He called it a total and utter disaster.", []),
        ("es", "Mayor: “It's a total disaster”, he tells the council", "Es un desastre.", []),
        ("es", "El muelle costará 1.500 millones", "Costará mil quinientos millones.", []),
        ("es", "Los precios suben un 2,5%", "Suben un 4,5 por ciento.", ["2,5%"]),
        ("es", "Rescatan a 35 personas", "Rescataron a treinta y cinco personas.", []),
        ("ar", "إنقاذ ٢٥ شخصا في الميناء", "أنقذت الشرطة 25 شخصا.", []),
        ("ar", "إنقاذ ٢٥ شخصا في الميناء", "أنقذت الشرطة خمسة وعشرين شخصا.", []),
        ("ar", "إنقاذ ٤٥ شخصا في الميناء", "أنقذت الشرطة ٢٥ شخصا.", ["٤٥"]),
        ("he", "המזח יעלה 3 מיליון שקל", "המזח יעלה שלושה מיליון שקלים.", []),
        ("he", "המחירים עלו ב-8%", "המחירים עלו ב-5 אחוזים.", ["8%"]),
        ("zh", "码头耗资300万元", "码头耗资三百万元。", []),
        ("zh", "码头耗资500万元", "码头耗资300万元。", ["500万"]),
    ],
)
def test_claims(lang, headline, body, claims):
    assert unsupported_claims(headline, body + REST[lang]) == claims


@pytest.mark.parametrize(
    "teaser",
    ["The council met.", REST["en"] + " It then […]", REST["en"] + " Subscribe to continue.", ""],
)
def test_a_teaser_is_not_held_against_the_headline(teaser):
    assert unsupported_claims('Council approves 4% rise: "a dark day for us"', teaser) == []


def test_a_short_text_can_still_give_another_figure():
    assert unsupported_claims("Council approves 4% rise", "Tax will rise by 3%.") == ["4%"]


@pytest.mark.parametrize(
    ("headline", "last", "claims"),
    [
        ("Pier to cost £2m", "It will cost £2\nmillion.", []),
        ("Pier to cost £2m", "It will cost £3m.", ["£2m"]),
        ("Five boats sink", "Three boats sank.", ["Five"]),
        ("Five boats sink", "Three cars crashed.", []),
        ("25% of boats leak, as 470 jobs go", "One in four boats leaks.", []),
    ],
)
def test_a_long_article_is_read_to_its_end(headline, last, claims):
    body = "\n".join(["The yard will shed 470 jobs.", *[REST["en"]] * 9, last])
    assert unsupported_claims(headline, body) == claims
