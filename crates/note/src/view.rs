//! Borrowed views: one pass over a map notes where each known key's value lies.

use crate::limits::MAX_KERNELS;
use crate::msgpack::{Reader, Token};
use crate::{Error, Kernel, Key, Node, Place, Root};

/// The keys that the views of the root, a kernel and an argument have in common.
pub trait Fields<'a>: sealed::Sealed {
    /// Every key that this kind of map can have, with its value where it has one.
    fn fields(&self) -> impl Iterator<Item = (&'static Key, Option<Node<'a>>)>;

    /// Whether the value is a map of known keys, none of them repeated.
    fn is_regular(&self) -> bool;

    /// The whole map, unknown keys included.
    fn node(&self) -> Node<'a>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

#[derive(Clone, Copy)]
pub(crate) struct Slots<'a, const N: usize> {
    pub(crate) map: Node<'a>,
    /// From the start of the map, so 0 means absent.
    offsets: [u32; N],
    pub(crate) is_regular: bool,
    /// Of a kernel: whether an argument stands for LDS that the launch adds.
    pub(crate) has_lds_argument: bool,
    /// Of a kernel: the bytes that its arguments take.
    pub(crate) args_size: u32,
}

impl<'a, const N: usize> Slots<'a, N> {
    /// `slot_of` numbers the known keys, and `pass` takes the reader past the value of one.
    #[inline(always)]
    pub(crate) fn read(
        outer: &mut Reader<'a>,
        slot_of: impl Fn(&[u8]) -> Option<usize>,
        mut pass: impl FnMut(usize, &mut Reader<'a>) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let map = Node(outer.rest());
        let mut slots = Self { map, offsets: [0; N], is_regular: true, has_lds_argument: false, args_size: 0 };
        let mut reader = *outer;
        let Token::Map(length) = reader.token()? else {
            outer.skip()?;
            return Ok(Self { is_regular: false, ..slots });
        };
        for _ in 0..length {
            let mut at_key = reader;
            let slot = if let Token::Text(key) = reader.token()? { slot_of(key) } else { None };
            if let Some(slot) = slot.filter(|&slot| slots.offsets[slot] == 0) {
                slots.offsets[slot] = (reader.position() - outer.position()) as u32;
                pass(slot, &mut reader)?;
            } else {
                slots.is_regular = false;
                at_key.skip()?;
                at_key.skip()?;
                reader = at_key;
            }
        }
        *outer = reader;
        Ok(slots)
    }

    /// The map lies as far from the end of the copy as from that of its document.
    pub(crate) fn in_copy<'b>(&self, copy: &'b [u8]) -> Slots<'b, N> {
        let map = Node(&copy[copy.len() - self.map.0.len()..]);
        let Self { offsets, is_regular, has_lds_argument, args_size, .. } = *self;
        Slots { map, offsets, is_regular, has_lds_argument, args_size }
    }

    #[inline]
    pub(crate) fn get(&self, slot: usize) -> Option<Node<'a>> {
        match self.offsets[slot] {
            0 => None,
            offset => self.map.0.get(offset as usize..).map(Node),
        }
    }
}

/// The arguments of the kernel that was read last.
#[derive(Default)]
pub(crate) struct LastArgs<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) have_lds: bool,
}

/// A document read through once: its root keys and its kernels.
#[derive(Clone, Debug)]
pub struct Metadata<'a> {
    root: Root<'a>,
    kernels: Vec<Kernel<'a>>,
}

/// Reading leaps over each long name, and would then wait for memory. These loads wait for it all at once.
fn prefetch(bytes: &[u8]) {
    const CACHE_LINE: usize = 64;
    const FITS_IN_CACHE: usize = 8 << 20;
    let front = &bytes[..bytes.len().min(FITS_IN_CACHE)];
    std::hint::black_box(front.as_chunks::<CACHE_LINE>().0.iter().fold(0, |all, line| all | line[0]));
}

impl<'a> Metadata<'a> {
    pub(crate) fn read(msgpack: &'a [u8], earlier: Option<&Kernel<'a>>) -> Result<Self, Error> {
        prefetch(msgpack);
        let mut kernels = Vec::new();
        let mut args = LastArgs::default();
        if let Some(kernel) = earlier {
            args = LastArgs { bytes: kernel.args_msgpack().unwrap_or_default(), have_lds: kernel.has_lds_argument() };
        }
        let root = Root::read_with(&mut Reader::new(msgpack), |key, reader| {
            match Node(reader.rest()).token() {
                Some(Token::Array(length)) if key.name() == "amdhsa.kernels" => {
                    reader.token()?;
                    // A false length must not cost more memory than the document has bytes.
                    kernels.reserve((length as usize).min(reader.rest().len() / size_of::<Kernel>()).min(MAX_KERNELS));
                    for _ in 0..length {
                        // Whatever is not a map is no kernel, and must not cost the memory of one.
                        match Node(reader.rest()).token() {
                            Some(Token::Map(1..)) if kernels.len() == MAX_KERNELS => {
                                return Err(Error::too_many(
                                    Place::Offset(reader.position() as u64),
                                    MAX_KERNELS,
                                    "kernels",
                                ));
                            }
                            Some(Token::Map(1..)) => kernels.push(Kernel::read(reader, &mut args)?),
                            _ => reader.skip()?,
                        }
                    }
                    Ok(())
                }
                _ => reader.skip(),
            }
        })?;
        Ok(Self { root, kernels })
    }

    /// The keys at the top of the document.
    pub fn root(&self) -> &Root<'a> {
        &self.root
    }

    /// The items of `amdhsa.kernels` that are maps and not empty.
    pub fn kernels(&self) -> &[Kernel<'a>] {
        &self.kernels
    }
}
