"""Spells the types in rustdoc's JSON, without what callers cannot see: the names of parameters, and `Self`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

Json = Any


@dataclass
class Signature:
    """The scope in which types are spelt. A form that it does not know is an error, so that none goes unchecked."""

    name_of: Callable[[int], str]
    # For one of our own type aliases, the scope of its crate and its definition.
    alias_of: Callable[[int], tuple["Signature", Json] | None]
    # The generic parameters in scope, named after their position.
    renamed: dict[str, str] = field(default_factory=dict)
    self_type: Json = None
    # The parameters and bounds of the innermost item, such as `<T0; T0: clone::Clone>`.
    declared: str = ""

    def within(self, generics: Json, self_type: Json = None) -> "Signature":
        inner = replace(self, renamed=dict(self.renamed), self_type=self_type or self.self_type)
        # `impl Trait` in an argument is also listed as a parameter.
        params = [param for param in generics["params"] if not param["kind"].get("type", {}).get("is_synthetic")]
        for param in params:
            prefix = "'l" if "lifetime" in param["kind"] else "T"
            inner.renamed[param["name"]] = f"{prefix}{len(inner.renamed)}"
        names = ", ".join(inner.parameter(param) for param in params)
        # A bound means the same beside its parameter and in a `where` clause.
        clauses = [clause for param in params for clause in inner.inline_bounds(param)]
        clauses += [clause for predicate in generics["where_predicates"] for clause in inner.where_bounds(predicate)]
        text = "; ".join([names, *sorted(clauses)])
        return replace(inner, declared=f"<{text}>" if text else "")

    def name(self, generic: str) -> str:
        return self.renamed.get(generic, generic)

    def parameter(self, param: Json) -> str:
        name = self.name(param["name"])
        match param["kind"]:
            case {"const": constant}:
                return f"const {name}: {self.type(constant['type'])}"
            case {"type": {"default": default}} if default:
                return f"{name} = {self.type(default)}"
        return name

    def inline_bounds(self, param: Json) -> list[str]:
        (kind,) = param["kind"].values()
        bounds = [*map(self.bound, kind.get("bounds", [])), *map(self.name, kind.get("outlives", []))]
        return [f"{self.name(param['name'])}: {bound}" for bound in bounds]

    def where_bounds(self, predicate: Json) -> list[str]:
        match predicate:
            case {"bound_predicate": {"type": subject, "bounds": bounds}}:
                return [f"{self.type(subject)}: {self.bound(bound)}" for bound in bounds]
            case {"lifetime_predicate": {"lifetime": lifetime, "outlives": others}}:
                return [f"{self.name(lifetime)}: {self.name(other)}" for other in others]
        raise NotImplementedError(predicate)

    def bounds(self, bounds: Json) -> str:
        return " + ".join(sorted(map(self.bound, bounds)))

    def bound(self, bound: Json) -> str:
        match bound:
            case {"trait_bound": {"trait": trait, "modifier": modifier}}:
                return ("?" if modifier == "maybe" else "") + self.path(trait)
            case {"outlives": lifetime}:
                return self.name(lifetime)
            case {"use": captured}:
                return f"use<{', '.join(self.name(name) for each in captured for name in each.values())}>"
        raise NotImplementedError(bound)

    def function(self, function: Json) -> str:
        header, sig = function["header"], function["sig"]
        inputs = ", ".join(("self: " if name == "self" else "") + self.type(each) for name, each in sig["inputs"])
        marks = "".join(f" ({mark})" for mark in ("unsafe", "async") if header[f"is_{mark}"])
        return f"({inputs}){self.output(sig['output'])}{marks}"

    def output(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def path(self, path: Json) -> str:
        if found := self.alias_of(path["id"]):
            scope, alias = found
            given = path["args"]["angle_bracketed"]["args"] if path["args"] else []
            return scope.expand(alias, [self.argument(each) for each in given])
        return self.name_of(path["id"]) + self.arguments(path["args"])

    def expand(self, alias: Json, given: list[str]) -> str:
        """To callers, an alias is the type that it stands for."""
        params = alias["generics"]["params"]
        defaults = [self.type(param["kind"]["type"]["default"]) for param in params[len(given) :]]
        renamed = {param["name"]: value for param, value in zip(params, given + defaults, strict=True)}
        return replace(self, renamed=renamed).type(alias["type"])

    def arguments(self, args: Json) -> str:
        match args:
            case None:
                return ""
            case {"angle_bracketed": {"args": given, "constraints": constraints}}:
                text = ", ".join(self.argument(each) for each in given + constraints)
                return f"<{text}>" if text else ""
            case {"parenthesized": {"inputs": inputs, "output": output}}:
                return f"({', '.join(map(self.type, inputs))}){self.output(output)}"
        raise NotImplementedError(args)

    def argument(self, argument: Json) -> str:
        match argument:
            case {"lifetime": name} | {"const": {"expr": name}}:
                return self.name(name)
            case {"type": value}:
                return self.type(value)
            case {"name": name, "binding": {"equality": value}}:
                return f"{name} = {self.argument(value)}"
            case {"name": name, "binding": {"constraint": bounds}}:
                return f"{name}: {self.bounds(bounds)}"
        raise NotImplementedError(argument)

    def type(self, node: Json) -> str:
        match node:
            case {"generic": "Self"} if self.self_type:
                return self.type(self.self_type)
            case {"generic": name} | {"primitive": name}:
                return self.name(name)
            case {"resolved_path": path}:
                return self.path(path)
            case {"borrowed_ref": {"lifetime": lifetime, "is_mutable": is_mutable, "type": target}}:
                marks = (f"{self.name(lifetime)} " if lifetime else "") + ("mut " if is_mutable else "")
                return f"&{marks}{self.type(target)}"
            case {"tuple": parts}:
                return f"({', '.join(map(self.type, parts))}{',' if len(parts) == 1 else ''})"
            case {"slice": element}:
                return f"[{self.type(element)}]"
            case {"array": {"type": element, "len": length}}:
                return f"[{self.type(element)}; {self.name(length)}]"
            case {"impl_trait": bounds}:
                return f"impl {self.bounds(bounds)}"
            case {"dyn_trait": {"traits": traits, "lifetime": lifetime}}:
                parts = sorted(self.path(each["trait"]) for each in traits)
                return "dyn " + " + ".join([*parts, self.name(lifetime)] if lifetime else parts)
            case {"function_pointer": function}:
                return f"fn{self.function(function)}"
            case {"qualified_path": {"self_type": subject, "name": name, "args": args}}:
                return f"<{self.type(subject)}>::{name}{self.arguments(args)}"
        raise NotImplementedError(node)
