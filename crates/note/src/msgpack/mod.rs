//! MessagePack, token by token: a tree of values would forget how wide each one was encoded.

mod frame;
mod node;
mod read;
mod write;

pub use node::Node;
pub(crate) use read::{Reader, Token, text};
pub(crate) use write::{rewrite, write};
