//! Conditions on a kernel's row: `occupancy<4 && wavefront_size==64`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use hsaco::note::Value;
use hsaco::target::{Feature, Limit, TargetId};

use crate::kernel_row::{self, FIELDS};
use crate::output::{Cell, Column, Kind};

const MAX_DEPTH: usize = 64;
const LIMITS: [Limit; 5] = [Limit::Hardware, Limit::Workgroup, Limit::Lds, Limit::Vgpr, Limit::Sgpr];

/// Each operator with the orders that satisfy it. One that starts another comes after it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
];

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Any(Vec<Node>),
    All(Vec<Node>),
    Not(Box<Node>),
    /// Neither null, 0 nor false.
    Set(usize),
    Compare(usize, &'static [Ordering], Operand),
}

#[derive(Clone, Debug)]
enum Operand {
    Field(usize),
    Constant(Cell<'static>),
    /// Equal to every target that has this processor and the features that are stated.
    Target(TargetId),
}

impl Expression {
    /// `get` gives the value of a field, by its position in [`FIELDS`].
    pub(crate) fn holds<'a>(&self, get: &impl Fn(usize) -> Cell<'a>) -> bool {
        self.root.holds(get)
    }

    /// The fields that it looks at.
    pub(crate) fn fields(&self) -> Vec<usize> {
        self.root.fields()
    }
}

impl Node {
    fn fields(&self) -> Vec<usize> {
        match self {
            Self::Any(nodes) | Self::All(nodes) => nodes.iter().flat_map(Self::fields).collect(),
            Self::Not(node) => node.fields(),
            Self::Compare(field, _, Operand::Field(other)) => vec![*field, *other],
            Self::Set(field) | Self::Compare(field, ..) => vec![*field],
        }
    }

    fn holds<'a>(&self, get: &impl Fn(usize) -> Cell<'a>) -> bool {
        match self {
            Self::Any(nodes) => nodes.iter().any(|node| node.holds(get)),
            Self::All(nodes) => nodes.iter().all(|node| node.holds(get)),
            Self::Not(node) => !node.holds(get),
            Self::Set(field) => !matches!(get(*field), Cell::Null | Cell::Bool(false) | Cell::Number(0)),
            Self::Compare(field, orders, Operand::Constant(Cell::Null)) => {
                (get(*field) == Cell::Null) == orders.contains(&Ordering::Equal)
            }
            Self::Compare(field, orders, operand) => {
                let order = match operand {
                    Operand::Field(other) => get(*field).compare(&get(*other)),
                    Operand::Constant(constant) => get(*field).compare(constant),
                    Operand::Target(wanted) => compare_targets(&get(*field), wanted),
                };
                order.is_some_and(|order| orders.contains(&order))
            }
        }
    }
}

fn compare_targets(cell: &Cell, wanted: &TargetId) -> Option<Ordering> {
    let Cell::Text(text) = cell else { return None };
    let Ok(target) = text.parse::<TargetId>() else { return Some(Ordering::Greater) };
    let or_own = |wanted: Feature, own| if wanted.is_stated() { wanted } else { own };
    let (xnack, sramecc) = (or_own(wanted.xnack(), target.xnack()), or_own(wanted.sramecc(), target.sramecc()));
    Some(target.cmp(&wanted.clone().with_xnack(xnack).with_sramecc(sramecc)))
}

impl FromStr for Expression {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text.trim() };
        let root = parser.any(0)?;
        ensure!(parser.rest.is_empty(), "expected && or || before {:?}", parser.rest);
        Ok(Self { text: text.into(), root })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

struct Parser<'t> {
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn word(&mut self) -> &'t str {
        self.take(self.rest.find(|c: char| c.is_whitespace() || "=!<>&|()".contains(c)).unwrap_or(self.rest.len()))
    }

    fn list(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<Node>) -> Result<Vec<Node>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn any(&mut self, depth: usize) -> Result<Node> {
        self.list("||", |parser| parser.list("&&", |parser| parser.term(depth)).map(Node::All)).map(Node::Any)
    }

    fn term(&mut self, depth: usize) -> Result<Node> {
        ensure!(depth < MAX_DEPTH, "the expression nests more than {MAX_DEPTH} levels deep");
        if self.eat("!") {
            return Ok(Node::Not(self.term(depth + 1)?.into()));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            ensure!(self.eat(")"), "a ) is missing");
            return Ok(inner);
        }
        let name = self.word();
        ensure!(!name.is_empty(), "expected a field such as vgpr_count before {:?}", self.rest);
        let field = kernel_row::find(name)?;
        match OPERATORS.iter().find(|(operator, _)| self.eat(operator)) {
            Some((operator, orders)) => {
                let operand = self.operand(field).with_context(|| format!("after {name}{operator}"));
                Ok(Node::Compare(field, orders, operand.map_err(|error| anyhow::anyhow!("{error:#}"))?))
            }
            None => Ok(Node::Set(field)),
        }
    }

    /// A value that the field can never have is refused: a gate on it would pass for ever.
    fn operand(&mut self, field: usize) -> Result<Operand> {
        let Column { name, kind, .. } = FIELDS[field].column;
        let closer = [('"', '"'), ('\'', '\''), ('[', ']')].into_iter().find(|pair| self.rest.starts_with(pair.0));
        let text = match closer {
            Some((_, closer)) => {
                self.take(self.rest[1..].find(closer).with_context(|| format!("a {closer} is missing"))? + 2)
            }
            None => self.word(),
        };
        ensure!(!text.is_empty(), "a value is missing");
        let cell = match (kind, Value::from_yaml(text).unwrap_or_default()) {
            _ if text == "null" => Cell::Null,
            (Kind::Number, Value::Int(number @ 0..)) => Cell::Number(number as u64),
            (Kind::Number, _) if text.starts_with(char::is_alphabetic) => {
                let other = kernel_row::find(text)?;
                ensure!(FIELDS[other].column.kind == Kind::Number, "{text} is not a number");
                return Ok(Operand::Field(other));
            }
            (Kind::Number, _) => bail!("{text} is not a whole number"),
            (Kind::Flag, Value::Bool(flag)) => Cell::Bool(flag),
            (Kind::Flag, Value::Int(number @ (0 | 1))) => Cell::Bool(number == 1),
            (Kind::Flag, _) => bail!("{text} is neither true nor false"),
            (_, value) if name == "reqd_workgroup_size" => {
                Cell::Size(size(value).context("expected a size such as [64,1,1]")?)
            }
            _ if name == "occupancy_step" => bail!("it can only be compared with null"),
            _ if text.starts_with(['"', '\'']) => return text_operand(name, &text[1..text.len() - 1]),
            _ if text.contains(['*', '?']) => {
                bail!("a condition has no globs: select with -k or -t, or quote the text")
            }
            _ => return text_operand(name, text),
        };
        Ok(Operand::Constant(cell))
    }
}

fn size(value: Value) -> Option<[u64; 3]> {
    let Value::Array(items) = value else { return None };
    items.iter().map(Value::as_u64).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn text_operand(field: &str, text: &str) -> Result<Operand> {
    let limits = LIMITS.map(Limit::name);
    match field {
        "target" => Ok(Operand::Target(text.parse()?)),
        "occupancy_limit" if !limits.contains(&text) => bail!("{text} is none of {}", limits.join(", ")),
        _ => Ok(Operand::Constant(text.to_owned().into())),
    }
}
