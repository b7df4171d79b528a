//! Keys as people type them: `.args[2].name`, `.args[name=n].size`, `amdhsa.printf[+]`,
//! `amdpal.pipelines[0].registers[0x2e12]`.

use hsaco_note::{Path, Scope, Step, Type, Value};

use crate::support::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'k> {
    Name(&'k str),
    Index(usize),
}

/// Where a new item goes in its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Insertion {
    Last,
    Before(usize),
}

/// The first `[name=value]` of a key, and the text around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Selector<'k> {
    pub(super) list: &'k str,
    pub(super) name: &'k str,
    pub(super) value: &'k str,
    pub(super) rest: &'k str,
}

/// A key, split but not yet looked up: where its dots part names depends on the document.
#[derive(Debug)]
pub(super) struct TypedKey<'k> {
    pub(super) text: &'k str,
    tokens: Vec<Token<'k>>,
    pub(super) insertion: Option<Insertion>,
    /// Among the tokens, each selector stands as the index 0.
    pub(super) selector: Option<Selector<'k>>,
    /// What [`common`](Self::common) answers for the root, and for a kernel.
    common: [Option<(Path, Type)>; 2],
}

impl<'k> TypedKey<'k> {
    pub(super) fn parse(text: &'k str) -> Result<Self> {
        let invalid = |cause: &str| error!(Invalid, "{text:?} is not a key: {cause}");
        let (mut tokens, mut insertion, mut rest) = (Vec::new(), None, text);
        let mut selector = None;
        while !rest.is_empty() {
            if insertion.is_some() {
                return Err(invalid("nothing can follow [+]"));
            }
            let Some(inside) = rest.strip_prefix('[') else {
                let names = rest.trim_start_matches('.');
                let name;
                (name, rest) = names.split_at(names.find(['.', '[']).unwrap_or(names.len()));
                tokens.extend((!name.is_empty()).then_some(Token::Name(name)));
                continue;
            };
            let list = &text[..text.len() - rest.len()];
            let index;
            (index, rest) = inside.split_once(']').ok_or_else(|| invalid("a ] is missing"))?;
            if let Some((name, value)) = index.split_once('=') {
                let name = name.trim().trim_start_matches('.');
                if name.is_empty() {
                    return Err(invalid("a key is missing before ="));
                }
                selector.get_or_insert(Selector { list, name, value: value.trim(), rest });
                tokens.push(Token::Index(0));
                continue;
            }
            let number = |digits| {
                let number = Value::from_yaml(digits).ok().and_then(|number| usize::try_from(number.as_u64()?).ok());
                number.ok_or_else(|| invalid("brackets hold a number, KEY=VALUE to select items, or + to add an item"))
            };
            match index.trim().strip_prefix('+') {
                Some("") => insertion = Some(Insertion::Last),
                Some(digits) => insertion = Some(Insertion::Before(number(digits)?)),
                None => tokens.push(Token::Index(number(index)?)),
            }
        }
        let common = [Scope::Root, Scope::Kernel].map(|scope| common(&tokens, scope));
        if tokens.is_empty() {
            Err(invalid("it has no name"))
        } else {
            Ok(Self { text, tokens, insertion, selector, common })
        }
    }

    /// Whether it is a descriptor field, or a documented number or flag of a kernel.
    pub(super) fn is_figure(&self) -> bool {
        let is_number = |it: &(_, Type)| matches!(it.1, Type::Integer | Type::Integers(_) | Type::Boolean | Type::Flag);
        let is_own = self.text.starts_with('.') && self.tokens.len() == 1;
        self.field().is_some() || is_own && self.common(Scope::Kernel).is_some_and(is_number)
    }

    /// The key of a descriptor field, such as `rsrc1.priority`, or a directive of the assembler.
    pub(super) fn field(&self) -> Option<String> {
        match self.tokens[..] {
            [Token::Name(group @ ("kd" | "rsrc1" | "rsrc2" | "rsrc3")), Token::Name(name)] => {
                Some(format!("{group}.{}", name.to_ascii_lowercase()))
            }
            [Token::Name(name)] if name.starts_with(super::directive::PREFIX) => Some(format!(".{name}")),
            _ => None,
        }
    }

