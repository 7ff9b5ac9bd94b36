"""Articles, which wait in their own table until they are fetched, and each site's next turn."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE articles (
            url text PRIMARY KEY,
            outcome text NOT NULL DEFAULT 'pending',
            final_url text,  -- While pending: where the redirects have led so far.
            title text,
            body text,
            fetched_at timestamptz,
            host text NOT NULL,
            due_at timestamptz DEFAULT now(),  -- A lease moves it ahead; settling clears it.
            attempts smallint NOT NULL DEFAULT 0,
            redirects smallint NOT NULL DEFAULT 0,
            CHECK ((outcome = 'pending') = (due_at IS NOT NULL))
        )
        -- Leases walk past dead index entries until a vacuum, however large the table is.
        WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
        CREATE INDEX articles_due ON articles (host, due_at) WHERE due_at IS NOT NULL;
        CREATE INDEX articles_redirected ON articles USING hash (final_url)
            WHERE outcome = 'ok' AND final_url <> url;
        CREATE INDEX articles_refused ON articles (host) WHERE outcome = 'address_refused';
        CREATE INDEX articles_with_body ON articles (fetched_at) WHERE body IS NOT NULL;

        CREATE TABLE host_turns (
            host text PRIMARY KEY,
            free_at timestamptz NOT NULL
        );
    """)
