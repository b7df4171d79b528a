//! What a valid file may have that a parser may not expect, and the choice among those for one file.

use std::collections::BTreeSet;

use crate::rng::Rng;

/// A row reads: variant, name, and one in how many files is to have it. The second group changes no meaning.
macro_rules! traits {
    (
        contents { $(#[doc = $doc:literal] $content:ident $name:literal, $rarity:literal;)* }
        encodings { $(#[doc = $how:literal] $encoding:ident $word:literal, $odds:literal;)* }
    ) => {
        /// Something that a valid file may have. Each can be switched off, for a parser that does not claim it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Trait {
            $(#[doc = $doc] $content,)*
            $(#[doc = $how] $encoding,)*
        }

        impl Trait {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$content,)* $(Self::$encoding,)*];
            /// Those that give the same meaning in other bytes, which a [`Preserver`](crate::Preserver) uses too.
            pub const PRESERVING: &[Self] = &[$(Self::$encoding,)*];

            /// Such as `debug-info`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$content => $name,)*
                    $(Self::$encoding => $word,)*
                }
            }

            /// One sentence.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$content => $doc.trim_start(),)*
                    $(Self::$encoding => $how.trim_start(),)*
                }
            }

            fn rarity(self) -> u32 {
                match self {
                    $(Self::$content => $rarity,)*
                    $(Self::$encoding => $odds,)*
                }
            }
        }
    };
}

traits! {
    contents {
        /// Variables in `.data`, `.rodata` and `.bss`.
        Variables "variables", 2;
        /// Pointers in data, which the loader or the linker fills in.
        Relocations "relocations", 2;
        /// From v3 on, with `relocations`: halves of addresses, the GOT, large addends, unaligned or read-only fields.
        RareRelocations "rare-relocations", 2;
        /// The linker's relocations in a linked object, as `--emit-relocs` leaves them.
        KeptRelocations "kept-relocations", 4;
        /// A linker's relocations that name a section in place of a function, in any order.
        SectionRelocations "section-relocations", 2;
        /// Device functions, before or after the kernels.
        Functions "functions", 2;
        /// `.init_array` and `.fini_array`.
        InitArrays "init-arrays", 4;
        /// Kernels of many instructions, and filler after the last one.
        LongCode "long-code", 2;
        /// Kernels without an instruction, which run into what follows.
        EmptyKernels "empty-kernels", 5;
        /// Kernels that the runtime launches when it loads or unloads the object.
        InitKernels "init-kernels", 5;
        /// Local symbols for branch targets, data, a file and a section.
        LocalSymbols "local-symbols", 2;
        /// Hidden symbols, such as `_DYNAMIC`.
        HiddenSymbols "hidden-symbols", 2;
        /// Symbols that stand for numbers.
        AbsoluteSymbols "absolute-symbols", 3;
        /// Symbols that the object does not define.
        UndefinedSymbols "undefined-symbols", 5;
        /// Weak kernels and variables.
        WeakSymbols "weak-symbols", 4;
        /// Descriptors and variables of default visibility.
        DefaultVisibility "default-visibility", 2;
        /// Kernels whose symbol has no size, as in assembly.
        UnsizedKernels "unsized-kernels", 8;
        /// Descriptors that are not named after their kernel.
        RenamedDescriptors "renamed-descriptors", 8;
        /// Names that share their end in a string table.
        SharedStrings "shared-strings", 3;
        /// `.comment`.
        Comment "comment", 2;
        /// Sections that no loader reads, empty ones too.
        UnknownSections "unknown-sections", 3;
        /// A GNU_RELRO segment with `.relro_padding`.
        Relro "relro", 2;
        /// A line table and debug information, in DWARF 4 or 5.
        DebugInfo "debug-info", 3;
        /// `.debug_frame` or `.eh_frame`.
        CallFrames "call-frames", 4;
        /// From v3 on: notes in several sections, or in one that is not named `.note`.
        NoteSections "note-sections", 3;
        /// From v3 on: no PT_NOTE, so that only sections lead to the notes.
        NoNoteSegment "no-note-segment", 8;
        /// ET_EXEC with an entry point, in hosts and in linked objects from v3 on.
        Executable "executable", 8;
        /// The program headers near the end of an object.
        LateSegmentTable "late-segment-table", 8;
        /// The number of sections in the null section, in hosts and relocatable objects.
        ExtendedNumbering "extended-numbering", 5;
        /// Records of printf calls.
        Printf "printf", 3;
        /// Kernels that use no register.
        ZeroRegisters "zero-registers", 4;
        /// Arguments, scratch and variables of more than 64 KiB.
        LargeSizes "large-sizes", 6;
        /// Names that mean something to YAML, JSON, CSV, HTML, a shell or a demangler.
        OddNames "odd-names", 2;
        /// Names of 31 to 70,000 bytes.
        LongNames "long-names", 4;
        /// Hundreds of arguments.
        ManyArguments "many-arguments", 10;
        /// Hundreds of kernels, unless their number is given.
        ManyKernels "many-kernels", 30;
        /// Metadata as in assembly libraries: optional keys missing, `.value_type`, and version 1.0.
        SparseMetadata "sparse-metadata", 4;
        /// Up to v4: the keys of LLVM 5, local kernels, late notes, no GNU hash table, a long GNU_RELRO.
        OldProducer "old-producer", 2;
        /// From v5 on: the triple of LLVM 23.
        NewTriple "new-triple", 3;
        /// Two or three bundles in one file.
        SeveralBundles "several-bundles", 3;
        /// The host's entry anywhere in a bundle, or missing.
        HostEntry "host-entry", 2;
        /// Bundle entries that are aligned to less than a page, or whose id starts with `hip-`.
        BundleLayout "bundle-layout", 3;
        /// A bundle's objects in another order than its table has them.
        EntryOrder "entry-order", 3;
        /// An empty entry for another processor, and an object in the host's entry.
        OtherEntries "other-entries", 4;
        /// From v4 on: two entries for one processor, which differ in a feature.
        FeatureEntries "feature-entries", 3;
        /// Bundles that are aligned to less than a page, or have more zeros after them.
        BundleSpacing "bundle-spacing", 3;
        /// A relocatable host.
        HostObject "host-object", 5;
        /// With `several-bundles`: a host with two sections named `.hip_fatbin`.
        HostSections "host-sections", 3;
        /// `.hip_fatbin` anywhere in its host, writable too, and beside names and strings that resemble it.
        HostLayout "host-layout", 2;
    }
    encodings {
        /// The keys of each map in any order.
        KeyOrder "key-order", 3;
        /// MessagePack numbers, strings, lists and maps in wider forms than they need.
        WideValues "wide-values", 3;
        /// MessagePack's signed forms for numbers that are not negative.
        SignedIntegers "signed-integers", 4;
        /// Keys that no runtime knows, with values of any type.
        UnknownKeys "unknown-keys", 3;
        /// Notes of other owners and types.
        UnknownNotes "unknown-notes", 3;
        /// The kernels spread over several metadata notes, as lld leaves them.
        SplitNotes "split-notes", 3;
        /// The sections in any order.
        SectionOrder "section-order", 3;
        /// `.symtab` in any order.
        SymbolOrder "symbol-order", 3;
        /// Headers, code and data at higher addresses.
        ImageBase "image-base", 3;
        /// Zeros between sections, and after the metadata.
        Padding "padding", 3;
    }
}

