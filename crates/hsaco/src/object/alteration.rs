//! One changed value, and whether its row of a table allows the change.

use hsaco_note::{Path, Step, Value};
use hsaco_target::Effect;

use crate::support::message::brief;

/// A value that differs between two versions of an object.
#[derive(Debug)]
pub(crate) struct Alteration {
    pub(crate) path: Path,
    pub(crate) effect: Effect,
    pub(crate) old: Option<Value>,
    pub(crate) new: Option<Value>,
}

impl Alteration {
    /// Why the change could break existing code, unless its effect shows that it cannot.
    pub(crate) fn objection(&self) -> Option<String> {
        if self.is_allowed() {
            return None;
        }
        let verb = match self.effect {
            Effect::MayRise(_) => "fall",
            Effect::MayFall(_) => "rise",
            Effect::Free(_) | Effect::MayAdd(_) | Effect::Intended(_) | Effect::Fixed(_) => "change",
        };
        let change = match (&self.old, &self.new) {
            (Some(old), Some(new)) => format!("{verb} from {} to {}", brief(old), brief(new)),
            (None, Some(new)) => format!("be set to {}", brief(new)),
            (_, None) => "be removed".into(),
        };
        Some(format!("{} must not {change}: {}", self.key(), self.effect.reason()))
    }

    /// The path, with the number of a register in hexadecimal, as manuals have it.
    fn key(&self) -> String {
        match self.path.split_last() {
            Some((map, Step::Key(Value::Int(register)))) => format!("{map}[{register:#x}]"),
            _ => self.path.to_string(),
        }
    }

    fn is_allowed(&self) -> bool {
        let old = self.old.as_ref();
        let new = self.new.as_ref();
        if old == new || is_off(old) && is_off(new) {
            return true;
        }
        match self.effect {
            Effect::Free(_) | Effect::Intended(_) => true,
            Effect::MayRise(_) => is_in_order(amount(old, 0), amount(new, 0)),
            Effect::MayFall(_) => {
                let is_flag = old.or(new).is_some_and(|value| value.as_bool().is_some());
                let absent = if is_flag { 0 } else { i128::MAX };
                is_in_order(amount(new, absent), amount(old, absent))
            }
            Effect::MayAdd(_) => is_off(old),
            Effect::Fixed(_) => false,
        }
    }
}

/// Whether a value says the same as none: it is false, or a size of all zeros.
fn is_off(value: Option<&Value>) -> bool {
    match value {
        None | Some(Value::Bool(false)) => true,
        Some(Value::Array(items)) => items.iter().all(|item| item.as_u64() == Some(0)),
        Some(_) => false,
    }
}

/// `None` if the value is neither a number nor a flag.
fn amount(value: Option<&Value>, absent: i128) -> Option<i128> {
    match value {
        None => Some(absent),
        Some(&Value::Int(number)) => Some(number),
        Some(&Value::Bool(flag)) => Some(flag.into()),
        Some(_) => None,
    }
}

fn is_in_order(lower: Option<i128>, higher: Option<i128>) -> bool {
    lower.zip(higher).is_some_and(|(lower, higher)| lower <= higher)
}
