"""The outbox of alerts, and the state of each rule's endpoint."""

from alembic import op

from baitwatch.migrations.views import create_view

revision = "0005"
down_revision = "0004"

TABLES = """
-- No post's text is kept here, so a delete has nothing more to erase.
CREATE TABLE alerts (
    id text COLLATE "C" PRIMARY KEY DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    rule text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    platform text COLLATE "C",
    post_id text COLLATE "C",
    wording text COLLATE "C",
    score double precision,
    model text,
    -- A post's label and the places of its driving words, or what a surge or a notice has to say.
    facts jsonb NOT NULL DEFAULT '{}',
    status text NOT NULL DEFAULT 'pending'
        CHECK (status IN ('pending', 'delivered', 'failed', 'cancelled', 'digested')),
    digest_id text COLLATE "C",
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- While an attempt is in flight, the end of its lease.
    due_at timestamptz NOT NULL DEFAULT now(),
    in_flight boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    -- The place in the retry schedule. An attempt cut short by a crash does not move it.
    failures integer NOT NULL DEFAULT 0,
    first_attempt_at timestamptz,
    delivered_at timestamptz,
    last_error text,
    UNIQUE (rule, kind, subject)
);
CREATE INDEX alerts_due ON alerts (rule, due_at) WHERE status = 'pending';
CREATE INDEX alerts_by_first_attempt ON alerts (rule, first_attempt_at)
    WHERE first_attempt_at IS NOT NULL;
CREATE INDEX alerts_by_digest ON alerts (digest_id) WHERE digest_id IS NOT NULL;
CREATE INDEX alerts_by_time ON alerts (created_at);

CREATE TABLE alert_endpoints (
    rule text COLLATE "C" PRIMARY KEY,
    -- A new address lifts the pause and the disabling that the old one earned.
    url_hash text NOT NULL,
    paused_until timestamptz NOT NULL DEFAULT '-infinity',
    disabled_at timestamptz,
    disabled_reason text
);

-- Outlets whose share may have moved. No key, so that writers never wait for each other here.
CREATE TABLE surge_checks (
    rule text NOT NULL,
    outlet text NOT NULL,
    lang text,
    model text NOT NULL,
    at timestamptz NOT NULL
);
"""

# The sender cancels an alert when it comes due, which may be hours after the delete.
STATUS = """CASE WHEN a.status = 'pending' AND a.post_id IS NOT NULL
    AND NOT EXISTS (SELECT FROM posts WHERE story_id = a.subject OFFSET 0) THEN 'cancelled'
    ELSE a.status END"""


def upgrade() -> None:
    op.execute(TABLES)
    _create_deliveries()
    _create_rule_summary()


def _create_deliveries() -> None:
    create_view(
        "alert_deliveries",
        "One row to each alert, digest and notice, and what became of it.",
        {
            "id": ("a.id", "The webhook-id header, the same on every attempt."),
            "rule": ("a.rule", "The rule's name in the settings."),
            "kind": (
                "a.kind",
                "clickbait, mismatch, surge, digest, or a notice: source_silent, budget_spent,"
                " endpoint_disabled or endpoint_failing.",
            ),
            "status": (
                STATUS,
                "pending, delivered, failed (given up), cancelled (deleted, edited or called"
                " legitimate before it was sent) or digested (past the cap; see digest_id).",
            ),
            "created_at": ("a.created_at", "When the alert was raised."),
            "delivered_at": ("a.delivered_at", "When the endpoint accepted it."),
            "attempts": ("a.attempts", "How many times sending was begun."),
            "next_attempt_at": (
                f"CASE WHEN {STATUS} = 'pending' THEN a.due_at END",
                "The earliest time at which a pending alert is tried.",
            ),
            "last_error": ("a.last_error", "Why the last attempt failed, or why it was cancelled."),
            "digest_id": ("a.digest_id", "The id of the digest that carries a digested alert."),
            "outlet": ("coalesce(p.outlet, a.facts ->> 'outlet')", "The outlet that it is about."),
            "platform": ("a.platform", "With post_id, the post's key in labelled_posts."),
            "post_id": ("a.post_id", "Null for a surge, a digest or a notice."),
            "headline": ("p.headline", "The post's headline as it is now; null once deleted."),
            "score": ("a.score", "The score that raised the alert."),
            "model": ("a.model", "The model that gave that score."),
            "human_label": (
                "CASE WHEN p.wording = a.wording THEN p.human_label END",
                "What people called the wording that raised the alert.",
            ),
            "facts": ("a.facts", "A post's model_label, a surge's counts or a notice's words."),
        },
        "FROM alerts a LEFT JOIN posts p USING (platform, post_id)",
    )


def _create_rule_summary() -> None:
    counts = ", ".join(
        f"count(*) FILTER (WHERE status = '{status}') AS {status}"
        for status in ("delivered", "pending", "failed", "cancelled", "digested")
    )
    create_view(
        "alert_rules",
        "One row to each rule that has raised an alert: its deliveries and its precision.",
        {
            "rule": ("rule", "The rule's name in the settings."),
            "delivered": ("delivered", "Messages that the endpoint accepted."),
            "pending": ("pending", "Messages waiting for an attempt."),
            "failed": ("failed", "Messages given up; `baitwatch alerts retry` sends them again."),
            "cancelled": ("cancelled", "Alerts withdrawn before they were sent."),
            "digested": ("digested", "Alerts past the cap, carried by a digest."),
            "last_delivered_at": ("last_delivered_at", "When the endpoint last accepted one."),
            "disabled_at": ("disabled_at", "When the endpoint was disabled; null if it is not."),
            "disabled_reason": ("disabled_reason", "The answer that disabled it."),
            "labelled": (
                "coalesce(confirmed + refuted, 0)",
                "Clickbait alerts whose post people have labelled.",
            ),
            "confirmed": ("coalesce(confirmed, 0)", "Those of them that people called clickbait."),
            "precision": ("clickbait_share(confirmed, refuted)", "confirmed / labelled."),
            "precision_low": ("share_low(confirmed, refuted)", "Lower end of its 95% interval."),
            "precision_high": ("share_high(confirmed, refuted)", "Upper end of its 95% interval."),
        },
        f"""FROM (
            SELECT rule, {counts}, max(delivered_at) AS last_delivered_at
            FROM public.alert_deliveries GROUP BY rule
        ) counts LEFT JOIN (
            SELECT rule, count(*) FILTER (WHERE p.human_label = 'clickbait') AS confirmed,
                   count(*) FILTER (WHERE p.human_label = 'legitimate') AS refuted
            FROM alerts a JOIN posts p USING (platform, post_id, wording)
            WHERE a.kind = 'clickbait' AND p.human_label IS NOT NULL GROUP BY rule
        ) labels USING (rule) LEFT JOIN alert_endpoints USING (rule)""",
    )
