//! The grammar of types and template arguments.

use super::parser::Parser;
use super::tree::{Id, List, Node, Pointer, Signature};

/// The name of a built-in type, and the length of its code.
fn builtin(first: u8, second: u8) -> Option<(&'static str, usize)> {
    let name = match (first, second) {
        (b'v', _) => "void",
        (b'w', _) => "wchar_t",
        (b'b', _) => "bool",
        (b'c', _) => "char",
        (b'a', _) => "signed char",
        (b'h', _) => "unsigned char",
        (b's', _) => "short",
        (b't', _) => "unsigned short",
        (b'i', _) => "int",
        (b'j', _) => "unsigned int",
        (b'l', _) => "long",
        (b'm', _) => "unsigned long",
        (b'x', _) => "long long",
        (b'y', _) => "unsigned long long",
        (b'n', _) => "__int128",
        (b'o', _) => "unsigned __int128",
        (b'f', _) => "float",
        (b'd', _) => "double",
        (b'e', _) => "long double",
        (b'g', _) => "__float128",
        (b'z', _) => "...",
        (b'D', b'f') => "decimal32",
        (b'D', b'd') => "decimal64",
        (b'D', b'e') => "decimal128",
        (b'D', b'h') => "half",
        (b'D', b'u') => "char8_t",
        (b'D', b's') => "char16_t",
        (b'D', b'i') => "char32_t",
        (b'D', b'a') => "auto",
        (b'D', b'c') => "decltype(auto)",
        (b'D', b'n') => "decltype(nullptr)",
        _ => return None,
    };
    Some((name, if first == b'D' { 2 } else { 1 }))
}

impl<'a> Parser<'a> {
    pub(super) fn any_type(&mut self) -> Option<Id> {
        match builtin(self.peek(0), self.peek(1)) {
            Some((name, length)) => self.take(length).map(|_| self.word(name)),
            None => self.deeper(Self::compound_type),
        }
    }

    fn compound_type(&mut self) -> Option<Id> {
        let id = match (self.peek(0), self.peek(1)) {
            // A back reference and a built-in type are not remembered.
            (b'S', second) if second != b't' => {
                let known = self.substitution()?;
                if self.peek(0) != b'I' {
                    return Some(known);
                }
                self.instance(known)?
            }
            (b'D', b'F' | b'B' | b'U') => return self.sized_number(),
            (b'r' | b'V' | b'K' | b'U', _) => self.qualified_type()?,
            (b'P', _) => self.pointer(Pointer::Plain)?,
            (b'R', _) => self.pointer(Pointer::Lvalue)?,
            (b'O', _) => self.pointer(Pointer::Rvalue)?,
            (b'T', b's' | b'u' | b'e') => {
                self.take(2)?;
                self.name()?.id
            }
            (b'T', _) => {
                let parameter = self.template_parameter()?;
                if self.peek(0) == b'I' {
                    self.remember(parameter);
                }
                self.maybe_instance(parameter)?
            }
            (b'D', b't' | b'T') => self.decltype()?,
            (b'N' | b'Z' | b'S' | b'1'..=b'9', _) => self.name()?.id,
            _ if self.starts_function_type() => self.function_type("")?,
            _ => self.rare_type()?,
        };
        Some(self.remember(id))
    }

    fn rare_type(&mut self) -> Option<Id> {
        let length = if self.peek(0) == b'D' { 2 } else { 1 };
        let node = match self.take(length)? {
            "A" => {
                let length = self.dimension()?;
                Node::Array(self.any_type()?, length)
            }
            "M" => {
                let class = self.any_type()?;
                Node::Pointer(self.any_type()?, Pointer::Member(class))
            }
            "C" => Node::Qualified(self.any_type()?, " _Complex"),
            "G" => Node::Qualified(self.any_type()?, " _Imaginary"),
            "Dp" => Node::Expansion(self.any_type()?),
            "Dv" => {
                self.eat("_");
                let length = self.dimension()?;
                let element = self.any_type()?;
                return Some(self.form("# __vector(#)", &[element, length]));
            }
            "u" => return self.simple_name(),
            _ => return None,
        };
        Some(self.add(node))
    }

    fn pointer(&mut self, kind: Pointer) -> Option<Id> {
        self.take(1)?;
        let target = self.any_type()?;
        Some(self.add(Node::Pointer(target, kind)))
    }

    /// A number, an expression or nothing, up to `_`.
    fn dimension(&mut self) -> Option<Id> {
        let digits = self.digits();
        let is_expression = digits.is_empty() && self.peek(0) != b'_';
        let id = if is_expression { self.expression()? } else { self.add(Node::Name(digits)) };
        self.expect("_").map(|()| id)
    }

    fn sized_number(&mut self) -> Option<Id> {
        if self.eat("DF16b") {
            return Some(self.word("std::bfloat16_t"));
        }
        let text = match self.take(2)? {
            "DF" => "_Float#",
            "DB" => "_BitInt(#)",
            _ => "unsigned _BitInt(#)",
        };
        self.wrap(text, Self::dimension)
    }

