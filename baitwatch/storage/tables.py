"""Every table's columns, as the migrations leave them. Indexes and triggers are in the migrations.

Column lists are derived from here. A new column of `posts` is replaced by each newer version of a
post and erased by a delete, unless `store` or `erasure` names it as an exception.
"""

from functools import partial
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Computed,
    Date,
    DateTime,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    SmallInteger,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

metadata = MetaData(schema="baitwatch")

Id = Text(collation="C")
Moment = DateTime(timezone=True)
_key = partial(Column[Any], primary_key=True)
_required = partial(Column[Any], nullable=False)


def _table(name: str, *columns: Column[Any]) -> Table:
    return Table(name, metadata, *columns)


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def written_columns(table: Table, *, but: tuple[str, ...] = ()) -> list[str]:
    """The columns that an update may set: all except the key and those that Postgres computes."""
    return [c.name for c in table.c if not (c.primary_key or c.computed or c.name in but)]


# Posts

# What only enriching a post again, or training on it, reads.
RECORD_COLUMNS = (
    *_optional(Text, "claimed_lang", "card_title", "body"),
    *_optional(Text, "author_handle", "author_name", "author_description", "author_location"),
    Column("author_joined_at", Moment),
    # Every number and flag here is a feature.
    *_optional(BigInteger, "followers", "following", "likes_given", "listed", "post_count"),
    *_optional(BigInteger, "profile_url_count", "link_count"),
    *_optional(Integer, "account_age_days", "description_length", "hashtag_count"),
    *_optional(Integer, "title_length", "text_length", "body_length", "word_count", "cue_count"),
    *_optional(SmallInteger, "posted_hour", "posted_weekday"),
    *_optional(Double, "title_similarity", "cue_ratio", "uppercase_ratio"),
    *_optional(Boolean, "verified", "has_location", "has_media"),
    *_optional(Boolean, "has_cue", "has_number", "has_exclamation", "has_question"),
)
# The address that most posts of a platform have.
USUAL_URL = """CASE platform
    WHEN 'x' THEN 'https://x.com/' || author || '/status/' || post_id
    WHEN 'bluesky' THEN
        'https://bsky.app/profile/' || replace(substr(post_id, 6), 'app.bsky.feed.post', 'post')
    WHEN 'mastodon' THEN replace(replace(post_id, '/users/', '/@'), '/statuses/', '/')
    ELSE link END"""

