//! What a launch adds to a kernel, and whether the kernel can take it.

use hsaco_descriptor::Descriptor;
use hsaco_descriptor::fields::rsrc3;
use hsaco_target::{Limit, Occupancy, Resources, WorkgroupSize};

use crate::Kernel;
use crate::object::rules::{self, Rule};

/// The most work-items that a workgroup has on any AMD GPU.
const LARGEST_WORKGROUP: u64 = 1024;

/// What is decided when a kernel is launched, and so does not stand in its code object. Occupancy depends on it.
///
/// ```
/// use hsaco::{Launch, rows::Query};
///
/// # let path = hsaco_test_support::testdata("v5-gfx90a.hsaco");
/// let launched = hsaco::open(path)?.launch(Launch::new().dynamic_lds(32 << 10).workgroup_size(64));
/// assert_eq!(launched.kernels(&Query::new())?[0]["occupancy"].as_u64(), Some(1));
/// # Ok::<(), hsaco::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use]
pub struct Launch {
    pub(crate) dynamic_lds: Option<Given>,
    pub(crate) workgroup_size: Option<Given>,
    /// Whether a file that may have given the LDS is empty or garbled.
    pub(crate) has_lost_lds: bool,
}

/// A figure of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Given {
    pub(crate) amount: u32,
    pub(crate) by: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Origin {
    Caller,
    /// The JSON file beside the object.
    Triton,
    Profile,
}

impl Origin {
    pub(crate) const NAMES: [&str; 3] = ["option", "triton", "profile"];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    fn workgroup(self) -> &'static str {
        match self {
            Self::Caller | Self::Triton => "a workgroup",
            Self::Profile => "a workgroup in the profile",
        }
    }
}

/// Why a runtime would refuse a launch.
pub(crate) struct Obstacle {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
    /// Who gave the figure that is at fault.
    pub(crate) by: Origin,
    limit: Limit,
}

impl Obstacle {
    pub(crate) fn occupancy(&self) -> Occupancy {
        Occupancy::none(self.limit)
    }
}

impl Launch {
    /// Nothing is stated. A kernel from Triton is launched as the JSON file beside it says.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bytes of LDS that each workgroup gets on top of the kernel's own.
    pub fn dynamic_lds(self, bytes: impl Into<Option<u32>>) -> Self {
        Self { dynamic_lds: bytes.into().map(|amount| Given { amount, by: Origin::Caller }), ..self }
    }

    /// Work-items in each workgroup.
    pub fn workgroup_size(self, size: impl Into<Option<u32>>) -> Self {
        Self { workgroup_size: size.into().map(|amount| Given { amount, by: Origin::Caller }), ..self }
    }

    /// Takes from another launch what this one leaves open.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            dynamic_lds: self.dynamic_lds.or(other.dynamic_lds),
            workgroup_size: self.workgroup_size.or(other.workgroup_size),
            has_lost_lds: self.has_lost_lds || other.has_lost_lds,
        }
    }

    pub(crate) fn obstacles(&self, kernel: &Kernel) -> impl Iterator<Item = Obstacle> + use<> {
        let workgroup = self.wrong_workgroup(kernel).or_else(|| self.too_many_vgprs(kernel));
        [workgroup, self.too_much_lds(kernel)].into_iter().flatten()
    }

    fn too_much_lds(&self, kernel: &Kernel) -> Option<Obstacle> {
        let Given { amount, by } = self.dynamic_lds.filter(|it| it.amount > 0)?;
        let (processor, own) = (kernel.processor?, kernel.group_segment_fixed_size().unwrap_or(0));
        let most = processor.max_lds();
        (own.saturating_add(amount.into()) > most.into()).then(|| {
            let giver = match by {
                Origin::Caller => "the launch",
                Origin::Triton => "Triton's metadata",
                Origin::Profile => "a launch in the profile",
            };
            let message = format!(
                "{giver} adds {amount} bytes of LDS to the kernel's {own}, and a workgroup on {processor} can have {most}"
            );
            Obstacle { rule: &rules::LAUNCH_LDS, message, by, limit: Limit::Lds }
        })
    }

    fn too_many_vgprs(&self, kernel: &Kernel) -> Option<Obstacle> {
        let Given { amount, by } = self.workgroup_size?;
        let descriptor = kernel.descriptor()?;
        let room = work_items_that_fit(&descriptor).filter(|&room| amount > room)?;
        let vgprs = descriptor.vgprs()?;
        let message = format!("{} has {amount} work-items, but with {vgprs} VGPRs only {room} fit", by.workgroup());
        Some(Obstacle { rule: &rules::LAUNCH_WORKGROUP_SIZE, message, by, limit: Limit::Vgpr })
    }

    fn wrong_workgroup(&self, kernel: &Kernel) -> Option<Obstacle> {
        let Given { amount, by } = self.workgroup_size?;
        let most = kernel.max_flat_workgroup_size().filter(|&size| size > 0).unwrap_or(LARGEST_WORKGROUP);
        let allowed = match kernel.required_work_items() {
            Some(required) if required != u64::from(amount) => format!("exactly {required}"),
            None if !(1..=most).contains(&amount.into()) => format!("1 to {most}"),
            _ => return None,
        };
        let message = format!("{} has {amount} work-items, and the kernel is built for {allowed}", by.workgroup());
        Some(Obstacle { rule: &rules::LAUNCH_WORKGROUP_SIZE, message, by, limit: Limit::Workgroup })
    }
}

/// The largest workgroup whose VGPRs fit on a compute unit, or in WGP mode on two. `None` if they set no limit.
pub(crate) fn work_items_that_fit(descriptor: &Descriptor) -> Option<u32> {
    /// With so few, 1024 work-items fit on every processor.
    const FEW_VGPRS: u32 = 64;
    let processor = descriptor.processor()?;
    let lanes = descriptor.wavefront_size();
    let mut resources = Resources::default();
    resources.vgprs = descriptor.vgprs().filter(|&vgprs| vgprs > FEW_VGPRS)?;
    resources.wavefront_size = lanes;
    resources.wgp_mode = descriptor.wgp_mode();
    resources.workgroup_size = WorkgroupSize::Fixed(lanes);
    let simds = if processor.supports_wgp_mode() && !descriptor.wgp_mode() { 2 } else { 4 };
    let can_spread = descriptor.get(&rsrc3::TG_SPLIT) == Some(1);
    processor.occupancy(&resources).filter(|_| !can_spread).map(|occupancy| occupancy.waves * simds * lanes)
}