    /// All qualifiers of a type are remembered together, as in `float const AS1`.
    fn qualified_type(&mut self) -> Option<Id> {
        if self.eat("U") {
            let qualifier = self.simple_name()?;
            let has_more = matches!(self.peek(0), b'r' | b'V' | b'K' | b'U');
            let inner = if has_more { self.deeper(Self::qualified_type)? } else { self.any_type()? };
            return Some(self.form("# #", &[inner, qualifier]));
        }
        let codes = self.take_while(|byte| matches!(byte, b'r' | b'V' | b'K'));
        if self.starts_function_type() {
            return self.function_type(codes);
        }
        let mut id = self.any_type()?;
        for code in codes.bytes().rev() {
            id = self.add(Node::Qualified(id, qualifier(code)));
        }
        Some(id)
    }

    fn starts_function_type(&self) -> bool {
        matches!((self.peek(0), self.peek(1)), (b'F', _) | (b'D', b'o' | b'O' | b'w'))
    }

    fn function_type(&mut self, qualifiers: &'a str) -> Option<Id> {
        let mut exceptions = None;
        if self.eat("Do") {
            exceptions = Some(self.word(" noexcept"));
        } else if self.eat("DO") {
            exceptions = Some(self.wrap(" noexcept(#)", Self::expression)?);
            self.expect("E")?;
        } else if self.eat("Dw") {
            exceptions = Some(self.wrap(" throw(#)", |parser| parser.pack(Self::any_type, "E"))?);
        }
        self.expect("F")?;
        self.eat("Y");
        let returns = Some(self.any_type()?);
        let parameters =
            self.parameters(|parser| matches!((parser.peek(0), parser.peek(1)), (b'E', _) | (b'R' | b'O', b'E')))?;
        if self.peek(0) != b'E' {
            let reference = qualifier(self.take(1)?.as_bytes()[0]);
            let parts = [self.word(reference), exceptions.unwrap_or_else(|| self.word(""))];
            exceptions = Some(self.form("##", &parts));
        }
        self.expect("E")?;
        Some(self.add(Node::Signature(Signature { returns, parameters, qualifiers, exceptions })))
    }

    pub(super) fn decltype(&mut self) -> Option<Id> {
        self.take(2)?;
        let id = self.wrap("decltype (#)", Self::expression)?;
        self.expect("E").map(|()| id)
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        // Only constraints and the parameters of lambdas state a level, and neither prints what it stands for.
        if self.eat("L") {
            self.position(10)?;
        }
        let position = self.position(10)?;
        Some(self.add(Node::Parameter(position)))
    }

    /// An identifier, with template arguments if it has any.
    pub(super) fn simple_name(&mut self) -> Option<Id> {
        let name = self.source_name()?;
        self.maybe_instance(name)
    }

    pub(super) fn maybe_instance(&mut self, name: Id) -> Option<Id> {
        if self.peek(0) == b'I' { self.instance(name) } else { Some(name) }
    }

    pub(super) fn instance(&mut self, template: Id) -> Option<Id> {
        let arguments = self.template_arguments()?;
        Some(self.add(Node::Template(template, arguments)))
    }

    pub(super) fn template_arguments(&mut self) -> Option<List> {
        self.expect("I")?;
        let class_name = self.class_name;
        let arguments = self.list(Self::template_argument, |parser| matches!(parser.peek(0), b'E' | b'Q'))?;
        self.constraint()?;
        self.class_name = class_name;
        self.expect("E").map(|()| arguments)
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        while self.declares_parameter() {
            self.parameter_declaration()?;
        }
        if self.eat("X") {
            let expression = self.expression()?;
            return self.expect("E").map(|()| expression);
        }
        if self.eat("J") {
            return self.deeper(|parser| parser.pack(Self::template_argument, "E"));
        }
        if self.peek(0) == b'L' { self.expression() } else { self.any_type() }
    }

    pub(super) fn declares_parameter(&self) -> bool {
        self.peek(0) == b'T' && matches!(self.peek(1), b'y' | b'k' | b'n' | b't' | b'p')
    }

    /// Since Clang 18, an argument can follow the declaration of its parameter, which is not printed.
    pub(super) fn parameter_declaration(&mut self) -> Option<Id> {
        self.deeper(|parser| match parser.take(2)? {
            "Ty" => Some(parser.word("")),
            "Tk" => Some(parser.name()?.id),
            "Tn" => parser.any_type(),
            "Tt" => parser.pack(Self::parameter_declaration, "E"),
            "Tp" => parser.parameter_declaration(),
            _ => None,
        })
    }

    /// Passes over a `requires` clause.
    pub(super) fn constraint(&mut self) -> Option<()> {
        if self.eat("Q") {
            self.expression()?;
        }
        Some(())
    }
}

pub(super) fn qualifier(code: u8) -> &'static str {
    match code {
        b'K' => " const",
        b'V' => " volatile",
        b'r' => " restrict",
        b'R' => " &",
        b'O' => " &&",
        _ => "",
    }
}
