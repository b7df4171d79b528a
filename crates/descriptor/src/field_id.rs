//! A constant for each field of the table, so that code which names a field stops compiling when the row goes.

use std::fmt;
use std::ops::Deref;

use crate::Field;

/// Names a field in all of its forms. It can be matched against [`Field::id`], and `&id` serves wherever a key does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldId(pub(crate) &'static str);

impl FieldId {
    /// The key, such as `rsrc1.wgp_mode`.
    pub const fn key(self) -> &'static str {
        self.0
    }

    /// The field as the oldest generation that has it lays it out.
    pub const fn first_form(self) -> &'static Field {
        let mut index = 0;
        // `==` on text is not available in a constant.
        while !crate::table::FIELDS[index].key.eq_ignore_ascii_case(self.0) {
            index += 1;
        }
        &crate::table::FIELDS[index]
    }
}

impl Deref for FieldId {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl fmt::Display for FieldId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.0)
    }
}

/// The `N` bytes of `text`, in lower case.
pub(crate) const fn lower_case<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = *text.as_bytes().first_chunk().expect("N is the length");
    bytes.make_ascii_lowercase();
    bytes
}

/// Makes the list `FIELDS` and the module `fields` from one table. The row `WGP_MODE` of the group `rsrc1` has the
/// constant `fields::rsrc1::WGP_MODE` and the key `rsrc1.wgp_mode`. A row lists its forms, oldest first, and after
/// `=>` what a change does to existing code.
macro_rules! declare_fields {
    ($($module:ident in $group:ident { $($name:ident: $($form:expr),+ => $effect:expr;)* })*) => {
        /// A constant for each field.
        #[allow(missing_docs)]
        pub mod fields {
            $(pub mod $module {
                $(pub const $name: $crate::FieldId = {
                    const KEY: &str = concat!(stringify!($module), ".", stringify!($name));
                    const BYTES: [u8; KEY.len()] = $crate::field_id::lower_case(KEY);
                    let Ok(key) = str::from_utf8(&BYTES) else { unreachable!() };
                    $crate::FieldId(key)
                };)*
            })*
        }

        pub(crate) static FIELDS: &[Field] =
            &[$($($($form.named(fields::$module::$name, Group::$group, $effect),)+)*)*];
    };
}
pub(crate) use declare_fields;
