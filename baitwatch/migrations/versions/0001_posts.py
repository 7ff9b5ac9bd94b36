"""Posts and their verdicts, the daily rollup, and what the runtime keeps for itself."""

from alembic import op

from baitwatch.migrations.views import create_view

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE posts (
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    observed_at timestamptz NOT NULL,
    -- posted_at, or for an undated post the time when it was first observed.
    seen_at timestamptz NOT NULL,
    posted_at timestamptz,
    like_count bigint,
    repost_count bigint,
    reply_count bigint,
    quote_count bigint,
    score double precision,
    similarity double precision,
    day date GENERATED ALWAYS AS ((seen_at AT TIME ZONE 'UTC')::date) STORED,
    deleted boolean NOT NULL DEFAULT false,
    kind text,
    lang text,
    model_label text,
    human_label text,
    label text GENERATED ALWAYS AS (coalesce(human_label, model_label)) STORED,
    outlet text,
    model text,
    article_outcome text,
    story_id text COLLATE "C",
    -- A hash of the post's own wording. A person's label belongs to one wording.
    wording text COLLATE "C",
    author text,
    author_id text COLLATE "C",
    repost_of text COLLATE "C",
    text text,
    headline text,
    url text,
    link text,
    article_title text,
    PRIMARY KEY (platform, post_id)
);
CREATE INDEX posts_by_time ON posts (seen_at, platform, post_id);
CREATE INDEX posts_by_posting ON posts (posted_at) WHERE posted_at IS NOT NULL;
CREATE INDEX posts_by_outlet ON posts (outlet, seen_at) WHERE outlet IS NOT NULL;
CREATE INDEX posts_by_story ON posts (story_id);
CREATE INDEX posts_awaiting_article ON posts (link) WHERE article_outcome = 'pending';
CREATE INDEX posts_by_original ON posts (platform, repost_of) WHERE repost_of IS NOT NULL;
CREATE INDEX posts_labelled_by_people ON posts (model) WHERE human_label IS NOT NULL;

-- Apart from posts, which stays narrow enough to scan.
CREATE TABLE post_records (
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    record jsonb NOT NULL,
    features jsonb NOT NULL,
    PRIMARY KEY (platform, post_id)
);

-- Which row of which table is stored under each small number.
CREATE TABLE row_numbers (number text PRIMARY KEY, marked_id text NOT NULL);

-- Hashes of the ids and handles of authors whose posts must never be stored again.
CREATE TABLE forgotten_authors (name_hash text PRIMARY KEY);

CREATE TABLE dead_records (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    fingerprint text NOT NULL UNIQUE,
    set_aside_at timestamptz NOT NULL DEFAULT now(),
    origin text NOT NULL,
    position text NOT NULL,
    reason text NOT NULL,
    raw bytea NOT NULL
);

CREATE TABLE coverage_gaps (
    source text NOT NULL,
    outlet text,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (source, started_at)
);
CREATE INDEX coverage_gaps_by_outlet ON coverage_gaps (outlet, ended_at);

CREATE TABLE nightly_jobs (
    name text PRIMARY KEY,
    last_run_at timestamptz NOT NULL,
    last_error text
);

CREATE TABLE analyst_login (role text PRIMARY KEY, password text NOT NULL);
"""

ROLLUP = """
-- One post stands for each of an outlet's own stories: one that a person labelled, else one
-- that the model could judge, and among those the earliest. OFFSET 0 holds the planner to the
-- story index, here and below.
CREATE VIEW story_posts AS
SELECT p.* FROM posts p
WHERE p.outlet IS NOT NULL AND p.kind IN ('original', 'quote') AND NOT EXISTS (
    SELECT FROM posts o
    WHERE o.story_id = p.story_id AND o.kind IN ('original', 'quote')
      AND (o.human_label IS NULL, o.label = 'unknown', o.seen_at, o.platform, o.post_id)
        < (p.human_label IS NULL, p.label = 'unknown', p.seen_at, p.platform, p.post_id)
    OFFSET 0
);

CREATE TABLE day_counts (
    outlet text NOT NULL,
    day date NOT NULL,
    lang text,
    clickbait bigint NOT NULL,
    legitimate bigint NOT NULL,
    unknown bigint NOT NULL
);
CREATE INDEX day_counts_by_outlet ON day_counts (outlet, day);
CREATE INDEX day_counts_by_day ON day_counts (day);

