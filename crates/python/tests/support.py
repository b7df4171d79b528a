"""The command, as the reference for the module."""

from __future__ import annotations

import json
import shlex
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
OBJECT = "v5-gfx90a.hsaco"
LIBRARY = "containers/mixed.so"


def attempt(line: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["hsaco", *shlex.split(line)], capture_output=True, check=False)


def run(line: str) -> bytes:
    """What the command prints. A gate may have found something."""
    result = attempt(line)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout


def json_rows(line: str) -> list[dict[str, Any]]:
    ours, dashes, command = line.partition(" -- ")
    rows: list[dict[str, Any]] = json.loads(run(f"{ours} --format json{dashes}{command}"))
    return rows


def real(name: str) -> Path:
    path = ROOT / "real" / name
    assert path.exists(), "run scripts/fetch-real-files"
    return path
