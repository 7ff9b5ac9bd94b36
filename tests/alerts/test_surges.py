import pytest

from baitwatch.alerts.surges import raise_surges
from baitwatch.records import Kind
from tests.alerts.desk import ago, rule, verdict
from tests.support import wait_until


@pytest.fixture(autouse=True)
def sober_past(desk):
    desk.use(rule(on="surge"))
    desk.store(*(verdict(float(n < 3), posted_at=ago(hours=30 + n)) for n in range(60)))


def surges(desk):
    with desk.engine.begin() as connection:
        raise_surges(connection, desk.settings.alerts[0])
    return desk.alerts("facts")


def test_a_surge_is_sent_with_its_counts(desk, endpoint, start_sender):
    receiver = endpoint()
    desk.use(rule(url=receiver.url, on="surge"))
    desk.store(*(verdict(float(n < 8)) for n in range(12)))
    start_sender(desk)
    payload = wait_until(lambda: receiver.accepted)[0].payload
    window, baseline = payload["data"]["window"], payload["data"]["baseline"]
    assert (payload["type"], payload["data"]["outlet"]) == ("outlet.surge", "Harbour Gazette")
    assert (window["clickbait"], window["stories"], baseline["share"]) == (8, 12, 0.05)


def test_a_surge_alerts_once_in_its_window(desk):
    for _ in range(2):
        desk.store(*(verdict() for _ in range(12)))
        assert len(surges(desk)) == 1


@pytest.mark.parametrize(
    ("count", "bait", "fields"),
    [
        pytest.param(12, 2, {}, id="within chance"),
        pytest.param(9, 9, {}, id="too few stories"),
        pytest.param(12, 12, {"model": "two"}, id="a new model"),
        pytest.param(12, 12, {"link": "https://gazette.example/a"}, id="one story"),
        pytest.param(12, 12, {"kind": Kind.REPOST}, id="reposts"),
        pytest.param(12, 12, {"outlet": "Valley Post"}, id="no baseline"),
        pytest.param(12, 12, {"text": "לא תאמינו מה קרה לקפטן"}, id="another language"),
        pytest.param(12, 12, {"posted_at": ago(hours=8)}, id="an import"),
    ],
)
def test_no_surge(desk, count, bait, fields):
    desk.store(*(verdict(float(n < bait), **fields) for n in range(count)))
    assert surges(desk) == []


def test_an_undated_import_is_not_todays_output(desk):
    desk.store(verdict(), *(verdict(posted_at=None) for _ in range(30)))
    assert surges(desk) == []


def test_peoples_labels_count(desk):
    desk.store(*(verdict() for _ in range(12)))
    desk.run("UPDATE posts SET human_label = 'legitimate'")
    assert surges(desk) == []
