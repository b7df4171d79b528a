//! Conditions on a kernel's row: `occupancy<4 && wavefront_size==64`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use hsaco_note::Value;
use hsaco_target::{Feature, Limit, Processor, TargetId};

use super::kernel::Home;
use super::{Cell, Field, KernelRow, Kind, possible};
use crate::files::{Files, NameTest};
use crate::object::launch::Origin;
use crate::support::error::{Error, Result, bail, ensure, error};
use crate::support::message::{list, nearest};
use crate::support::names::{Pattern, Query};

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

/// A test of a kernel's [fields](Field), which parses from text such as `occupancy<4 && wavefront_size==64`.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Any(Vec<Node>),
    All(Vec<Node>),
    Not(Box<Node>),
    /// Neither null, 0 nor false.
    Set(Field),
    Compare(Field, &'static [Ordering], Operand),
    /// Whether it holds for text that the glob matches, or for text that it does not.
    Glob(Field, Pattern, bool),
    /// The same for the field `name`, which has many spellings.
    Name(Field, Box<NameTest>, bool),
}

#[derive(Clone, Debug)]
enum Operand {
    Field(Field),
    Constant(Cell<'static>),
    /// Equal to every target that has this processor and the features that are stated.
    Target(TargetId),
}

impl Condition {
    /// Whether a kernel meets it. A comparison with an absent value does not hold.
    pub fn holds(&self, kernel: &KernelRow<'_>) -> bool {
        self.root.holds(kernel)
    }

    /// The fields that it looks at.
    pub fn fields(&self) -> Vec<Field> {
        self.root.fields()
    }

    /// As [`holds`](Self::holds), but `None` where the answer depends on what is not known of the kernel.
    pub(crate) fn decision(&self, kernel: &KernelRow) -> Option<bool> {
        self.root.decision(kernel)
    }

    /// Says which names in the conditions mean no selected kernel.
    pub(crate) fn remark_on_names(conditions: &[Self], files: &Files) -> Result<()> {
        NameTest::remark_on_unmatched(files, conditions.iter().flat_map(|it| it.root.names()).collect())
    }
}

impl Node {
    fn comparison(field: Field, orders: &'static [Ordering], operand: Operand) -> Self {
        match operand {
            Operand::Constant(Cell::Text(text)) if field.name() == "name" && tests_equality(orders) => {
                Self::Name(field, NameTest::Whole(Query::without_globs(&text)).into(), orders == [Ordering::Equal])
            }
            _ => Self::Compare(field, orders, operand),
        }
    }

    fn names(&self) -> Vec<&NameTest> {
        match self {
            Self::Any(nodes) | Self::All(nodes) => nodes.iter().flat_map(Self::names).collect(),
            Self::Not(node) => node.names(),
            Self::Name(_, test, _) => vec![test],
            Self::Set(_) | Self::Compare(..) | Self::Glob(..) => Vec::new(),
        }
    }

    fn fields(&self) -> Vec<Field> {
        match self {
            Self::Any(nodes) | Self::All(nodes) => nodes.iter().flat_map(Self::fields).collect(),
            Self::Not(node) => node.fields(),
            Self::Compare(field, _, Operand::Field(other)) => vec![*field, *other],
            Self::Set(field) | Self::Compare(field, ..) | Self::Glob(field, ..) | Self::Name(field, ..) => vec![*field],
        }
    }

