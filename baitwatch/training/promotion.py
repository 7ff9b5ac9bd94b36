"""Which model is live: adding, promoting and rolling back, each with its row of history."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Engine

from baitwatch.classify.live import cache_live_model, home_model
from baitwatch.classify.manifest import MANIFEST, read_manifest
from baitwatch.classify.model import BUNDLED, Model
from baitwatch.errors import InputError, ModelError
from baitwatch.storage import models
from baitwatch.storage.locks import lock
from baitwatch.storage.models import Decision, Entry

BUNDLED_ALIAS = "bundled"
MAX_NAME_CHARS = 200
_LOCK = "promotion"


class Listed(Struct, frozen=True):
    name: str
    recipe: str
    added_at: datetime | None  # None for the bundled model.
    is_live: bool


def list_models(connection: Connection) -> list[Listed]:
    live, bundled = models.live_name(connection), read_manifest(BUNDLED)
    stored = [
        Listed(m.name, m.recipe, m.added_at, m.name == live)
        for m in models.stored_models(connection)
    ]
    return [*stored, Listed(bundled.name, BUNDLED_ALIAS, None, live is None)]


def load_live(home: Path, engine: Engine) -> tuple[str | None, Model]:
    """Bring the home's copy up to date, and load it. The name is None for the bundled model."""
    with engine.begin() as connection:
        # Or a slow reader could put its older model over the copy that a promotion has just made.
        lock(connection, _LOCK, shared=True)
        name = models.live_name(connection)
        if name is None:
            cache_live_model(home, None)
            return None, Model.load(BUNDLED)
        with suppress(ModelError):
            if models.is_stored_as(connection, name, (cached := home_model(home)).files()):
                return name, cached
        cache_live_model(home, _loadable_files(connection, name))
        return name, home_model(home)


def add_model(engine: Engine, folder: Path, name: str | None = None) -> str:
    """Store a model without making it live, and return its name."""
    model = Model.load(folder)
    files = model.files()
    name = model.name if name is None else name.strip()
    if not name.isprintable() or not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"a model's name takes 1 to {MAX_NAME_CHARS} printable characters")
    if _is_bundled(name):
        raise InputError(f"{name} is the bundled model's name: choose another with --name")
    files[MANIFEST] = msgspec.structs.replace(model.manifest, name=name).encode()
    with engine.begin() as connection:
        before = hold_live(connection)
        if models.store_model(connection, name, model.manifest.recipe, files):
            record(connection, Decision.ADDED, name, before, "added by command")
    return name


def promote(home: Path, engine: Engine, name: str) -> str:
    """Make a stored model, or the bundled one, live on a person's word. Return its name."""
    stored = None if _is_bundled(name) else name
    if stored:
        with engine.begin() as connection:
            _loadable_files(connection, stored)
    with engine.begin() as connection:
        before = hold_live(connection)
        if models.live_name(connection) != stored:
            models.push_live(connection, stored)
            record(connection, Decision.PROMOTED, _shown(stored), before, "promoted by command")
    return load_live(home, engine)[1].name


def roll_back(home: Path, engine: Engine) -> str:
    """Undo the latest promotion, and return the name of the model that is live again."""
    with engine.begin() as connection:
        before = hold_live(connection)
        if not models.pop_live(connection):
            raise InputError("nothing to roll back: the bundled model is live, as at the start")
        record(connection, Decision.ROLLED_BACK, before, before, "rolled back by command")
    return load_live(home, engine)[1].name


def hold_live(connection: Connection) -> str:
    """The live model's name, which nobody else can change until this transaction ends."""
    lock(connection, _LOCK)
    return _shown(models.live_name(connection))


def record(
    connection: Connection,
    decision: Decision,
    model: str | None,
    live_before: str,
    reason: str,
    figures: object = None,
) -> Entry:
    entry = Entry(
        decision=decision,
        model=model,
        live_before=live_before,
        live_after=_shown(models.live_name(connection)),
        reason=reason,
        figures=msgspec.to_builtins(figures) or {},
    )
    models.record_decision(connection, entry)
    return entry


def _loadable_files(connection: Connection, name: str) -> dict[str, bytes]:
    """Neither the database nor the home may come to point at a model that cannot be read."""
    files = models.model_files(connection, name)
    Model.from_files(files)
    return files


def _is_bundled(name: str) -> bool:
    return name in (BUNDLED_ALIAS, _shown(None))


def _shown(name: str | None) -> str:
    return name or read_manifest(BUNDLED).name
