//! What changing a value does to code that is already compiled.

/// What a change of a metadata key or a descriptor field does to existing code. Each variant holds the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Nothing reads it, or every value suits the code.
    Free(&'static str),
    /// It may only rise. An absent value counts as 0 or false.
    MayRise(&'static str),
    /// It may only fall. An absent number is no limit, and an absent flag is false.
    MayFall(&'static str),
    /// It may be added, and a list may grow at its end. What is there must stay.
    MayAdd(&'static str),
    /// The program behaves differently, and that is what the change asks for.
    Intended(&'static str),
    /// The code depends on it.
    Fixed(&'static str),
}

impl Effect {
    /// Why, as a clause without a capital or a full stop.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Free(reason)
            | Self::MayRise(reason)
            | Self::MayFall(reason)
            | Self::MayAdd(reason)
            | Self::Intended(reason)
            | Self::Fixed(reason) => reason,
        }
    }
}
