//! A hardware stage, and where a pipeline's map holds its facts.

use std::fmt;

use hsaco_descriptor::fields::{rsrc1, rsrc2};
use hsaco_descriptor::{Field, FieldId, Group, Rsrc};
use hsaco_note::{Path, Step, Value};
use hsaco_target::{Generation, Processor};

use crate::object::format::translate::{Bits, Fact, Granules, Place, Triple, number, path};
use crate::support::error::{Result, error};

pub(super) const STAGES: &str = ".hardware_stages";
pub(super) const REGISTERS: &str = ".registers";

const COMPUTE_DISPATCH_INITIATOR: u32 = 0x2e00;
/// Y and Z follow.
const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
const COMPUTE_PGM_RSRC3: u32 = 0x2e28;
const SPI_PS_IN_CONTROL: u32 = 0xa1b6;
const VGT_SHADER_STAGES_EN: u32 = 0xa2d5;

// The older note keeps these figures under numbers that are no registers, one for each stage in the order of `ALL`.
const NUM_USED_VGPRS: u32 = 0x1000_0021;
const NUM_USED_SGPRS: u32 = 0x1000_0028;
const SCRATCH_SIZE: u32 = 0x1000_0044;

/// Each stage's key, its RSRC1, which RSRC2 follows, and the register and bit that choose waves of 32.
type Row = (&'static str, u32, Option<(u32, usize)>);
const ALL: [Row; 7] = [
    (".ls", 0x2d4a, None),
    (".hs", 0x2d0a, Some((VGT_SHADER_STAGES_EN, 21))),
    (".es", 0x2cca, None),
    (".gs", 0x2c8a, Some((VGT_SHADER_STAGES_EN, 22))),
    (".vs", 0x2c4a, Some((VGT_SHADER_STAGES_EN, 23))),
    (".ps", 0x2c0a, Some((SPI_PS_IN_CONTROL, 15))),
    (".cs", 0x2e12, Some((COMPUTE_DISPATCH_INITIATOR, 15))),
];

/// From metadata 3.0 on, these fields have keys of their own in the stage's map.
const STAGE_FIELDS: [(FieldId, &str); 9] = [
    (rsrc1::DEBUG_MODE, ".debug_mode"),
    (rsrc1::ENABLE_IEEE_MODE, ".ieee_mode"),
    (rsrc1::FP16_OVFL, ".fp16_overflow"),
    (rsrc1::WGP_MODE, ".wgp_mode"),
    (rsrc1::MEM_ORDERED, ".mem_ordered"),
    (rsrc1::FWD_PROGRESS, ".forward_progress"),
    (rsrc2::ENABLE_PRIVATE_SEGMENT, ".scratch_en"),
    (rsrc2::USER_SGPR_COUNT, ".user_sgprs"),
    (rsrc2::ENABLE_TRAP_HANDLER, ".trap_present"),
];

/// And these in the pipeline's `.compute_registers`.
const COMPUTE_FIELDS: [(FieldId, &str); 5] = [
    (rsrc2::ENABLE_SGPR_WORKGROUP_ID_X, ".tgid_x_en"),
    (rsrc2::ENABLE_SGPR_WORKGROUP_ID_Y, ".tgid_y_en"),
    (rsrc2::ENABLE_SGPR_WORKGROUP_ID_Z, ".tgid_z_en"),
    (rsrc2::ENABLE_SGPR_WORKGROUP_INFO, ".tg_size_en"),
    (rsrc2::ENABLE_VGPR_WORKITEM_ID, ".tidig_comp_cnt"),
];

fn register(number: u32) -> Path {
    path([REGISTERS]).join(Step::Key(number.into()))
}

/// A stage of one object. Its paths start at the pipeline's map.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    index: usize,
    processor: Option<&'static Processor>,
    /// Whether the note is the older one, which holds nothing but registers.
    is_pairs: bool,
}

impl Stage {
    /// The stages that have a map or an RSRC1 in a pipeline, in the order in which they run.
    pub(super) fn all_in(pipeline: &Value, processor: Option<&'static Processor>, is_pairs: bool) -> Vec<Self> {
        let is_used =
            |stage: &Self| pipeline.at(&stage.home()).or(pipeline.at(&register(ALL[stage.index].1))).is_some();
        (0..ALL.len()).map(|index| Self { index, processor, is_pairs }).filter(is_used).collect()
    }

