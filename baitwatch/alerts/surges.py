"""Finds the outlets whose clickbait share has risen well above their own usual one.

The sender counts, because counting in the stream would slow it and miss other workers' posts.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection

from baitwatch.alerts.rules import watches
from baitwatch.records import Definition
from baitwatch.settings.alerts import AlertRule
from baitwatch.storage.alerts.outbox import AlertKind, NewAlert, add_alerts, latest_surges
from baitwatch.storage.alerts.subjects import Share, SurgeCheck, share_before, take_surge_checks
from baitwatch.storage.locks import try_lock

BASELINE = timedelta(days=28)


class Surge(msgspec.Struct, frozen=True):
    outlet: str
    lang: str | None
    model: str
    definition: Definition
    since: datetime
    until: datetime
    window: Share
    baseline: Share


def raise_surges(connection: Connection, rule: AlertRule) -> None:
    """Make the checks that the stream asked for."""
    if not try_lock(connection, f"surges {rule.name}"):
        return
    if checks := take_surge_checks(connection, rule.name):
        surges = find_surges(connection, rule, checks, latest_surges(connection, rule.name))
        add_alerts(connection, [_as_alert(rule, surge) for surge in surges])


def find_surges(
    connection: Connection,
    rule: AlertRule,
    checks: Iterable[SurgeCheck],
    reported: dict[str, datetime],
) -> Iterator[Surge]:
    """An outlet's surges never share a window, with each other or with the one in `reported`."""
    span = timedelta(hours=rule.surge_hours)
    reported = dict(reported)
    for check in checks:
        if check.outlet in reported and check.at - span < reported[check.outlet]:
            continue
        if watches(rule, check.outlet, check.lang) and (surge := _surge(connection, rule, check)):
            reported[check.outlet] = check.at
            yield surge


def _surge(connection: Connection, rule: AlertRule, check: SurgeCheck) -> Surge | None:
    span = timedelta(hours=rule.surge_hours)
    window = share_before(connection, check, check.at, span)
    if not window or window.stories < rule.surge_min_stories or window.low <= rule.surge_min_rise:
        return None
    baseline = share_before(connection, check, check.at - span, BASELINE)
    if not baseline or baseline.stories < rule.surge_min_stories:
        return None
    # The share is looked at after every post, so a plain test at 5% would often cry wolf.
    if window.low - baseline.high <= rule.surge_min_rise:
        return None
    judged_by = check.model, Definition(check.definition)
    return Surge(check.outlet, check.lang, *judged_by, check.at - span, check.at, window, baseline)


def _as_alert(rule: AlertRule, surge: Surge) -> NewAlert:
    return NewAlert(
        rule=rule.name,
        kind=AlertKind.SURGE,
        subject=f"{surge.outlet} {surge.until.isoformat()}",
        model=surge.model,
        definition=surge.definition,
        facts=msgspec.to_builtins(surge),
    )
