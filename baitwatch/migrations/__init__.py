"""The Alembic revisions that define every table and view."""
