//! MessagePack, token by token: general libraries forget how wide each value was encoded.

mod node;
mod read;
mod write;

pub use node::Node;
pub(crate) use read::{Reader, Token, text};
pub(crate) use write::{rewrite, write};
