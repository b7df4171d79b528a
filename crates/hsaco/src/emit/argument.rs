//! The arguments that the source declares.

/// What an argument is, which decides its size and how the runtime fills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// A scalar, vector or struct that is copied.
    Value {
        /// In bytes.
        size: u32,
        /// In bytes: a power of two.
        alignment: u32,
    },
    /// A 64-bit pointer.
    Buffer(AddressSpace),
    /// A 32-bit pointer to LDS that the launch allocates.
    DynamicShared {
        /// The alignment of that LDS in bytes: a power of two.
        pointee_alignment: u32,
    },
    /// An OpenCL image.
    Image,
    /// An OpenCL sampler.
    Sampler,
    /// An OpenCL pipe.
    Pipe,
    /// An OpenCL device queue.
    Queue,
}

impl ArgumentKind {
    pub(super) fn size_and_alignment(self) -> (u32, u32) {
        match self {
            Self::Value { size, alignment } => (size, alignment),
            Self::DynamicShared { .. } => (4, 4),
            Self::Buffer(_) | Self::Image | Self::Sampler | Self::Pipe | Self::Queue => (8, 8),
        }
    }

    pub(super) fn pointee_alignment(self) -> Option<u32> {
        if let Self::DynamicShared { pointee_alignment } = self { Some(pointee_alignment) } else { None }
    }
}

/// Where a buffer lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressSpace {
    /// Device memory.
    Global,
    /// Device memory that does not change while the kernel runs.
    Constant,
    /// Anywhere: a flat pointer.
    Generic,
}

/// What is done with the memory behind an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It is only read.
    ReadOnly,
    /// It is only written.
    WriteOnly,
    /// It is read and written.
    ReadWrite,
}

/// An argument that the source declares. Only its kind affects a launch; the rest informs queries and tools.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Argument {
    /// What it is.
    pub kind: ArgumentKind,
    /// The name in the source.
    pub name: Option<String>,
    /// The type in the source, such as `float4*`.
    pub type_name: Option<String>,
    /// The access that the source declares for an image or a pipe.
    pub access: Option<Access>,
    /// The access that the code really makes.
    pub actual_access: Option<Access>,
    /// Whether it points to `const`.
    pub is_const: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Whether it points to `volatile`.
    pub is_volatile: bool,
}

impl Argument {
    /// An argument with no name and no qualifier.
    pub fn new(kind: ArgumentKind) -> Self {
        Self {
            kind,
            name: None,
            type_name: None,
            access: None,
            actual_access: None,
            is_const: false,
            is_restrict: false,
            is_volatile: false,
        }
    }

    /// An [`ArgumentKind::Value`].
    pub fn value(size: u32, alignment: u32) -> Self {
        Self::new(ArgumentKind::Value { size, alignment })
    }

    /// An [`ArgumentKind::Buffer`].
    pub fn buffer(address_space: AddressSpace) -> Self {
        Self::new(ArgumentKind::Buffer(address_space))
    }

    /// Sets the name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the type's name.
    #[must_use]
    pub fn typed(self, type_name: impl Into<String>) -> Self {
        Self { type_name: Some(type_name.into()), ..self }
    }
}
