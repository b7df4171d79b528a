//! A module of ctypes structures.

use std::fmt::{self, Write};

use super::{Struct, Syntax, text};

pub(super) const SYNTAX: Syntax =
    Syntax { comment: "#", prelude: "import ctypes\n", gap: "\n\n", type_name: text::camel_case, is_reserved, define };

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// What a field would hide in its class.
const ATTRIBUTES: &str = "EXPLICIT_SIZE KERNEL_NAME from_address from_buffer from_buffer_copy from_param in_dll mro";

fn is_reserved(name: &str) -> bool {
    text::is_among(name, KEYWORDS) || text::is_among(name, ATTRIBUTES)
}

fn define(out: &mut String, Struct { name, block, fields }: &Struct) -> fmt::Result {
    writeln!(out, "class {name}(ctypes.Structure):")?;
    writeln!(out, "    KERNEL_NAME: bytes = b\"{}\"", text::octal_string(&block.kernel))?;
    writeln!(out, "    EXPLICIT_SIZE: int = {}", block.explicit_size)?;
    if let Some(alignment) = block.packing() {
        // From 3.14 on, Python wants to be told the layout that packing has always implied.
        writeln!(out, "    _layout_ = \"ms\"\n    _pack_ = {alignment}")?;
    }
    writeln!(out, "    _fields_ = [")?;
    for (identifier, field) in fields {
        let length = field.host_type.length.map_or(String::new(), |length| format!(" * {length}"));
        let element = field.host_type.c_name("");
        writeln!(out, "        (\"{identifier}\", ctypes.c_{element}{length}),  # {}", field.comment)?;
    }
    writeln!(out, "    ]\n\n")?;
    for (identifier, field) in fields {
        writeln!(out, "assert {name}.{identifier}.offset == {}", field.offset)?;
    }
    writeln!(out, "assert ctypes.sizeof({name}) == {}", block.size)
}
