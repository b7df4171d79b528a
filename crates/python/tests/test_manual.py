"""The examples of the README and of the docs, today's and the last release's. Each `##` section runs by itself."""

from __future__ import annotations

import doctest
import re
from pathlib import Path
from typing import Any

import pytest
from support import ROOT, real

PAGES = [(ROOT / page).read_text() for page in ("README.md", "docs/python.md", "docs/recipes.md")]
SECTIONS = [it for page in PAGES for it in page.split("\n## ") if ">>>" in it]


def released_sections() -> list[str]:
    """Those of the last release, except what the changelog lists as broken."""
    (page,) = ROOT.glob("tests/released/*/manual/python.md")
    release = page.parents[1].name
    changelog = (ROOT / "CHANGELOG.md").read_text()
    sections = f"\n{page.read_text()}".split("\n## ")[1:]
    return [it for it in sections if f"<!-- breaks {release} {it.splitlines()[0]} -->" not in changelog]


def cases(sections: list[str]) -> list[Any]:
    assert sections
    return [
        pytest.param(it, id=it.split("\n")[0], marks=[pytest.mark.live] * ("librocrand.so" in it)) for it in sections
    ]


def prepare(section: str) -> doctest.DocTest:
    Path("testdata").symlink_to(".")
    if "librocrand.so" in section:
        Path("librocrand.so").symlink_to(real("librocrand.so"))
    return doctest.DocTestParser().get_doctest(section.replace("```", ""), {}, "the manual", None, None)


@pytest.mark.parametrize("section", cases(SECTIONS))
def test_examples_print_what_the_page_shows(section: str) -> None:
    outcome = doctest.DocTestRunner(verbose=False).run(prepare(section))
    assert outcome.failed == 0 < outcome.attempted


@pytest.mark.parametrize("section", cases(released_sections()))
def test_examples_of_the_last_release_give_the_same_values(section: str) -> None:
    test = prepare(section)
    for example in test.examples:
        # The wording of messages may change, so only the values among these lines are compared.
        if "on_error=print" in example.source:
            example.want = "..." + example.want.splitlines(keepends=True)[-1]
        elif re.search(r"print\(.*\.changes", example.source):
            example.want = "...\n"
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test)
    assert outcome.failed == 0 < outcome.attempted
