import logging
import time
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY

from baitwatch.ingest.crawl.health import check_sources
from baitwatch.ingest.x.budget import allowance_usd, this_month
from baitwatch.storage.browse.pages import x_spend_this_month
from baitwatch.storage.sources.spending import record_reads
from tests.ingest.payloads import TOKEN, tweet
from tests.ingest.servers import Reply
from tests.support import rows, wait_until

GAZETTE = {"name": "Harbour Gazette", "x": "@Gazette"}
COURIER = {"name": "Courier", "x": "https://x.com/courier"}


@pytest.fixture
def crawl_x(crawl, x):
    def start(outlets=(GAZETTE,), sources=None, **options):
        return crawl(
            list(outlets), x={"base_url": x.url, "bearer_token": TOKEN} | options, **sources or {}
        )

    return start


def spend(engine):
    return rows(engine, "SELECT sum(post_reads), sum(user_reads), sum(usd)::float8 FROM x_spend")[0]


def test_a_small_backfill_then_every_new_post_once(crawl_x, x, engine):
    x.post(300)
    crawler = crawl_x()
    first = crawler.wait_for_posts(10)[0]
    x.post(250)
    crawler.wait_for_posts(260)
    crawler.wait_for_polls("x:gazette")
    assert sorted(post.post_id for post in crawler.posts) == [t["id"] for t in x.tweets[290:]]
    assert len(x.served) == 260
    assert (first.outlet, first.author.followers) == ("Harbour Gazette", 900)
    assert spend(engine) == (260, 1, pytest.approx(1.31))
    assert crawler.gaps() == []


def test_an_account_without_posts_misses_none_of_its_first(crawl_x, x):
    crawler = crawl_x()
    crawler.wait_for_state("x:gazette", "ok")
    x.post(30)
    assert len(crawler.wait_for_posts(30)) == 30


def test_a_suspended_account_fails_alone(crawl_x, x):
    x.post(3)
    crawler = crawl_x([{"name": "Gone", "x": "gone"}, GAZETTE])
    assert "suspended" in crawler.wait_for_state("x:gone", "failing")
    assert len(crawler.wait_for_posts(3)) == 3
    assert [outlet for outlet, _ in crawler.gaps()] == ["Gone"]


def test_partial_errors_and_a_bad_post_spoil_nothing_else(crawl_x, x):
    reference = [{"type": "retweeted", "id": "1700000000000000009"}]
    page = {
        "data": [
            tweet("1764000000000000003", "RT @a: Lost…", referenced_tweets=reference, novelty={}),
            {"id": "1764000000000000002", "text": ["no text"]},
            tweet(),
        ],
        "errors": [{"title": "Not Found Error", "resource_id": "1700000000000000009"}],
        "meta": {"result_count": 3},
    }
    x.fault = lambda r: (
        Reply(page) if r.path.endswith("/tweets") and not r.get("since_id") else None
    )
    crawler = crawl_x()
    crawler.wait_for_state("x:gazette", "ok")
    assert [post.text for post in crawler.posts] == ["RT @a: Lost…", "Ferry fares rise in March"]
    assert ["$.text" in letter.reason for letter in crawler.dead_letters] == [True]


def test_a_rate_limit_is_waited_out(crawl_x, x):
    x.post(2)
    reset = int(time.time()) + 2
    limited = Reply({"title": "Too Many Requests"}, 429, {"x-rate-limit-reset": str(reset)})
    times = []

    def limit_first(request):
        if request.path.endswith("/tweets"):
            times.append(time.time())
            return limited if len(times) == 1 else None
        return None

    x.fault = limit_first
    crawler = crawl_x()
    crawler.wait_for_posts(2)
    assert times[1] >= reset
    assert "rate limit" in crawler.wait_for_state("x:gazette", "ok")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply({"title": "Unauthorized"}, 401), "refused the token"),
        (Reply({"title": "CreditsDepleted"}, 402), "no credit left"),
        (Reply({"type": "https://api.x.com/2/problems/usage-capped"}, 429), "usage cap"),
        (Reply(b"", 429), "rate limit"),
    ],
)
def test_a_refusal_of_the_app_stops_all_its_requests(crawl_x, x, reply, message):
    x.fault = lambda request: reply if request.path.endswith("gazette") else None
    crawler = crawl_x([GAZETTE, COURIER])
    for source in ("x:gazette", "x:courier"):
        assert message in crawler.wait_for_state(source, "failing")
    assert len(x.asked("gazette")) == 1
    assert len(crawler.gaps()) == 2


