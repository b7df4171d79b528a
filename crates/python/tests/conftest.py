import shutil
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(autouse=True)
def desk(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test runs in a copy of testdata/."""
    shutil.copytree(ROOT / "testdata", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
