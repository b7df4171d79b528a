//! Target ids and their spellings.

use std::fmt;
use std::str::FromStr;

use crate::triple::Spelling;
use crate::{Error, Processor};

/// The setting of `xnack` or `sramecc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Feature {
    /// The processor has no such setting: it lacks the feature or, as gfx12-5-generic does `xnack`, always has it on.
    Unsupported,
    /// The id leaves it open: the code runs either way.
    Any,
    /// Written with `-`.
    Off,
    /// Written with `+`.
    On,
}

impl Feature {
    /// Whether the id spells the feature out.
    pub fn is_stated(self) -> bool {
        matches!(self, Self::Off | Self::On)
    }

    /// How compilers answer when only yes or no will do: code for any setting is code for `On`.
    pub fn is_on_or_any(self) -> bool {
        matches!(self, Self::On | Self::Any)
    }

    /// A format that has one bit for the feature cannot say `Any`.
    pub(crate) fn from_bit(set: bool, supported: bool) -> Self {
        match (set, supported) {
            (true, _) => Self::On,
            (false, true) => Self::Off,
            (false, false) => Self::Unsupported,
        }
    }

    pub(crate) fn sign(self) -> &'static str {
        match self {
            Self::On => "+",
            Self::Off => "-",
            Self::Any | Self::Unsupported => "",
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Chip {
    Known(&'static Processor),
    Unknown(Box<str>),
}

const UNKNOWN_MACH: &str = "unknown-0x";

/// A processor with its feature settings, such as `gfx90a:sramecc+:xnack-`.
///
/// Two ids are equal when they print alike. They sort by generation, with unknown processors last.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId {
    chip: Chip,
    sramecc: Feature,
    xnack: Feature,
}

impl TargetId {
    fn of(chip: Chip) -> Self {
        Self { chip, sramecc: Feature::Any, xnack: Feature::Any }.with_sramecc(Feature::Any).with_xnack(Feature::Any)
    }

    /// A device of which only the name is known. It has no [`processor`](Self::processor) and no features.
    #[doc(hidden)]
    pub fn other_device(name: &str) -> Self {
        Self::of(Chip::Unknown(name.into()))
    }

    pub(crate) fn from_name(name: &str) -> Self {
        Processor::from_name(name).map_or_else(|| Self::other_device(name), Self::from)
    }

    pub(crate) fn from_mach(mach: u8) -> Self {
        Processor::from_mach(mach).map_or_else(|| Self::from_name(&format!("{UNKNOWN_MACH}{mach:02x}")), Self::from)
    }

    pub(crate) fn mach(&self) -> Option<u8> {
        self.processor().map(Processor::mach).or_else(|| unknown_mach(self.name()))
    }

    /// The processor's name. A number in e_flags that is not known gives a name such as `unknown-0x7f`.
    pub fn name(&self) -> &str {
        match &self.chip {
            Chip::Known(processor) => processor.name(),
            Chip::Unknown(name) => name,
        }
    }

    /// Whether the processor has a name, and not only a number in e_flags that is not known.
    pub fn has_name(&self) -> bool {
        unknown_mach(self.name()).is_none()
    }

    /// The processor, if it is known.
    pub fn processor(&self) -> Option<&'static Processor> {
        match self.chip {
            Chip::Known(processor) => Some(processor),
            Chip::Unknown(_) => None,
        }
    }

    /// The setting for replaying memory accesses after a page fault.
    pub fn xnack(&self) -> Feature {
        self.xnack
    }

    /// The setting for error correction in on-chip memory.
    pub fn sramecc(&self) -> Feature {
        self.sramecc
    }

    /// Changes `xnack`. `Any` and `Unsupported` both leave it open, and become whichever fits the processor. So
    /// does `On` where `xnack` is always on.
    #[must_use]
    pub fn with_xnack(self, xnack: Feature) -> Self {
        let is_implied = xnack == Feature::On && self.processor().is_some_and(Processor::has_fixed_xnack);
        let xnack = if is_implied { Feature::Any } else { xnack };
        Self { xnack: self.normalise(xnack, Processor::has_xnack), ..self }
    }

    /// Changes `sramecc`, as [`with_xnack`](Self::with_xnack) does `xnack`.
    #[must_use]
    pub fn with_sramecc(self, sramecc: Feature) -> Self {
        Self { sramecc: self.normalise(sramecc, Processor::has_sramecc), ..self }
    }

    fn normalise(&self, feature: Feature, supported: fn(&Processor) -> bool) -> Feature {
        match feature {
            Feature::On | Feature::Off => feature,
            _ if self.processor().is_none_or(supported) => Feature::Any,
            _ => Feature::Unsupported,
        }
    }

    /// Applies the convention of code object v2 and v3, where a feature that is not on is off.
    pub(crate) fn with_bits(self, sramecc: bool, xnack: bool) -> Self {
        let sramecc = Feature::from_bit(sramecc, self.processor().is_some_and(Processor::has_sramecc));
        let xnack = Feature::from_bit(xnack, self.processor().is_some_and(Processor::has_xnack));
        self.with_sramecc(sramecc).with_xnack(xnack)
    }

    /// Fails if the id sets a feature that its processor lacks, as `gfx1030:xnack+` does. Reading accepts such ids.
    pub fn validate(&self) -> Result<(), Error> {
        let Some(processor) = self.processor() else { return Ok(()) };
        let features =
            [("sramecc", self.sramecc, processor.has_sramecc()), ("xnack", self.xnack, processor.has_xnack())];
        match features.into_iter().find(|(_, setting, supported)| setting.is_stated() && !supported) {
            Some((feature, ..)) => Err(Error::UnsupportedFeature { processor: processor.name(), feature }),
            None => Ok(()),
        }
    }

    /// Reads `:sramecc+:xnack-`, in any order.
    fn with_features(self, features: &str) -> Option<Self> {
        let (mut sramecc, mut xnack) = (Feature::Any, Feature::Any);
        for feature in features.split(':').skip(1) {
            let on = feature.strip_suffix('+').map(|name| (name, Feature::On));
            match on.or(feature.strip_suffix('-').map(|name| (name, Feature::Off)))? {
                ("xnack", setting) if !xnack.is_stated() => xnack = setting,
                ("sramecc", setting) if !sramecc.is_stated() => sramecc = setting,
                _ => return None,
            }
        }
        Some(self.with_sramecc(sramecc).with_xnack(xnack))
    }

    /// Reads `+xnack+sram-ecc`, the spelling up to code object v3.
    fn with_old_features(self, features: &str) -> Option<Self> {
        let (mut sramecc, mut xnack) = (false, false);
        for feature in features.split('+').skip(1) {
            match feature {
                "xnack" if !xnack => xnack = true,
                "sram-ecc" | "sramecc" if !sramecc => sramecc = true,
                _ => return None,
            }
        }
        Some(self.with_bits(sramecc, xnack))
    }
}

fn unknown_mach(name: &str) -> Option<u8> {
    u8::from_str_radix(name.strip_prefix(UNKNOWN_MACH)?, 16).ok()
}

fn is_plausible(name: &str) -> bool {
    name.strip_prefix("gfx").is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest
                .split('-')
                .all(|part| !part.is_empty() && part.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'z')))
    })
}

