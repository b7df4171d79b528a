//! A header for C and C++.

use std::fmt::{self, Write};

use super::{Struct, Syntax, text};

pub(super) const SYNTAX: Syntax = Syntax {
    comment: "//",
    prelude: "#pragma once\n\n#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>\n",
    gap: "\n",
    type_name: str::to_owned,
    is_reserved,
    define,
};

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int
    long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile while xor xor_eq";

/// Macros of compilers, and of headers that a program is likely to include first.
const MACROS: &str = "BIG_ENDIAN BUFSIZ BYTE_ORDER CHAR_BIT EOF EXIT_FAILURE EXIT_SUCCESS HUGE_VAL I INFINITY
    LITTLE_ENDIAN NAN NDEBUG NULL WIN32 WIN64 assert complex errno i386 imaginary linux noreturn offsetof stderr stdin
    stdout unix";

/// How the macros for the limits of types start.
const LIMITS: &str = "CHAR DBL FLT INT LLONG LONG PTRDIFF RAND SCHAR SHRT SIG_ATOMIC SIZE UCHAR UINT ULLONG ULONG USHRT
    WCHAR WINT";

fn is_reserved(name: &str) -> bool {
    let starts = |starts: &str| starts.split_ascii_whitespace().any(|start| name.starts_with(start));
    let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    text::is_among(name, KEYWORDS)
        || text::is_among(name, MACROS)
        || ends(&["_MIN", "_MAX", "_WIDTH"]) && starts(LIMITS)
        // In C++ a field may not take the name of a type that its struct uses.
        || ends(&["_t"]) && starts("char int uint wchar")
        || ends(&["_KERNEL_NAME", "_EXPLICIT_SIZE"])
}

fn define(out: &mut String, Struct { name, block, fields }: &Struct) -> fmt::Result {
    writeln!(out, "#define {name}_KERNEL_NAME \"{}\"", text::octal_string(&block.kernel))?;
    writeln!(out, "#define {name}_EXPLICIT_SIZE {}", block.explicit_size)?;
    if fields.is_empty() {
        return writeln!(out, "// It takes no arguments, and C has no empty struct.");
    }
    let packing = block.packing();
    if let Some(alignment) = packing {
        writeln!(out, "#pragma pack(push, {alignment})")?;
    }
    writeln!(out, "typedef struct {name} {{")?;
    for (identifier, field) in fields {
        let length = field.host_type.length.map_or(String::new(), |length| format!("[{length}]"));
        writeln!(out, "    {} {identifier}{length}; // {}", field.host_type.c_name("_t"), field.comment)?;
    }
    writeln!(out, "}} {name};")?;
    if packing.is_some() {
        writeln!(out, "#pragma pack(pop)")?;
    }
    for (identifier, field) in fields {
        writeln!(out, "static_assert(offsetof({name}, {identifier}) == {}, \"offset\");", field.offset)?;
    }
    writeln!(out, "static_assert(sizeof({name}) == {}, \"size\");", block.size)
}
