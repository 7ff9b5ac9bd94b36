"""A post takes one row, which does not repeat its headline or spell out a usual address."""

from datetime import datetime

import msgspec
from alembic import op
from sqlalchemy import text

revision = "0022"
down_revision = "0021"

# The widest types go first, so that none needs padding.
_MOVED = {
    "bigint": "followers following likes_given listed post_count profile_url_count link_count",
    "timestamptz": "author_joined_at",
    "float8": "title_similarity cue_ratio uppercase_ratio",
    "integer": """account_age_days description_length hashtag_count title_length text_length
        body_length word_count cue_count""",
    "smallint": "posted_hour posted_weekday",
    "boolean": "has_location has_cue has_number has_exclamation has_question verified has_media",
    "text": """claimed_lang author_handle author_name author_description author_location
        card_title body""",
}
_TYPES = {name: kind for kind, names in _MOVED.items() for name in names.split()}
_USUAL_URL = """CASE platform
    WHEN 'x' THEN 'https://x.com/' || author || '/status/' || post_id
    WHEN 'bluesky' THEN
        'https://bsky.app/profile/' || replace(substr(post_id, 6), 'app.bsky.feed.post', 'post')
    WHEN 'mastodon' THEN replace(replace(post_id, '/users/', '/@'), '/statuses/', '/')
    ELSE link END"""
_SHOWN_FEATURES = """
    account_age_days profile_url_count description_length verified::int followers following
    likes_given listed has_location::int hashtag_count post_count link_count title_length
    text_length body_length repost_count has_media::int posted_hour posted_weekday similarity
    title_similarity word_count cue_count cue_ratio has_cue::int has_number::int
    has_exclamation::int has_question::int uppercase_ratio
"""
_VIEWS_OF_TEXT = ("baitwatch.story_posts", "public.labelled_posts")
_STATES_AT_ONCE = 10_000

ROWS = f"""
DROP INDEX posts_by_words;
ALTER TABLE posts RENAME text TO whole_text;
ALTER TABLE posts RENAME url TO given_url;
ALTER TABLE posts ADD after_headline text,
    {", ".join(f"ADD {name} {kind}" for name, kind in _TYPES.items())},
    -- A long body goes out of the row, where a scan does not read it.
    SET (toast_tuple_target = 1200);

UPDATE posts SET {", ".join(f"{name} = r.{name}" for name in _TYPES)},
    after_headline = CASE WHEN starts_with(whole_text, headline)
        THEN substr(whole_text, length(headline) + 1) END,
    whole_text = CASE WHEN starts_with(whole_text, headline) THEN NULL ELSE whole_text END,
    given_url = CASE WHEN given_url = {_USUAL_URL} THEN '' ELSE given_url END
FROM (SELECT platform AS of_platform, post_id AS of_id, {", ".join(_TYPES)} FROM post_records) r
WHERE (platform, post_id) = (of_platform, of_id);
-- This writes the table anew, without the rows that were replaced.
ALTER TABLE posts ALTER after_headline TYPE text USING after_headline || '';
"""
COMPUTED = f"""
ALTER TABLE posts
    ADD text text GENERATED ALWAYS AS (coalesce(whole_text, headline || after_headline)) {{kept}},
    ADD url text GENERATED ALWAYS AS (
        CASE given_url WHEN '' THEN {_USUAL_URL} ELSE given_url END) {{kept}};
CREATE INDEX posts_by_words ON posts USING gin (search_words(headline));
"""

# A trigger cannot read a virtual column.
READERS = rf"""
CREATE OR REPLACE FUNCTION keep_wording() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- An edit that is taken back leaves one row, for the last time that it was replaced.
    DELETE FROM baitwatch.replaced_wordings
    WHERE platform = OLD.platform AND post_id = OLD.post_id
      AND wording IN (OLD.wording, NEW.wording);
    INSERT INTO baitwatch.replaced_wordings VALUES (
        OLD.platform, OLD.post_id, OLD.wording, OLD.version, OLD.observed_at, OLD.lang,
        coalesce(OLD.whole_text, OLD.headline || OLD.after_headline),
        OLD.headline, OLD.score, OLD.model_label, OLD.model, OLD.definition, OLD.reasons);
    RETURN NULL;
END $$;

CREATE OR REPLACE VIEW public.post_features AS
SELECT platform, post_id, outlet, author, lang, posted_at, text, article_title, author_id,
    author_name, author_joined_at, author_description, author_location,
    ARRAY(SELECT tag[1] FROM regexp_matches(text, '(?<![\w/])#(\w+)', 'g') AS tag) AS hashtags,
    coalesce(body, (SELECT a.body FROM articles a WHERE a.url = p.link)) AS article_body,
    {", ".join(f"{column}::float8" for column in _SHOWN_FEATURES.split())}
FROM posts p WHERE NOT deleted;

DROP TABLE post_records;
"""

IDENTITIES = """
ALTER TABLE post_identities RENAME TO json_identities;
CREATE TABLE post_identities (
    platform text COLLATE "C",
    post_id text COLLATE "C",
    state bytea NOT NULL,
    is_unnamed boolean NOT NULL,
    names bigint[] NOT NULL
);
DECLARE old_identities CURSOR FOR SELECT platform, post_id, state::text, names FROM json_identities;
"""
ADD_IDENTITIES = """
INSERT INTO post_identities SELECT platform, post_id, decode(state, 'base64'), is_unnamed, names
FROM json_to_recordset(:rows)
    AS r (platform text, post_id text, state text, is_unnamed boolean, names bigint[])
"""
IDENTITY_INDEXES = """
CLOSE old_identities;
DROP TABLE json_identities;
ALTER TABLE post_identities ADD PRIMARY KEY (platform, post_id);
CREATE INDEX post_identities_by_name ON post_identities USING gin (names) WITH (fastupdate = off);
CREATE INDEX post_identities_unnamed ON post_identities (platform) WHERE is_unnamed;
"""


class _State(msgspec.Struct):
    is_taken: bool = False
    is_unnamed: bool = False
    details: dict[str, str] = {}
    reading: str | None = None
    row: str | None = None
    cells: str | None = None
    edited_at: datetime | None = None
    wordings: dict[str, tuple[datetime, str | None]] = {}


def upgrade() -> None:
    _join_records()
    _pack_identities()
    op.execute("ANALYZE posts, post_identities")


def _join_records() -> None:
    connection = op.get_bind()
    views = {v: connection.scalar(text(f"SELECT pg_get_viewdef('{v}')")) for v in _VIEWS_OF_TEXT}
    op.execute(ROWS)
    # An older server can only store what it computes, so it gives the same rows in more space.
    has_virtual_columns = (connection.dialect.server_version_info or ()) >= (18,)
    op.execute(COMPUTED.format(kept="VIRTUAL" if has_virtual_columns else "STORED"))
    # They followed the renamed columns. In place, so that users' own grants and views survive.
    for view, query in views.items():
        statement = f"CREATE OR REPLACE VIEW {view} AS {query}"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
    op.execute(READERS)


def _pack_identities() -> None:
    connection = op.get_bind()
    op.execute(IDENTITIES)
    while old := connection.execute(text(f"FETCH {_STATES_AT_ONCE} FROM old_identities")).all():
        rows = []
        for row in old:
            state = msgspec.json.decode(row.state, type=_State)
            packed = msgspec.msgpack.encode(msgspec.structs.astuple(state))
            rows.append(row._asdict() | {"state": packed, "is_unnamed": state.is_unnamed})
        connection.execute(text(ADD_IDENTITIES), {"rows": msgspec.json.encode(rows).decode()})
    op.execute(IDENTITY_INDEXES)