posts = _table(
    "posts",
    _key("platform", Id),
    _key("post_id", Id),
    _required("version", BigInteger),
    _required("observed_at", Moment),
    _required("seen_at", Moment),  # posted_at, or when an undated post was first observed.
    Column("posted_at", Moment),
    Column("like_count", BigInteger),
    Column("repost_count", BigInteger),
    Column("reply_count", BigInteger),
    Column("quote_count", BigInteger),
    Column("score", Double),
    Column("similarity", Double),
    Column("day", Date, Computed("(seen_at AT TIME ZONE 'UTC')::date")),
    _required("deleted", Boolean),
    _required("for_training", Boolean),
    Column("kind", Text),
    Column("lang", Text),
    Column("model_label", Text),
    Column("human_label", Text),
    Column("label", Text, Computed("coalesce(human_label, model_label)")),
    Column("outlet", Text),
    Column("model", Text),
    Column("article_outcome", Text),
    Column("story_id", Id),
    Column("wording", Id),  # A hash of the post's own words. A person's label belongs to one.
    Column("author", Text),
    Column("author_id", Id),
    Column("repost_of", Id),
    Column("headline", Text),
    Column("after_headline", Text),  # The rest of a text that begins with the headline.
    Column("whole_text", Text),  # Any other text.
    Column("text", Text, Computed("coalesce(whole_text, headline || after_headline)")),
    Column("given_url", Text),  # Empty for the usual one.
    Column("url", Text, Computed(f"CASE given_url WHEN '' THEN {USUAL_URL} ELSE given_url END")),
    Column("link", Text),
    Column("article_title", Text),
    Column("definition", Text),
    Column("reasons", ARRAY(Text)),
    Column("reason_scores", ARRAY(SmallInteger)),  # Thousandths, in the order of `Reason`.
    Column("phrase", Text),
    Column("form", Text),
    Column("why_unknown", Text),
    Column("sections", ARRAY(Text)),
    *RECORD_COLUMNS,
)
replaced_wordings = _table(
    "replaced_wordings",
    _key("platform", Id),
    _key("post_id", Id),
    _key("wording", Id),
    _required("version", BigInteger),
    _required("observed_at", Moment),
    *_optional(Text, "lang", "text", "headline", "model_label", "model", "definition"),
    Column("score", Double),
    Column("reasons", ARRAY(Text)),
)
findings = _table(
    "findings",
    _key("platform", Id),
    _key("post_id", Id),
    Column("due_at", Moment),  # Null once they have been worked out.
    Column("key_sentences", ARRAY(Text)),
    Column("unsupported_claims", ARRAY(Text)),
)
revisions = _table(
    "revisions",
    _key("id", BigInteger),
    _required("platform", Id),
    _required("post_id", Id),
    _required("revised_at", Moment),
)
post_identities = _table(
    "post_identities",
    _key("platform", Id),
    _key("post_id", Id),
    _required("state", LargeBinary),  # An `identities.State`, as MessagePack.
    _required("is_unnamed", Boolean),  # From its state, for an index.
    _required("names", ARRAY(BigInteger)),
)
pruned_posts = _table(
    "pruned_posts",
    _key("platform", Id),
    _key("post_id", Id),
    Column("story_id", Id),  # Only of a post that its story was counted by.
    # Only of a post whose text a report holds, until a delete.
    *_optional(Text, "url", "outlet", "author"),
    Column("author_id", Id),
)
outlet_names = _table("outlet_names", _key("key", Id), _required("outlet", Text))
forgotten_authors = _table("forgotten_authors", _key("name_hash", Text))
dead_records = _table(
    "dead_records",
    _key("id", BigInteger),
    _required("fingerprint", Text),
    _required("set_aside_at", Moment),
    _required("origin", Text),
    _required("position", Text),
    _required("reason", Text),
    _required("raw", LargeBinary),
)

# Articles

articles = _table(
    "articles",
    _key("url", Text),
    _required("outcome", Text),
    Column("final_url", Text),
    Column("canonical_url", Text),
    Column("story_link", Text),
    Column("title", Text),
    Column("body", Text),
    Column("fetched_at", Moment),
    _required("host", Text),
    Column("due_at", Moment),
    _required("attempts", SmallInteger),
    _required("redirects", SmallInteger),
)
host_turns = _table("host_turns", _key("host", Text), _required("free_at", Moment))

# Shares

day_counts = _table(
    "day_counts",
    _required("outlet", Text),
    _required("day", Date),
    Column("lang", Text),
    _required("clickbait", BigInteger),
    _required("legitimate", BigInteger),
    _required("unknown", BigInteger),
    _required("definition", Text),
)
pruned_counts = day_counts.to_metadata(metadata, name="pruned_counts")
changed_stories = _table(
    "changed_stories", Column("story_id", Id), Column("outlet", Text), Column("day", Date)
)

# Sources

