"""The gap model's last step, which either recipe runs: the codebook network's second task joins it.

The two networks were trained apart, so their errors differ.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from baitwatch.classify.manifest import FORMAT, MANIFEST, Graph, Switch, read_manifest
from baitwatch.classify.model import BUNDLED_MANIFESTS, Model, write_files
from baitwatch.training.corpus.seen import write_seen
from baitwatch.training.manifests import write_calibrated
from recipes.gap.training_data import Material

GAP_MANIFEST = BUNDLED_MANIFESTS["gap"]
_OUTPUT = "gap"
_WEIGHT = 0.35


def finish_gap(folder: Path, material: Material) -> Model:
    """Join and calibrate the gap model in `folder`. With no codebook model there, it is alone."""
    manifest = read_manifest(folder, GAP_MANIFEST)
    graphs = [graph for graph in manifest.graphs if graph.output != _OUTPUT]
    if (folder / MANIFEST).exists():
        network = read_manifest(folder).graphs[0]
        # Its early exits know when they are sure by the codebook, but not by this definition.
        inputs = network.inputs | {"thorough": Switch(on=True)}
        joined = Graph(file=network.file, inputs=inputs, batched=True, output=_OUTPUT)
        graphs += [replace(joined, weight=_WEIGHT)]
    manifest = replace(manifest, format=FORMAT, name="gap", graphs=graphs)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        parts = set(manifest.file_names()) - {MANIFEST}
        write_files({part: (folder / part).read_bytes() for part in parts}, scratch)
        seen = (row.text for row in (*material.train, *material.dev))
        files = write_calibrated(scratch, write_seen(manifest, scratch, seen), material.dev).files()
    files[GAP_MANIFEST] = files.pop(MANIFEST)
    write_files(files, folder)
    return Model(folder, GAP_MANIFEST)
