//! The host type of an argument.

use hsaco_note::{Argument, Fields, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Signed,
    Unsigned,
    Float,
}

/// A number, or an array of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) class: Class,
    /// Bytes of one number, which is also its alignment.
    pub(super) width: u64,
    pub(super) length: Option<u64>,
}

/// Each scalar with its `.value_type` and its names in OpenCL C and C. Hosts have no `half`, so it is given as bits.
const SCALARS: [(Class, u64, &str, &[&str]); 11] = [
    (Class::Signed, 1, "i8", &["char", "signed char", "int8_t"]),
    (Class::Unsigned, 1, "u8", &["uchar", "unsigned char", "uint8_t"]),
    (Class::Signed, 2, "i16", &["short", "int16_t"]),
    (Class::Unsigned, 2, "u16", &["ushort", "unsigned short", "uint16_t"]),
    (Class::Unsigned, 2, "f16", &["half"]),
    (Class::Signed, 4, "i32", &["int", "int32_t"]),
    (Class::Unsigned, 4, "u32", &["uint", "unsigned int", "uint32_t"]),
    (Class::Float, 4, "f32", &["float"]),
    (Class::Signed, 8, "i64", &["long", "long long", "int64_t"]),
    (Class::Unsigned, 8, "u64", &["ulong", "unsigned long", "unsigned long long", "uint64_t"]),
    (Class::Float, 8, "f64", &["double"]),
];

/// How a vector's name ends, and its length in memory: one of three takes the room of four.
const VECTORS: [(&str, u64); 5] = [("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];

/// A key that only one format has.
pub(super) fn own_key(argument: &Argument, key: &str) -> Option<Value> {
    if argument.is_regular() { None } else { argument.node().to_value().ok()?.remove(key) }
}

impl Type {
    /// The declared type where that has the argument's size, or else one that only has the size.
    pub(super) fn of(argument: &Argument, size: u64) -> Self {
        let by_name = argument.type_name().and_then(|name| Self::named(&name));
        let by_value_type = argument.value_type().and_then(|name| Self::scalar(|value_type, _| value_type == name));
        // For a pointer or a pipe, both keys describe the elements.
        let is_value = argument.value_kind().is_some_and(|kind| kind == "by_value");
        let declared = [by_name, by_value_type].into_iter().flatten().find(|it| is_value && it.size() == size);
        declared.unwrap_or(match size {
            1 | 2 | 4 | 8 => Self { class: Class::Unsigned, width: size, length: None },
            _ => Self::bytes(size),
        })
    }

    /// The bytes of an AMDIL vector that is not in one piece: each four of its small elements start a 16-byte slot.
    pub(super) fn spread(argument: &Argument) -> Option<Self> {
        let count = own_key(argument, ".element_count")?.as_u64().filter(|&count| count > 4)?;
        let is_small = matches!(own_key(argument, ".element_type")?.as_str()?, "i8" | "u8" | "i16" | "u16");
        is_small.then(|| Self::bytes(count.div_ceil(4).saturating_mul(16)))
    }

    pub(super) fn bytes(length: u64) -> Self {
        Self { class: Class::Unsigned, width: 1, length: Some(length) }
    }

    fn named(name: &str) -> Option<Self> {
        let vector = VECTORS.iter().find_map(|&(end, length)| Some((name.strip_suffix(end)?, Some(length))));
        let (element, length) = vector.unwrap_or((name, None));
        Some(Self { length, ..Self::scalar(|_, names| names.contains(&element))? })
    }

    fn scalar(is_meant: impl Fn(&str, &[&str]) -> bool) -> Option<Self> {
        let &(class, width, ..) = SCALARS.iter().find(|(_, _, value_type, names)| is_meant(value_type, names))?;
        Some(Self { class, width, length: None })
    }

    pub(super) fn size(self) -> u64 {
        self.width.saturating_mul(self.length.unwrap_or(1))
    }

    /// One number's type as C and ctypes have it: `float`, `double`, or such as `uint32` and then `integer_suffix`.
    pub(super) fn c_name(self, integer_suffix: &str) -> String {
        match (self.class, self.width * 8) {
            (Class::Signed, bits) => format!("int{bits}{integer_suffix}"),
            (Class::Unsigned, bits) => format!("uint{bits}{integer_suffix}"),
            (Class::Float, 32) => "float".into(),
            (Class::Float, _) => "double".into(),
        }
    }
}
