"""The stub has the docstrings of the native module, for editors. With UPDATE_DOCS=1 they are copied there."""

from __future__ import annotations

import ast
import inspect
import os
import subprocess
import textwrap
from collections.abc import Iterator
from typing import Any

from support import ROOT

import hsaco
from hsaco import _native

STUB = ROOT / "crates/python/hsaco/_native.pyi"


def stale(body: list[ast.stmt], owner: Any) -> Iterator[tuple[ast.ClassDef | ast.FunctionDef, str]]:
    for node in body:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and not node.name.startswith("_"):
            thing = getattr(owner, node.name)
            if ast.get_docstring(node) != inspect.cleandoc(thing.__doc__):
                yield node, inspect.cleandoc(thing.__doc__)
            yield from stale(node.body, thing)


def with_docstring(stub: str, node: ast.ClassDef | ast.FunctionDef, docstring: str) -> str:
    first, lines = node.body[0], stub.splitlines(keepends=True)
    # The old docstring goes, and so does the `...` that stands for a function's body.
    if isinstance(first, ast.Expr):
        before = "".join(lines[: first.lineno - 1]) + lines[first.lineno - 1][: first.col_offset]
        after = lines[first.end_lineno :]
    else:
        before, after = "".join(lines[: node.lineno]), lines[node.lineno :]
    quoted = f'"""{docstring}\n"""\n' if "\n" in docstring else f'"""{docstring}"""\n'
    return f"{before.rstrip()}\n{textwrap.indent(quoted, ' ' * (node.col_offset + 4))}{''.join(after)}"


def test_the_stub_has_the_docstrings_of_the_module() -> None:
    if "UPDATE_DOCS" in os.environ:
        stub = STUB.read_text()
        # From the end, so that the earlier ones keep their places.
        for node, docstring in reversed(list(stale(ast.parse(stub).body, _native))):
            stub = with_docstring(stub, node, docstring)
        STUB.write_text(stub)
        subprocess.run(["ruff", "format", "--no-cache", STUB], check=True)
    names = [node.name for node, _ in stale(ast.parse(STUB.read_text()).body, _native)]
    assert names == [], "UPDATE_DOCS=1 scripts/test-python copies them"


def test_no_imported_name_is_public() -> None:
    things = {name: getattr(hsaco, name) for name in dir(hsaco) if name[0] != "_"}
    owners = {name: it.__name__ if inspect.ismodule(it) else it.__module__ for name, it in things.items()}
    assert {name: owner for name, owner in owners.items() if not owner.startswith("hsaco")} == {}