    fn holds(&self, kernel: &KernelRow) -> bool {
        match self {
            Self::Any(nodes) => nodes.iter().any(|node| node.holds(kernel)),
            Self::All(nodes) => nodes.iter().all(|node| node.holds(kernel)),
            Self::Not(node) => !node.holds(kernel),
            Self::Set(field) => kernel.get(*field).is_set(),
            Self::Glob(field, pattern, wanted) => {
                let is_any = |texts: Vec<&str>| texts.iter().any(|text| glob_matches(*field, pattern, text));
                kernel.get(*field).texts().is_some_and(|texts| is_any(texts) == *wanted)
            }
            Self::Name(_, test, wanted) => is_named(kernel, test) == *wanted,
            Self::Compare(field, orders, Operand::Constant(Cell::Null)) => {
                (kernel.get(*field) == Cell::Null) == orders.contains(&Ordering::Equal)
            }
            Self::Compare(field, orders, operand) => {
                let order = match operand {
                    Operand::Field(other) => kernel.get(*field).compare(&kernel.get(*other)),
                    Operand::Constant(constant) => kernel.get(*field).compare(constant),
                    Operand::Target(wanted) => compare_targets(&kernel.get(*field), wanted),
                };
                order.is_some_and(|order| orders.contains(&order))
            }
        }
    }

    fn decision(&self, kernel: &KernelRow) -> Option<bool> {
        // One part that has this answer settles the whole.
        let settled_by = |nodes: &[Self], answer: bool| {
            let decisions: Vec<_> = nodes.iter().map(|node| node.decision(kernel)).collect();
            if decisions.contains(&Some(answer)) {
                Some(answer)
            } else {
                (!decisions.contains(&None)).then_some(!answer)
            }
        };
        match self {
            Self::Any(nodes) => settled_by(nodes, true),
            Self::All(nodes) => settled_by(nodes, false),
            Self::Not(node) => node.decision(kernel).map(|answer| !answer),
            Self::Compare(_, _, Operand::Constant(Cell::Null)) => Some(self.holds(kernel)),
            // A key that is not documented may hold a value of any type.
            Self::Compare(field, _, Operand::Constant(constant)) if kernel.get(*field).clashes_with(constant) => None,
            _ if self.fields().into_iter().all(|field| kernel.doubt(field, &kernel.get(field)).is_none()) => {
                Some(self.holds(kernel))
            }
            Self::Set(field) => decide(range(kernel, *field)?, &[Ordering::Greater], 0..=0),
            Self::Compare(field, orders, Operand::Field(other)) => {
                decide(range(kernel, *field)?, orders, range(kernel, *other)?)
            }
            Self::Compare(field, orders, Operand::Constant(Cell::Number(number))) => {
                decide(range(kernel, *field)?, orders, *number..=*number)
            }
            Self::Compare(..) | Self::Glob(..) | Self::Name(..) => None,
        }
    }
}

fn range(kernel: &KernelRow, field: Field) -> Option<RangeInclusive<u64>> {
    Some(possible(kernel.get(field).as_u64()?, kernel.bound(field)))
}

/// Whether a number of the left range stands in one of the `orders` to one of the right, if that is so for all or none.
fn decide(left: RangeInclusive<u64>, orders: &[Ordering], right: RangeInclusive<u64>) -> Option<bool> {
    let least = left.start().cmp(right.end());
    let most = left.end().cmp(right.start());
    let all = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
    let mut answers = all.filter(|order| (least..=most).contains(order)).map(|order| orders.contains(&order));
    let first = answers.next()?;
    answers.all(|answer| answer == first).then_some(first)
}

/// A target matches also by its processor, as in a selection.
fn glob_matches(field: Field, pattern: &Pattern, text: &str) -> bool {
    let processor = text.split_once(':').filter(|_| field.name() == "target").map(|(processor, _)| processor);
    pattern.matches(text) || processor.is_some_and(|processor| pattern.matches(processor))
}

fn is_named(kernel: &KernelRow, test: &NameTest) -> bool {
    let name = kernel.kernel().name();
    match kernel.home {
        Home::Walked(object) => test.means(name, Some(object.files())),
        Home::Kept(_) => test.means(name, None),
    }
}

fn compare_targets(cell: &Cell, wanted: &TargetId) -> Option<Ordering> {
    let Cell::Text(text) = cell else { return None };
    let Ok(target) = text.parse::<TargetId>() else { return Some(Ordering::Greater) };
    let or_own = |wanted: Feature, own| if wanted.is_stated() { wanted } else { own };
    let (xnack, sramecc) = (or_own(wanted.xnack(), target.xnack()), or_own(wanted.sramecc(), target.sramecc()));
    Some(target.cmp(&wanted.clone().with_xnack(xnack).with_sramecc(sramecc)))
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text.trim() };
        let root = parser.any(0)?;
        ensure!(parser.rest.is_empty(), Invalid, "expected && or || before {:?}", parser.rest);
        Ok(Self { text: text.into(), root })
    }
}

