//! Rust items. They have no inner attribute, which `include!` would refuse.

use std::fmt::{self, Write};

use super::types::{Class, Type};
use super::{Struct, Syntax, text};

pub(super) const SYNTAX: Syntax =
    Syntax { comment: "//", prelude: "", gap: "\n", type_name: text::camel_case, is_reserved, define };

/// Those of every edition.
const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct
    super trait true try type typeof unsafe unsized use virtual where while yield";

fn is_reserved(name: &str) -> bool {
    text::is_among(name, KEYWORDS)
}

/// A type, and its zero.
fn spell(host_type: Type) -> [String; 2] {
    let (letter, zero) = match host_type.class {
        Class::Signed => ('i', "0"),
        Class::Unsigned => ('u', "0"),
        Class::Float => ('f', "0.0"),
    };
    [format!("{letter}{}", host_type.width * 8), zero.into()].map(|one| match host_type.length {
        Some(length) => format!("[{one}; {length}]"),
        None => one,
    })
}

// Text from the file stays out of doc comments, where it would be Markdown and could hold a doctest.
fn define(out: &mut String, Struct { name, block, fields }: &Struct) -> fmt::Result {
    let packed = block.packing().map_or(String::new(), |alignment| format!(", packed({alignment})"));
    writeln!(out, "#[repr(C{packed})]\n#[derive(Clone, Copy, Debug)]")?;
    writeln!(out, "#[allow(dead_code, missing_docs, non_camel_case_types, non_snake_case)]\npub struct {name} {{")?;
    for (identifier, field) in fields {
        writeln!(out, "    pub {identifier}: {}, // {}", spell(field.host_type)[0], field.comment)?;
    }
    writeln!(out, "}}\n\n#[allow(dead_code, missing_docs)]\nimpl {name} {{")?;
    writeln!(out, "    pub const KERNEL_NAME: &'static str = \"{}\";", block.kernel.escape_default())?;
    writeln!(out, "    pub const EXPLICIT_SIZE: usize = {};\n}}\n", block.explicit_size)?;

    // Arrays of more than 32 elements cannot derive it.
    writeln!(out, "#[allow(clippy::derivable_impls)]\nimpl Default for {name} {{")?;
    writeln!(out, "    fn default() -> Self {{\n        Self {{")?;
    for (identifier, field) in fields {
        writeln!(out, "            {identifier}: {},", spell(field.host_type)[1])?;
    }
    writeln!(out, "        }}\n    }}\n}}\n\nconst _: () = {{")?;
    for (identifier, field) in fields {
        writeln!(out, "    assert!(core::mem::offset_of!({name}, {identifier}) == {});", field.offset)?;
    }
    writeln!(out, "    assert!(core::mem::size_of::<{name}>() == {});\n}};", block.size)
}
