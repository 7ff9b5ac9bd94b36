"""Reads weights out of a bundled ONNX file.

The onnx package takes 0.4 s to import, and then holds the whole graph in memory twice.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

# Numbers from onnx.proto: of a model's field, a graph's, a tensor's three, and of element types.
_GRAPH, _INITIALIZER, _DIMS, _DATA_TYPE, _RAW_DATA = 7, 5, 1, 2, 9
_TYPES = {1: "<f4", 3: "i1"}
_HAS_LENGTH = 2  # Protobuf's wire type. The other fields of these messages are integers.


def initializers(path: Path) -> Iterator[NDArray[Any]]:
    """The graph's float32 or int8 weights, in order. Each is read only when it is asked for."""
    with path.open("rb") as file:
        fields = _fields(file, path.stat().st_size)
        graph_bytes = next(size for field, size in fields if field == _GRAPH)
        for field, size in _fields(file, graph_bytes):
            if field == _INITIALIZER:
                yield _tensor(file, size)


def _tensor(file: IO[bytes], size: int) -> NDArray[Any]:
    shape, kind, raw = [], 0, b""
    for field, value in _fields(file, size):
        if field == _DIMS:
            shape.append(value)
        elif field == _DATA_TYPE:
            kind = value
        elif field == _RAW_DATA:
            raw = file.read(value)
    return np.frombuffer(raw, _TYPES[kind]).reshape(shape)


def _fields(file: IO[bytes], size: int) -> Iterator[tuple[int, int]]:
    """Each field's number, with its integer or the length of what the file now stands at."""
    end = file.tell() + size
    while file.tell() < end:
        field, wire_type = divmod(_varint(file), 8)
        value = _varint(file)
        following = file.tell() + (value if wire_type == _HAS_LENGTH else 0)
        yield field, value
        file.seek(following)


def _varint(file: IO[bytes]) -> int:
    byte = file.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * _varint(file)