def test_a_restart_does_not_cut_a_rate_limit_short(crawl_x, x):
    x.fault = lambda request: Reply(b"", 429) if request.path.endswith("gazette") else None
    first = crawl_x()
    first.wait_for_state("x:gazette", "failing")
    first.stop()
    crawl_x([GAZETTE, COURIER]).wait_for_polls("x:courier")
    assert len(x.asked("gazette")) == 1


def test_a_missing_token_fails_only_an_account_that_was_being_read(crawl_x, engine):
    first = crawl_x()
    first.wait_for_state("x:gazette", "ok")
    first.stop()
    crawler = crawl_x([GAZETTE, COURIER], bearer_token=None)
    assert "BAITWATCH_SOURCES__X__BEARER_TOKEN" in crawler.wait_for_state("x:gazette", "failing")
    assert [outlet for outlet, _ in crawler.gaps()] == ["Harbour Gazette"]
    checks = [(name, ok) for name, ok, _ in check_sources(crawler.settings, engine)]
    assert checks == [("x:gazette", False), ("X token", None)]


def test_a_timeline_in_the_new_names_keeps_its_author_and_its_long_text(crawl_x, x):
    x.post(1)[0]["note_tweet"] = {"text": "The whole of a long bulletin"}
    [post] = crawl_x().wait_for_posts(1)
    assert (post.text, post.author.handle) == ("The whole of a long bulletin", "Gazette")
    [request, *_] = x.asked("/tweets")
    assert "note_post" in request.get("post.fields")
    assert request.get("expansions") == "referenced_posts"


def test_the_budget_is_kept_shared_and_remembered(crawl_x, x, engine):
    x.post(1)
    crawler = crawl_x([GAZETTE, COURIER], monthly_budget_usd=1)
    crawler.wait_for_polls("x:gazette")
    x.post(3, author_id="4200")
    crawler.wait_for_posts(4)
    x.post(1000)
    assert "monthly_budget_usd" in crawler.wait_for_state("x:gazette", "budget_spent")
    crawler.stop()
    served = len(x.served)
    assert 85 <= served <= 196
    assert spend(engine) == (served, 2, pytest.approx(served * 0.005 + 0.02))
    assert REGISTRY.get_sample_value("baitwatch_x_spend_usd") == pytest.approx(spend(engine)[2])
    assert {outlet for outlet, _ in crawler.gaps()} == {"Harbour Gazette"}

    failures = "SELECT failures FROM source_health WHERE source = 'x:gazette'"
    before = rows(engine, failures)
    again = crawl_x([GAZETTE, COURIER], monthly_budget_usd=1)
    wait_until(lambda: rows(engine, failures) > before)
    assert len(x.served) == served
    checks = {name: detail for name, _, detail in check_sources(again.settings, engine)}
    assert f"${spend(engine)[2]:.2f} of $1.00 spent this month; forecast $" in checks["X budget"]
    assert checks["x:gazette"].startswith("budget spent; last read 20")


def test_the_months_spend_is_the_one_that_sql_gives(engine):
    now = datetime.now(UTC)
    with engine.begin() as connection:
        record_reads(connection, now.date(), "Courier", ["a", "b", "c"], ["a"], (0.005, 0.01))
        for post in range(100):
            record_reads(connection, now.date(), "Gazette", [str(post)], ["b"], (0.005, 0.01))
            assert this_month(connection, now).spent_usd == x_spend_this_month(connection)


def test_new_funds_do_not_go_on_the_backlog(crawl_x, x):
    x.post(1)
    poor = crawl_x(monthly_budget_usd=0.085)
    poor.wait_for_state("x:gazette", "budget_spent")
    poor.stop()
    x.post(500)
    rich = crawl_x()
    rich.wait_for_polls("x:gazette")
    assert len(rich.posts) == 10
    [(outlet, reason)] = rich.gaps()
    assert (outlet, reason.endswith("the X budget was spent")) == ("Harbour Gazette", True)


@pytest.mark.parametrize(("month_left", "loud", "quiet"), [(1, 0, 49), (0.5, 24, 49), (0, 39, 49)])
def test_an_unused_share_is_released_as_the_month_passes(month_left, loud, quiet):
    spent = {"loud": 50, "quiet": 1}
    allowed = [allowance_usd(outlet, spent, 100, spent, month_left) for outlet in spent]
    assert allowed == [loud, quiet]


