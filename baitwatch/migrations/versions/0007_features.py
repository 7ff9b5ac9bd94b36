"""The view of each post's features."""

from baitwatch.migrations.views import create_view

revision = "0007"
down_revision = "0006"

SHARED_COLUMNS = (
    "platform",
    "post_id",
    "outlet",
    "author",
    "lang",
    "posted_at",
    "text",
    "article_title",
)
FEATURE_COLUMNS = {
    "account_age_days": "Days from the account's creation to the post.",
    "profile_url_count": "Links in the author's profile.",
    "description_length": "Characters in the author's description.",
    "verified": "1 if the platform marks the account as verified, else 0.",
    "followers": "The author's followers.",
    "following": "Accounts that the author follows.",
    "likes_given": "Posts that the author has liked.",
    "listed": "Public lists that hold the author.",
    "has_location": "1 if the profile gives a location, else 0.",
    "hashtag_count": "Hashtags in the post.",
    "post_count": "Posts that the author has made.",
    "link_count": "Links from the post to other sites.",
    "title_length": "Characters in the article's headline.",
    "text_length": "Characters in the post.",
    "body_length": "Characters in the article's body.",
    "repost_count": "Reposts of the post.",
    "has_media": "1 if the post has a picture or a video, else 0.",
    "posted_hour": "The UTC hour of posting, 0 to 23.",
    "posted_weekday": "The UTC weekday of posting; 1 is Monday.",
    "similarity": "Topic overlap of the post and the article's body, 0 to 1.",
    "title_similarity": "Topic overlap of the article's headline and its body, 0 to 1.",
    "word_count": "Words in the headline.",
    "cue_count": "Clickbait cues in the headline; known for ar, he, es and en.",
    "cue_ratio": "Cues to each word.",
    "has_cue": "1 if the headline has a cue, else 0.",
    "has_number": "1 if the headline has a digit, else 0.",
    "has_exclamation": "1 if the headline has an exclamation mark, else 0.",
    "has_question": "1 if the headline has a question mark, else 0.",
    "uppercase_ratio": "The share of capitals among its letters; null in a script without case.",
}


def upgrade() -> None:
    profile = "record -> 'author' ->>"
    hashtags = r"ARRAY(SELECT tag[1] FROM regexp_matches(text, '(?<![\w/])#(\w+)', 'g') AS tag)"
    create_view(
        "post_features",
        "The user, content and style features of each live post. Unknown is null, never zero.",
        {
            **{name: (name, "As in labelled_posts.") for name in SHARED_COLUMNS},
            "author_id": ("author_id", "The platform's id for the account."),
            "author_name": (f"{profile} 'name'", "The account's display name."),
            "author_joined_at": (f"({profile} 'joined_at')::timestamptz", "Its creation time."),
            "author_description": (f"{profile} 'description'", "How it describes itself."),
            "author_location": (f"{profile} 'location'", "The location in its profile."),
            "hashtags": (hashtags, "The post's hashtags, without the #."),
            "article_body": (
                "coalesce(record ->> 'body', (SELECT body FROM articles a WHERE a.url = p.link))",
                "The article's text, until its retention ends.",
            ),
            **{
                name: (f"(features -> '{name}')::float8", comment)
                for name, comment in FEATURE_COLUMNS.items()
            },
        },
        "FROM posts p JOIN post_records USING (platform, post_id)",
    )
