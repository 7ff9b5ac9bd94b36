"""The augmentation methods by name, and the one way to call them.

A method is a module with `Options`, a Struct, and
`make(rows, unlabelled, seed, options) -> Iterable[Example]`, which gives new rows only.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from baitwatch.training.examples import Example
from baitwatch.training.extras import needs_extra
from baitwatch.training.options import read_options, require_known

METHODS = {
    "delete": "deletion",
    "swap": "swapping",
    "rotate": "rotation",
    "wordnet": "wordnet",
    "vectors": "vectors",
    "masked": "masked",
    "article": "article",
    "generate": "generation",
    "translate": "translation",
    "weak": "weak",
}

# The options of each method, by its name.
Augmentations = Mapping[str, Mapping[str, object]]


def method_options(method: str, options: Mapping[str, object]) -> Struct:
    declared: Struct = read_options(_module(method).Options, options, f"the {method} method")
    return declared


def augment(
    method: str,
    examples: Sequence[Example],
    *,
    unlabelled: Sequence[Example] = (),
    seed: int = 0,
    options: Mapping[str, object] | None = None,
) -> list[Example]:
    """New labelled rows, marked with the method's name. None repeats a text that was there."""
    declared = method_options(method, options or {})
    seen = {example.text for example in examples}
    rows = []
    with needs_extra("augment", f"the {method} method"):
        for row in _module(method).make(examples, unlabelled, seed, declared):
            if row.text.strip() and row.text not in seen:
                seen.add(row.text)
                rows.append(replace(row, origin=method))
    return rows


def _module(method: str) -> ModuleType:
    require_known(method, METHODS, "an augmentation method")
    with needs_extra("augment", f"the {method} method"):
        return import_module(f"{__package__}.{METHODS[method]}")
