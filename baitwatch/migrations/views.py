"""Defines an analyst's view in a way that cannot leave a column without its comment."""

from collections.abc import Mapping

from alembic import op
from sqlalchemy import text


def create_view(
    name: str, comment: str, columns: Mapping[str, tuple[str, str]], source: str
) -> None:
    """`columns` maps each name to its SQL expression and its comment."""
    selected = ", ".join(f'{sql} AS "{column}"' for column, (sql, _) in columns.items())
    op.execute(f"CREATE VIEW public.{name} AS SELECT {selected} {source}")
    _comment(f"VIEW public.{name}", comment)
    for column, (_, meaning) in columns.items():
        _comment(f'COLUMN public.{name}."{column}"', meaning)


def _comment(target: str, comment: str) -> None:
    op.execute(text(f"COMMENT ON {target} IS :comment").bindparams(comment=comment))
