"""The loop, on a real Postgres and real servers."""

import threading
from itertools import pairwise

import pytest
from prometheus_client import REGISTRY
from sqlalchemy import text

from baitwatch.enrich.fetch import scheduler
from baitwatch.errors import BadRecordError
from baitwatch.records import Outcome
from baitwatch.storage.posts.article_leases import lease_articles
from baitwatch.storage.posts.articles import stored_articles
from tests.enrich.pages import BODY, news_page
from tests.enrich.sites import (
    fetch_settings,
    in_turn,
    redirect,
    reply,
    request,
    running_loop,
    settled,
    stall,
    stored,
)
from tests.support import rows, wait_until


def stories(site, count):
    return [site.url(f"/story/{number}") for number in range(count)]


def gaps(site):
    return [later - earlier for earlier, later in pairwise(site.page_times())]


def counted(outcome):
    return REGISTRY.get_sample_value("baitwatch_articles_total", {"outcome": outcome}) or 0


def test_articles_are_handed_over_inside_the_transaction_that_stores_them(engine, site):
    seen = []

    def on_settled(connection, articles):
        links = [article.url for article in articles]
        seen.append((articles, stored_articles(connection, links), stored(engine, *links)))

    link, before = site.url("/story"), counted("ok")
    with running_loop(engine, on_settled) as loop:
        request(engine, link)
        loop.wake()
        [article] = settled(engine, link)
    assert article.body == BODY
    assert seen == [([article], {link: article}, {})]
    assert counted("ok") == before + 1


def test_two_loops_fetch_each_article_once(engine, site):
    links = stories(site, 150)
    with running_loop(engine), running_loop(engine):
        request(engine, *links)
        request(engine, *links)
        assert {article.outcome for article in settled(engine, *links)} == {Outcome.OK}
    assert len(site.page_times()) == len(links)


def test_pacing_holds_across_loops_and_after_redirects(engine, site, other_site):
    other_site.otherwise = lambda handler: redirect(site.url(f"/far{handler.path}"))(handler)
    links = stories(site, 2) + stories(other_site, 3)
    request(engine, *links)
    with (
        running_loop(engine, host_interval_seconds=0.25),
        running_loop(engine, host_interval_seconds=0.25),
    ):
        settled(engine, *links)
    assert len(gaps(site)) == 4
    assert min(gaps(site)) >= 0.25


def test_shortener_does_not_wait_a_turn_for_each_link(engine, site, other_site):
    other_site.otherwise = redirect(site.url("/story"))
    request(engine, *stories(other_site, 4))
    with running_loop(engine, host_interval_seconds=3_600):
        wait_until(lambda: len(other_site.page_times()) == 4 and site.page_times())
    assert site.paths().count("/story") == 1


def test_links_that_lead_to_one_page_share_its_fetch(engine, site, other_site):
    other_site.otherwise = redirect(site.url("/story"))
    with running_loop(engine):
        for link in stories(other_site, 2):
            request(engine, link)
            [article] = settled(engine, link)
            assert (article.url, article.final_url) == (link, site.url("/story"))
            assert article.body == BODY
    assert site.paths().count("/story") == 1


def test_crawl_delay_is_obeyed(engine, site):
    site.routes["/robots.txt"] = reply("User-agent: *\nCrawl-delay: 0.5\n")
    request(engine, *stories(site, 2))
    with running_loop(engine, host_interval_seconds=0.01):
        settled(engine, *stories(site, 2))
    assert gaps(site)[0] >= 0.5


def test_stalled_site_holds_up_no_other_and_gets_few_connections(engine, site, other_site):
    site.otherwise = stall
    request(engine, *stories(site, 300))
    with running_loop(engine, connections_per_host=3):
        wait_until(lambda: len(site.page_times()) == 3)
        request(engine, *stories(other_site, 30))
        settled(engine, *stories(other_site, 30))
        assert len(site.page_times()) == 3


def test_many_stalled_sites_leave_room_for_one_that_answers():
    stalled = [(f"stalled-{n % 30}.example", 0.5) for n in range(300)]
    load = scheduler.Load(fetch_settings(), stalled, extracting=0, unsaved=0)
    assert load.room_at("stalled-1.example") == 0
    assert min(load.room, load.room_at("quick.example")) > 0


