import os
import pty
import signal
import subprocess
from datetime import UTC, datetime
from email.utils import format_datetime

from baitwatch.cli.run import what_is_followed
from baitwatch.demo.site import serve_pages
from baitwatch.settings import Settings
from tests.support import BAITWATCH, command_environment, rows, wait_until

SETTINGS = """
[[outlets]]
name = "Gazette"
feeds = "{site}/rss"
[web]
port = 0
[monitoring]
port = 0
"""
FEED = f"""<rss version="2.0"><channel><title>Gazette</title><item><guid>1</guid>
<title>Council approves the ferry terminal</title>
<pubDate>{format_datetime(datetime.now(UTC))}</pubDate></item></channel></rss>"""


def test_run_follows_a_feed_catches_up_on_a_missed_night_and_stops_cleanly(
    settings, engine, tmp_path
):
    rows(
        engine, "INSERT INTO nightly_jobs VALUES ('retrain', now() - interval '3 days') RETURNING 1"
    )
    caught_up = "SELECT 1 FROM nightly_jobs WHERE name = 'retrain' AND last_run_at > 'yesterday'"
    with serve_pages({"/rss": FEED}) as site:
        (tmp_path / "baitwatch.toml").write_text(SETTINGS.format(site=site))
        with subprocess.Popen(
            [*BAITWATCH, "run", "--no-fetch"],
            env=command_environment(settings),
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        ) as run:
            try:
                wait_until(lambda: rows(engine, "SELECT outlet FROM labelled_posts"))
                wait_until(lambda: rows(engine, caught_up))
            finally:
                run.send_signal(signal.SIGTERM)
            said = run.stderr.read()
    assert run.returncode == 0, said
    assert said.startswith("Following Gazette, through 1 feed. No alert rule is set.\n")
    assert "The page is at http://127.0.0.1:" in said
    assert rows(engine, "SELECT decision FROM model_history") == [("too_few_labels",)]
    assert rows(engine, "SELECT name FROM nightly_jobs WHERE last_error IS NOT NULL") == []


def test_no_log_line_stands_among_the_opening_lines_on_a_terminal(settings, tmp_path):
    screen, terminal = pty.openpty()
    with serve_pages({"/rss": FEED}) as site, os.fdopen(screen) as lines:
        (tmp_path / "baitwatch.toml").write_text(SETTINGS.format(site=site))
        command, variables = [*BAITWATCH, "run", "--no-fetch"], command_environment(settings)
        with subprocess.Popen(command, env=variables, cwd=tmp_path, stderr=terminal) as run:
            os.close(terminal)
            try:
                opening = [lines.readline().split()[:2] for _ in range(2)]
            finally:
                run.terminate()
    assert opening == [["Following", "Gazette,"], ["The", "page"]]


def test_the_opening_words_name_the_first_outlets_and_count_their_sources():
    outlets = [{"name": name, "feeds": f"https://{name}.example/rss"} for name in "ABCDEF"]
    outlets.append({"name": "a", "x_search": ["from:a", "from:b"], "bluesky": "a.example"})
    alerts = [{"name": "desk", "url": "https://hooks.example/desk", "format": "slack"}]
    assert what_is_followed(Settings(outlets=outlets, alerts=alerts)) == (
        "Following A, B, C, D and 2 more, through 6 feeds, 2 X searches and 1 Bluesky account."
        ' Sending alerts for "desk".'
    )
    assert what_is_followed(Settings(alerts=alerts)).startswith("Following no outlet yet")
