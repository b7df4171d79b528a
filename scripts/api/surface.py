"""Lists the public API in rustdoc's JSON, one promise on each line, or holds it against an earlier listing.

A line stays the same under every change that callers do not notice, so a compatible API only adds lines.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from signature import Json, Signature

PUBLIC_CRATES = ["hsaco", "hsaco_descriptor", "hsaco_note", "hsaco_sample", "hsaco_target"]
# rustdoc lists these impls, but stable Rust cannot name them.
UNSTABLE_TRAITS = {"Freeze", "UnsafeUnpin", "TrivialClone"}
# The kinds of item that a signature can mention.
TYPE_KINDS = ("struct", "enum", "trait", "type_alias")


class Definition(NamedTuple):
    """Where an item is defined. Unlike rustdoc's ids, this is the same in the JSON of every crate."""

    path: tuple[str, ...]
    kind: str


def is_hidden(item: Json) -> bool:
    return {"other": "#[doc(hidden)]"} in item["attrs"]


def definition(crate: Json, item_id: int) -> Definition:
    summary = crate["paths"][str(item_id)]
    return Definition(tuple(summary["path"]), summary["kind"])


def members(crate: Json, ids: list[int | None]) -> list[Json]:
    """The items with these ids, without the private and the hidden ones."""
    items = (crate["index"].get(str(item_id)) for item_id in ids)
    return [item for item in items if item and not is_hidden(item)]


class Api:
    """The items that users of the public crates can reach, in whichever crate of the workspace they are defined."""

    def __init__(self, crates: list[Json], released: list[str]) -> None:
        self.crates = {crate["index"][str(crate["root"])]["name"]: crate for crate in crates}
        self.items = {
            definition(crate, item["id"]): (crate, item)
            for crate in crates
            for item_id, item in crate["index"].items()
            if item_id in crate["paths"]
        }
        self.paths: dict[Definition, list[str]] = defaultdict(list)
        for name in PUBLIC_CRATES:
            self.visit(Definition((name,), "module"), name)
        # Of its public paths, an item goes by the one that it had in the release, however it has moved since.
        old_names = {line.split()[1] for line in released if line.startswith("item ")}
        self.names = {
            item: min(paths, key=lambda path: (path not in old_names, path.count("::"), path))
            for item, paths in self.paths.items()
        }

    def visit(self, item: Definition, path: str) -> None:
        self.paths[item].append(path)
        if item.kind == "module" and item in self.items:
            for name, child in self.exports(item):
                self.visit(child, f"{path}::{name}")

    def exports(self, module: Definition) -> Iterator[tuple[str, Definition]]:
        crate, item = self.items[module]
        for child in members(crate, item["inner"]["module"]["items"]):
            use = child["inner"].get("use")
            if not use:
                yield child["name"], definition(crate, child["id"])
            elif use["is_glob"]:
                yield from self.exports(definition(crate, use["id"]))
            else:
                yield use["name"], definition(crate, use["id"])

    def signature(self, crate: Json) -> Signature:
        def name_of(item_id: int) -> str:
            item = definition(crate, item_id)
            if item in self.names:
                return self.names[item]
            origin, name = item.path[0], item.path[-1]
            if origin in self.crates:
                return f"(internal)::{name}"
            # Private modules come and go, so `std::io::error::Error` becomes `io::Error`.
            return f"{item.path[1] if origin in ('std', 'core', 'alloc') else origin}::{name}"

        def alias_of(item_id: int) -> tuple[Signature, Json] | None:
            item = definition(crate, item_id)
            if item.kind != "type_alias" or item not in self.items:
                return None
            home, body = self.items[item]
            return self.signature(home), body["inner"]["type_alias"]

        return Signature(name_of, alias_of)

    def lines(self) -> Iterator[str]:
        for item, name in self.names.items():
            yield f"item {name} ({item.kind})"
            if item.kind == "module":
                yield from (f"item {path} (module)" for path in self.paths[item])
                continue
            yield from (f"use {name} as {path}" for path in self.paths[item] if path != name)
            crate, body = self.items[item]
            yield from describe(crate, body, name, self.signature(crate))
        for crate in self.crates.values():
            for body in members(crate, list(crate["index"])):
                if "impl" in body["inner"]:
                    yield from describe_impl(crate, body["inner"]["impl"], self.signature(crate))


