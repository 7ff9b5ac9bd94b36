from playwright.sync_api import expect

from baitwatch.records import Label
from tests.reports.newsroom import audit, draw, freeze, month_of, truth, vote
from tests.support import make_verdict, store
from tests.web.site import read, texts


def test_an_audit_is_drawn_labelled_and_frozen_on_the_page(engine, tab):
    store(engine, *month_of("Gazette", 5, 15))
    tab.context.add_cookies(
        [{"name": "baitwatch_reviewer", "value": "dana", "url": "http://127.0.0.1"}]
    )
    tab.goto("/reports")
    tab.get_by_role("button", name="Draw an audit").click()
    expect(tab.locator("tbody tr")).to_contain_text("0 of 20")
    # The page draws in a random order, and the story that is left must be clickbait.
    vote(engine, sorted(draw(engine)["Gazette"].drawn, key=lambda story: truth(story.headline))[1:])
    tab.get_by_role("link", name="Label stories").click()
    expect(tab.locator("#queue h2")).to_have_text("Audit: is this clickbait?")
    expect(tab.locator("main")).not_to_contain_text("Gazette")
    tab.keyboard.press("c")
    expect(tab.locator("#queue")).to_contain_text("Nothing is waiting")
    tab.goto("/audits/1")
    tab.get_by_role("button", name="Make the report").click()
    expect(tab.locator(".ranking.audit tbody tr")).to_contain_text("25.0%")
    expect(tab.locator(".range")).to_have_css("stroke-width", "3px")
    with tab.expect_download() as downloading:
        tab.get_by_role("link", name="Download this report").click()
    assert downloading.value.suggested_filename == "baitwatch-2026-03-r1.html"


def test_the_page_lists_progress_and_revisions_with_their_files(engine, client):
    store(engine, *month_of("Gazette", 30, 70))
    freeze(engine)
    audit(engine)
    freeze(engine)
    client.post("/audits", data={"month": "2026-03", "stories": 60})
    page = read(client, "/reports")
    assert texts(page, "#audits td") == ["gap", "50 of 60 stories", "Waiting"]
    assert texts(page, "[data-title=Audit]") == ["50 labels", "None: the model’s estimates"]
    files = [client.get(a["href"]).text for a in page.select("[data-title=Download] a")[1:3]]
    assert [len(file.splitlines()) for file in files] == [2, 101]
    assert len(client.get("/audits/1/sheet.csv").text.splitlines()) == 11
    client.post("/audits/1/close")
    assert "Put back in the queue" in texts(read(client, "/audits/1", margin=2), "button")


def test_what_cannot_be_made_or_found_is_explained(client):
    refusal = client.post("/reports", data={"month": "2026-03"})
    assert (refusal.status_code, "no outlet has a story" in refusal.text) == (422, True)
    paths = ("/reports/1", "/reports/1/stories.csv", f"/audits/{2**70}")
    assert [client.get(path).status_code for path in paths] == [404] * 3


def test_a_post_shows_what_it_said_before(engine, client):
    store(engine, make_verdict(post_id="1", text="Guess who quit", label=Label.CLICKBAIT))
    store(engine, make_verdict(post_id="1", text="Mayor quits", version=2))
    [shown] = texts(read(client, "/posts/x", id="1"), "#wordings > div")
    assert shown.startswith("Guess who quit Clickbait 90% by test")
