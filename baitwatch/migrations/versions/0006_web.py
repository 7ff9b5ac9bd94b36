"""Indexes for the page's feed: its filters and its search."""

from alembic import op

revision = "0006"
down_revision = "0005"

# Spelt out by code point, because \w and \s follow the locale that the database was made with.
_SEPARATORS = (
    r"\u0001-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u00bf"  # ASCII and Latin-1 signs.
    r"\u05be\u05c0\u05c3\u060c\u061b\u061f\u066a-\u066d\u06d4\u0964\u0965"
    r"\u2000-\u2bff\u3000-\u303f\ufe00-\ufe0f\U0001f000-\U0001faff"  # Punctuation and emoji.
)
# Accents, Hebrew points, Arabic vowel signs, hamza and tatweel; and quotes inside a word.
_OPTIONAL = r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4-\u05c7\u0640\u064b-\u065f\u0670]+"
_INNER_QUOTE = r"[\u0022\u0027\u05f3\u05f4](?=[\u05d0-\u05ea])"
_IDEOGRAPH = r"[\u3040-\u30ff\u3400-\u9fff]"

# A word of a tsvector holds 2,046 bytes, which 500 characters cannot pass.
# COST keeps the planner from calling this on a million rows.
SEARCH_WORDS = rf"""
CREATE FUNCTION search_words(words text) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 2000 AS $$
BEGIN
    words = left(words, 500);
    IF octet_length(words) > length(words) THEN
        words = regexp_replace(normalize(words, NFKD), '{_OPTIONAL}', '', 'g');
        IF words ~ '[\u0590-\u9fff]' THEN
            words = regexp_replace(words, '{_IDEOGRAPH}', ' \& ', 'g');
            words = regexp_replace(words, '{_INNER_QUOTE}', '', 'g');
            words = replace(replace(words, 'ة', 'ه'), 'ى', 'ي');
        END IF;
        words = left(words, 500);
    END IF;
    RETURN array_to_tsvector(
        array_remove(regexp_split_to_array(lower(words), '[{_SEPARATORS}]+'), ''));
END $$
"""

INDEXES = """
CREATE INDEX posts_by_words ON posts USING gin (search_words(headline));

-- With the feed's filters in it, a choice that few posts meet is settled without the table.
DROP INDEX posts_by_time;
CREATE INDEX posts_by_time ON posts (seen_at, platform, post_id, lang, label, score, outlet);
"""


def upgrade() -> None:
    op.execute(SEARCH_WORDS)
    op.execute(INDEXES)