def describe(crate: Json, item: Json, name: str, signature: Signature) -> Iterator[str]:
    ((kind, inner),) = item["inner"].items()
    if isinstance(inner, dict) and "generics" in inner:
        signature = signature.within(inner["generics"])
    match kind:
        case "function":
            yield f"fn {name}{signature.declared}{signature.function(inner)}"
            if inner["header"]["is_const"]:
                yield f"const fn {name}"
        case "constant" | "assoc_const" | "static" | "type_alias" | "assoc_type":
            bounds = "".join(f": {signature.bound(bound)}" for bound in inner.get("bounds", []))
            value = f" = {signature.type(inner['type'])}" if inner["type"] else ""
            yield f"{kind} {name}{signature.declared}{bounds}{value}"
        case "struct":
            yield f"struct {name}{signature.declared}"
            yield from describe_fields(crate, item, inner["kind"], name, signature)
        case "enum":
            yield f"enum {name}{signature.declared}"
            variants = members(crate, inner["variants"])
            if "non_exhaustive" not in item["attrs"] and len(variants) == len(inner["variants"]):
                yield f"exhaustive {name} {{ {', '.join(variant['name'] for variant in variants)} }}"
            for variant in variants:
                path, shape = f"{name}::{variant['name']}", variant["inner"]["variant"]
                yield f"variant {path}" + (f" = {shape['discriminant']['value']}" if shape["discriminant"] else "")
                yield from describe_fields(crate, variant, shape["kind"], path, signature)
        case "trait":
            bounds = signature.bounds(inner["bounds"])
            yield f"trait {name}{signature.declared}" + (f": {bounds}" if bounds else "")
            if inner["is_dyn_compatible"]:
                yield f"dyn {name}"
            # An internal supertrait seals it. Otherwise callers implement it, and a further duty would break them.
            if "(internal)" not in bounds:
                every = (crate["index"][str(member)] for member in inner["items"])
                yield f"required {name} {{ {', '.join(sorted(m['name'] for m in every if is_required(m)))} }}"
            for member in members(crate, inner["items"]):
                yield from describe(crate, member, f"{name}::{member['name']}", signature)
        case _:
            raise NotImplementedError(f"{name} is a {kind}")


def is_required(member: Json) -> bool:
    """Whether a trait has no default for this function, constant or type."""
    ((kind, inner),) = member["inner"].items()
    return not inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]]


def describe_fields(crate: Json, item: Json, shape: Json, name: str, signature: Signature) -> Iterator[str]:
    """The fields of a struct or a variant. If callers can build it, a further field would break them."""
    if isinstance(shape, str):
        form, ids, has_private = "{}", [], False
    elif "tuple" in shape:
        form, ids, has_private = "{} ({})", shape["tuple"], False
    else:
        (named,) = shape.values()
        form, ids, has_private = "{} {{ {} }}", named["fields"], named["has_stripped_fields"]
    fields = members(crate, ids)
    for field in fields:
        yield f"field {name}.{field['name']}: {signature.type(field['inner']['struct_field'])}"
    if "non_exhaustive" not in item["attrs"] and not has_private and len(fields) == len(ids):
        yield "exhaustive " + form.format(name, ", ".join(sorted(field["name"] for field in fields)))


def describe_impl(crate: Json, impl: Json, signature: Signature) -> Iterator[str]:
    trait = impl["trait"]
    if impl["blanket_impl"] or impl["is_negative"]:
        return
    if trait and definition(crate, trait["id"]).path[-1] in UNSTABLE_TRAITS:
        return
    signature = signature.within(impl["generics"], impl["for"])
    subject = signature.type(impl["for"])
    header = f"impl{signature.declared} " + (f"{signature.path(trait)} for {subject}" if trait else subject)
    if "(internal)" in header:
        return
    if trait:
        yield header
    for member in members(crate, impl["items"]):
        # The trait itself fixes the signatures of its functions.
        if not trait or "assoc_type" in member["inner"]:
            yield from describe(crate, member, f"[{header}]::{member['name']}", signature)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="+", type=Path, help="rustdoc's JSON of every library in the workspace")
    parser.add_argument("--against", type=Path, help="the listing of a release")
    args = parser.parse_args()
    released = args.against.read_text().splitlines() if args.against else []
    lines = set(Api([json.loads(path.read_bytes()) for path in args.crates], released).lines())
    if not args.against:
        print("\n".join(sorted(lines)))
        return 0
    broken = [line for line in released if line not in lines]
    for line in broken:
        print(f"removed or changed: {line}")
    print(f"{args.against}: {len(released) - len(broken)} of {len(released)} promises kept")
    return 1 if broken or not released else 0


if __name__ == "__main__":
    sys.exit(main())