impl fmt::Display for Condition {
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

    /// The text up to white space or one of the `ends`.
    fn word(&mut self, ends: &str) -> &'t str {
        self.take(self.rest.find(|c: char| c.is_whitespace() || ends.contains(c)).unwrap_or(self.rest.len()))
    }

    /// A word, or text between one of these pairs, with the pair.
    fn value(&mut self, pairs: &[(char, char)]) -> Result<&'t str> {
        let text = match pairs.iter().find(|pair| self.rest.starts_with(pair.0)) {
            Some(&(_, closer)) => {
                self.take(self.rest[1..].find(closer).ok_or_else(|| error!(Invalid, "a {closer} is missing"))? + 2)
            }
            None => self.word("=!<>&|()"),
        };
        ensure!(!text.is_empty(), Invalid, "a value is missing");
        Ok(text)
    }

    fn glob(&mut self, field: Field) -> Result<Pattern> {
        ensure!(
            matches!(field.kind(), Kind::Word | Kind::Path | Kind::Name | Kind::Any),
            Invalid,
            "a glob matches only text"
        );
        let text = self.value(&[('"', '"'), ('\'', '\'')])?;
        let is_quoted = text.starts_with(['"', '\'']);
        ensure!(is_quoted || !self.rest.starts_with(['<', '>', '(', '!']), Invalid, "put the glob in quotes");
        let text = if is_quoted { &text[1..text.len() - 1] } else { text };
        // A signature that is cut off may leave a lambda's brace open.
        if text.contains("{lambda") { Ok(Pattern::new(text)) } else { Pattern::strict(text) }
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
        ensure!(depth < MAX_DEPTH, Invalid, "the expression nests more than {MAX_DEPTH} levels deep");
        if self.eat("!") {
            return Ok(Node::Not(self.term(depth + 1)?.into()));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            ensure!(self.eat(")"), Invalid, "a ) is missing");
            return Ok(inner);
        }
        let name = self.word("=!<>&|()~");
        ensure!(!name.is_empty(), Invalid, "expected a field such as vgpr_count before {:?}", self.rest);
        let field = name.parse()?;
        if let Some(operator) = ["~", "!~"].into_iter().find(|operator| self.eat(operator)) {
            let pattern = self.glob(field).map_err(|error| error.at(format_args!("after {name}{operator}")))?;
            let wanted = operator == "~";
            return Ok(match field.name() {
                "name" => Node::Name(field, NameTest::Like(Query::new(pattern.text())).into(), wanted),
                _ => Node::Glob(field, pattern, wanted),
            });
        }
        match OPERATORS.iter().find(|(operator, _)| self.eat(operator)) {
            Some((operator, orders)) => {
                let operand = self.operand(field).and_then(|it| expect_possible(field, orders, &it).map(|()| it));
                Ok(Node::comparison(
                    field,
                    orders,
                    operand.map_err(|error| error.at(format_args!("after {name}{operator}")))?,
                ))
            }
            None => Ok(Node::Set(field)),
        }
    }

    /// A value that the field can never have is refused: a gate on it would pass for ever.
    fn operand(&mut self, field: Field) -> Result<Operand> {
        let text = self.value(&[('"', '"'), ('\'', '\''), ('[', ']')])?;
        let cell = match (field.kind(), Value::from_yaml(text).unwrap_or_default()) {
            _ if text == "null" => Cell::Null,
            (Kind::Number, Value::Int(number @ 0..)) => Cell::Number(number as u64),
            (Kind::Number, _) if text.trim_start_matches('.').starts_with(char::is_alphabetic) => {
                let other: Field = text.parse()?;
                ensure!(other.kind() == Kind::Number, Invalid, "{text} is not a number");
                return Ok(Operand::Field(other));
            }
            (Kind::Number, _) => bail!(Invalid, "{text} is not a whole number"),
            (Kind::Fraction, _) => Cell::fraction(text)?,
            (Kind::Any, _) if field.key().is_none() => bail!(Invalid, "it is a list: look for an item with {field}~"),
            (Kind::Any, value @ (Value::Int(_) | Value::Float(_) | Value::Bool(_) | Value::Array(_))) => value.into(),
            (Kind::Flag, Value::Bool(flag)) => Cell::Bool(flag),
            (Kind::Flag, Value::Int(number @ (0 | 1))) => Cell::Bool(number == 1),
            (Kind::Flag, _) => bail!(Invalid, "{text} is neither true nor false"),
            (Kind::Size, value) => {
                Cell::Size(size(value).ok_or_else(|| error!(Invalid, "expected a size such as [64,1,1]"))?)
            }
            (Kind::Step, _) => bail!(Invalid, "it can only be compared with null"),
            _ if text.starts_with(['"', '\'']) => return text_operand(field, &text[1..text.len() - 1], true),
            _ if text.contains(['*', '?']) => {
                bail!(
                    Invalid,
                    "a comparison has no globs: write {field}~{}, or quote the text",
                    text.trim_start_matches('~')
                )
            }
            _ => return text_operand(field, text, false),
        };
        Ok(Operand::Constant(cell))
    }
}

