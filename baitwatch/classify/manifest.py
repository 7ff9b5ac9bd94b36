"""The model format: a folder with `manifest.json` and the ONNX and tokenizer files that it names.

A model is data. Nothing in it is unpickled or imported, and its files sit side by side, so that
it can also be kept as a mapping of names to bytes.

A score is made in three steps:

1. Each of `graphs` reads the inputs that it declares and gives a logit. The logits are summed
   by weight. Most models have one graph.
2. The `calibration` of the post's language stretches and shifts the sum.
3. If `heads` has an entry for the language, its own graphs and calibration give the final logit.
   They may read the result so far, as a `Base` input. Other languages never touch them, so
   their scores stay exactly as they were. A retrained model keeps its base's own heads as
   `base_heads`, which run first in the same way.

A graph may also give a logit to each reason and each form, and mark the tokens that carry the
reason. Those logits are summed over all the graphs that a post passes, so a head can correct them.

Tables by language fall back on the key "*".
"""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from baitwatch.errors import ModelError
from baitwatch.records import Definition

FORMAT = 2  # Format 1 is the same, with fewer fields and kinds of input.
MANIFEST = "manifest.json"
ANY_LANGUAGE = "*"
PADDING = -1
RETRAINED = "retrained"  # The recipe of a model whose `heads` were learnt from a desk's labels.

FileName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}\Z")]
Share = Annotated[float, Meta(ge=0, le=1)]
Field = Literal["post", "title", "body"]
T = TypeVar("T")


class _Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """One input of a graph."""


class Text(_Part, frozen=True, tag="text"):
    """Strings [posts, 1]; "" where there is none. Tokens and stems are joined by spaces."""

    field: Field = "post"
    form: Literal["original", "tokens", "stems"] = "stems"


class Numbers(_Part, frozen=True, tag="numbers"):
    """Floats [posts, names], from the post's features; NaN where one is unknown."""

    names: tuple[str, ...]


class Tokens(_Part, frozen=True, tag="tokens"):
    """Token ids [1, length] of one post, so the graph needs no mask."""

    tokenizer: FileName = "tokenizer.json"
    max_length: Annotated[int, Meta(ge=4, le=8192)] = 96
    with_body: bool = False


class Ngrams(_Part, frozen=True, tag="ngrams"):
    """The distinct buckets [count] of one post's word and character n-grams."""

    bits: Annotated[int, Meta(ge=4, le=26)]


class Base(_Part, frozen=True, tag="base"):
    """For heads only: floats [posts, width], the rows of `Model.vectors`."""


class Switch(_Part, frozen=True, tag="switch"):
    """One boolean, by which two models can use the same graph in different ways."""

    on: bool = False


class VectorWanted(_Part, frozen=True, tag="vector_wanted"):
    """One boolean. While it is false, the graph may skip the work that only its vector needs."""


Input = Text | Numbers | Tokens | Ngrams | Base | Switch | VectorWanted


class Graph(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    file: FileName
    inputs: Annotated[dict[str, Input], Meta(min_length=1)]  # By their names in the ONNX file.
    batched: bool = False  # Tokens and n-grams come as a row to each post, filled up with PADDING.
    output: str = "logit"  # A tensor with a row to each post; its last column is read.
    output_is: Literal["logit", "probability"] = "logit"
    vector: str | None = None  # The output that holds the post's representation.
    reasons: str | None = None  # The output with a logit to each Reason, were it clickbait.
    forms: str | None = None  # The output with a logit to each Form, were it not.
    marks: str | None = None  # The output with a logit to each token of its Tokens input.
    weight: float = 1.0  # Of its `output` alone.
    data_file: FileName | None = None  # Weights that do not fit in the 2 GB of an ONNX file.

    def token_parts(self) -> list[Tokens]:
        return [part for part in self.inputs.values() if isinstance(part, Tokens)]


class Calibration(Struct, frozen=True):
    slope: Annotated[float, Meta(gt=0)] = 1.0
    intercept: float = 0.0


class Head(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    graphs: Annotated[list[Graph], Meta(min_length=1)]
    calibration: Calibration = Calibration()


class AlertLevel(Struct, frozen=True):
    """A stricter threshold, with its precision and recall on the rows that it was chosen on."""

    threshold: Share
    precision: Share | None = None
    recall: Share | None = None


class Corpus(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    rows: int
    licence: str | None = None


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    name: Annotated[str, Meta(min_length=1, max_length=200)]
    recipe: str
    definition: Definition = Definition.GAP
    base_model: str | None = None  # The pretrained encoder, or the model under the heads.
    options: dict[str, object] = field(default_factory=dict)
    training_data: list[Corpus] = field(default_factory=list)
    seen: FileName | None = None  # Digests of the headlines that it was trained or tuned on.
    scripts: list[Annotated[str, Meta(pattern=r"^[A-Za-z_]+\Z")]]  # Unicode's names: "Latin".
    graphs: Annotated[list[Graph], Meta(min_length=1)]
    calibration: dict[str, Calibration] = field(default_factory=dict)
    base_heads: dict[str, Head] = field(default_factory=dict)
    heads: dict[str, Head] = field(default_factory=dict)
    thresholds: dict[str, Share] = field(default_factory=dict)
    alert_levels: dict[str, AlertLevel] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # On dev data, by language.

    def head_layers(self) -> tuple[dict[str, Head], dict[str, Head]]:
        """The heads that a retrain builds on, and those that it replaces."""
        is_retrained = self.recipe == RETRAINED or self.base_heads
        return (self.base_heads, self.heads) if is_retrained else (self.heads, {})

    def all_graphs(self) -> list[Graph]:
        heads = [*self.base_heads.values(), *self.heads.values()]
        return self.graphs + [graph for head in heads for graph in head.graphs]

    def all_inputs(self) -> list[Input]:
        return [part for graph in self.all_graphs() for part in graph.inputs.values()]

    def file_names(self) -> list[str]:
        """Every file that belongs to the model."""
        names = {MANIFEST, self.seen or MANIFEST}
        for graph in self.all_graphs():
            names |= {graph.file, graph.data_file or graph.file}
            names |= {part.tokenizer for part in graph.token_parts()}
        return sorted(names)

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, enc_hook=str)) + b"\n"

    def write(self, folder: Path, name: str = MANIFEST) -> None:
        (folder / name).write_bytes(self.encode())


class _Version(Struct):
    format: int


def read_manifest(folder: Path, name: str = MANIFEST) -> Manifest:
    path = folder / name
    if not path.is_file():
        raise ModelError(f"{folder} is not a model: give the folder that holds {MANIFEST}")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Version).format) not in range(1, FORMAT + 1):
            raise ModelError(
                f"{path} is in model format {version} and this Baitwatch reads 1 to {FORMAT}: "
                "upgrade Baitwatch, or train the model again"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ModelError(f"{path} is not a valid manifest: {error}") from None
    if any(isinstance(part, Base) for graph in manifest.graphs for part in graph.inputs.values()):
        raise ModelError(f"{path} is not a valid manifest: only a head can read a base input")
    if any(graph.marks and not graph.token_parts() for graph in manifest.all_graphs()):
        raise ModelError(f"{path} is not a valid manifest: marks need a tokens input")
    parts = [file for file in manifest.file_names() if file != MANIFEST]
    if missing := [file for file in parts if not (folder / file).is_file()]:
        raise ModelError(f"the model in {folder} lacks {', '.join(missing)}: copy its whole folder")
    return manifest


def for_language(table: dict[str, T], lang: str | None, default: T) -> T:
    return table.get(lang or ANY_LANGUAGE, table.get(ANY_LANGUAGE, default))
