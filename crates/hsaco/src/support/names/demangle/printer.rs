//! From the tree to text.
//!
//! A type is printed in two halves, since C++ puts a name or a `*` in its middle: `void (*` and `)(int)`.

use std::ops::Range;

use super::Spelling;
use super::tree::{Id, List, Node, Pointer, Signature, Tree};
use super::types::qualifier;

const LONGEST: usize = 64 << 10;
/// Empty packs take steps without making the text longer.
const MOST_STEPS: u32 = 100_000;
const DEEPEST: u32 = 256;

/// A node, and what template parameters stand for there.
#[derive(Clone, Copy)]
struct At {
    id: Id,
    scope: Scope,
}

#[derive(Clone, Copy)]
enum Scope {
    Outermost,
    /// In the signature of a function template: an index of [`Printer::templates`].
    Template(u32),
    /// In the parameters of a lambda, each is an `auto`.
    Lambda,
}

impl At {
    fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }
}

struct Printer<'t> {
    tree: &'t Tree<'t>,
    text: String,
    /// The arguments of function templates, each with the scope that they were written in.
    templates: Vec<(List, Scope)>,
    /// Where a node stands in the text already, if it is the same in every scope.
    printed: Vec<Range<u32>>,
    /// How often a template parameter has been looked up.
    lookups: u32,
    /// The item of a pack that is being expanded.
    pack_position: Option<usize>,
    /// Only the types of arrays and functions have one, and few names have those.
    has_right_halves: bool,
    steps: u32,
    depth: u32,
}

pub(super) fn print(tree: &Tree) -> Option<Spelling> {
    let mut printer = Printer {
        tree,
        text: String::with_capacity(1024 + 32 * tree.nodes.len()),
        templates: Vec::new(),
        printed: vec![0..0; tree.nodes.len()],
        lookups: 0,
        pack_position: None,
        has_right_halves: has_right_halves(tree),
        steps: 0,
        depth: 0,
    };
    let root = At { id: tree.root, scope: Scope::Outermost };
    let bare = match tree[root.id] {
        Node::Function(name, signature) => printer.function(root.to(name), signature, ReturnType::Shown)?,
        _ => printer.whole(root).map(|()| 0..printer.text.len())?,
    };
    if !tree.suffix.is_empty() {
        printer.text.extend([" [clone ", tree.suffix, "]"]);
    }
    (printer.text.len() <= LONGEST).then(|| Spelling { text: printer.text.as_str().into(), bare })
}

/// Each function has one signature of its own. Any further one is a type.
fn has_right_halves(tree: &Tree) -> bool {
    let weight = |node: &Node| match node {
        Node::Array(..) | Node::Signature(_) => 1,
        Node::Function(..) => -1,
        _ => 0,
    };
    tree.nodes.iter().map(weight).sum::<i32>() > 0
}

#[derive(PartialEq)]
enum ReturnType {
    Shown,
    Hidden,
}

