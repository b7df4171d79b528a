//! The grammar of functions and their names.

use super::expressions::operator;
use super::parser::Parser;
use super::tree::{Id, List, Node, Signature};

/// A name, and the qualifiers of the member function that it may belong to.
pub(super) struct Named<'a> {
    pub(super) id: Id,
    qualifiers: &'a str,
}

/// The code, the class in full, and the name of its constructors.
const ABBREVIATIONS: [(&str, &str, &str); 6] = [
    ("a", "std::allocator", "allocator"),
    ("b", "std::basic_string", "basic_string"),
    ("s", "std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "basic_string"),
    ("i", "std::basic_istream<char, std::char_traits<char> >", "basic_istream"),
    ("o", "std::basic_ostream<char, std::char_traits<char> >", "basic_ostream"),
    ("d", "std::basic_iostream<char, std::char_traits<char> >", "basic_iostream"),
];

impl<'a> Parser<'a> {
    /// A function, a variable, or something that the compiler has made for one.
    pub(super) fn encoding(&mut self) -> Option<Id> {
        self.deeper(|parser| if matches!(parser.peek(0), b'T' | b'G') { parser.special() } else { parser.entity() })
    }

    fn entity(&mut self) -> Option<Id> {
        let Named { id: name, qualifiers } = self.name()?;
        let has_ended = |parser: &mut Self| matches!(parser.peek(0), 0 | b'E' | b'.' | b'Q');
        if has_ended(self) {
            return Some(name);
        }
        // Clang's attribute `enable_if` tells overloads apart, and is no part of their type.
        if self.eat("Ua9enable_if") {
            self.template_arguments()?;
        }
        let returns = if self.states_return_type(name) { Some(self.any_type()?) } else { None };
        let parameters = self.parameters(has_ended)?;
        self.constraint()?;
        let signature = self.add(Node::Signature(Signature { returns, parameters, qualifiers, exceptions: None }));
        Some(self.add(Node::Function(name, signature)))
    }

    fn states_return_type(&self, name: Id) -> bool {
        let tree = &self.tree;
        let Node::Template(template, _) = tree[tree.unscoped(name)] else { return false };
        !matches!(tree[tree.unscoped(template)], Node::Structor(..) | Node::Conversion(_))
    }

    /// A lone `void` stands for none.
    pub(super) fn parameters(&mut self, has_ended: impl Fn(&mut Self) -> bool) -> Option<List> {
        if !self.eat("v") && has_ended(self) {
            return None;
        }
        self.list(Self::any_type, has_ended)
    }

    fn special(&mut self) -> Option<Id> {
        let name = |parser: &mut Self| Some(parser.name()?.id);
        match self.take(2)? {
            // SYCL names a kernel after a type, with the symbol that the type's name would have on the host.
            "TS" => self.any_type(),
            "TV" => self.wrap("vtable for #", Self::any_type),
            "TT" => self.wrap("VTT for #", Self::any_type),
            "TI" => self.wrap("typeinfo for #", Self::any_type),
            "TA" => self.wrap("template parameter object for #", Self::template_argument),
            "TH" => self.wrap("TLS init function for #", name),
            "TW" => self.wrap("TLS wrapper function for #", name),
            "GV" => self.wrap("guard variable for #", name),
            "Th" => self.thunk("non-virtual thunk to #", 1),
            "Tv" => self.thunk("virtual thunk to #", 2),
            _ => None,
        }
    }

    fn thunk(&mut self, text: &'static str, offset_count: usize) -> Option<Id> {
        for _ in 0..offset_count {
            self.eat("n");
            self.digits();
            self.expect("_")?;
        }
        self.wrap(text, Self::encoding)
    }

    pub(super) fn name(&mut self) -> Option<Named<'a>> {
        if self.eat("N") {
            return self.nested_name();
        }
        if self.eat("Z") {
            return self.deeper(Self::local_name);
        }
        let is_known = self.peek(0) == b'S' && self.peek(1) != b't';
        let mut id = if is_known { self.substitution()? } else { self.unscoped_name()? };
        if self.peek(0) == b'I' {
            if !is_known {
                self.remember(id);
            }
            id = self.instance(id)?;
        }
        Some(Named { id, qualifiers: "" })
    }

    fn unscoped_name(&mut self) -> Option<Id> {
        let scope = self.eat("St").then(|| self.word("std"));
        let name = self.unqualified_name()?;
        Some(self.within(scope, name))
    }

    pub(super) fn within(&mut self, scope: Option<Id>, name: Id) -> Id {
        scope.map_or(name, |scope| self.add(Node::Scoped(scope, name)))
    }

    fn nested_name(&mut self) -> Option<Named<'a>> {
        let qualifiers = self.take_while(|byte| matches!(byte, b'r' | b'V' | b'K' | b'R' | b'O' | b'H'));
        let mut so_far = None;
        while !self.eat("E") {
            let id = match (self.peek(0), self.peek(1), so_far) {
                (b'S', _, None) => {
                    so_far = Some(if self.eat("St") { self.word("std") } else { self.substitution()? });
                    continue;
                }
                // It marks the variable that a lambda initialises.
                (b'M', _, Some(_)) => {
                    self.take(1)?;
                    continue;
                }
                (b'T', _, None) => self.template_parameter()?,
                (b'D', b't' | b'T', None) => self.decltype()?,
                (b'I', _, Some(template)) => self.instance(template)?,
                _ => {
                    let name = self.unqualified_name()?;
                    self.within(so_far, name)
                }
            };
            if self.peek(0) != b'E' {
                self.remember(id);
            }
            so_far = Some(id);
        }
        Some(Named { id: so_far?, qualifiers })
    }

    /// Something that is declared inside a function.
    fn local_name(&mut self) -> Option<Named<'a>> {
        let mut scope = self.encoding()?;
        self.expect("E")?;
        if self.eat("d") {
            let number = self.position(10)? + 1;
            let number = self.add(Node::Number(number));
            let hash = self.word("#");
            scope = self.form("#::{default arg##}", &[scope, hash, number]);
        }
        let inner =
            if self.eat("s") { Named { id: self.word("string literal"), qualifiers: "" } } else { self.name()? };
        self.discriminator();
        Some(Named { id: self.add(Node::Scoped(scope, inner.id)), ..inner })
    }

    /// It numbers the namesakes in one function, and is not printed.
    fn discriminator(&mut self) {
        if self.peek(0) == b'_' && self.peek(1).is_ascii_digit() {
            self.take(2);
        } else if self.peek(2).is_ascii_digit() && self.eat("__") {
            self.digits();
            self.eat("_");
        }
    }

    pub(super) fn unqualified_name(&mut self) -> Option<Id> {
        // `L` marks a static function.
        self.eat("L");
        let mut id = match (self.peek(0), self.peek(1)) {
            (b'1'..=b'9', _) => self.source_name()?,
            (b'C', b'1'..=b'5') => self.structor("")?,
            (b'D', b'0'..=b'5') => self.structor("~")?,
            (b'U', b't') => {
                self.take(2)?;
                let number = self.position(10)? + 1;
                let parts = [self.word("#"), self.add(Node::Number(number))];
                self.form("{unnamed type##}", &parts)
            }
            (b'U', b'l') => self.lambda()?,
            _ => self.operator_name()?,
        };
        while self.eat("B") {
            let tag = self.identifier()?;
            let tag = self.add(Node::Name(tag));
            id = self.form("#[abi:#]", &[id, tag]);
        }
        Some(id)
    }

    pub(super) fn identifier(&mut self) -> Option<&'a str> {
        let length = self.digits().parse().ok().filter(|&length| length > 0)?;
        self.take(length)
    }

    pub(super) fn source_name(&mut self) -> Option<Id> {
        let name = self.identifier()?;
        self.class_name = name;
        Some(self.add(Node::Name(if name.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { name })))
    }

    fn structor(&mut self, prefix: &'static str) -> Option<Id> {
        self.take(2)?;
        Some(self.add(Node::Structor(prefix, self.class_name)))
    }

    fn lambda(&mut self) -> Option<Id> {
        self.take(2)?;
        while self.declares_parameter() {
            self.parameter_declaration()?;
        }
        self.constraint()?;
        let parameters = self.parameters(|parser| matches!(parser.peek(0), b'E' | b'Q'))?;
        self.constraint()?;
        self.expect("E")?;
        let number = self.position(10)? + 1;
        Some(self.add(Node::Lambda(parameters, number)))
    }

    fn operator_name(&mut self) -> Option<Id> {
        match self.take(2)? {
            "cv" => {
                // Template arguments after a parameter are the operator's own.
                let target = if self.peek(0) == b'T' {
                    let parameter = self.template_parameter()?;
                    self.remember(parameter)
                } else {
                    self.any_type()?
                };
                Some(self.add(Node::Conversion(target)))
            }
            "li" => self.wrap("operator\"\" #", Self::source_name),
            code => {
                let symbol = operator(code)?.symbol;
                let text = if symbol.starts_with(char::is_alphabetic) { "operator #" } else { "operator#" };
                let symbol = self.word(symbol);
                Some(self.form(text, &[symbol]))
            }
        }
    }

    pub(super) fn substitution(&mut self) -> Option<Id> {
        self.expect("S")?;
        if self.peek(0).is_ascii_lowercase() {
            let code = self.take(1)?;
            let &(_, class, own_name) = ABBREVIATIONS.iter().find(|row| row.0 == code)?;
            self.class_name = own_name;
            return Some(self.word(class));
        }
        let position = self.position(36)?;
        self.substitutions.get(position as usize).copied()
    }
}