-- No key, so that writers never wait for each other here.
CREATE TABLE changed_stories (story_id text COLLATE "C", outlet text, day date);

CREATE FUNCTION note_new_stories() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO baitwatch.changed_stories
    SELECT DISTINCT story_id, outlet, day FROM added WHERE outlet IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER note_new_stories AFTER INSERT ON posts REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION note_new_stories();

CREATE FUNCTION note_changed_story() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO baitwatch.changed_stories
    SELECT DISTINCT * FROM (
        VALUES (OLD.story_id, OLD.outlet, OLD.day), (NEW.story_id, NEW.outlet, NEW.day)
    ) AS story (story_id, outlet, day) WHERE outlet IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER note_changed_story AFTER UPDATE ON posts FOR EACH ROW
WHEN ((OLD.story_id, OLD.seen_at, OLD.lang, OLD.kind, OLD.label, OLD.human_label)
      IS DISTINCT FROM (NEW.story_id, NEW.seen_at, NEW.lang, NEW.kind, NEW.label, NEW.human_label))
EXECUTE FUNCTION note_changed_story();

CREATE VIEW changed_days AS
SELECT outlet, day FROM changed_stories
UNION
SELECT p.outlet, p.day FROM (SELECT DISTINCT story_id FROM changed_stories) c,
LATERAL (SELECT outlet, day FROM posts WHERE story_id = c.story_id OFFSET 0) p;

CREATE VIEW recounted_days AS
SELECT d.outlet, d.day, counts.* FROM changed_days d, LATERAL (
    SELECT lang,
           count(*) FILTER (WHERE label = 'clickbait') AS clickbait,
           count(*) FILTER (WHERE label = 'legitimate') AS legitimate,
           count(*) FILTER (WHERE label = 'unknown') AS unknown
    FROM story_posts s
    WHERE s.outlet = d.outlet
      AND s.seen_at >= d.day::timestamp AT TIME ZONE 'UTC'
      AND s.seen_at < (d.day + 1)::timestamp AT TIME ZONE 'UTC'
    GROUP BY lang
) counts;