sources = _table(
    "sources",
    _key("source", Text),
    _required("platform", Text),
    Column("outlet", Text),
    _required("poll_seconds", Double),
    _required("followed", Boolean),
    _required("cursor", Text),
    _required("covered_until", Moment),
    Column("last_success_at", Moment),
    Column("last_post_at", Moment),
    Column("last_error", Text),
    Column("last_error_at", Moment),
    _required("failures", Integer),
    _required("budget_spent", Boolean),
    Column("barred_until", Moment),
    Column("failing_since", Moment),
    Column("held_by", Text),
    _required("added_at", Moment),
)
coverage_gaps = _table(
    "coverage_gaps",
    _key("source", Text),
    Column("outlet", Text),
    _key("started_at", Moment),
    _required("ended_at", Moment),
    _required("reason", Text),
)
x_spending = _table(
    "x_spending",
    _key("day", Date),
    _key("outlet", Text),
    _required("post_reads", BigInteger),
    _required("user_reads", BigInteger),
    _required("usd", Numeric),
)
x_charged = _table("x_charged", _key("day", Date), _key("resource", Id))

# Learning

votes = _table(
    "votes",
    _key("id", BigInteger),
    _required("platform", Id),
    _required("post_id", Id),
    _required("wording", Id),
    _required("reviewer", Text),
    _required("answer", Text),
    Column("type", Text),
    _required("chosen", Text),
    _required("given_at", Moment),
    Column("note", Text),
    Column("copy_of", BigInteger),
)
label_files = _table(
    "label_files", _key("source", Text), _required("reviewer", Text), _required("digest", Text)
)
label_file_rows = _table(
    "label_file_rows", _key("source", Text), _key("subject", Id), _required("said", Text)
)
review_claims = _table(
    "review_claims", _key("wording", Id), _required("reviewer", Text), _required("ends_at", Moment)
)
pseudo_votes = _table(
    "pseudo_votes",
    _key("platform", Id),
    _key("post_id", Id),
    _required("model", Text),
    _required("label", Text),
    _required("score", Double),
    _required("weight", Double),
)
models = _table(
    "models",
    _key("name", Text),
    _required("recipe", Text),
    _required("added_at", Moment),
    _required("files", JSONB),
    _required("head_digests", JSONB),
)
held_heads = _table("held_heads", _key("lang", Text), _key("digest", Text))
model_pieces = _table("model_pieces", _key("digest", Text), _required("content", LargeBinary))
promotions = _table(
    "promotions", _key("id", BigInteger), Column("model", Text), Column("bundled", Text)
)
held_out_calls = _table(
    "held_out_calls",
    _key("model", Text),
    _key("platform", Id),
    _key("post_id", Id),
    _required("score", Double),
    _required("flagged", Boolean),
    _required("unknown", Boolean),
)
model_decisions = _table(
    "model_decisions",
    _key("id", BigInteger),
    _required("decided_at", Moment),
    _required("decision", Text),
    Column("model", Text),
    _required("live_before", Text),
    _required("live_after", Text),
    _required("reason", Text),
    _required("figures", JSONB),
)

# The second reader

opinions = _table(
    "opinions",
    _key("platform", Id),
    _key("post_id", Id),
    _required("subject", Id),  # The same for posts with one wording and link.
    _required("why", Text),
    _required("has_article", Boolean),
    Column("due_at", Moment),  # Null once it has left the queue.
    Column("leased_until", Moment),
    _required("attempts", Integer),
    Column("tried_at", Moment),
    Column("error", Text),
    Column("read_at", Moment),
    Column("model", Text),
    Column("label", Text),
    Column("reasons", ARRAY(Text)),
    Column("promise", Text),
    Column("answer", Text),
    Column("quotation", Text),
    Column("plain_headline", Text),
)
reader_spending = _table(
    "reader_spending",
    _key("day", Date),
    _required("readings", Integer),
    _required("unsure", Integer),
)

# Alerts