/// Reads `gfx90a:xnack-`, the same after an `amdgcn` or `amdgpu` triple, and the older `gfx906+xnack+sram-ecc`. An
/// alias becomes its processor, and any name that starts like `gfx1` is taken as a processor yet to come. Intel's GPUs
/// have the names of `ocloc`, such as `tgllp` or `bmg-g21`.
impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let spelling = Spelling::of(text);
        let Spelling { name, features, .. } = spelling;
        let bare = unknown_mach(name).map_or_else(|| Self::from_name(name), Self::from_mach);
        if bare.mach().is_none() && bare.intel_product().is_none() && !is_plausible(name) {
            return Err(Error::Processor(name.into()));
        }
        spelling.agree_with(&bare)?;
        let id =
            if features.starts_with('+') { bare.with_old_features(features) } else { bare.with_features(features) };
        id.ok_or_else(|| Error::Features(text.into()))
    }
}

/// The processor with its features left open.
impl From<&'static Processor> for TargetId {
    fn from(processor: &'static Processor) -> Self {
        Self::of(Chip::Known(processor))
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = std::borrow::Cow::from(self.name());
        for (name, setting) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            if setting.is_stated() {
                text.to_mut().extend([name, setting.sign()]);
            }
        }
        f.pad(&text)
    }
}

impl fmt::Debug for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
