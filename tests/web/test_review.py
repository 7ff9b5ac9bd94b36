import pytest
from playwright.sync_api import expect

from baitwatch.learning import promotion
from baitwatch.settings.web import post_path
from baitwatch.web.page import REVIEWER_COOKIE
from tests.classify.models import word_model
from tests.learning.builders import give, own_posts, store
from tests.support import rows
from tests.web.site import client_of, read, serving, texts

LABELS = "SELECT headline, h.label, type FROM human_labels h JOIN posts USING (platform, post_id)"


@pytest.fixture
def posts(engine):
    store(engine, *(posts := own_posts(4)))
    return posts


class Reviewer:
    def __init__(self, tab):
        self.tab, self.headline = tab, tab.locator("#queue .huge")

    def ready(self):
        expect(self.tab.locator("#queue .answer.clickbait")).to_be_enabled()
        return self.headline.inner_text()

    def press(self, key):
        """Returns the headline that the key was pressed on, once another is shown."""
        shown = self.ready()
        self.tab.keyboard.press(key)
        expect(self.headline).not_to_have_text(shown)
        return shown


@pytest.fixture
def dana(tab, site, posts):
    tab.context.add_cookies([{"name": REVIEWER_COOKIE, "value": "dana", "url": site}])
    # A tab's first route takes hold a moment late, so the tests' own must not be the first.
    tab.route("**/labels", lambda route: route.continue_())
    tab.goto("/review")
    return Reviewer(tab)


def test_the_queue_is_worked_by_keyboard_with_undo(engine, tab, dana):
    first, skipped, second = map(dana.press, "csl")
    dana.press("u")
    expect(dana.headline).to_have_text(second)
    dana.press("4")
    last = dana.ready()
    # The key marked I, on a Hebrew layout.
    tab.locator("body").dispatch_event("keydown", {"key": "ן", "code": "KeyI"})
    expect(tab.locator("#queue")).to_contain_text("Only skipped posts are left")
    assert len({first, skipped, second, last}) == 4
    assert set(rows(engine, LABELS)) == {
        (first, "clickbait", None),
        (second, "clickbait", "teasing"),
        (last, "incomplete", None),
    }
    assert set(rows(engine, "SELECT chosen FROM human_labels")) == {("random",)}


def test_an_answer_at_the_moment_when_the_next_post_appears_is_not_taken(engine, tab, dana):
    tab.clock.install()
    tab.reload()
    tab.clock.pause_at(2**32)
    first = dana.press("c")
    tab.keyboard.press("c")
    tab.locator("#queue .answer.clickbait").click(force=True)
    tab.clock.resume()
    second = dana.press("l")
    assert set(rows(engine, LABELS)) == {(first, "clickbait", None), (second, "legitimate", None)}


def test_an_undo_during_a_save_takes_back_that_label(engine, tab, dana):
    first, second, held = dana.press("c"), dana.ready(), []
    tab.route("**/labels", lambda route: held.append(route), times=1)
    with tab.expect_request("**/labels"):
        tab.keyboard.press("l")
    tab.keyboard.press("u")
    held[0].continue_()
    expect(tab.locator("#toast")).to_contain_text("taken back")
    assert (dana.ready(), rows(engine, LABELS)) == (second, [(first, "clickbait", None)])


@pytest.mark.parametrize("was_saved", [True, False])
def test_an_undo_after_a_lost_answer_leaves_the_label_before(engine, tab, dana, was_saved):
    def lose(route):
        if was_saved:
            route.fetch()
        route.abort()

    first, _ = dana.press("c"), dana.ready()
    tab.route("**/labels", lose, times=1)
    tab.keyboard.press("l")
    expect(tab.locator("#toast")).to_contain_text("cannot be reached")
    tab.keyboard.press("u")
    expect(tab.locator("#toast")).to_contain_text("taken back")
    assert rows(engine, LABELS) == [(first, "clickbait", None)]


def test_each_of_the_last_labels_has_its_undo_under_any_spelling(engine, tab, dana, posts):
    give(engine, posts[0], "clickbait", "DANA")
    give(engine, posts[1], "legitimate", "Dana")
    tab.reload()
    expect(tab.locator("#latest")).to_contain_text("labelled 2 today")
    tab.locator(".given", has_text=posts[0].text).get_by_role("button").click()
    expect(tab.locator(".given")).to_have_count(1)
    assert rows(engine, LABELS) == [(posts[1].text, "legitimate", None)]


def test_a_correction_that_ties_says_that_the_models_label_stands(engine, tab, dana, posts):
    give(engine, posts[0], "legitimate", "omar")
    tab.goto(post_path(*posts[0].key))
    tab.get_by_role("button", name="Clickbait").click()
    expect(tab.locator("#toast")).to_contain_text("the model's label (legitimate) stands")


def test_two_reviewers_on_the_page_mostly_get_different_posts(engine, client):
    def ballot(name):
        client.cookies[REVIEWER_COOKIE] = name
        fields = read(client, "/review").select("#queue form:first-of-type input")
        return {field["name"]: field["value"] for field in fields} | {"answer": "legitimate"}

    store(engine, *own_posts(60))
    for _ in range(10):
        for name, fields in [(name, ballot(name)) for name in ("dana", "omar")]:
            client.cookies[REVIEWER_COOKIE] = name
            client.post("/labels", data=fields).raise_for_status()
    [(labels, posts)] = rows(engine, "SELECT count(*), count(DISTINCT post_id) FROM human_labels")
    assert labels == 20 > posts >= 16


def test_the_screen_shows_the_tests_of_the_live_models_definition(settings, engine, tmp_path):
    def shown(name):
        promotion.promote(settings.home, engine, name)
        with serving(settings, engine) as url, client_of(url) as client:
            screen = read(client, "/review")
            [alone] = texts(read(client, screen.select_one("#codebook a")["href"]), "#codebook")
            assert alone in texts(screen, "#codebook")[0]
            return alone

    codebook = shown(promotion.add_model(engine, word_model(tmp_path / "words").folder))
    for words in ("force a click", "holds back the key fact", "How the new pension rules work"):
        assert words in codebook
    gap = shown("gap")
    assert "opens a question that only the article answers" in gap
    assert "How the new pension rules work" not in gap