    /// Such as `cs`.
    pub(super) fn name(self) -> &'static str {
        &ALL[self.index].0[1..]
    }

    pub(super) fn home(self) -> Path {
        path([STAGES, ALL[self.index].0])
    }

    fn is_compute(self) -> bool {
        self.name() == "cs"
    }

    fn generation(self) -> Option<Generation> {
        self.processor.map(Processor::generation)
    }

    /// The key that names the symbol of the stage's code, and that name.
    pub(super) fn entry_point(self, pipeline: &Value) -> Option<(Path, &str)> {
        let named = |key| Some((self.home().join(key), pipeline.at(&self.home().join(key))?.as_str()?));
        named(".entry_point_symbol").or_else(|| named(".entry_point"))
    }

    pub(super) fn symbol(self, pipeline: &Value) -> String {
        self.entry_point(pipeline).map_or_else(|| self.default_symbol(), |found| found.1.into())
    }

    /// The name that PAL looks for when it uploads the code, whatever the metadata says.
    pub(super) fn default_symbol(self) -> String {
        format!("_amdgpu_{}_main", self.name())
    }

    pub(super) fn is_default_symbol(name: &str) -> bool {
        (0..ALL.len()).any(|index| Self { index, processor: None, is_pairs: false }.default_symbol() == name)
    }

    /// Where a field lies in this stage's registers, if they have it. Graphics stages share only the low bits.
    fn bits(self, field: &Field) -> Option<Bits> {
        // A processor that is not known gets the oldest layout.
        let facts = self.generation().unwrap_or(Generation::Gfx6).facts();
        let (number, shared) = match field.group() {
            Group::Rsrc1 => (ALL[self.index].1, facts.graphics_rsrc_bits.0),
            Group::Rsrc2 => (ALL[self.index].1 + 1, facts.graphics_rsrc_bits.1),
            Group::Rsrc3 if facts.pal_rsrc3 => (COMPUTE_PGM_RSRC3, 0),
            _ => return None,
        };
        (self.is_compute() || field.bits().end <= shared).then(|| Bits(register(number), field.bits()))
    }

    fn named(self, field: &Field) -> Option<Bits> {
        let key = |rows: &[(FieldId, &'static str)]| rows.iter().find(|row| row.0 == field.id()).map(|row| row.1);
        let of_compute =
            || key(&COMPUTE_FIELDS).filter(|_| self.is_compute()).map(|it| path([".compute_registers", it]));
        Some(Bits(key(&STAGE_FIELDS).map(|key| self.home().join(key)).or_else(of_compute)?, 0..field.bits().len()))
    }

    /// The RSRC fields that the pipeline holds for this stage.
    pub(super) fn fields(self, pipeline: &Value) -> Vec<(&'static Field, Bits)> {
        let fields = Field::all().iter().filter(move |field| field.is_on(self.generation()));
        let place = |field| [self.bits(field), self.named(field)].into_iter().flatten().find(|it| it.exists(pipeline));
        fields.filter_map(|field| Some((field, place(field)?))).collect()
    }

    pub(super) fn facts(self, pipeline: &Value) -> Vec<Fact> {
        let fields = self.fields(pipeline);
        let field = |id: FieldId| fields.iter().find(|(field, _)| field.id() == id).map(|(_, bits)| bits.clone());
        let granules = |id, size: Option<u32>, least| Some(Granules { bits: field(id)?, size: size?.into(), least });
        let stated = |common, key, pseudo: u32| match self.is_pairs {
            true => Fact::new(common, Bits(register(pseudo + self.index as u32), 0..32)),
            false => Fact::new(common, self.home().join(key)),
        };
        let wavefront_size = self.stored(".wavefront_size", ".wavefront_size", self.wave_bit(pipeline));
        let lanes = wavefront_size.as_ref().and_then(|fact| fact.read(pipeline)?.as_u64());
        // One granule is what a register of 0 allocates.
        let least = Rsrc::new(Group::Rsrc1, 0, self.generation());
        let vgprs = least.vgprs(if lanes == Some(32) { 32 } else { 64 });
        let lds = granules(rsrc2::GRANULATED_LDS_SIZE, self.processor.map(Processor::lds_granule), 0);
        let threads = [0, 1, 2].map(|axis| Bits(register(COMPUTE_NUM_THREAD_X + axis), 0..16));
        let threads = self.is_compute().then_some(Triple { parts: threads, unset: None });
        let facts = [
            wavefront_size,
            Some(stated(".vgpr_count", ".vgpr_count", NUM_USED_VGPRS))
                .map(|fact| fact.and(granules(rsrc1::GRANULATED_WORKITEM_VGPR_COUNT, vgprs, 1))),
            Some(stated(".sgpr_count", ".sgpr_count", NUM_USED_SGPRS))
                .map(|fact| fact.and(granules(rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT, least.sgprs(), 1))),
            Some(stated(".private_segment_fixed_size", ".scratch_memory_size", SCRATCH_SIZE))
                .map(|fact| fact.and(field(rsrc2::ENABLE_PRIVATE_SEGMENT).map(ScratchSwitch))),
            self.stored(".group_segment_fixed_size", ".lds_size", lds),
            self.stored(".reqd_workgroup_size", ".threadgroup_dimensions", threads),
            field(rsrc1::WGP_MODE).map(|bit| Fact::new(".workgroup_processor_mode", bit)),
        ];
        facts.into_iter().flatten().collect()
    }

    /// The key of the newer note for which the older one has this register.
    pub(super) fn key_of_pair(self, steps: &[Step]) -> Option<&'static str> {
        let keys =
            [(NUM_USED_VGPRS, ".vgpr_count"), (NUM_USED_SGPRS, ".sgpr_count"), (SCRATCH_SIZE, ".scratch_memory_size")];
        let is_named = |first: u32| self.is_pairs && register(first + self.index as u32).steps() == steps;
        keys.into_iter().find(|&(first, _)| is_named(first)).map(|(_, key)| key)
    }

    /// A fact that the older note has only in registers.
    fn stored(self, common: &'static str, key: &str, registers: Option<impl Place + 'static>) -> Option<Fact> {
        match self.is_pairs {
            true => registers.map(|place| Fact::new(common, place)),
            false => Some(Fact::new(common, self.home().join(key)).and(registers)),
        }
    }

    /// Whether its waves have 64 lanes when nothing states their size.
    pub(super) fn has_wide_waves_by_default(self, pipeline: &Value) -> bool {
        self.processor.is_some_and(|it| !it.supports_wave32()) || self.wave_bit(pipeline).is_some()
    }

    /// Only a pipeline that lists its registers has a place for it.
    fn wave_bit(self, pipeline: &Value) -> Option<WaveBit> {
        let (_, rsrc1, place) = ALL[self.index];
        let (number, bit) = place.filter(|_| self.processor.is_some_and(Processor::supports_wave32))?;
        pipeline.at(&register(rsrc1)).map(|_| WaveBit(Bits(register(number), bit..bit + 1)))
    }
}

/// The bit that chooses waves of 32 over waves of 64. Without its register, PAL goes by `.wavefront_size`.
struct WaveBit(Bits);

impl fmt::Display for WaveBit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Place for WaveBit {
    fn read(&self, map: &Value) -> Option<Value> {
        Some(if self.0.get(map)? == 1 { 32u32 } else { 64 }.into())
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        match number(value)? {
            64 if !self.exists(map) => Ok(()),
            lanes @ (32 | 64) => self.0.set(map, (lanes == 32).into()),
            lanes => Err(error!(Invalid, "a wave has 32 or 64 lanes, not {lanes}")),
        }
    }
}

/// The bit that must be set for any scratch to be there. It tells nothing of the size.
struct ScratchSwitch(Bits);

impl fmt::Display for ScratchSwitch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Place for ScratchSwitch {
    fn read(&self, _map: &Value) -> Option<Value> {
        None
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        if self.suits(map, value) { Ok(()) } else { self.0.set(map, 1) }
    }

    fn exists(&self, map: &Value) -> bool {
        self.0.exists(map)
    }

    fn suits(&self, map: &Value, value: &Value) -> bool {
        value.as_u64() == Some(0) || self.0.get(map) == Some(1)
    }
}
