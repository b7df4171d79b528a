//! The grammar of expressions, which stand in template arguments and in `decltype`.

use super::parser::Parser;
use super::tree::{Id, Node};

pub(super) struct Operator {
    pub(super) symbol: &'static str,
    /// 0 for one whose expression has a grammar of its own.
    operand_count: usize,
}

/// Each code with its symbol, by the number of operands.
const OPERATORS: [&str; 3] = [
    "nwnew nanew[] dldelete dadelete[] cl() ix[] pt-> qu? pp++ mm--",
    "ps+ ng- ad& de* co~ nt! awco_await",
    "pl+ mi- ml* dv/ rm% an& or| eo^ aS= pL+= mI-= mL*= dV/= rM%= aN&= oR|= eO^= ls<< rs>> lS<<= rS>>= eq== ne!= lt< \
     gt> le<= ge>= ss<=> aa&& oo|| cm, pm->* ds.*",
];

pub(super) fn operator(code: &str) -> Option<Operator> {
    OPERATORS.iter().enumerate().find_map(|(operand_count, row)| {
        let symbol = row.split(' ').find_map(|entry| entry.strip_prefix(code))?;
        Some(Operator { symbol, operand_count })
    })
}

type Rule<'a> = fn(&mut Parser<'a>) -> Option<Id>;

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Option<Id> {
        self.deeper(|parser| match (parser.peek(0), parser.peek(1), parser.peek(2)) {
            (b'L', ..) => parser.literal(),
            (b'T', ..) => parser.template_parameter().and_then(|parameter| parser.maybe_instance(parameter)),
            (b'f', b'p', _) | (b'f', b'L', b'0'..=b'9') => parser.function_parameter(),
            (b'1'..=b'9', ..) | (b'o' | b'd', b'n', _) => parser.member(None),
            (b'u', b'1'..=b'9', _) => {
                parser.take(1)?;
                parser.sequence("#(#)", &[Self::source_name, |parser| parser.pack(Self::template_argument, "E")])
            }
            _ => parser.operation(),
        })
    }

    /// A form around what some rules read in turn.
    fn sequence(&mut self, text: &'static str, rules: &[Rule<'a>]) -> Option<Id> {
        let parts: Option<Vec<_>> = rules.iter().map(|rule| rule(self)).collect();
        Some(self.form(text, &parts?))
    }

    fn operation(&mut self) -> Option<Id> {
        let value: Rule = Self::expression;
        let a_type: Rule = Self::any_type;
        let values: Rule = |parser| parser.pack(Self::expression, "E");
        let symbol: Rule = |parser| parser.take(2).and_then(operator).map(|it| parser.word(it.symbol));
        match self.take(2)? {
            "sr" => self.dependent_name(),
            "gs" => self.wrap("::#", value),
            "sp" => value(self).map(|pattern| self.add(Node::Expansion(pattern))),
            "cl" => self.sequence("$(#)", &[value, values]),
            "cv" => {
                let target = self.any_type()?;
                let operand = if self.eat("_") { values(self)? } else { value(self)? };
                Some(self.form("(#)$", &[target, operand]))
            }
            "tl" => self.sequence("#{#}", &[a_type, values]),
            "il" => self.wrap("{#}", values),
            "di" => self.sequence(".#=$", &[Self::source_name, value]),
            "dx" => self.sequence("[#]=$", &[value, value]),
            "dt" => self.sequence("$.#", &[value, value]),
            "pt" => self.sequence("$->#", &[value, value]),
            "ix" => self.sequence("$[#]", &[value, value]),
            "qu" => self.sequence("$?$ : $", &[value, value, value]),
            "pp" if self.eat("_") => self.wrap("++$", value),
            "mm" if self.eat("_") => self.wrap("--$", value),
            "pp" => self.wrap("$++", value),
            "mm" => self.wrap("$--", value),
            "sc" => self.sequence("static_cast<#>(#)", &[a_type, value]),
            "dc" => self.sequence("dynamic_cast<#>(#)", &[a_type, value]),
            "cc" => self.sequence("const_cast<#>(#)", &[a_type, value]),
            "rc" => self.sequence("reinterpret_cast<#>(#)", &[a_type, value]),
            "st" => self.wrap("sizeof (#)", a_type),
            "sz" => self.wrap("sizeof $", value),
            "at" => self.wrap("alignof (#)", a_type),
            "az" => self.wrap("alignof $", value),
            "ti" => self.wrap("typeid (#)", a_type),
            "te" => self.wrap("typeid (#)", value),
            "nx" => self.wrap("noexcept (#)", value),
            "sZ" => self.wrap("sizeof...(#)", value),
            "sP" => self.wrap("sizeof...(#)", |parser| parser.pack(Self::template_argument, "E")),
            "tw" => self.wrap("throw $", value),
            "tr" => Some(self.word("throw")),
            "dl" => self.wrap("delete $", value),
            "da" => self.wrap("delete[] $", value),
            "fl" => self.sequence("(...#$)", &[symbol, value]),
            "fr" => {
                let parts = [symbol(self)?, value(self)?];
                Some(self.form("($#...)", &[parts[1], parts[0]]))
            }
            "fL" | "fR" => {
                let parts = [symbol(self)?, value(self)?, value(self)?];
                Some(self.form("($#...#$)", &[parts[1], parts[0], parts[0], parts[2]]))
            }
            code => self.plain_operation(&operator(code)?),
        }
    }

    fn plain_operation(&mut self, operator: &Operator) -> Option<Id> {
        let symbol = self.word(operator.symbol);
        let mut first = self.expression()?;
        match operator.operand_count {
            1 => {
                // The address of a member or of a function in a namespace is written without parameters.
                if let ("&", Node::Function(name, _)) = (operator.symbol, self.tree[first])
                    && matches!(self.tree[name], Node::Scoped(..))
                {
                    first = name;
                }
                Some(self.form("#$", &[symbol, first]))
            }
            2 => {
                let second = self.expression()?;
                // A bare `>` would end the template arguments.
                Some(self.form(if operator.symbol == ">" { "($#$)" } else { "$#$" }, &[first, symbol, second]))
            }
            _ => None,
        }
    }

    fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        let id = if self.eat("_Z") || self.eat("Z") {
            self.encoding()?
        } else {
            let its_type = self.any_type()?;
            let value = self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_lowercase() || *byte == b'_');
            if value.is_empty() { its_type } else { self.add(Node::Literal(its_type, value)) }
        };
        self.expect("E").map(|()| id)
    }

    fn function_parameter(&mut self) -> Option<Id> {
        if self.eat("fpT") {
            return Some(self.word("this"));
        }
        if self.take(2)? == "fL" {
            self.digits();
            self.expect("p")?;
        }
        self.take_while(|byte| matches!(byte, b'r' | b'V' | b'K'));
        let number = self.position(10)? + 1;
        let parts = [self.word("#"), self.add(Node::Number(number))];
        Some(self.form("{parm##}", &parts))
    }

    /// What follows `sr`: `T::value`, `traits<T>::inner::value`.
    fn dependent_name(&mut self) -> Option<Id> {
        let has_levels = self.eat("N") || self.peek(0).is_ascii_digit();
        let mut scope = if self.peek(0).is_ascii_digit() { None } else { Some(self.any_type()?) };
        // Clang remembers none of these levels for back references.
        while has_levels && !self.eat("E") {
            scope = Some(self.member(scope)?);
        }
        self.member(scope)
    }

    fn member(&mut self, scope: Option<Id>) -> Option<Id> {
        let name = if self.eat("dn") {
            self.wrap("~#", if self.peek(0).is_ascii_digit() { Self::simple_name } else { Self::any_type })?
        } else {
            self.eat("on");
            self.unqualified_name()?
        };
        let name = self.within(scope, name);
        self.maybe_instance(name)
    }
}