@pytest.mark.parametrize(
    ("age", "extracting", "unsaved", "counted"),
    [
        pytest.param(0.1, 0, 0, 40, id="downloading"),
        pytest.param(5, 0, 0, 0, id="waiting-for-the-site"),
        pytest.param(0.1, 40, 0, 40, id="extracting-counts-once"),
        pytest.param(5, 40, 0, 40, id="extractors-behind"),
        pytest.param(0.1, 0, scheduler.SETTLE_BATCH, 40, id="a-batch-being-stored"),
        pytest.param(0.1, 0, scheduler.SETTLE_BATCH + 30, 70, id="storing-behind"),
    ],
)
def test_less_is_leased_while_pages_wait_to_be_extracted_or_stored(
    age, extracting, unsaved, counted
):
    load = scheduler.Load(fetch_settings(), [("gazette.example", age)] * 40, extracting, unsaved)
    assert load.room == scheduler.WORKING_ARTICLES - counted


def test_passing_fault_is_retried_after_a_wait(engine, site):
    site.otherwise = in_turn(reply(status=503), reply(status=500), reply(news_page()))
    request(engine, site.url("/story"))
    with running_loop(engine, retry_seconds=[0.1, 0.3]):
        assert settled(engine, site.url("/story"))[0].outcome is Outcome.OK
    first, second = gaps(site)
    assert first >= 0.1
    assert second >= 0.3


def test_fault_settles_when_retries_run_out_and_a_lasting_one_at_once(engine, site):
    site.routes |= {"/broken": reply(status=500), "/gone": reply(status=410)}
    links = site.url("/broken"), site.url("/gone")
    request(engine, *links)
    with running_loop(engine, retry_seconds=[0, 0]):
        outcomes = [article.outcome for article in settled(engine, *links)]
    assert outcomes == [Outcome.HTTP_ERROR, Outcome.NOT_FOUND]
    assert (site.paths().count("/broken"), site.paths().count("/gone")) == (3, 1)


def test_rate_limit_rests_the_whole_site(engine, site):
    site.otherwise = reply(status=429, Retry_After=3_000)
    request(engine, site.url("/first"))
    with running_loop(engine, retry_seconds=[0]) as loop:
        wait_until(lambda: not loop.has_work_within(600))
        request(engine, site.url("/second"))
        assert not loop.has_work_within(600)
        assert loop.has_work_within(3_001)
    assert site.paths() == ["/robots.txt", "/first"]


def test_there_is_work_until_the_last_article_is_stored(engine, site):
    links = stories(site, 20)
    request(engine, *links)
    with running_loop(engine) as loop:
        wait_until(lambda: not loop.has_work_within(5))
        assert len(stored(engine, *links)) == len(links)


def test_lease_of_a_dead_process_expires(engine, site):
    request(engine, site.url("/story"))
    with engine.begin() as connection:
        assert lease_articles(connection, {site.host: 1}, 0.5, paced=True)
    with running_loop(engine, host_interval_seconds=5):
        assert settled(engine, site.url("/story"))[0].outcome is Outcome.OK


def test_slow_fetch_keeps_its_lease(engine, site, monkeypatch):
    monkeypatch.setattr("baitwatch.enrich.fetch.loop.LEASE_S", 0.4)
    site.otherwise = stall
    request(engine, site.url("/story"))
    with running_loop(engine):
        wait_until(site.page_times)
        first = rows(engine, "SELECT due_at FROM articles")
        assert wait_until(lambda: rows(engine, "SELECT due_at FROM articles") > first)


def test_stopping_gives_leases_back(engine, site):
    site.otherwise = stall
    request(engine, site.url("/story"))
    with running_loop(engine):
        wait_until(site.page_times)
    assert rows(engine, "SELECT attempts, due_at <= now() FROM articles") == [(0, True)]


def test_loop_outlives_the_loss_of_its_connections(engine, site):
    cut = threading.Event()

    def on_settled(connection, articles):
        if not cut.is_set():
            cut.set()
            connection.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))

    request(engine, site.url("/story"))
    with running_loop(engine, on_settled):
        assert settled(engine, site.url("/story"))[0].body == BODY
    assert cut.is_set()
    assert len(site.page_times()) == 1


def test_page_that_cannot_be_stored_harms_no_other(engine, site):
    def on_settled(connection, articles):
        if any(article.title == "Poison" for article in articles):
            raise BadRecordError("refused")

    site.routes["/story/2"] = reply(news_page("Poison"))
    request(engine, *stories(site, 4))
    with running_loop(engine, on_settled):
        outcomes = [article.outcome.value for article in settled(engine, *stories(site, 4))]
    assert outcomes == ["ok", "ok", "no_text", "ok"]


def test_every_site_gets_a_turn_when_there_are_more_than_a_round_holds(
    engine, site, other_site, monkeypatch
):
    monkeypatch.setattr(scheduler, "HOSTS_PER_ROUND", 1)
    links = [site.url("/story"), "not a link", "http://[broken", other_site.url("/story")]
    request(engine, *links)
    with running_loop(engine):
        outcomes = [article.outcome.value for article in settled(engine, *links)]
    assert outcomes == ["ok", "address_refused", "unreachable", "ok"]