alerts = _table(
    "alerts",
    _key("id", Id),
    _required("rule", Id),
    _required("kind", Id),
    _required("subject", Id),
    Column("platform", Id),
    Column("post_id", Id),
    Column("wording", Id),
    Column("score", Double),
    Column("model", Text),
    _required("facts", JSONB),
    _required("status", Text),
    Column("digest_id", Id),
    _required("created_at", Moment),
    _required("due_at", Moment),
    _required("in_flight", Boolean),
    _required("attempts", Integer),
    _required("failures", Integer),
    Column("first_attempt_at", Moment),
    Column("delivered_at", Moment),
    Column("last_error", Text),
    Column("headline", Text),  # As it was sent. `erasure` erases it and the phrase.
    Column("phrase", Text),
    Column("definition", Text),
    _required("early_retries", SmallInteger),
)
alert_endpoints = _table(
    "alert_endpoints",
    _key("rule", Id),
    _required("url_hash", Text),
    _required("paused_until", Moment),
    Column("disabled_at", Moment),
    Column("disabled_reason", Text),
    Column("failing_since", Moment),
    Column("last_error", Text),
)
surge_checks = _table(
    "surge_checks",
    _required("rule", Text),
    _required("outlet", Text),
    Column("lang", Text),
    _required("model", Text),
    _required("at", Moment),
    _required("definition", Text),
)

# Reports

audits = _table(
    "audits",
    _key("id", BigInteger),
    _required("first_day", Date),
    _required("last_day", Date),
    _required("definition", Text),
    _required("model", Text),
    _required("seed", BigInteger),
    _required("drawn_at", Moment),
    _required("is_open", Boolean),
)
audit_bands = _table(
    "audit_bands",
    _required("audit_id", BigInteger),
    _required("platform", Id),
    _required("post_id", Id),
    _required("band", SmallInteger),
)
audit_draws = _table(
    "audit_draws",
    _key("audit_id", BigInteger),
    _key("platform", Id),
    _key("post_id", Id),
    _required("outlet", Text),
    _required("lang", Text),
    _required("band", SmallInteger),
    _required("band_stories", Integer),
    _required("turn", Integer),
    _required("turns", Integer),
)
frozen_reports = _table(
    "frozen_reports",
    _key("id", BigInteger),
    _required("first_day", Date),
    _required("last_day", Date),
    _required("revision", Integer),
    _required("created_at", Moment),
    _required("model", Text),
    _required("definition", Text),
    _required("definition_text", Text),
    _required("least_stories", Integer),
    Column("audit_model", Text),
    _required("version", Text),
)
frozen_outlets = _table(
    "frozen_outlets",
    _required("report_id", BigInteger),
    _required("outlet", Text),
    _required("basis", Text),
    _required("stories", Integer),
    *_optional(Text, "lang", "change_basis"),
    *_optional(Integer, "rank", "rank_first", "rank_last", "model_clickbait", "unknown"),
    *_optional(Integer, "audited", "audited_clickbait", "skipped", "false_alarms", "misses"),
    *_optional(Integer, "overruled_clickbait", "overruled_legitimate", "softened"),
    *_optional(Double, "share", "share_low", "share_high", "previous_share", "change"),
    *_optional(Double, "model_share", "model_low", "model_high", "gap_hours"),
    Column("change_is_clear", Boolean),
    *_optional(Moment, "first_story_at", "last_story_at"),
    *_optional(JSONB, "reasons", "gaps"),
)
frozen_stories = _table(
    "frozen_stories",
    _key("platform", Id),
    _key("post_id", Id),
    _key("report_id", BigInteger),
    _required("story_id", Id),
    _required("outlet", Text),
    _required("seen_at", Moment),
    _required("model_label", Text),
    *_optional(Text, "lang", "human_label", "audit_label"),
    *_optional(Double, "score", "earlier_score"),
    Column("reasons", ARRAY(Text)),
    Column("band", SmallInteger),
    *_optional(Text, "headline", "phrase", "earlier_headline", "url", "link"),  # A delete erases.
)

# The runtime's own

nightly_jobs = _table(
    "nightly_jobs",
    _key("name", Text),
    _required("last_run_at", Moment),
    Column("last_error", Text),
    Column("watched_at", Moment),
)
sessions = _table("sessions", _key("digest", Text), _required("ends_at", Moment))
analyst_login = _table("analyst_login", _key("role", Text), _required("password", Text))
