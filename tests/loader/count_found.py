#!/usr/bin/env python3
"""Counts the planted bugs of this folder's loader that `hsaco fuzz` exposes.

    count_found.py [--rounds N] HSACO LOADER FOLDER [OPTION of fuzz]...

A finding exposes a bug if the loader treats its file otherwise with that bug alone switched on than with none. One bug
can hide another, so each later round switches off those that have been found, as a maintainer would mend them.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Answer:
    has_crashed: bool
    status: int | None
    output: bytes


def environment(bugs: Iterable[str]) -> dict[str, str]:
    return {**os.environ, "PLANTED": ",".join(sorted(bugs))}


def answer(loader: Path, file: Path, bugs: Iterable[str]) -> Answer:
    # Looking up the lines of a stack takes ten times as long as the run.
    variables = {**environment(bugs), "ASAN_OPTIONS": "symbolize=0"}
    try:
        run = subprocess.run([loader, file], env=variables, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return Answer(has_crashed=True, status=None, output=b"")
    return Answer(run.returncode < 0 or b"Sanitizer" in run.stderr, run.returncode, run.stdout)


def exposed_by(loader: Path, file: Path, bugs: set[str], *, is_crash: bool) -> set[str]:
    """Those of the bugs that show by themselves. It halves the set while that changes the answer."""
    right = answer(loader, file, [])

    def search(some: list[str]) -> set[str]:
        if not some or (given := answer(loader, file, some)) == right:
            return set()
        if len(some) == 1:
            return set(some) if given.has_crashed == is_crash else set()
        return search(some[: len(some) // 2]) | search(some[len(some) // 2 :])

    return search(sorted(bugs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=1)
    for name in ("hsaco", "loader", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    rows = [line.split() for line in Path(__file__).with_name("faults.txt").read_text().splitlines()]
    planted = {kind: {row[0] for row in rows if row[1] == kind} for kind in ("crash", "wrong")}
    left = planted["crash"] | planted["wrong"]
    for number in range(1, args.rounds + 1):
        folder = args.folder / f"round-{number}"
        command = [args.hsaco, "fuzz", "-o", folder, *args.options, "--", args.loader, "{}"]
        if subprocess.run(command, env=environment(left), stdout=subprocess.DEVNULL, check=False).returncode > 1:
            sys.exit("the search has failed")
        findings = json.loads((folder / "findings.json").read_text())
        found: set[str] = set()
        for finding in findings:
            is_crash = finding["outcome"] not in ("wrong", "refusal")
            suspects = (left - found) & planted["crash" if is_crash else "wrong"]
            found |= exposed_by(args.loader, folder / finding["file"], suspects, is_crash=is_crash)
        left -= found
        counts = {kind: len(bugs - left) for kind, bugs in planted.items()}
        print(json.dumps({"round": number, "findings": len(findings), **counts, "left": sorted(left)}), flush=True)
        if not found:
            break


if __name__ == "__main__":
    main()
