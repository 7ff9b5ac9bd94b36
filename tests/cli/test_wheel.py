import os
import subprocess
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support import BAITWATCH

ROOT = Path(__file__).parents[2]


def test_wheel_holds_the_whole_package_and_runs_the_demo_elsewhere(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    sources = (path for path in (ROOT / "baitwatch").rglob("*.*") if path.suffix != ".pyc")
    assert [s for s in sources if not (tmp_path / "site" / s.relative_to(ROOT)).exists()] == []

    # The folder that a module is run from comes first on the path.
    variables = {**os.environ, "BAITWATCH_HOME": str(tmp_path / "home")}
    for command in ("demo", "init", "doctor"):
        result = subprocess.run(
            [*BAITWATCH, command], cwd=tmp_path / "site", env=variables, capture_output=True
        )
        subprocess.run([*BAITWATCH, "db", "stop"], env=variables, capture_output=True, check=True)
        assert result.returncode == 0, result.stdout + result.stderr
