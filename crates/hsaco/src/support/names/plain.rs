//! A short cut for plain C++ names, which most kernels have: templates over numbers, classes and pointers.
//!
//! Unlike the demangler it builds no tree: a back reference copies text that is already there.
//! It gives up on all else, and must spell what it takes exactly as the demangler does.

use std::ops::Range;

/// Far below the demangler's own limits, so that only it decides what is too deep or too long.
const DEEPEST: u8 = 8;
const LONGEST: usize = 16 << 10;

/// A part of the text, which a back reference may repeat.
#[derive(Clone)]
struct Part {
    text: Range<usize>,
    depth: u8,
    /// Whether it is a name that template arguments or another name may follow.
    is_name: bool,
}

struct Parser<'a> {
    rest: &'a str,
    text: String,
    /// What `S_`, `S0_` and so on stand for.
    substitutions: Vec<Part>,
    /// What `T_`, `T0_` and so on stand for. `None` for a value.
    arguments: Vec<Option<Part>>,
    depth: u8,
}

/// The function's name with its parameters, and whether it starts with `void` in full.
pub(super) fn demangle(name: &str) -> Option<(String, bool)> {
    let (rest, text) = (name.strip_prefix("_Z")?, String::with_capacity(512));
    Parser { rest, text, substitutions: Vec::with_capacity(32), arguments: Vec::new(), depth: 0 }.function()
}

fn builtin(code: u8) -> Option<&'static str> {
    Some(match code {
        b'v' => "void",
        b'b' => "bool",
        b'c' => "char",
        b'a' => "signed char",
        b'h' => "unsigned char",
        b's' => "short",
        b't' => "unsigned short",
        b'i' => "int",
        b'j' => "unsigned int",
        b'l' => "long",
        b'm' => "unsigned long",
        b'x' => "long long",
        b'y' => "unsigned long long",
        b'f' => "float",
        b'd' => "double",
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    fn eat(&mut self, code: char) -> bool {
        (self.peek() == Some(code as u8)).then(|| self.rest = &self.rest[1..]).is_some()
    }

    /// The digits of a number, without needless zeros.
    fn digits(&mut self, is_digit: fn(&u8) -> bool) -> Option<&'a str> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take_while(is_digit).count());
        (digits.len() == 1 || !digits.starts_with('0')).then_some(digits)
    }

    fn function(mut self) -> Option<(String, bool)> {
        let is_nested = self.eat('N');
        for depth in 0.. {
            self.eat('L');
            self.identifier()?;
            let goes_on = is_nested && !self.rest.starts_with(['I', 'E']);
            if goes_on || self.rest.starts_with('I') {
                self.remember(0, depth, true)?;
            }
            if !goes_on {
                break;
            }
            self.text.push_str("::");
        }
        let is_template = self.eat('I');
        if is_template {
            let mut arguments = Vec::with_capacity(16);
            self.template_arguments(|argument| arguments.push(argument))?;
            self.arguments = arguments;
        }
        // Only a template states what it returns.
        ((!is_nested || self.eat('E')) && (!is_template || self.eat('v'))).then_some(())?;
        self.text.push('(');
        while self.rest != "v" || !self.text.ends_with('(') {
            self.any_type()?;
            if self.rest.is_empty() {
                break;
            }
            self.text.push_str(", ");
        }
        self.text.push(')');
        (self.text.len() <= LONGEST).then_some((self.text, is_template))
    }

    fn identifier(&mut self) -> Option<()> {
        let length = self.digits(u8::is_ascii_digit)?.parse().ok().filter(|&length| length > 0)?;
        let name;
        (name, self.rest) = self.rest.split_at_checked(length)?;
        let is_plain =
            || name.bytes().fold(true, |plain, byte| plain & (byte.is_ascii_alphanumeric() | (byte == b'_')));
        match name {
            "_GLOBAL__N_1" => self.text.push_str("(anonymous namespace)"),
            _ if is_plain() && !name.starts_with("_GLOBAL_") => self.text.push_str(name),
            _ => return None,
        }
        Some(())
    }

    /// What follows an `I`. Returns the depth of the list.
    fn template_arguments(&mut self, mut take: impl FnMut(Option<Part>)) -> Option<u8> {
        let mut depth = 0;
        self.text.push('<');
        loop {
            let start = self.text.len();
            let is_type = !self.eat('L');
            let own = if is_type { self.any_type() } else { self.literal() }?;
            take(is_type.then_some(Part { text: start..self.text.len(), depth: own, is_name: false }));
            depth = depth.max(own + 1);
            if self.eat('E') {
                self.text.push_str(if self.text.ends_with('>') { " >" } else { ">" });
                return Some(depth);
            }
            self.text.push_str(", ");
        }
    }

    /// What follows an `L`. Returns its depth.
    fn literal(&mut self) -> Option<u8> {
        let (code, mut depth) = (self.peek()?, 0);
        match code {
            b'b' | b'i' => self.rest = &self.rest[1..],
            b'j' | b'l' | b'm' | b'N' | b'1'..=b'9' => {
                self.text.push('(');
                depth = self.any_type()? + 1;
                self.text.push(')');
            }
            _ => return None,
        }
        let value = match (code, self.digits(u8::is_ascii_digit)?) {
            (b'b', "0") => "false",
            (b'b', "1") => "true",
            (b'b', _) | (_, "") => return None,
            (_, digits) => digits,
        };
        self.text.push_str(value);
        self.eat('E').then_some(depth)
    }

    /// Returns its depth.
    fn any_type(&mut self) -> Option<u8> {
        if let Some(name) = builtin(self.peek()?) {
            self.rest = &self.rest[1..];
            self.text.push_str(name);
            return Some(0);
        }
        (self.depth < DEEPEST).then(|| self.depth += 1)?;
        self.compound_type().inspect(|_| self.depth -= 1)
    }

    fn compound_type(&mut self) -> Option<u8> {
        let start = self.text.len();
        let depth = if self.eat('P') {
            self.any_type().inspect(|_| self.text.push('*'))?
        } else if self.eat('K') {
            self.any_type().filter(|_| !self.text.ends_with(" const")).inspect(|_| self.text.push_str(" const"))?
        } else if self.eat('T') {
            let argument = self.reference(10).and_then(|index| self.arguments.get(index))?.clone()?;
            self.repeat(&argument)
        } else {
            return self.class(start);
        };
        self.remember(start, depth + 1, false)
    }

    /// A name, which may have scopes and template arguments, and may start with a back reference.
    fn class(&mut self, start: usize) -> Option<u8> {
        let is_nested = self.eat('N');
        let (mut depth, mut is_name, mut has_grown) = (0, true, false);
        let known = self.substitutions.len();
        if self.eat('S') {
            let earlier = self.reference(36).and_then(|index| self.substitutions.get(index))?.clone();
            (depth, is_name) = (self.repeat(&earlier), earlier.is_name);
        } else {
            self.identifier()?;
            self.remember(start, 0, true)?;
        }
        loop {
            if is_name && self.eat('I') {
                (depth, is_name) = (depth.max(self.template_arguments(drop)?), false);
            } else if !is_nested {
                break;
            } else if self.eat('E') {
                has_grown.then_some(())?;
                break;
            } else if is_name {
                self.text.push_str("::");
                self.identifier()?;
            } else {
                return None;
            }
            (depth, has_grown) = (self.remember(start, depth + 1, is_name)?, true);
        }
        // What has turned out to be a whole type is no name to go on from.
        self.substitutions[known..].last_mut().into_iter().for_each(|whole| whole.is_name = false);
        Some(depth)
    }

    /// The position that `_`, `0_`, `1_` and so on stand for.
    fn reference(&mut self, radix: u32) -> Option<usize> {
        let digits = self.digits(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())?;
        self.eat('_').then_some(())?;
        if digits.is_empty() { Some(0) } else { usize::from_str_radix(digits, radix).ok()?.checked_add(1) }
    }

    fn repeat(&mut self, part: &Part) -> u8 {
        // Beyond this the name will be given up, and must not grow any more.
        if self.text.len() <= LONGEST {
            self.text.extend_from_within(part.text.clone());
        }
        part.depth
    }

    /// Lets a later `S` refer to the text from `start` on. Returns its depth.
    fn remember(&mut self, start: usize, depth: u8, is_name: bool) -> Option<u8> {
        self.substitutions.push(Part { text: start..self.text.len(), depth, is_name });
        (depth <= DEEPEST).then_some(depth)
    }
}

