from datetime import timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baitwatch.enrich.stage import FEATURES, enrich
from baitwatch.records import Article, Author, EnrichedPost, Outcome
from tests.enrich.pages import BODY, TITLE
from tests.support import NOON, make_post

LINK = "https://gazette.example/ferry"
ARTICLE = Article(outcome=Outcome.OK, url=LINK, title=TITLE, body=BODY)


def enriched(article=None, **fields):
    return enrich([make_post(**fields)], {LINK: article} if article else {})[0]


def test_post_is_joined_to_its_article():
    post = enriched(ARTICLE, link=LINK, text=f"Fishing crews must move {LINK}")
    assert (post.article, post.headline, post.lang) == (ARTICLE, "Fishing crews must move", "en")
    assert tuple(post.features) == FEATURES
    assert 0 < post.features["similarity"] < post.features["title_similarity"] <= 1


@pytest.mark.parametrize(
    ("link", "article", "outcome"),
    [
        (None, None, Outcome.NO_LINK),
        (LINK, None, Outcome.PENDING),
        (LINK, Article(outcome=Outcome.PAYWALLED, title=TITLE, body=BODY), Outcome.PAYWALLED),
    ],
)
def test_no_article_means_a_named_outcome_and_no_similarity(link, article, outcome):
    post = enriched(article, link=link)
    assert post.article.outcome is outcome
    assert post.features["similarity"] is post.features["title_similarity"] is None


def test_post_with_no_words_takes_its_cards_headline_and_then_its_articles():
    assert enriched(ARTICLE, link=LINK, text=LINK, card_title="A card").headline == "A card"
    assert enriched(ARTICLE, link=LINK, text=f"👉 #news {LINK}").headline == TITLE
    index = Article(outcome=Outcome.INDEX_PAGE, title="All our news")
    assert enriched(index, link=LINK, text=LINK).headline is None


def test_body_that_came_with_the_post_is_its_article_without_the_headline():
    article = enriched(link=LINK, card_title=TITLE, body=f"{TITLE}\n\n{BODY}").article
    assert article == ARTICLE


def test_deleted_post_passes_through():
    post = enriched(ARTICLE, link=LINK, deleted=True)
    assert (post.headline, post.article.body, post.features) == (None, None, {})


def test_unknown_is_none_and_zero_is_zero():
    author = Author(followers=0, verified=False, joined_at=NOON - timedelta(days=30))
    features = enriched(author=author, posted_at=NOON, text="#One #two, and #3").features
    known = {"followers": 0, "verified": 0, "account_age_days": 30, "hashtag_count": 2}
    known |= {"posted_hour": 12, "posted_weekday": 7}
    assert {name: features[name] for name in known} == known
    assert features["following"] is features["repost_count"] is features["has_media"] is None


@given(st.text(), st.none() | st.text(), st.none() | st.text(min_size=1, max_size=12))
def test_any_post_gives_a_valid_record_whatever_its_batch(text, body, lang):
    post = make_post(text=text, body=body, lang=lang)
    [alone] = enrich([post], {})
    assert enrich([make_post(body=BODY), post], {})[1] == alone
    assert msgspec.json.decode(msgspec.json.encode(alone), type=EnrichedPost) == alone
