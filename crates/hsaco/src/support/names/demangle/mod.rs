//! A demangler for the Itanium C++ ABI, which spells names as GNU's c++filt does.
//!
//! It never reads a byte twice, so parsing takes time in proportion to the name. Printing has a budget, since back
//! references can make a short name stand for gigabytes.

mod expressions;
mod names;
mod parser;
mod printer;
#[cfg(test)]
mod tests;
mod tree;
mod types;

use std::ops::Range;

/// A demangled name, and where its parts lie.
#[derive(Debug)]
pub(super) struct Spelling {
    text: Box<str>,
    /// The scopes, the name and its template arguments.
    bare: Range<usize>,
}

impl Spelling {
    pub(super) fn whole(&self) -> &str {
        &self.text
    }

    /// Without the return type.
    pub(super) fn short(&self) -> &str {
        &self.text[self.bare.start..]
    }

    /// Without the return type and the parameters.
    pub(super) fn bare(&self) -> &str {
        &self.text[self.bare.clone()]
    }
}

/// `None` for what is no C++ name, nests too deep or would be too long.
pub(super) fn demangle(mangled: &str) -> Option<Spelling> {
    printer::print(&parser::parse(mangled)?)
}

/// The words that a demangled name can have although its mangled name does not.
const OWN_WORDS: &str = "void wchar_t bool unsigned signed char short int long __int128 float double __float128 \
    decimal half char8_t auto decltype nullptr _Float bfloat16_t _BitInt _Complex _Imaginary __vector const volatile \
    restrict noexcept throw std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator \
    new delete co_await sizeof alignof typeid static_cast dynamic_cast const_cast reinterpret_cast this parm true false \
    ull anonymous namespace lambda unnamed type abi clone string literal default arg vtable VTT typeinfo for guard \
    variable TLS init wrapper function non virtual thunk to template parameter object";

/// Whether a demangled name can have these letters in a row only if its mangled name has them.
pub(super) fn comes_from_source(letters: &str) -> bool {
    !OWN_WORDS.contains(letters)
}