fn size(value: Value) -> Option<[u64; 3]> {
    let Value::Array(items) = value else { return None };
    items.iter().map(Value::as_u64).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Quotes say that a processor which we do not know is meant as it is spelt.
fn text_operand(field: Field, text: &str, is_quoted: bool) -> Result<Operand> {
    let limits = LIMITS.map(Limit::name);
    match field.name() {
        "target" => {
            let target: TargetId = text.parse()?;
            target.validate()?;
            if target.processor().is_none() && target.name().starts_with("gfx") && !is_quoted {
                let names = Processor::all().iter().map(|processor| -> &str { processor.name() });
                bail!(
                    Invalid,
                    "{} is not a known processor{}",
                    target.name(),
                    nearest(target.name(), names, "quote it if it is meant")
                );
            }
            Ok(Operand::Target(target))
        }
        "occupancy_limit" if !limits.contains(&text) => bail!(Invalid, "{text} is none of {}", limits.join(", ")),
        "dynamic_lds_source" if !Origin::NAMES.contains(&text) => {
            bail!(Invalid, "{text} is none of {}", list(Origin::NAMES))
        }
        _ => Ok(Operand::Constant(text.to_owned().into())),
    }
}

fn tests_equality(orders: &[Ordering]) -> bool {
    orders.contains(&Ordering::Less) == orders.contains(&Ordering::Greater)
}

/// Fails on a comparison that holds for no kernel at all, or that tests for a value which the field never has.
fn expect_possible(field: Field, orders: &[Ordering], operand: &Operand) -> Result<()> {
    let tests_equality = tests_equality(orders);
    let constant = match operand {
        Operand::Constant(Cell::Null) if !tests_equality => bail!(Invalid, "null can only be compared with == or !="),
        Operand::Field(other) if *other == field => bail!(Invalid, "a field cannot be compared with itself"),
        Operand::Constant(Cell::Number(number)) => *number,
        Operand::Constant(Cell::Bool(flag)) => (*flag).into(),
        _ => return Ok(()),
    };
    let can_hold =
        |value: &u64| if tests_equality { *value == constant } else { orders.contains(&value.cmp(&constant)) };
    match field.choices() {
        [] => ensure!([0, constant, u64::MAX].iter().any(can_hold), Invalid, "no number is below 0"),
        choices => ensure!(choices.iter().any(can_hold), Invalid, "it is always one of {}", list(choices)),
    }
    Ok(())
}