-- Exact at every moment: days that changed since the last refresh are counted on the spot.
CREATE VIEW current_day_counts AS
SELECT * FROM day_counts c
WHERE NOT EXISTS (SELECT FROM changed_days d WHERE d.outlet = c.outlet AND d.day = c.day)
UNION ALL
SELECT * FROM recounted_days;
"""

FUNCTIONS = """
CREATE FUNCTION public.clickbait_share(clickbait float8, legitimate float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN clickbait / nullif(clickbait + legitimate, 0);
COMMENT ON FUNCTION public.clickbait_share IS 'clickbait / (clickbait + legitimate)';

CREATE FUNCTION public.share_low(clickbait float8, legitimate float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN clickbait ^ 2 / nullif(clickbait + legitimate, 0) / (
    clickbait + 1.9208
    + 1.96 * sqrt(clickbait * legitimate / nullif(clickbait + legitimate, 0) + 0.9604));
COMMENT ON FUNCTION public.share_low IS 'Lower end of the 95% Wilson interval of the share';

CREATE FUNCTION public.share_high(clickbait float8, legitimate float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 1 - public.share_low(legitimate, clickbait);
COMMENT ON FUNCTION public.share_high IS 'Upper end of the 95% Wilson interval of the share';

-- A cursor takes one query only, so nothing can commit and then write.
CREATE FUNCTION public.baitwatch_open_query(query text) RETURNS refcursor LANGUAGE plpgsql AS $$
DECLARE result refcursor = 'result';
BEGIN
    OPEN result NO SCROLL FOR EXECUTE query;
    RETURN result;
END $$;
COMMENT ON FUNCTION public.baitwatch_open_query IS 'Used by the sql command';
"""

POST_COLUMNS = {
    "platform": "x, bluesky, mastodon, feed or file.",
    "post_id": "The platform's id; on X, the first id of the edit history. Unique with platform.",
    "url": "The post's own address.",
    "outlet": "The outlet's name in the settings, else what the file or the account calls it.",
    "author": "The handle of the account that posted.",
    "kind": "original, reply, quote or repost.",
    "story_id": "Shared by one outlet's posts of one link. A post with no link is its own story.",
    "posted_at": "When it was posted; null if the source did not say.",
    "lang": "The ISO 639-1 code of the headline's language; null if it cannot be told.",
    "text": "The post's latest text. A repost has the original's.",
    "link": "The linked article's address, without tracking parameters.",
    "article_title": "The linked article's headline.",
    "article_outcome": "ok, no_link, pending, or the reason why the article could not be read.",
    "similarity": "Topic overlap of post and article body, 0 to 1; null without an article.",
    "score": "The model's probability of clickbait; null when the label is unknown.",
    "model": "The model that gave the score.",
    "model_label": "The model's label: clickbait, legitimate or unknown.",
    "human_label": "The majority label of the people who judged this wording, if any.",
    "label": "human_label where there is one, else model_label.",
    "like_count": "Likes when the post was last read; null if unknown.",
    "repost_count": "Reposts when the post was last read; null if unknown.",
    "reply_count": "Replies when the post was last read; null if unknown.",
    "quote_count": "Quotes when the post was last read; null if unknown.",
    "headline": "What was judged: the post's own words, else its card's or article's headline.",
}


def upgrade() -> None:
    op.execute(TABLES + ROLLUP + FUNCTIONS)
    post_columns = {name: (name, comment) for name, comment in POST_COLUMNS.items()}
    create_view(
        "labelled_posts",
        "One row to each live post, with its latest verdict.",
        post_columns,
        "FROM posts WHERE NOT deleted",
    )
    create_view(
        "stories",
        "One row to each of an outlet's own stories (no reposts or replies): the post that stands"
        " for it. A post that a person labelled comes first, then the earliest with a known label.",
        {"day": ("day", "The UTC day on which outlet_daily counts the story."), **post_columns},
        "FROM story_posts",
    )
    _create_outlet_daily()
    _create_operations_views()


def _create_outlet_daily() -> None:
    has_gap = """EXISTS (
        SELECT FROM coverage_gaps g WHERE g.outlet = c.outlet
        AND g.ended_at > c.day::timestamp AT TIME ZONE 'UTC'
        AND g.started_at < (c.day + 1)::timestamp AT TIME ZONE 'UTC')"""
    create_view(
        "outlet_daily",
        "Clickbait share of each outlet's own stories, by language and day.",
        {
            "outlet": ("outlet", "The outlet's name."),
            "lang": ("lang", "Compare outlets within one language: the model errs differently."),
            "day": ("day", "The UTC day of posting; for an undated post, of first reading."),
            "stories": ("clickbait + legitimate", "Stories with a known label."),
            "clickbait": ("clickbait", "Stories labelled clickbait."),
            "legitimate": ("legitimate", "Stories labelled legitimate."),
            "unknown": ("unknown", "Stories that could not be judged; not in the share."),
            "share": ("clickbait_share(clickbait, legitimate)", "clickbait / stories."),
            "share_low": ("share_low(clickbait, legitimate)", "Lower end of its 95% interval."),
            "share_high": ("share_high(clickbait, legitimate)", "Upper end of its 95% interval."),
            "has_gap": (has_gap, "A source of this outlet could not be read for part of the day."),
        },
        "FROM current_day_counts c",
    )


def _create_operations_views() -> None:
    create_view(
        "source_gaps",
        "Periods in which a source could not be read, so that its posts may be missing.",
        {
            "source": ("source", "The account or feed."),
            "outlet": ("outlet", "Its outlet."),
            "started_at": ("started_at", "When the gap began."),
            "ended_at": ("ended_at", "When it ended, or was last seen to go on."),
            "reason": ("reason", "Why the source could not be read."),
        },
        "FROM coverage_gaps",
    )
    create_view(
        "dead_letters",
        "Records that can never work, set aside so that the rest could go on.",
        {
            "id": ("id", "The number that `baitwatch dead-letters replay` takes."),
            "set_aside_at": ("set_aside_at", "When it was first set aside."),
            "origin": ("origin", "The file, source or topic that it came from."),
            "position": ("position", "Its line, or its partition and offset."),
            "reason": ("reason", "What is wrong with it."),
            "raw": ("raw", "Its bytes as they arrived."),
        },
        "FROM dead_records",
    )
