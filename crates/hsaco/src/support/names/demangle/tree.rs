//! A parsed name. A back reference is one more edge to a node, so the tree is never larger than the name.

use std::ops::Index;

#[derive(Clone, Copy)]
pub(super) struct Id(pub(super) u32);

/// Some nodes in a row: a range of [`Tree::items`].
#[derive(Clone, Copy)]
pub(super) struct List {
    pub(super) start: u32,
    pub(super) end: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    /// An identifier, or a number.
    Name(&'a str),
    /// A built-in type, or other text of our own.
    Word(&'static str),
    Number(u32),
    /// `scope::name`.
    Scoped(Id, Id),
    /// `name<arguments>`.
    Template(Id, List),
    /// A constructor or a destructor: `` or `~`, and the name of the class.
    Structor(&'static str, &'a str),
    /// `operator int`.
    Conversion(Id),
    /// Its parameters, and its number among those with the same parameters.
    Lambda(List, u32),
    /// A name and its [`Signature`].
    Function(Id, Id),
    Signature(Signature<'a>),
    /// A type and ` const` or the like.
    Qualified(Id, &'static str),
    Pointer(Id, Pointer),
    /// The type of an element, and the length.
    Array(Id, Id),
    /// A template parameter by position. What it stands for depends on the function in which it is printed.
    Parameter(u32),
    Pack(List),
    /// A pattern that is repeated for each item of the pack in it.
    Expansion(Id),
    /// A type, and a value as it is mangled.
    Literal(Id, &'a str),
    /// Text in which each `#` stands for the next node, and each `$` for the next as an operand, in parentheses.
    Form(&'static str, List),
}

#[derive(Clone, Copy)]
pub(super) struct Signature<'a> {
    pub(super) returns: Option<Id>,
    pub(super) parameters: List,
    /// As they are mangled: some of `rVK`, and `R` or `O`.
    pub(super) qualifiers: &'a str,
    pub(super) exceptions: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Pointer {
    Plain,
    Lvalue,
    Rvalue,
    /// To a member of this class.
    Member(Id),
}

pub(super) struct Tree<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) items: Vec<Id>,
    pub(super) root: Id,
    /// What a compiler has appended, such as `.intern.1a2b`.
    pub(super) suffix: &'a str,
}

impl<'a> Index<Id> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }
}

impl Index<List> for Tree<'_> {
    type Output = [Id];

    fn index(&self, list: List) -> &[Id] {
        &self.items[list.start as usize..list.end as usize]
    }
}

impl Tree<'_> {
    /// The last part of a name that has scopes.
    pub(super) fn unscoped(&self, mut name: Id) -> Id {
        while let Node::Scoped(_, inner) = self[name] {
            name = inner;
        }
        name
    }
}