/// The traits of one file. Each has a stream of choices of its own, so that switching it off changes no other.
#[derive(Clone)]
pub(crate) struct Traits {
    seed: u64,
    drawn: BTreeSet<Trait>,
    off: BTreeSet<Trait>,
    used: BTreeSet<Trait>,
}

impl Traits {
    pub(crate) fn draw(rng: &mut Rng, off: &BTreeSet<Trait>) -> Self {
        // Some files have few traits, so that a parser's error on a common one does not hide all others.
        let thinning = if rng.one_in(6) { 4 } else { 1 };
        let drawn = Trait::ALL.iter().copied().filter(|it| rng.one_in(it.rarity() * thinning)).collect();
        Self { seed: rng.seed(), drawn, off: off.clone(), used: BTreeSet::new() }
    }

    /// The same, with every trait that is not off.
    pub(crate) fn with_all(&self) -> Self {
        Self { drawn: Trait::ALL.iter().copied().collect(), ..self.clone() }
    }

    /// Whether the seed asks for it, even if it is off.
    pub(crate) fn is_drawn(&self, wanted: Trait) -> bool {
        self.drawn.contains(&wanted)
    }

    /// Its choices, if the file is to have it. From then on it counts as one of the file's.
    pub(crate) fn take(&mut self, wanted: Trait) -> Option<Rng<'static>> {
        self.attempt(wanted, Some)
    }

    /// As [`take`](Self::take), for one place in so many, such as a kernel.
    pub(crate) fn take_at(&mut self, wanted: Trait, place: u64, one_in: u32) -> Option<Rng<'static>> {
        self.attempt(wanted, |mut rng| {
            let mut rng = Rng::at(rng.seed(), place);
            rng.one_in(one_in).then_some(rng)
        })
    }

    /// As [`take`](Self::take), for work that may turn out to be impossible.
    pub(crate) fn attempt<T>(&mut self, wanted: Trait, work: impl FnOnce(Rng<'static>) -> Option<T>) -> Option<T> {
        if !self.is_drawn(wanted) || self.off.contains(&wanted) {
            return None;
        }
        let result = work(Rng::at(self.seed, wanted as u64))?;
        self.used.insert(wanted);
        Some(result)
    }

    /// A choice that belongs to no trait, and is the same throughout the file.
    pub(crate) fn coin(&self) -> bool {
        Rng::Seeded(self.seed).flag()
    }

    pub(crate) fn used(&self) -> Vec<Trait> {
        self.used.iter().copied().collect()
    }
}
