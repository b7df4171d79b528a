"""The examples of the README and of docs/python.md. Each `##` section runs by itself."""

from __future__ import annotations

import doctest
from pathlib import Path

import pytest
from support import ROOT, real

PAGES = [(ROOT / page).read_text() for page in ("README.md", "docs/python.md")]
SECTIONS = [it for page in PAGES for it in page.split("\n## ") if ">>>" in it]


@pytest.mark.parametrize(
    "section",
    [pytest.param(it, id=it.split("\n")[0], marks=[pytest.mark.live] * ("librocrand.so" in it)) for it in SECTIONS],
)
def test_examples_print_what_the_page_shows(section: str) -> None:
    Path("testdata").symlink_to(".")
    if "librocrand.so" in section:
        Path("librocrand.so").symlink_to(real("librocrand.so"))
    examples = doctest.DocTestParser().get_doctest(section.replace("```", ""), {}, "the manual", None, None)
    outcome = doctest.DocTestRunner(verbose=False).run(examples)
    assert outcome.failed == 0 < outcome.attempted
