"""People's labels, pseudo-labels, stored models and the decisions about them."""

from alembic import op

from baitwatch.migrations.views import create_view

revision = "0004"
down_revision = "0003"

LABELS = """
-- A change of mind is a new row, so that undoing it brings the old one back.
CREATE TABLE votes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    wording text COLLATE "C" NOT NULL,
    reviewer text NOT NULL,
    answer text NOT NULL CHECK (answer IN ('clickbait', 'legitimate', 'incomplete')),
    type text,
    chosen text NOT NULL CHECK (chosen IN ('random', 'uncertain', 'imported', 'correction')),
    given_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX votes_by_post ON votes (platform, post_id, wording);
CREATE INDEX votes_by_wording ON votes (wording);

CREATE VIEW standing_votes AS
SELECT DISTINCT ON (platform, post_id, wording, lower(reviewer)) * FROM votes
ORDER BY platform, post_id, wording, lower(reviewer), id DESC;

CREATE FUNCTION majority(text, text, text) RETURNS text LANGUAGE sql STABLE RETURN (
    SELECT CASE WHEN bait > greatest(plain, unsure) THEN 'clickbait'
                WHEN plain > greatest(bait, unsure) THEN 'legitimate' END
    FROM (
        SELECT count(*) FILTER (WHERE answer = 'clickbait') AS bait,
               count(*) FILTER (WHERE answer = 'legitimate') AS plain,
               count(*) FILTER (WHERE answer = 'incomplete') AS unsure
        FROM standing_votes
        WHERE platform = $1 COLLATE "C" AND post_id = $2 COLLATE "C" AND wording = $3 COLLATE "C"
    ) counts
);

CREATE TABLE pseudo_votes (
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    model text NOT NULL,
    label text NOT NULL,
    score double precision NOT NULL,
    weight double precision NOT NULL,
    PRIMARY KEY (platform, post_id)
);

-- An edit that is taken back brings its labels back with it. A delete takes them away.
CREATE FUNCTION follow_wording() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM baitwatch.pseudo_votes WHERE platform = NEW.platform AND post_id = NEW.post_id;
    DELETE FROM baitwatch.held_out_calls WHERE platform = NEW.platform AND post_id = NEW.post_id;
    IF NEW.deleted THEN
        DELETE FROM baitwatch.votes WHERE platform = NEW.platform AND post_id = NEW.post_id;
    END IF;
    NEW.human_label = baitwatch.majority(NEW.platform, NEW.post_id, NEW.wording);
    RETURN NEW;
END $$;
CREATE TRIGGER follow_wording BEFORE UPDATE ON posts FOR EACH ROW
WHEN (OLD.wording IS DISTINCT FROM NEW.wording) EXECUTE FUNCTION follow_wording();
"""

MODELS = """
CREATE TABLE models (
    name text PRIMARY KEY,
    recipe text NOT NULL,
    added_at timestamptz NOT NULL DEFAULT now(),
    files jsonb NOT NULL,  -- Each file's name, and the digests of its pieces.
    labels_digest text  -- Of the labels and settings that a retrain made it from.
);

-- Keyed by content, so that retrained models share one copy of their encoder.
CREATE TABLE model_pieces (digest text PRIMARY KEY, content bytea NOT NULL);
ALTER TABLE model_pieces ALTER content SET STORAGE EXTERNAL;

-- A stack: the last row is live, and a rollback removes it. No row or no name is the bundled model.
CREATE TABLE promotions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model text REFERENCES models
);

-- What a retrained model said of each label while it had not seen it, in cross-validation.
CREATE TABLE held_out_calls (
    model text NOT NULL REFERENCES models,
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    score double precision NOT NULL,
    flagged boolean NOT NULL,
    PRIMARY KEY (platform, post_id, model)
);

CREATE TABLE model_decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    decided_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    decision text NOT NULL,
    model text,
    live_before text NOT NULL,
    live_after text NOT NULL,
    reason text NOT NULL,
    figures jsonb NOT NULL
);
"""


def upgrade() -> None:
    op.execute(LABELS + MODELS)
    _create_label_views()
    _create_model_history()
    _create_score_drift()


