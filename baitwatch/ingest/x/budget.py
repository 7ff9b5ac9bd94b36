"""The monthly budget for X: an equal share to each outlet, and what one leaves goes to the rest."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from baitwatch.ingest.crawl import metrics
from baitwatch.ingest.crawl.cursors import CursorStore
from baitwatch.ingest.crawl.source import BudgetSpentError
from baitwatch.ingest.payloads import Json, dig
from baitwatch.ingest.x.tweets import included, page_entries
from baitwatch.settings.sources import XSettings
from baitwatch.storage.sources.spending import first_spending_day, record_reads, spent_by_outlet

# This much of an outlet's share is never lent, so that a quiet one can read to the month's end.
LEAST_RESERVED = 0.2
# Sums of prices are not exact in floating point.
_EXACT_PLACES = 9
# One to a crawler: a change of settings makes a new Budget while the old one has requests out.
_HOLDS = WeakKeyDictionary[CursorStore, tuple[threading.Condition, list[tuple[str, float]]]]()


class Month(NamedTuple):
    spent: dict[str, float]
    share_left: float  # How much of the month is still to come, from 1 to 0.
    forecast_usd: float

    @property
    def spent_usd(self) -> float:
        """The same as the sum in SQL, so that a half cent is shown alike everywhere."""
        return round(sum(self.spent.values()), _EXACT_PLACES)


def this_month(connection: Connection, now: datetime) -> Month:
    start = datetime(now.year, now.month, 1, tzinfo=UTC)
    end = (start + timedelta(days=32)).replace(day=1)
    spent = spent_by_outlet(connection, start.date())
    first_day = datetime.combine(first_spending_day(connection) or now.date(), time(), UTC)
    # Over less than a day, the first backfill would pass for the pace.
    watched = max(now - max(start, first_day), timedelta(days=1))
    forecast = sum(spent.values()) * (1 + (end - now) / watched)
    return Month(spent, (end - now) / (end - start), forecast)


def allowance_usd(
    outlet: str,
    outlets: Collection[str],
    budget_usd: float,
    spent: Mapping[str, float],
    share_left: float,
) -> float:
    """What is left once every other outlet's claim on the rest of the month is set aside."""
    share = budget_usd / len(outlets)
    reserved = (
        min(max(share - spent.get(other, 0), 0), share * max(share_left, LEAST_RESERVED))
        for other in outlets
        if other != outlet
    )
    left = budget_usd - sum(spent.values())
    return max(left - sum(reserved), min(share - spent.get(outlet, 0), left))


class Budget:
    def __init__(
        self, settings: XSettings, outlets: Collection[str], cursor_store: CursorStore
    ) -> None:
        self._settings = settings
        self._outlets = outlets
        self._cursor_store = cursor_store
        self._changed, self._held = _HOLDS.setdefault(cursor_store, (threading.Condition(), []))

    @contextmanager
    def reserve(self, outlet: str, unit_usd: float, least: int, most: int) -> Iterator[int]:
        """Hold the price of as many units as the outlet can afford, while a request is out."""
        with self._changed:
            while (affordable := self._allowance(self._month(), outlet)) < least * unit_usd:
                if not self._held:
                    raise BudgetSpentError(
                        "the outlet's share of the X budget is spent: raise"
                        " sources.x.monthly_budget_usd, or wait for the next month"
                    )
                # Most of what is held comes back unspent.
                self._changed.wait()
            units = min(most, int(affordable / unit_usd)) if unit_usd else most
            hold = (outlet, units * unit_usd)
            self._held.append(hold)
        try:
            yield units
        finally:
            with self._changed:
                self._held.remove(hold)
                self._changed.notify_all()

    def outlets_affording(self, usd: float) -> set[str]:
        month = self._month()
        budget_usd = self._settings.monthly_budget_usd
        return {
            outlet
            for outlet in self._outlets
            if allowance_usd(outlet, self._outlets, budget_usd, month.spent, month.share_left)
            >= usd
        }

    def charge_page(self, outlet: str, page: Json) -> None:
        """Expansions are counted too, since X charges for each resource that it returns."""
        posts = [*page_entries(page), *included(page, "tweets")]
        self.charge(outlet, posts=posts, users=included(page, "users"))

    def charge(
        self, outlet: str, *, posts: Collection[Json] = (), users: Collection[Json] = ()
    ) -> None:
        if not posts and not users:
            return
        post_ids, user_ids = ([str(dig(each, "id")) for each in kind] for kind in (posts, users))
        prices = (self._settings.post_price_usd, self._settings.user_price_usd)
        day = datetime.now(UTC).date()
        self._cursor_store.transact(
            lambda c: record_reads(c, day, outlet, post_ids, user_ids, prices)
        )
        self._month()

    def _allowance(self, month: Month, outlet: str) -> float:
        spent: dict[str, float] = defaultdict(float)
        for name, usd in (*month.spent.items(), *self._held):
            spent[name] += usd
        budget_usd = self._settings.monthly_budget_usd + 10**-_EXACT_PLACES
        return allowance_usd(outlet, self._outlets, budget_usd, spent, month.share_left)

    def _month(self) -> Month:
        month = self._cursor_store.transact(
            lambda connection: this_month(connection, datetime.now(UTC))
        )
        metrics.X_SPEND.set(month.spent_usd)
        metrics.X_FORECAST.set(month.forecast_usd)
        metrics.X_BUDGET.set(self._settings.monthly_budget_usd)
        return month
