//! What an unquoted scalar means, by YAML 1.2's core schema: `n`, `y` and `on` are text.

use crate::Value;

/// The value of an unquoted scalar, unless it is text.
pub(super) fn resolve(plain: &str) -> Option<Value> {
    Some(match plain {
        "" | "~" | "null" | "Null" | "NULL" => Value::Nil,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Value::Float(f64::NAN),
        _ if !starts_like_a_number(plain.as_bytes()) => return None,
        _ => return integer(plain).map(Value::Int).or_else(|| plain.parse().ok().map(Value::Float)),
    })
}

pub(super) fn starts_like_a_number(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', ..] | [b'+' | b'-' | b'.', b'0'..=b'9', ..] | [b'+' | b'-', b'.', b'0'..=b'9', ..])
}

fn integer(plain: &str) -> Option<i128> {
    let (sign, unsigned) = plain.strip_prefix('-').map_or((1, plain.trim_start_matches('+')), |rest| (-1, rest));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    is_number.then(|| sign * i128::from_str_radix(digits, radix).unwrap_or(i128::MAX))
}

/// The value of a scalar with a tag: YAML's own (`!!str`), LLVM's (`!str`), or ours for binary values.
pub(super) fn tagged(tag: &str, text: &str) -> Option<Value> {
    match (tag, resolve(text)) {
        ("str", _) => Some(text.into()),
        ("nil" | "null", _) => Some(Value::Nil),
        ("float", Some(Value::Int(number))) => Some(Value::Float(number as f64)),
        ("int", value @ Some(Value::Int(_)))
        | ("float", value @ Some(Value::Float(_)))
        | ("bool", value @ Some(Value::Bool(_))) => value,
        ("bin", _) => hex(text).map(Value::Bytes),
        ("ext", _) => hex(text)?.split_first().map(|(&kind, bytes)| Value::Ext(kind as i8, bytes.to_vec())),
        _ => None,
    }
}

fn hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok()).collect()
}