#[cfg(test)]
mod tests {
    use std::hash::BuildHasher;

    use cpp_demangle::{DemangleOptions, Symbol};

    /// Whether the short cut takes the name.
    fn compare(name: &str) -> bool {
        let Some((short, returns_void)) = super::demangle(name) else { return false };
        let spell = |options| Symbol::new(name).ok()?.demangle_with_options(&options).ok();
        assert_eq!(spell(DemangleOptions::new().no_return_type()).as_ref(), Some(&short), "{name}");
        assert_eq!(
            spell(DemangleOptions::new()),
            Some(if returns_void { "void " } else { "" }.to_owned() + &short),
            "{name}"
        );
        true
    }

    #[test]
    fn it_agrees_with_the_demangler() {
        assert!(compare("_ZN7rocprim6detail4fillILj256ELb1EPiNS_8equal_toIiEEEEvT1_jPKS2_T2_"));
        let starts = ["1f", "L1f", "1fIiEv", "1fI", "N1a1fE", "N1aL1fI", "N1a1b1fIPKfLi2E1cIdEEEv", "L1fILj3E1cKiEv"];
        let pieces: Vec<_> =
            "i v f j P P K PK N N I I E E E EE Ev EEv 1a 1b 2cc 12_GLOBAL__N_1 S_ S0_ S1_ S2_ S3_ S4_ \
             T_ T0_ T1_ Li1E Lj20E Lb0E Lm0E Ll5E L1e1E LN1a1eE0E L 0 _ NS_1dE N1a1bE IiE IT_E IS1_E"
                .split(' ')
                .collect();
        let name = |seed: u32| {
            let dice = |throw: usize| foldhash::quality::FixedState::default().hash_one((seed, throw)) as usize;
            let rest = (0..1 + dice(1) % 9).map(|index| pieces[dice(2 + index) % pieces.len()]);
            ["_Z", starts[dice(0) % starts.len()]].into_iter().chain(rest).collect::<String>()
        };
        assert!((0..200_000).filter(|&seed| compare(&name(seed))).count() > 5000);
    }

    #[test]
    fn it_leaves_deep_names_to_the_demangler() {
        let shapes = [
            ("_ZN", "1a", "1fEv", ""),
            ("_Z1fN", "1a", "1bE", ""),
            ("_Z1f", "P", "i", ""),
            ("_Z1f", "1aI", "i", "E"),
            ("_Z1f", "N1a1bI", "i", "EE"),
        ];
        for (start, opening, core, closing) in shapes {
            let name = |depth| [start, &opening.repeat(depth), core, &closing.repeat(depth)].concat();
            let deepest = (1..300).filter(|&depth| compare(&name(depth))).max();
            assert!(deepest.is_some_and(|depth| depth <= usize::from(super::DEEPEST) + 1), "{opening}: {deepest:?}");
        }
    }
}