def test_posts_past_the_timelines_reach_leave_a_gap(crawl_x, x):
    x.post(1)
    crawler = crawl_x()
    crawler.wait_for_polls("x:gazette")
    crawler.stop()
    x.post(3300)
    again = crawl_x()
    again.wait_for_posts(3200)
    again.wait_for_polls("x:gazette")
    assert again.gaps() == [
        ("Harbour Gazette", "X gives only the latest 3,200 posts of a timeline")
    ]


def test_search_pages_and_gives_up_an_id_that_is_too_old(crawl_x, x, engine):
    outlet = {"name": "Harbour Gazette", "x_search": "from:gazette"}
    x.post(1)
    crawler = crawl_x([outlet])
    crawler.wait_for_polls("x-search:%")
    crawler.stop()
    long_ago = datetime.now(UTC) - timedelta(days=9)
    cursor = f'{{"since_id": {x.post(1, at=long_ago)[0]["id"]}}}'
    rows(
        engine,
        "UPDATE sources SET cursor = :c, covered_until = :t RETURNING 1",
        c=cursor,
        t=long_ago,
    )
    x.post(150)
    again = crawl_x([outlet])
    assert again.wait_for_posts(151)[0].author.handle == "Gazette"
    again.wait_for_polls("x-search:%")
    assert again.gaps() == [("Harbour Gazette", "X's recent search reaches back only seven days")]


def test_a_streamed_post_is_counted_once_when_polling_meets_it(crawl_x, x, engine):
    x.rules = {"1": {"value": "cats", "tag": "theirs"}, "2": {"value": "old", "tag": "baitwatch"}}
    crawler = crawl_x(stream=True)
    stream = wait_until(lambda: x.streams)[0]
    assert sorted(rule["value"] for rule in x.rules.values()) == ["cats", "from:4100"]
    live = tweet("1999000000000000001", created_at="2030-01-01T00:00:00Z")
    stream.put({"data": live, "matching_rules": [{"id": "3", "tag": "baitwatch"}]})
    post = crawler.wait_for_posts(1)[0]
    assert (post.outlet, post.author.handle) == ("Harbour Gazette", "Gazette")
    x.tweets = [live]
    crawler.wait_for_posts(2)
    assert spend(engine)[0] == 1


def test_an_outlet_that_cannot_pay_leaves_the_open_stream(crawl_x, x):
    crawler = crawl_x(stream=True, monthly_budget_usd=0.1)
    stream = wait_until(lambda: x.streams)[0]
    for number in range(16):
        stream.put({"data": tweet(str(1764000000000000000 + number))})
    crawler.wait_for_posts(16)
    wait_until(lambda: not x.rules)
    assert len(x.streams) == 1


def test_a_silent_stream_is_reopened_and_polling_fills_in(crawl_x, x):
    crawler = crawl_x(sources={"silence_seconds": 0.5}, stream=True)
    wait_until(lambda: x.streams)
    unheard = x.post(1)[0]
    wait_until(lambda: len(x.streams) > 1)
    assert crawler.wait_for_posts(1)[0].post_id == unheard["id"]


def test_a_refused_stream_is_not_retried_at_once(crawl_x, x):
    x.fault = lambda request: Reply({}, 401) if request.path.endswith("/stream") else None
    crawler = crawl_x(stream=True)
    assert "refused the token" in crawler.wait_for_state("x-stream", "failing")
    crawler.wait_for_polls("x:gazette", 4)
    assert len(x.asked("/stream")) == 1


def test_no_secret_reaches_a_log_or_a_view(crawl_x, x, site, engine, caplog):
    caplog.set_level(logging.DEBUG)
    echo = Reply({"detail": f"Bearer {TOKEN} may not"}, 403)
    x.fault = lambda request: echo if request.path.endswith("courier") else None
    feed = site.url.replace("//", "//desk:secret-password@") + "/rss?key=secret-key"
    crawler = crawl_x([GAZETTE | {"feeds": feed}, COURIER], stream=True)
    x.post(1)
    assert (
        crawler.wait_for_state("x:courier", "failing") == "X answered 403: Bearer [token] may not"
    )
    crawler.wait_for_state("feed:%", "failing")
    crawler.wait_for_state("x-stream", "ok")
    stored = rows(engine, "SELECT * FROM sources") + rows(engine, "SELECT * FROM source_gaps")
    assert "x:courier" in caplog.text
    assert "secret" not in f"{caplog.text} {stored} {check_sources(crawler.settings, engine)}"
