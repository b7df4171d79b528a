//! The parser's state, and the steps that all rules of the grammar share.

use super::tree::{Id, List, Node, Tree};

/// Real names nest a quarter as deep.
const DEEPEST: u32 = 192;
/// What is longer could not be printed either.
const LONGEST: usize = 64 << 10;

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) tree: Tree<'a>,
    /// What `S_`, `S0_` and so on stand for.
    pub(super) substitutions: Vec<Id>,
    /// The latest identifier outside template arguments, which is the name of a constructor that follows.
    pub(super) class_name: &'a str,
    /// The items of the lists that have not ended yet.
    pending: Vec<Id>,
    depth: u32,
}

pub(super) fn parse(mangled: &str) -> Option<Tree<'_>> {
    let rest = mangled.strip_prefix("_Z").filter(|rest| rest.len() <= LONGEST)?;
    let room = rest.len() / 2;
    let tree = Tree { nodes: Vec::with_capacity(room), items: Vec::with_capacity(room), root: Id(0), suffix: "" };
    let mut parser = Parser {
        rest,
        tree,
        substitutions: Vec::with_capacity(64),
        class_name: "",
        pending: Vec::with_capacity(64),
        depth: 0,
    };
    let root = parser.encoding()?;
    let suffix = parser.rest;
    (suffix.is_empty() || suffix.starts_with('.')).then_some(Tree { root, suffix, ..parser.tree })
}

impl<'a> Parser<'a> {
    /// 0 past the end.
    pub(super) fn peek(&self, ahead: usize) -> u8 {
        self.rest.as_bytes().get(ahead).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn eat(&mut self, code: &str) -> bool {
        self.rest.strip_prefix(code).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    pub(super) fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    /// The test must hold only for ASCII.
    pub(super) fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(test).count()).unwrap_or_default()
    }

    pub(super) fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    /// The position that `_`, `0_`, `1_` and so on stand for. Positions beyond the longest name are refused.
    pub(super) fn position(&mut self, radix: u32) -> Option<u32> {
        let digits = self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        self.expect("_")?;
        if digits.is_empty() {
            return Some(0);
        }
        Some(u32::from(u16::from_str_radix(digits, radix).ok()?) + 1)
    }

    pub(super) fn add(&mut self, node: Node<'a>) -> Id {
        self.tree.nodes.push(node);
        Id(self.tree.nodes.len() as u32 - 1)
    }

    pub(super) fn word(&mut self, text: &'static str) -> Id {
        self.add(Node::Word(text))
    }

    pub(super) fn form(&mut self, text: &'static str, parts: &[Id]) -> Id {
        let start = self.tree.items.len() as u32;
        self.tree.items.extend(parts);
        self.add(Node::Form(text, List { start, end: self.tree.items.len() as u32 }))
    }

    /// A form around what one rule reads.
    pub(super) fn wrap(&mut self, text: &'static str, rule: fn(&mut Self) -> Option<Id>) -> Option<Id> {
        let inner = rule(self)?;
        Some(self.form(text, &[inner]))
    }

    /// Lets a later `S` refer to a node.
    pub(super) fn remember(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }

    pub(super) fn list(
        &mut self,
        item: impl Fn(&mut Self) -> Option<Id>,
        has_ended: impl Fn(&mut Self) -> bool,
    ) -> Option<List> {
        let first = self.pending.len();
        while !has_ended(self) {
            let id = item(self)?;
            self.pending.push(id);
        }
        let start = self.tree.items.len() as u32;
        self.tree.items.extend(self.pending.drain(first..));
        Some(List { start, end: self.tree.items.len() as u32 })
    }

    /// The items up to `end`, as one node that prints them with commas.
    pub(super) fn pack(&mut self, item: fn(&mut Self) -> Option<Id>, end: &str) -> Option<Id> {
        let items = self.list(item, |parser| parser.eat(end))?;
        Some(self.add(Node::Pack(items)))
    }

    /// Every cycle of the grammar passes through here, which bounds the stack.
    pub(super) fn deeper<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == DEEPEST {
            return None;
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}
