"""Checks the options of a recipe, an augmentation method or an experiment against their Struct."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, TypeVar

import msgspec

from baitwatch.errors import InputError

Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Declared = TypeVar("Declared", bound=msgspec.Struct)


def read_options(kind: type[Declared], given: Mapping[str, object], owner: str) -> Declared:
    named = {key.lower().replace("-", "_"): value for key, value in given.items()}
    for key in named:
        require_known(key, kind.__struct_fields__, f"an option of {owner}")
    try:
        return msgspec.convert(named, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{owner}: {error}{_choices(kind, str(error))}") from None


def require_known(name: str, known: Iterable[str], what: str) -> None:
    known = list(known)
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise InputError(f"{name} is not {what}: {hint}(choose from: {', '.join(known)})")


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    """Read `key=value` as typed on the command line. Lists and tables are written as in TOML."""
    options: dict[str, object] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"write the option {assignment!r} as key=value")
        try:
            nested = value.startswith(("[", "{"))
            options[key] = tomllib.loads(f"value = {value}")["value"] if nested else value
        except (tomllib.TOMLDecodeError, RecursionError):
            raise InputError(f'{key}: write a list as [1, 2] or ["a", "b"]') from None
    return options


def _choices(kind: type[msgspec.Struct], problem: str) -> str:
    """msgspec names the field of a wrong choice, but not the right ones."""
    declared = msgspec.inspect.type_info(kind)
    for field in getattr(declared, "fields", ()):
        if f"`$.{field.name}`" in problem and isinstance(field.type, msgspec.inspect.LiteralType):
            return f" (choose from: {', '.join(map(str, field.type.values))})"
    return ""
