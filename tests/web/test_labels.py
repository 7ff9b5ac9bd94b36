from urllib.parse import quote

import pytest

from baitwatch.settings.web import post_path
from baitwatch.web.page import REVIEWER_COOKIE
from tests.support import make_verdict, rows, store
from tests.web.site import read, texts

LABELS = "SELECT reviewer, label, chosen FROM human_labels"


@pytest.fixture
def ballot(engine, client):
    store(engine, make_verdict(post_id="1"))
    client.cookies[REVIEWER_COOKIE] = quote("דסק לילה")
    fields = read(client, post_path("x", "1")).select("#labels input")
    return {field["name"]: field["value"] for field in fields} | {"answer": "clickbait"}


def test_a_label_from_a_post_is_a_correction_under_the_reviewers_name(engine, client, ballot):
    client.post("/labels", data=ballot).raise_for_status()
    assert rows(engine, LABELS) == [("דסק לילה", "clickbait", "correction")]


def test_a_label_on_a_post_that_has_since_been_edited_is_refused(engine, client, ballot):
    store(engine, make_verdict(post_id="1", version=1, text="Quite other words"))
    assert client.post("/labels", data=ballot).status_code == 409
    assert rows(engine, LABELS) == []


def test_a_bad_label_is_refused(engine, client, ballot):
    for change in [
        {"answer": "maybe"},
        {"chosen": "imported"},
        {"answer": "legitimate", "type": "teasing"},
        {"post_id": "1\0"},
    ]:
        assert client.post("/labels", data=ballot | change).status_code == 422
    client.cookies.clear()
    assert "name" in client.post("/labels", data=ballot).text
    assert rows(engine, LABELS) == []


def test_only_its_reviewer_takes_a_label_back(engine, client, ballot):
    address = f"/labels/{client.post('/labels', data=ballot).json()['id']}"
    assert client.delete(address, headers={"Cookie": f"{REVIEWER_COOKIE}=day"}).status_code == 404
    assert len(rows(engine, LABELS)) == 1
    assert client.delete(address).status_code == 204
    assert rows(engine, "SELECT human_label FROM labelled_posts") == [(None,)]


def test_the_queue_hides_the_score_and_the_outlet(engine, client):
    store(engine, make_verdict(outlet="Gazette"))
    [shown] = texts(read(client, "/review"), "#queue")
    assert "ferry terminal" in shown
    assert "Gazette" not in shown
    assert "%" not in shown
