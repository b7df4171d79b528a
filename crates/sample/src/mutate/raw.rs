//! Damage to lines of text, and to bytes with no structure.

use super::damage::{Damage, Outcome};
use super::values::extreme;
use crate::rng::Rng;

pub(super) fn noise(bytes: &[u8], rng: &mut Rng) -> Outcome {
    let (start, count) = (rng.index(bytes.len())?, rng.within(1..=8));
    let noise = rng.bytes(count.min(u32::try_from(bytes.len() - start).unwrap_or(count)));
    let description = format!("{} random bytes at {start:#x}", noise.len());
    Some((crate::parts::overwrite(bytes, start, &noise)?, description))
}

/// Damages one of AMDIL's `;key:field:field` lines.
pub(super) fn lines(text: &[u8], kind: Damage, rng: &mut Rng) -> Outcome {
    let lines: Vec<_> = str::from_utf8(text).ok()?.split_inclusive('\n').collect();
    let number = rng.index(lines.len())?;
    let mut fields: Vec<_> = lines[number].trim_end().split(':').map(str::to_owned).collect();
    let position = rng.index(fields.len())?;
    let join = |fields: &[String]| fields.join(":") + "\n";
    let (new, rest) = match kind {
        Damage::Truncation => (fields[..position].join(":"), lines.len()),
        Damage::DuplicateKeys => (lines[number].repeat(2), number + 1),
        Damage::MissingKeys => (String::new(), number + 1),
        Damage::Counts => (join(&fields[..position]), number + 1),
        Damage::Nesting => (format!(";ARGSTART:inner\n{}", lines[number]), number + 1),
        Damage::Types => {
            fields[position] = rng.pick(["", "text", "1.5", "0x10", ";"]).into();
            (join(&fields), number + 1)
        }
        Damage::Values => {
            fields[position] = extreme(fields[position].parse::<i64>().ok()?.into(), rng).to_string();
            (join(&fields), number + 1)
        }
        _ => return None,
    };
    let ending = if kind == Damage::Truncation { ", and is the last" } else { "" };
    let description = format!("line {} {:?} → {new:?}{ending}", number + 1, lines[number]);
    Some(([lines[..number].concat(), new, lines[rest..].concat()].concat().into(), description))
}
