//! The limits on values and kernels, for all the documents of one object together.

use crate::limits::{MAX_KERNELS, MAX_VALUES};
use crate::msgpack::{Reader, Token};
use crate::{Document, Error, Node};

/// The root keys that list kernels: in HSA metadata, in that of code object v2, in PAL and in zebin.
const KERNEL_LISTS: [&[u8]; 4] = [b"amdhsa.kernels", b"Kernels", b"amdpal.pipelines", b"kernels"];

/// What the documents of an object may still hold.
#[derive(Debug)]
pub struct Budget {
    /// The bytes of all the documents.
    size: usize,
    values: usize,
    kernels: usize,
}

impl Budget {
    /// For documents that take `size` bytes together.
    pub fn new(size: usize) -> Self {
        Self { size, values: MAX_VALUES, kernels: MAX_KERNELS }
    }

    /// Fails if this document takes the object past a limit.
    pub fn spend(&mut self, document: &Document) -> Result<(), Error> {
        let msgpack = document.unchecked_msgpack();
        // In MessagePack each value takes a byte, so most objects need no counting. YAML has aliases.
        if self.size > MAX_VALUES || document.is_yaml() {
            let count = Reader::new(&msgpack).count_values(self.values);
            let exceeded = || Error::too_many(document.place(), MAX_VALUES, "values");
            self.values = self.values.checked_sub(count).ok_or_else(exceeded)?;
        }
        if self.size > MAX_KERNELS || document.is_yaml() {
            let count = listed_kernels(&msgpack).unwrap_or(0);
            let exceeded = || Error::too_many(document.place(), MAX_KERNELS, "kernels");
            self.kernels = self.kernels.checked_sub(count).ok_or_else(exceeded)?;
        }
        Ok(())
    }
}

/// The length of the first list of kernels. Compilers put it first, so nothing has to be passed over.
fn listed_kernels(msgpack: &[u8]) -> Option<usize> {
    let mut reader = Reader::new(msgpack);
    let Token::Map(entries) = reader.token().ok()? else { return None };
    for _ in 0..entries {
        let key = Node(reader.rest()).as_text_bytes();
        reader.skip().ok()?;
        if let Some(Token::Array(length)) = Node(reader.rest()).token()
            && key.is_some_and(|key| KERNEL_LISTS.contains(&key))
        {
            // A length that the data has no room for is damage, which the reader reports.
            return Some(length as usize).filter(|&length| length < reader.rest().len());
        }
        reader.skip().ok()?;
    }
    None
}