    /// Whether it is a whole list of kernels or pipelines, or an item of one.
    pub(super) fn can_move_kernels(&self) -> bool {
        let list = match &self.tokens[..] {
            [list @ .., Token::Index(_)] | list => list,
        };
        matches!(list, [.., Token::Name("kernels" | "Kernels" | "pipelines")])
    }

    /// The path under HSA's documented keys from the root or a kernel, and the type of its last key.
    pub(super) fn common(&self, scope: Scope) -> Option<&(Path, Type)> {
        self.common[usize::from(scope == Scope::Kernel)].as_ref()
    }

    /// A key of one name, as a format that translates its kernels would add it to the common ones.
    pub(super) fn added(&self) -> Option<Path> {
        let [Token::Name(name)] = self.tokens[..] else { return None };
        Some(Path::default().join(format!(".{name}").as_str()))
    }

    /// Whether the key starts with one that this map has.
    pub(super) fn starts_in(&self, map: &Value) -> bool {
        match self.tokens[0] {
            Token::Name("amdhsa" | "amdpal") => true,
            _ => existing_key(map, &self.tokens).is_some(),
        }
    }

    /// The path under the document's own keys, from `start`. Names that lead nowhere become new keys.
    pub(super) fn native(&self, document: &Value, start: &Path) -> Path {
        let (mut path, mut rest) = (start.clone(), &self.tokens[..]);
        let mut has_dots = self.text.starts_with('.');
        while let Some(token) = rest.first() {
            let here = document.at(&path).unwrap_or(&Value::Nil);
            if let Some(sibling) = here.entries().first().and_then(|entry| entry.0.as_str()) {
                has_dots = sibling.starts_with('.');
            }
            let step;
            (step, rest) = match (*token, existing_key(here, rest)) {
                (Token::Index(index), _) if matches!(here, Value::Map(_)) => {
                    (Step::Key((index as u64).into()), &rest[1..])
                }
                (Token::Index(index), _) => (index.into(), &rest[1..]),
                (_, Some((key, after))) => (key.into(), after),
                (Token::Name(group), None) => match rest.get(1) {
                    Some(Token::Name(name)) if path.steps().is_empty() => {
                        (format!("{group}.{name}").as_str().into(), &rest[2..])
                    }
                    _ => (format!("{}{group}", if has_dots { "." } else { "" }).as_str().into(), &rest[1..]),
                },
            };
            path = path.join(step);
        }
        path
    }
}

fn common(tokens: &[Token], scope: Scope) -> Option<(Path, Type)> {
    let (mut path, mut value_type, mut rest) = (Path::default(), Type::Maps(scope), tokens);
    let mut is_in_list = false;
    while let Some(token) = rest.first() {
        match (token, value_type) {
            (&Token::Index(index), _) if is_in_list => (path, rest, is_in_list) = (path.join(index), &rest[1..], false),
            (Token::Name(_), Type::Maps(scope)) if !is_in_list => {
                let (key, after) = scope.keys().iter().find_map(|key| Some((key, strip_name(rest, key.name())?)))?;
                (path, value_type, rest) = (path.join(key.name()), key.value_type(), after);
                is_in_list = matches!(value_type, Type::Maps(_) | Type::Integers(_) | Type::Texts);
            }
            _ => return None,
        }
    }
    Some((path, value_type))
}

/// The longest key of a map that the tokens start with, and the tokens after it.
fn existing_key<'v, 't, 'k>(map: &'v Value, tokens: &'t [Token<'k>]) -> Option<(&'v str, &'t [Token<'k>])> {
    let keys = map.entries().iter().filter_map(|entry| entry.0.as_str());
    keys.filter_map(|key| Some((key, strip_name(tokens, key)?))).min_by_key(|(_, after)| after.len())
}

fn strip_name<'t, 'k>(tokens: &'t [Token<'k>], key: &str) -> Option<&'t [Token<'k>]> {
    key.trim_start_matches('.').split('.').try_fold(tokens, |tokens, name| match tokens.split_first()? {
        (Token::Name(typed), rest) if *typed == name => Some(rest),
        _ => None,
    })
}
