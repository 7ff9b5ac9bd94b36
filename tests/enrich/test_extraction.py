"""Titles, bodies and outcomes from invented pages."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baitwatch.enrich.extract.extraction import HtmlPage, extract
from baitwatch.records import MAX_BODY_CHARS, Outcome
from tests.enrich.pages import BODY, STORY, TITLE, html, news_page, paragraphs

OTHER = "Somebody else wrote this long sentence about another matter altogether, at some length."
HEADLINES = [f"Another story about the town's {n} bridges and roads" for n in range(12)]
LINKS = "".join(f'<li><a href="/{n}">{title}</a></li>' for n, title in enumerate(HEADLINES))
TEASERS = "".join(
    f'<div><h3><a href="/s">{title}</a></h3><p>{OTHER}</p></div>' for title in HEADLINES
)
COOKIES = "We use cookies to measure visits and to show you adverts. Choose Accept all to agree."


def read(markup):
    return extract(HtmlPage(markup.encode())).article


def schema(**fields):
    data = json.dumps({"@graph": [{"@type": "NewsArticle", **fields}]})
    return f'<script type="application/ld+json">{data}</script>'


def test_story_is_cut_out_of_its_surroundings():
    page = html(f"""
        <div class="cookie-notice"><p>{COOKIES}</p></div><nav><ul>{LINKS}</ul></nav>
        <div class="layout with-sidebar"><article><h1>{TITLE}</h1>
          <div class="byline">By A. Writer, who covers the harbour and the ferries for us.</div>
          <p>{STORY[0]}</p>
          <figure><img src="a.jpg"><figcaption>{OTHER}</figcaption></figure>
          <p>Read more: <a href="/x">the old pier</a>, and how it came to be closed for good.</p>
          <p>{STORY[1]}<span class="sr-only">(opens a window)</span><script>var a = 1;</script></p>
          <div class="relatedStories"><p>{OTHER}</p></div>
          <p>{STORY[2]}</p><ul>{LINKS}</ul>
        </article><aside><p>{OTHER}</p></aside></div>
        <div id="comments">{paragraphs([OTHER] * 20)}</div><footer><p>{OTHER}</p></footer>""")
    assert (read(page).title, read(page).body) == (TITLE, BODY)


def test_story_in_several_boxes_is_joined():
    boxes = '<div class="ad">Advert</div>'.join(
        f'<div><div class="part">{paragraphs([line] * 2)}</div></div>' for line in STORY
    )
    assert read(html(boxes)).body.split("\n") == [line for line in STORY for _ in range(2)]


@pytest.mark.parametrize(
    ("name", "opening", "count"),
    [("body_after_lead", "Párrafo", 6), ("comment_rules_ar", "ناقش", 4)],
)
def test_body_has_the_storys_paragraphs_and_no_others(name, opening, count):
    page = (Path(__file__).parent / f"cases/{name}.html").read_text(encoding="utf-8")
    assert [line.split()[0] for line in read(page).body.split("\n")] == [opening] * count


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", ""),
        ("piece-lead", "piece-rest"),
        ("story-text", "entry-content"),
        ("txt", "txt locked"),
    ],
)
@pytest.mark.parametrize("cut", [1, 4, 8])
def test_story_over_two_sibling_boxes_is_read_whole(first, second, cut):
    story = STORY * 3
    teaser = f'<div><b>Also today</b><h4><a href="/x">{HEADLINES[0]}</a></h4></div>'
    page = html(f"""<article><h1>{TITLE}</h1><div class="{first}">{paragraphs(story[:cut])}</div>
        <div></div><div class="{second}">{teaser}{paragraphs(story[cut:])}</div></article>""")
    assert read(page).body.split("\n") == story


@pytest.mark.parametrize(
    "note",
    [
        f'<div style="padding: 8px"><p>{OTHER}</p></div>',
        "<p>We welcome your comments, and ask you to keep them civil and to the point.</p>",
        "<p>© 2024 Harbour Gazette. No part of this page may be copied without our consent.</p>",
    ],
)
def test_sites_note_after_the_story_is_dropped(note):
    assert read(html(f"<div>{paragraphs(STORY)}{note}</div>")).body == BODY


def test_old_page_of_tables_and_line_breaks():
    page = html(f"<table><tr><td><ul>{LINKS}</ul><td><b>{TITLE}</b><br>{'<br><br>'.join(STORY)}")
    assert read(page).body == BODY


def test_opinion_piece_is_not_taken_for_readers_comments():
    piece = f'<div class="tone-comment"><h1>{TITLE}</h1><div>{paragraphs(STORY)}</div></div>'
    assert read(html(f"{piece}<ul>{LINKS}</ul><div><p>{OTHER}</p></div>")).body == BODY


def test_inline_markup_splits_no_word_and_cells_are_spaced():
    extra = "Sea<b>side</b> fares, &amp; <a href='/x'>more</a>, will   rise in the autumn."
    page = news_page(story=[*STORY, f"{extra}<table><tr><td>Adult</td><td>4</td></tr></table>"])
    assert read(page).body == f"{BODY}\nSeaside fares, & more, will rise in the autumn.\nAdult 4"


def test_headline_is_removed_wherever_the_body_repeats_it():
    assert read(news_page(story=[f"{TITLE}.", *STORY, f"{TITLE.upper()}!"])).body == BODY


@pytest.mark.parametrize(
    ("head", "heading"),
    [
        (f"<title>{TITLE} | Harbour Gazette</title>", ""),
        (f"<title>{TITLE} - Harbour Gazette - Local News</title>", ""),
        (f"<title>{TITLE} on the gazette</title>", TITLE),
        (f'<meta property="og:title" content="{TITLE}"><title>Ferry news</title>', "Gazette"),
        ('<meta property="og:site_name" content="HG"><title>HG: x</title>', TITLE),
        ("<title>Harbour Gazette</title>", TITLE),
        ("", TITLE.replace(" approves", "<br>approves")),
    ],
)
def test_title_comes_without_the_sites_name(head, heading):
    assert read(f"{head}<body><h1>{heading}</h1>{paragraphs(STORY)}").title == TITLE


def test_dash_inside_a_headline_stays():
    title = "She missed the last ferry home - then this happened"
    assert read(html(paragraphs(STORY), title)).title == title


def test_story_drawn_by_scripts_is_read_from_its_schema():
    assert read(html("<div id=app></div>", head=schema(articleBody=BODY + "\n" + OTHER))).body == (
        f"{BODY}\n{OTHER}"
    )


def test_paywall_gives_its_teaser_and_never_the_text_that_it_hides():
    head = schema(isAccessibleForFree="False", articleBody=OTHER * 20)
    article = read(news_page(story=[STORY[0], "Subscribe now to continue reading."], head=head))
    assert (article.outcome, article.title, article.body) == (Outcome.PAYWALLED, TITLE, STORY[0])


@pytest.mark.parametrize(
    ("page", "outcome"),
    [
        (html(f"<h1>Before you continue</h1>{paragraphs([COOKIES, OTHER])}"), "consent_wall"),
        (
            html("<p>Utilizamos cookies propias y de terceros para medir visitas.</p>"),
            "consent_wall",
        ),
        (html("", "Just a moment..."), "bot_wall"),
        (html("<p>Please verify you are a human before you go on to the site.</p>"), "bot_wall"),
        (html("<p>אנא אשרו שאתם לא בוט. יש לסמן: אני לא רובוט כדי להמשיך לאתר.</p>"), "bot_wall"),
        (news_page(story=[STORY[0], "Suscríbete para seguir leyendo."]), "paywalled"),
        (news_page(story=[STORY[0], "هذا المقال للمشتركين فقط."]), "paywalled"),
        (html(f"<h1>Politics</h1><ul>{LINKS}</ul>", "Politics"), "index_page"),
        (html(f"<h1>Politics</h1><p>{OTHER} {OTHER}</p>{TEASERS}", "Politics"), "index_page"),
        (html(TEASERS, "The latest news from the harbour"), "index_page"),
        (html(f"<h1>Page not found</h1><p>{OTHER}</p>", "Page not found | Gazette"), "not_found"),
        (html("<p>You need to enable JavaScript to run this application here.</p>"), "no_text"),
        (html(f'<div id="app"></div><div class="author-bio"><p>{OTHER}</p></div>Home'), "no_text"),
        (html("<p>Please wait while we load the latest version of this page…</p>"), "no_text"),
        (html("<p>Por favor, espere mientras preparamos el contenido para usted.</p>"), "no_text"),
        (html("<p>جاري تحميل الصفحة، وقد يستغرق ذلك بضع ثوان حسب سرعة اتصالك.</p>"), "no_text"),
        (html(f'<div id="app"></div><div id="footer">{paragraphs([OTHER] * 6)}</div>'), "no_text"),
        (html(f"<div><p>{OTHER}</p><p>Copyright 2024 Gazette Ltd.</p></div>"), "no_text"),
        (html(f"<p>{OTHER} Todos los derechos reservados.</p>"), "no_text"),
        (html(f'<div id="app">Loading…</div><div><p>{OTHER}</p></div>'), "no_text"),
        ("", "no_text"),
        ("<frameset></frameset>", "no_text"),
        pytest.param("<div>" * 600, "too_large", id="deep"),
        pytest.param("<br>" * 200_001, "too_large", id="many-tags"),
    ],
)
def test_page_with_no_story_has_a_named_outcome(page, outcome):
    article = read(page)
    assert article.outcome == outcome
    assert outcome == "paywalled" or article.body is None


@pytest.mark.parametrize(
    "page",
    [
        news_page(story=['Sites that ask "Are you a robot?" lose one reader in ten.', *STORY]),
        news_page(story=['Most people click "Accept all" on a cookie notice unread.', *STORY]),
        news_page(story=["The minister said that she would accept all the findings.", *STORY]),
        news_page(story=["Pupils were told to continue reading over the holidays.", *STORY]),
        news_page(story=STORY * 4, head=schema(isAccessibleForFree=False)),
        news_page(story=[*STORY[:2], "© 2024 Harbour Gazette. All rights reserved."]),
        news_page(story=['A sign on the quay says "Please wait here".', STORY[1]]),
        html(f'<div class="sticky-footer"><h2>{TITLE}</h2>{paragraphs(STORY)}</div>'),
        news_page(story=["Loading of the first ferry began on Tuesday morning.", STORY[1]]),
        news_page("Access denied: the ferry that left wheelchairs behind"),
        html(f"<article><h1>{TITLE}</h1>{paragraphs(STORY)}</article>{TEASERS}"),
        html(f"<p>Already a subscriber?</p><ul>{LINKS}</ul><h1>{TITLE}</h1>{paragraphs(STORY)}"),
    ],
)
def test_short_story_is_not_taken_for_a_wall_or_an_index(page):
    assert read(page).outcome is Outcome.OK
    assert STORY[1] in read(page).body


@pytest.mark.parametrize("space", ["  ", "\n", "\t", "\xa0", "\u2003", "\u2028", "\x1c", " \x85"])
def test_any_white_space_becomes_one_space(space):
    assert read(news_page(story=[line.replace(" ", space) for line in STORY])).body == BODY


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("shift", ["", " ", "  "])
def test_long_utf8_page_is_read_wherever_its_letters_fall(mark, shift):
    story = ["港湾委员会周二投票决定在北码头建造新的渡轮码头。" * 1_000]
    page = HtmlPage(f"{mark}{shift}{news_page(story=story)}".encode(), "windows-1252")
    assert extract(page).article.body == story[0]


def test_legacy_letter_far_down_a_page_is_read():
    story = [*STORY * 100, "El ayuntamiento aprobó la construcción de la estación marítima."]
    page = HtmlPage(news_page(story=story).encode("cp1252"), "windows-1252")
    assert extract(page).article.body == "\n".join(story)


def test_long_body_is_cut_to_the_limit():
    assert len(read(news_page(story=STORY * 1_000)).body) == MAX_BODY_CHARS


FRAGMENTS = st.sampled_from(
    [
        *(
            f"<{tag}>"
            for tag in ("p", "/p", "div", "/div", "h1", "td", "li", "br", "a href", "svg")
        ),
        *("<div class>", '<p class="comment">', "<aside>", "<article>", "<title>", "</title>"),
        *("&#0;", "&#xD800;", "\x00", OTHER, TITLE, COOKIES, LINKS, '<meta name content="">'),
        '<meta property="og:title" content="&amp;#0; &amp;#xD800; |">',
        '<meta http-equiv="refresh" content>',
        schema(articleBody="\ud800\x00" + BODY * 2),
        schema(articleBody=[1]),
        '<script type="application/ld+json">[[{"@type": null}], 1]</script>',
    ]
)


@given(st.lists(FRAGMENTS.map(str.encode) | st.binary(max_size=8), max_size=40).map(b"".join))
def test_any_markup_gives_a_result_that_postgres_can_store(content):
    article = extract(HtmlPage(content)).article
    assert b"\x00" not in f"{article.title}{article.body}".encode()
    assert article.outcome is not Outcome.OK or article.body
