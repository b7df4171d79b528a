"""Whatever the command can do, Python can do. docs/contributing.md says how to mend a failure here."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pytest
from support import LIBRARY, OBJECT, ROOT, json_rows, run

import hsaco

# A command is the method of File or the function of its name, and `--an-option` is its parameter `an_option`. These
# are not. A key is a command, an option of one, a format of one, or an option of any.
ELSEWHERE = {
    "ls": "File.objects",
    "ls --summary": "File.targets",
    "kernels --columns": "Kernel.to_dict",
    "kernels --code-hash": "Kernel.code_hash",
    "show": "File.kernels",
    "show --format asm": "File.descriptor_assembly",
    "disasm --format asm": "File.assembly",
    "disasm --summary": "File.regions",
    "disasm --by": "File.regions",
    "metadata --format yaml": "File.dump_metadata",
    "metadata --format msgpack": "File.dump_metadata",
    "notes --dump": "File.dump_note",
    "notes --add": "File.edit_notes",
    "notes --remove": "File.edit_notes",
    "notes --merge": "File.edit_notes",
    "notes --force": "File.edit_notes",
    "check --summary": "File.verdicts",
    "check --list-rules": "rules",
    "check --explain": "rules",
    "diff --summary": "Comparison.summary",
    "diff --disasm": "File.diff_disasm",
    "diff --new-kernel": "File.diff_disasm",
    "diff --new-target": "File.diff_disasm",
    "sample --relocatable": "sample",
    "fuzz --relocatable": "fuzz",
    "mutate --each-boundary": "truncations",
    "--demangle": "demangle",
    "--output": "File.save",
    "--copy-rest": "File.save",
    "--in-place": "File.save_in_place",
    "--dry-run": "File.plan",
}

WITHOUT = {
    "edit": "it runs a text editor between `dump_metadata` and `apply`",
    "completions": "it serves the shell",
    "man": "it serves the shell",
    "--help": "Python has its own",
    "check --all": "it unfolds a table, and a list is never folded",
    "check --notes": "it unfolds a table, and a list is never folded",
    "--format github": "like a table, it lays out the same rows for people",
    "--format markdown": "like a table, it lays out the same rows for people",
    "sample --count": "a loop over the seeds does it",
    "mutate --count": "a loop over the seeds does it",
}

# They are the same rows, which `to_dict` gives.
ROW_FORMATS = {"table", "json", "jsonl", "csv"}

# For each section of docs/fields.md: further words for its command line, and the same rows from Python.
ROWS: dict[str, tuple[str, Callable[[], Sequence[Any]]]] = {
    "ls": ("containers/objects.a", lambda: hsaco.open("containers/objects.a").objects()),
    "ls --summary": (LIBRARY, lambda: hsaco.open(LIBRARY).targets()),
    "kernels": (f"-C {LIBRARY}", lambda: hsaco.open(LIBRARY).kernels()),
    "show": ("-C v5-printf.o", lambda: hsaco.open("v5-printf.o").kernels()),
    "disasm": (f"-C {OBJECT} -k names", lambda: hsaco.open(OBJECT).disasm(kernel="names")),
    "disasm --summary": (f"-C {OBJECT} --by opcode", lambda: hsaco.open(OBJECT).regions("opcode")),
    "size": (f"-C {LIBRARY} --by kernel --top 2", lambda: hsaco.open(LIBRARY).size("kernel", top=2)),
    "notes": ("v2-gfx803.hsaco", lambda: hsaco.open("v2-gfx803.hsaco").notes()),
    "symbols": (f"-C {LIBRARY}", lambda: hsaco.open(LIBRARY).symbols()),
    "locate": (
        f"-C {OBJECT} gather+8 0x11f40 --base 0x10000",
        lambda: hsaco.open(OBJECT).locate(["gather+8", 0x11F40], base=0x10000),
    ),
    "check": (f"-C {OBJECT} --deny vgpr_count>2", lambda: hsaco.open(OBJECT).check(deny="vgpr_count>2")),
    "check --summary": (f"{LIBRARY} --gpu gfx1030", lambda: hsaco.open(LIBRARY).verdicts(gpu="gfx1030")),
    "check --list-rules": ("", hsaco.rules),
    "diff": ("-C v5-gfx1030.hsaco " + LIBRARY, lambda: hsaco.open("v5-gfx1030.hsaco").diff(LIBRARY).differences()),
    "diff --summary": (f"{OBJECT} {OBJECT} --code", lambda: hsaco.open(OBJECT).diff(OBJECT, code=True).summary()),
    "diff --disasm": (
        f"-C {OBJECT} {OBJECT} -k names --new-kernel reverse",
        lambda: hsaco.open(OBJECT).diff_disasm(OBJECT, kernel="names", new_kernel="reverse"),
    ),
    "extract": (f"{LIBRARY} -o out", lambda: hsaco.open(LIBRARY).extract("out")),
    "fuzz": (
        f"{OBJECT} -o found --count 0 --match gather.kd -- cat",
        lambda: hsaco.fuzz(["cat"], "found", OBJECT, count=0, match="gather.kd").findings,
    ),
}


def help_of(command: str) -> str:
    return run(f"{command} --help").decode()


def commands() -> list[str]:
    """The third paragraph of the help has the columns job, name and summary."""
    return [re.split(" {2,}", row)[1] for row in help_of("").split("\n\n")[2].splitlines()]


def options(command: str) -> Iterator[str]:
    """Such as `--top`, and `--format asm` for each format that is not just rows."""
    _, *parts = re.split(r"^ {2,6}(?:-\w, )?(--[a-z][a-z-]*)", run(f"{command} -h").decode(), flags=re.MULTILINE)
    for option, text in zip(parts[::2], parts[1::2]):
        if option == "--format":
            formats = re.findall(r"[\w-]+", " ".join(text.split()).split("[possible values:")[1].split("]")[0])
            yield from (f"--format {name}" for name in formats if name not in ROW_FORMATS)
        else:
            yield option


def find(path: str) -> Any:
    owner, _, name = path.rpartition(".")
    return getattr(getattr(hsaco, owner) if owner else hsaco, name, None)


def parameters(function: Callable[..., Any]) -> set[str]:
    names = set(inspect.signature(function).parameters)
    return names | shared_keywords() if "selection" in names else names


def shared_keywords() -> set[str]:
    stub = ast.parse((ROOT / "crates/python/hsaco/_native.pyi").read_text())
    (selection,) = (it for it in stub.body if isinstance(it, ast.ClassDef) and it.name == "_Selection")
    return {ast.unparse(it.target) for it in selection.body if isinstance(it, ast.AnnAssign)}


def gaps(command: str) -> Iterator[str]:
    function = find(ELSEWHERE.get(command, command)) or find(f"File.{command}")
    if function is None:
        yield command
        return
    taken = parameters(function) | parameters(hsaco.open)
    for option in options(command):
        keys = (f"{command} {option}", option)
        is_elsewhere = any(key in WITHOUT or key in ELSEWHERE and find(ELSEWHERE[key]) for key in keys)
        if not is_elsewhere and option[2:].replace("-", "_") not in taken:
            yield keys[0]


def test_every_command_and_option_has_a_counterpart() -> None:
    assert [gap for command in commands() if command not in WITHOUT for gap in gaps(command)] == []


def test_a_missing_counterpart_is_noticed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delitem(ELSEWHERE, "ls --summary")
    monkeypatch.delitem(ELSEWHERE, "show --format asm")
    assert [*gaps("ls"), *gaps("show"), *gaps("man")] == ["ls --summary", "show --format asm", "man"]


def test_the_exceptions_name_what_exists() -> None:
    known = set(commands())
    for command in commands():
        known |= {key for option in options(command) for key in (option, f"{command} {option}")}
    assert {*ELSEWHERE, *WITHOUT} - known == set()


def test_every_shared_keyword_of_the_stub_is_taken() -> None:
    keywords: dict[str, Any] = dict.fromkeys(shared_keywords())
    assert len(hsaco.open(OBJECT).kernels(**keywords)) == 3


def test_every_kind_of_row_is_compared() -> None:
    sections = re.findall(r"^## ([a-z].*)", (ROOT / "docs/fields.md").read_text(), re.MULTILINE)
    assert {section for section in sections if section.split()[0] not in WITHOUT} == set(ROWS)


@pytest.mark.filterwarnings("ignore::hsaco.Remark")
@pytest.mark.parametrize("command", [pytest.param(it, marks=[pytest.mark.live] * ("disasm" in it)) for it in ROWS])
def test_every_json_field_is_a_typed_attribute_with_the_same_value(command: str) -> None:
    words, python = ROWS[command]
    expected, rows = json_rows(f"{command} {words}"), python()
    assert len(rows) == len(expected) > 0
    assert [{name: getattr(row, name) for name in fields} for row, fields in zip(rows, expected)] == expected
    # stubtest holds the stub to the properties of Kernel.
    kind = type(rows[0])
    assert [name for name in expected[0] if not hasattr(kind, name) and name not in kind.__annotations__] == []


def test_every_field_of_a_kernel_is_an_attribute() -> None:
    names = re.findall(r"^  (\w+)", help_of("kernels").split("Fields:")[1].split("\n\n")[0], re.MULTILINE)
    assert "member" in names
    assert [name for name in names if not hasattr(hsaco.Kernel, name)] == []


def test_everything_public_has_a_docstring() -> None:
    things = {name: thing for name, thing in vars(hsaco).items() if callable(thing)}
    for name, thing in list(things.items()):
        if isinstance(thing, type):
            members = {key: member for key, member in vars(thing).items() if not key.startswith("_")}
            things |= {f"{name}.{key}": it for key, it in members.items() if hasattr(it, "__get__")}
    assert "Kernel.vgpr_count" in things
    assert [name for name, thing in things.items() if not thing.__doc__] == []
