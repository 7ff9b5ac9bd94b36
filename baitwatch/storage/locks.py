"""Named locks that hold across processes until the transaction ends."""

from sqlalchemy import Connection, text

_KEY = "hashtextextended('baitwatch ' || :name, 0)"


def lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    connection.execute(text(f"SELECT {function}({_KEY})"), {"name": name})


def try_lock(connection: Connection, name: str) -> bool:
    statement = text(f"SELECT pg_try_advisory_xact_lock({_KEY})")
    return bool(connection.scalar(statement, {"name": name}))
