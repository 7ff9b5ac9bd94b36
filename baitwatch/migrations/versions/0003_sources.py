"""Each source's cursor and health, and what has been spent on X."""

from alembic import op

from baitwatch.migrations.views import create_view

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE sources (
    source text PRIMARY KEY,
    platform text NOT NULL,
    outlet text,
    poll_seconds double precision NOT NULL,
    -- False once it has left the settings. Its cursor stays, in case it comes back.
    followed boolean NOT NULL DEFAULT true,
    cursor text NOT NULL DEFAULT '{}',
    -- Every post before this moment has been read, or lies in a recorded gap.
    covered_until timestamptz NOT NULL DEFAULT now(),
    last_success_at timestamptz,
    last_post_at timestamptz,
    last_error text,
    last_error_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    budget_spent boolean NOT NULL DEFAULT false,
    -- The end of a rate limit, which a restart must not cut short.
    barred_until timestamptz
);

CREATE TABLE x_spending (
    day date NOT NULL,
    outlet text NOT NULL,
    post_reads bigint NOT NULL,
    user_reads bigint NOT NULL,
    usd numeric NOT NULL,
    PRIMARY KEY (day, outlet)
);

-- X charges for a post or a user once in a UTC day, however often it is read.
CREATE TABLE x_charged (
    day date NOT NULL,
    resource text COLLATE "C" NOT NULL,
    PRIMARY KEY (day, resource)
);
"""

STATE = """CASE
    WHEN budget_spent THEN 'budget_spent'
    WHEN failures > 0 THEN 'failing'
    WHEN coalesce(last_success_at, covered_until)
        < now() - make_interval(secs => greatest(3 * poll_seconds, 600)) THEN 'silent'
    WHEN last_success_at IS NULL THEN 'waiting'
    ELSE 'ok' END"""


def upgrade() -> None:
    op.execute(TABLES)
    create_view(
        "source_health",
        "One row to each account, feed, search and stream that is followed.",
        {
            "source": ("source", "The platform and the handle or address."),
            "platform": ("platform", "x, bluesky, mastodon or feed."),
            "outlet": ("outlet", "Its outlet; null for a stream, which serves them all."),
            "state": (
                STATE,
                "ok; waiting for its first poll; failing; budget_spent; or silent: not polled"
                " for three intervals and ten minutes, as when no crawler is running.",
            ),
            "last_success_at": ("last_success_at", "When it was last read to the end."),
            "last_post_at": ("last_post_at", "When it last gave a new, edited or deleted post."),
            "last_error": ("last_error", "Its latest failure, even if it has since recovered."),
            "last_error_at": ("last_error_at", "When that was."),
            "failures": ("failures", "Failed polls since the last success."),
            "poll_seconds": ("poll_seconds", "The time between two polls."),
        },
        "FROM sources WHERE followed",
    )
    create_view(
        "x_spend",
        "What reading X has cost by our own count, by day and outlet.",
        {
            "day": ("day", "The UTC day."),
            "outlet": ("outlet", "The outlet whose share of the budget paid."),
            "post_reads": ("post_reads", "Posts read, with those that they repost or quote."),
            "user_reads": ("user_reads", "Profiles read."),
            "usd": ("usd", "Their cost in US dollars, at the prices in the settings."),
        },
        "FROM x_spending",
    )
