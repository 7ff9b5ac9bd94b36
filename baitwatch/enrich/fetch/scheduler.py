"""Which articles this process fetches next, and the lease changes that it has yet to write."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Engine

from baitwatch.records import Article
from baitwatch.settings.fetch import FetchSettings
from baitwatch.storage.posts import article_leases
from baitwatch.storage.posts.article_leases import Lease
from baitwatch.storage.posts.articles import articles_at

# How long a killed process keeps its articles and sites. A live one renews them.
LEASE_S = 10.0
HOSTS_PER_ROUND = 500
# A page that is not in by now is waiting for its site, and no longer for this machine.
WAITING_S = 0.2
# A site that has kept a page this long gets no more leases than connections.
SLOW_S = 1.0
# Articles being worked on at once. More would only wait in memory and add to every delay.
WORKING_ARTICLES = 128
# While the extractors have pages waiting, fewer leases are not worth their two statements.
LEAST_LEASES = 32
SETTLE_BATCH = 128
# Leases that stand ready for each connection to a site, so that none idles between rounds.
LEASES_PER_CONNECTION = 4


@dataclass(slots=True)
class PendingWrites:
    """Changes that wait to be written."""

    waits: dict[Lease, float] = field(default_factory=dict)
    rests: dict[str, float] = field(default_factory=dict)
    renewals: list[str] = field(default_factory=list)


class Load:
    """What is in hand at one moment, and so how much more may be taken."""

    def __init__(
        self,
        settings: FetchSettings,
        ages: Iterable[tuple[str, float]],
        extracting: int,
        unsaved: int,
    ) -> None:
        """`ages` has each running fetch's site and seconds. Of those, `extracting` have a page."""
        self._settings = settings
        self._held: Counter[str] = Counter()
        self._oldest: dict[str, float] = {}
        young = 0
        for host, age in ages:
            self._held[host] += 1
            self._oldest[host] = max(age, self._oldest.get(host, 0))
            young += age <= WAITING_S
        # A young fetch may be extracting too. Finished articles are small, and count only when
        # storing falls behind: else the extractors would idle while each batch is stored.
        working = max(young, extracting) + max(unsaved - SETTLE_BATCH, 0)
        free = WORKING_ARTICLES - working
        if extracting and free < LEAST_LEASES:
            free = 0
        self.room = min(free, settings.connections - self._held.total())
        self._crowded = self._held.total() * 2 >= settings.connections

    def room_at(self, host: str) -> int:
        oldest = self._oldest.get(host, 0)
        if self._crowded and oldest > WAITING_S:
            return 0  # Half of the connections are kept from sites that stall.
        most = self._settings.connections_per_host
        if self._settings.host_interval_seconds:
            most = 1
        elif oldest <= SLOW_S:
            most *= LEASES_PER_CONNECTION
        return most - self._held[host]


class Scheduler:
    """Goes round the sites that have work. Its methods block on Postgres."""

    def __init__(self, engine: Engine, *, paced: bool) -> None:
        self._engine = engine
        self._paced = paced
        self._last_host = ""

    @property
    def mid_sweep(self) -> bool:
        return bool(self._last_host)

    def flush(self, writes: PendingWrites) -> None:
        # A transaction to each, so that no two kinds of lock are held together.
        if writes.rests:
            with self._engine.begin() as connection:
                article_leases.rest_hosts(connection, writes.rests)
        if writes.renewals:
            with self._engine.begin() as connection:
                article_leases.renew_leases(connection, writes.renewals, LEASE_S)
        if writes.waits:
            with self._engine.begin() as connection:
                article_leases.return_leases(connection, writes.waits)

    def take(self, load: Load) -> list[tuple[Lease, Article | None]]:
        """New leases, each with its article if another link has already led to the same page."""
        with self._engine.begin() as connection:
            hosts = article_leases.waiting_hosts(connection, self._last_host, HOSTS_PER_ROUND)
            ready = [host for host, is_ready in hosts if is_ready and load.room_at(host) > 0]
            if len(ready) > load.room:
                del ready[load.room :]
                self._last_host = ready[-1]
            else:
                self._last_host = hosts[-1][0] if len(hosts) == HOSTS_PER_ROUND else ""
            if not ready:
                return []
            share = load.room // len(ready)
            quotas = {host: min(share, load.room_at(host)) for host in ready}
            leases = article_leases.lease_articles(connection, quotas, LEASE_S, paced=self._paced)
            redirected = [lease.address for lease in leases if lease.redirects]
            known = articles_at(connection, redirected) if redirected else {}
        return [(lease, known.get(lease.address)) for lease in leases]