def _create_label_views() -> None:
    key = {
        "platform": ("platform", "The post's platform, as in labelled_posts."),
        "post_id": ("post_id", "The post's id, as in labelled_posts."),
    }
    create_view(
        "human_labels",
        "Each reviewer's latest label on the present wording of a live post.",
        {
            **key,
            "reviewer": ("reviewer", "Who gave it."),
            "label": ("answer", "clickbait, legitimate or incomplete."),
            "type": ("type", "One of the seven clickbait types, if the reviewer named one."),
            "chosen": (
                "chosen",
                "How the post came up: random or uncertain (the queue), imported, or correction.",
            ),
            "given_at": ("given_at", "When it was given."),
            "majority": ("human_label", "The post's label; null for a tie or for incomplete."),
        },
        "FROM standing_votes JOIN posts USING (platform, post_id, wording)",
    )
    create_view(
        "pseudo_labels",
        "The labels that a model gave itself in the latest retrain. They never judge a model.",
        {
            **key,
            "model": ("model", "The candidate, trained on people's labels, that gave it."),
            "label": ("label", "clickbait or legitimate."),
            "score": ("score", "That candidate's probability of clickbait."),
            "weight": ("weight", "Its weight in training, where a person's label has 1."),
        },
        "FROM pseudo_votes",
    )


def _create_model_history() -> None:
    def figure(name: str, kind: str, comment: str) -> dict[str, tuple[str, str]]:
        return {name: (f"(figures ->> '{name}')::{kind}", comment)}

    create_view(
        "model_history",
        "Every retrain's decision, and every model added, promoted or rolled back by command.",
        {
            "id": ("id", "Rises with time."),
            "decided_at": ("decided_at", "When it was decided."),
            "decision": (
                "decision",
                "promoted, proposed (passed the gate, awaits promotion), refused, too_few_labels,"
                " failed, added or rolled_back.",
            ),
            "model": ("model", "The stored model that it is about; null if none was stored."),
            "live_before": ("live_before", "The model that was live before."),
            "live_after": ("live_after", "The model that was live afterwards."),
            "reason": ("reason", "Why."),
            **figure("labels", "bigint", "Posts with a majority label that went to training."),
            **figure("judged", "bigint", "The random or imported ones that judged the models."),
            **figure("pseudo_labels", "bigint", "Pseudo-labels that the second candidate had."),
            **figure("f1_live", "float8", "The live model's F1 on labels that it had not seen."),
            **figure("f1_labels_only", "float8", "That of the candidate without pseudo-labels."),
            **figure("f1_with_pseudo", "float8", "That of the candidate with pseudo-labels."),
            "figures": ("figures", "All the figures, by language too."),
        },
        "FROM model_decisions",
    )


def _create_score_drift() -> None:
    create_view(
        "score_drift",
        "One model's scores by week, language and outlet, against its four earlier weeks there.",
        {
            "week": ("week", "The week's Monday, in UTC."),
            "lang": ("lang", "The language."),
            "outlet": ("outlet", "The outlet."),
            "model": ("model", "The model. Scores of two models are never compared."),
            "posts": ("posts", "Scored posts, without reposts."),
            "mean_score": ("total / posts", "Their mean score."),
            "flagged_share": ("flagged / posts::float8", "The share that it called clickbait."),
            "earlier_mean": ("earlier", "The mean score of the four weeks before; null if none."),
            "shift": ("total / posts - earlier", "mean_score - earlier_mean."),
            "shift_z": (
                "(total / posts - earlier) / nullif(sqrt("
                "greatest(earlier_square - earlier ^ 2, 0) * (1.0 / posts + 1.0 / earlier_posts)"
                "), 0)",
                "The shift in standard errors. Past 3 either way, on 30 posts or more, is drift.",
            ),
        },
        """FROM (
            SELECT *, sum(posts) OVER before AS earlier_posts,
                   sum(total) OVER before / sum(posts) OVER before AS earlier,
                   sum(squares) OVER before / sum(posts) OVER before AS earlier_square
            FROM (
                SELECT date_trunc('week', day::timestamp)::date AS week, lang, outlet, model,
                       count(*) AS posts, sum(score) AS total, sum(score * score) AS squares,
                       count(*) FILTER (WHERE model_label = 'clickbait') AS flagged
                FROM posts WHERE score IS NOT NULL AND kind <> 'repost' GROUP BY 1, 2, 3, 4
            ) weeks
            WINDOW before AS (
                PARTITION BY lang, outlet, model ORDER BY week
                RANGE BETWEEN '28 days' PRECEDING AND '7 days' PRECEDING
            )
        ) compared""",
    )