impl Printer<'_> {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn number(&mut self, number: u32) {
        self.put(itoa::Buffer::new().format(number));
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps < MOST_STEPS && self.text.len() <= LONGEST).then_some(())
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.step().filter(|()| self.depth < DEEPEST)?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// What a template parameter stands for. Any other node stands for itself.
    #[inline(always)]
    fn resolve(&mut self, at: At) -> Option<At> {
        if matches!(self.tree[at.id], Node::Parameter(_)) { self.look_up(at) } else { Some(at) }
    }

    fn look_up(&mut self, mut at: At) -> Option<At> {
        while let Node::Parameter(position) = self.tree[at.id] {
            self.lookups += 1;
            if matches!(at.scope, Scope::Lambda) {
                break;
            }
            self.step()?;
            at = self.argument(position, at.scope)?;
            if let (Node::Pack(items), Some(position)) = (self.tree[at.id], self.pack_position) {
                at.id = *self.tree[items].get(position)?;
            }
        }
        Some(at)
    }

    fn argument(&self, position: u32, scope: Scope) -> Option<At> {
        let Scope::Template(index) = scope else { return None };
        let (arguments, scope) = self.templates[index as usize];
        Some(At { id: *self.tree[arguments].get(position as usize)?, scope })
    }

    fn whole(&mut self, at: At) -> Option<()> {
        self.left(at)?;
        if self.has_right_halves { self.right(at) } else { Some(()) }
    }

    fn left(&mut self, at: At) -> Option<()> {
        let at = self.resolve(at)?;
        let Range { start, end } = self.printed[at.id.0 as usize];
        if start < end {
            self.text.extend_from_within(start as usize..end as usize);
            return self.step();
        }
        let start = self.text.len() as u32;
        let lookups = self.lookups;
        self.deeper(|printer| printer.first_left(at))?;
        if self.lookups == lookups {
            self.printed[at.id.0 as usize] = start..self.text.len() as u32;
        }
        Some(())
    }

    fn first_left(&mut self, at: At) -> Option<()> {
        match self.tree[at.id] {
            Node::Name(text) | Node::Word(text) => self.put(text),
            Node::Number(number) => self.number(number),
            Node::Scoped(scope, name) => {
                match self.tree[scope] {
                    Node::Function(name, signature) => _ = self.function(at.to(name), signature, ReturnType::Hidden)?,
                    _ => self.whole(at.to(scope))?,
                }
                self.put("::");
                self.whole(at.to(name))?;
            }
            Node::Template(name, arguments) => {
                self.whole(at.to(name))?;
                self.put(if self.text.ends_with('<') { " <" } else { "<" });
                self.list(arguments, at.scope)?;
                self.put(if self.text.ends_with('>') { " >" } else { ">" });
            }
            Node::Structor(prefix, class) => self.text.extend([prefix, class]),
            Node::Conversion(target) => {
                self.put("operator ");
                self.whole(at.to(target))?;
            }
            Node::Lambda(parameters, number) => {
                let lookups = self.lookups;
                self.put("{lambda(");
                self.list(parameters, Scope::Lambda)?;
                self.put(")#");
                self.number(number);
                self.put("}");
                self.lookups = lookups;
            }
            Node::Function(name, signature) => _ = self.function(at.to(name), signature, ReturnType::Shown)?,
            Node::Signature(signature) => self.return_type(at.to(signature.returns?))?,
            Node::Qualified(inner, qualifier) => {
                self.left(at.to(inner))?;
                // `T const` is no more constant if `T` is constant.
                if !self.text.ends_with(qualifier) {
                    self.put(qualifier);
                }
            }
            Node::Pointer(target, kind) => self.pointer(at.to(target), kind)?,
            Node::Array(element, _) => self.left(at.to(element))?,
            Node::Parameter(position) => {
                self.lookups += 1;
                self.put("auto:");
                self.number(position + 1);
            }
            Node::Pack(items) => self.list(items, at.scope)?,
            Node::Expansion(pattern) => self.expansion(at.to(pattern))?,
            Node::Literal(its_type, value) => self.literal(at.to(its_type), value)?,
            Node::Form(text, parts) => self.form(text, parts, at)?,
        }
        Some(())
    }

    fn right(&mut self, at: At) -> Option<()> {
        let at = self.resolve(at)?;
        match self.tree[at.id] {
            Node::Qualified(inner, _) => self.deeper(|printer| printer.right(at.to(inner))),
            Node::Pointer(target, kind) => {
                let (target, _) = self.collapse(at.to(target), kind)?;
                if self.opening(target)?.is_some() {
                    self.put(")");
                }
                self.deeper(|printer| printer.right(target))
            }
            Node::Array(element, length) => self.deeper(|printer| {
                printer.put(if printer.text.ends_with(']') { "[" } else { " [" });
                printer.whole(at.to(length))?;
                printer.put("]");
                printer.right(at.to(element))
            }),
            Node::Signature(signature) => self.deeper(|printer| {
                printer.parameters(&signature, at)?;
                printer.right(at.to(signature.returns?))
            }),
            _ => Some(()),
        }
    }

    /// Returns where the name stands.
    fn function(&mut self, name: At, signature: Id, return_type: ReturnType) -> Option<Range<usize>> {
        let tree = self.tree;
        let Node::Signature(parts) = tree[signature] else { return None };
        let mut name = name;
        let mut inside = name.to(signature);
        if let Node::Template(template, arguments) = tree[tree.unscoped(name.id)] {
            inside.scope = Scope::Template(self.templates.len() as u32);
            self.templates.push((arguments, name.scope));
            if matches!(tree[tree.unscoped(template)], Node::Conversion(_)) {
                name.scope = inside.scope;
            }
        }
        let returns = parts.returns.filter(|_| return_type == ReturnType::Shown).map(|id| inside.to(id));
        if let Some(returns) = returns {
            self.return_type(returns)?;
        }
        let start = self.text.len();
        self.whole(name)?;
        let end = self.text.len();
        self.parameters(&parts, inside)?;
        if let Some(returns) = returns {
            self.right(returns)?;
        }
        Some(start..end)
    }

    fn return_type(&mut self, at: At) -> Option<()> {
        self.left(at)?;
        if !self.text.ends_with("(*") && !self.text.ends_with("(&") {
            self.put(" ");
        }
        Some(())
    }

    fn parameters(&mut self, signature: &Signature, at: At) -> Option<()> {
        self.put("(");
        self.list(signature.parameters, at.scope)?;
        self.put(")");
        let (plain, reference) = signature.qualifiers.split_at(signature.qualifiers.trim_end_matches(['R', 'O']).len());
        self.text.extend(plain.bytes().rev().chain(reference.bytes()).map(qualifier));
        signature.exceptions.map_or(Some(()), |exceptions| self.whole(at.to(exceptions)))
    }

    fn list(&mut self, items: List, scope: Scope) -> Option<()> {
        let tree = self.tree;
        self.with_commas(tree[items].len(), |printer, position| printer.whole(At { id: tree[items][position], scope }))
    }

    /// An item that turns out to be an empty pack leaves no comma.
    fn with_commas(&mut self, count: usize, item: impl Fn(&mut Self, usize) -> Option<()>) -> Option<()> {
        let start = self.text.len();
        for position in 0..count {
            let before = self.text.len();
            if before > start {
                self.put(", ");
            }
            let after = self.text.len();
            item(self, position)?;
            if self.text.len() == after {
                self.text.truncate(before);
            }
        }
        Some(())
    }

    /// A reference to a reference is one reference, and `&&` only if both are.
    fn collapse(&mut self, target: At, mut kind: Pointer) -> Option<(At, Pointer)> {
        let mut target = self.resolve(target)?;
        while let (Pointer::Lvalue | Pointer::Rvalue, Node::Pointer(inner, own @ (Pointer::Lvalue | Pointer::Rvalue))) =
            (kind, self.tree[target.id])
        {
            self.step()?;
            if matches!(own, Pointer::Lvalue) {
                kind = own;
            }
            target = self.resolve(target.to(inner))?;
        }
        Some((target, kind))
    }

    /// What comes before the `*` of a pointer to a function or an array.
    fn opening(&mut self, mut target: At) -> Option<Option<&'static str>> {
        while let Node::Qualified(inner, _) = self.tree[target.id] {
            self.step()?;
            target = self.resolve(target.to(inner))?;
        }
        Some(match self.tree[target.id] {
            Node::Signature(_) => Some("("),
            Node::Array(..) => Some(" ("),
            _ => None,
        })
    }

    fn pointer(&mut self, at: At, kind: Pointer) -> Option<()> {
        let (target, kind) = self.collapse(at, kind)?;
        self.left(target)?;
        let opening = self.opening(target)?;
        match kind {
            Pointer::Plain => self.text.extend([opening.unwrap_or_default(), "*"]),
            Pointer::Lvalue => self.text.extend([opening.unwrap_or_default(), "&"]),
            Pointer::Rvalue => self.text.extend([opening.unwrap_or_default(), "&&"]),
            Pointer::Member(class) => {
                self.put(opening.unwrap_or(" "));
                self.whole(at.to(class))?;
                self.put("::*");
            }
        }
        Some(())
    }

    fn expansion(&mut self, pattern: At) -> Option<()> {
        self.lookups += 1;
        let Some(length) = self.pack_length(pattern) else {
            self.whole(pattern)?;
            self.put("...");
            return Some(());
        };
        let outer = self.pack_position;
        self.with_commas(length, |printer, position| {
            printer.pack_position = Some(position);
            printer.whole(pattern)
        })?;
        self.pack_position = outer;
        Some(())
    }

    /// The length of the first pack that a pattern refers to.
    fn pack_length(&mut self, at: At) -> Option<usize> {
        let tree = self.tree;
        let (own, more): ([Option<Id>; 2], &[Id]) = match tree[at.id] {
            Node::Parameter(position) => {
                let Node::Pack(items) = tree[self.argument(position, at.scope)?.id] else { return None };
                return Some(tree[items].len());
            }
            Node::Scoped(first, second) | Node::Array(first, second) => ([Some(first), Some(second)], &[]),
            Node::Pointer(target, Pointer::Member(class)) => ([Some(target), Some(class)], &[]),
            Node::Pointer(inner, _) | Node::Qualified(inner, _) | Node::Literal(inner, _) => ([Some(inner), None], &[]),
            Node::Template(name, arguments) => ([Some(name), None], &tree[arguments]),
            Node::Signature(signature) => ([signature.returns, None], &tree[signature.parameters]),
            Node::Pack(parts) | Node::Form(_, parts) => ([None, None], &tree[parts]),
            _ => return None,
        };
        for &part in own.iter().flatten().chain(more) {
            self.step()?;
            if let Some(length) = self.deeper(|printer| printer.pack_length(at.to(part))) {
                return Some(length);
            }
        }
        None
    }

    fn literal(&mut self, its_type: At, value: &str) -> Option<()> {
        let (sign, digits) = value.strip_prefix('n').map_or(("", value), |digits| ("-", digits));
        let name = if let Node::Word(name) = self.tree[its_type.id] { name } else { "" };
        match (name, value, super::super::literal_suffix(name)) {
            ("bool", "0", _) => self.put("false"),
            ("bool", "1", _) => self.put("true"),
            (_, _, Some(suffix)) => self.text.extend([sign, digits, suffix]),
            _ => {
                self.put("(");
                self.whole(its_type)?;
                // The value of a floating-point number is its bits, in hexadecimal.
                let is_bits = matches!(name, "float" | "double" | "long double" | "half");
                self.text.extend(if is_bits { [")[", value, "]"] } else { [")", sign, digits] });
            }
        }
        Some(())
    }

    fn form(&mut self, text: &str, parts: List, at: At) -> Option<()> {
        let tree = self.tree;
        let mut parts = tree[parts].iter();
        for character in text.chars() {
            if !matches!(character, '#' | '$') {
                self.text.push(character);
                continue;
            }
            let part = *parts.next()?;
            let is_plain = matches!(tree[part], Node::Name(_) | Node::Scoped(..) | Node::Form("{parm##}" | "{#}", _));
            let (opening, closing) = if character == '#' || is_plain { ("", "") } else { ("(", ")") };
            self.put(opening);
            self.whole(at.to(part))?;
            self.put(closing);
        }
        Some(())
    }
}
