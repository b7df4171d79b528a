//! One instruction, and what its text says about registers, memory and where control goes.
//!
//! LLVM does the decoding. All that we know of an instruction comes from its name and operands as LLVM prints them.

use std::fmt;

/// Far more than a bank of any processor has, and few enough to count on from.
const MOST_REGISTERS: u16 = 1 << 15;

/// The kinds of numbered registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    Vector,
    Accumulation,
    Scalar,
}

impl Bank {
    pub(crate) const ALL: [Self; 3] = [Self::Vector, Self::Accumulation, Self::Scalar];

    fn letter(self) -> char {
        ['v', 'a', 's'][self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        ["VGPR", "AGPR", "SGPR"][self as usize]
    }
}

/// Consecutive registers, such as `s[4:5]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Registers {
    pub(crate) bank: Bank,
    pub(crate) first: u16,
    pub(crate) last: u16,
}

impl Registers {
    pub(super) fn one(bank: Bank, number: u16) -> Self {
        Self { bank, first: number, last: number }
    }

    /// Reads `v3` or `s[4:5]` at the start of a text.
    pub(super) fn parse(text: &str) -> Option<Self> {
        Self::spelt(text).filter(|it| it.first <= it.last && it.last < MOST_REGISTERS)
    }

    fn spelt(text: &str) -> Option<Self> {
        let (bank, rest) = match text.as_bytes() {
            [b'v', rest @ ..] => (Bank::Vector, rest),
            [b'a', rest @ ..] => (Bank::Accumulation, rest),
            [b's', rest @ ..] => (Bank::Scalar, rest),
            _ => return None,
        };
        if let Some(range) = rest.strip_prefix(b"[") {
            let (first, rest) = leading_number(range)?;
            let (last, rest) = leading_number(rest.strip_prefix(b":")?)?;
            return rest.starts_with(b"]").then_some(Self { bank, first, last });
        }
        let (number, rest) = leading_number(rest)?;
        let goes_on = rest.first().is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_');
        (!goes_on).then_some(Self::one(bank, number))
    }

    /// All that a text names.
    pub(super) fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let bytes = text.as_bytes();
        let starts_word = move |at: usize| at == 0 || !bytes[at - 1].is_ascii_alphanumeric() && bytes[at - 1] != b'_';
        let starts = (0..bytes.len()).filter(move |&at| matches!(bytes[at], b'v' | b'a' | b's') && starts_word(at));
        starts.filter_map(|at| Self::parse(&text[at..]))
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.bank == other.bank && self.first <= other.last && other.first <= self.last
    }
}

/// The number that a text starts with, and what follows it.
fn leading_number(text: &[u8]) -> Option<(u16, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let add = |number: u16, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    Some((digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?, rest))
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { bank, first, last } = self;
        if first == last {
            write!(f, "{}{first}", bank.letter())
        } else {
            write!(f, "{}[{first}:{last}]", bank.letter())
        }
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    /// To an address, or on to the next instruction.
    Branch(u64),
    Jump(u64),
    Call(u64),
    /// To the address in a pair of SGPRs, if they are numbered ones. A return is such a jump.
    JumpThrough(Option<Registers>),
    CallThrough(Option<Registers>),
    /// Into the trap handler, which may end the wave.
    Trap,
    End,
    /// The bytes are no instruction that LLVM knows.
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction<'a> {
    pub(super) address: u64,
    pub(super) bytes: &'a [u8],
    /// Empty if LLVM cannot decode the bytes.
    pub(super) text: String,
}

impl Instruction<'_> {
    pub(super) fn is_decoded(&self) -> bool {
        !self.text.is_empty()
    }

    pub(super) fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    pub(super) fn name(&self) -> &str {
        &self.text[..self.text.bytes().position(|byte| byte == b' ').unwrap_or(self.text.len())]
    }

    /// The last one includes modifiers such as `offset:16`.
    pub(super) fn operands(&self) -> impl Iterator<Item = &str> {
        self.text.split_once(' ').into_iter().flat_map(|(_, operands)| operands.split(", "))
    }

    pub(super) fn operand_registers(&self, index: usize) -> Option<Registers> {
        Registers::parse(self.operands().nth(index)?)
    }

    fn has_modifier(&self, modifier: &str) -> bool {
        self.text.split(' ').any(|word| word == modifier)
    }

    pub(super) fn is_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.text.starts_with(prefix))
    }

    pub(super) fn registers(&self) -> impl Iterator<Item = Registers> {
        // Among the modifiers of an image instruction, `a16` asks for 16-bit addresses.
        let modifiers = self.is_any(&["image_"]).then(|| self.text.rfind(" a16")).flatten();
        Registers::all_in(
            &self.text[..modifiers.filter(|&at| Some(at) > self.text.rfind(',')).unwrap_or(self.text.len())],
        )
    }

    /// The registers that it may write, and those that it surely reads. In doubt an operand counts as written.
    pub(super) fn writes_and_reads(&self) -> (Vec<Registers>, Vec<Registers>) {
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        // From gfx11 on, one instruction can hold two operations.
        for (name, operands) in self.text.split(" :: ").filter_map(|operation| operation.split_once(' ')) {
            let results = result_count(name, operands.split(", ").count());
            for (index, operand) in operands.split(", ").enumerate() {
                if index < results { &mut writes } else { &mut reads }.extend(Registers::all_in(operand));
            }
        }
        (writes, reads)
    }

    pub(super) fn flow(&self) -> Flow {
        if !self.is_any(&["s_"]) {
            return if self.is_decoded() { Flow::Next } else { Flow::Unknown };
        }
        let target = || self.branch_target();
        match self.name() {
            "s_branch" => target().map_or(Flow::JumpThrough(None), Flow::Jump),
            "s_add_pc_i64" => {
                let distance = self.literal().map(|it| if self.bytes.len() == 8 { it as i32 as u64 } else { it });
                distance.map_or(Flow::JumpThrough(None), |distance| Flow::Jump(self.end().wrapping_add(distance)))
            }
            "s_call_b64" | "s_call_i64" => target().map_or(Flow::CallThrough(None), Flow::Call),
            "s_setpc_b64" | "s_set_pc_i64" => Flow::JumpThrough(self.operand_registers(0)),
            "s_swappc_b64" | "s_swap_pc_i64" => Flow::CallThrough(self.operand_registers(1)),
            "s_rfe_b64" | "s_rfe_i64" | "s_cbranch_join" | "s_cbranch_g_fork" => Flow::JumpThrough(None),
            "s_trap" | "s_sethalt" | "s_setkill" => Flow::Trap,
            _ if self.is_any(&["s_cbranch_", "s_subvector_loop_"]) => {
                target().map_or(Flow::JumpThrough(None), Flow::Branch)
            }
            _ if self.is_any(&["s_endpgm"]) => Flow::End,
            _ => Flow::Next,
        }
    }

    /// The last operand of a branch counts words from the next instruction. LLVM prints its 16 bits without a sign.
    fn branch_target(&self) -> Option<u64> {
        let words = self.operands().last()?.parse::<i32>().ok()? as i16;
        Some(self.end().wrapping_add_signed(i64::from(words) * 4))
    }

    /// The constant that follows the one word of a scalar instruction.
    pub(super) fn literal(&self) -> Option<u64> {
        let bytes = self.bytes.get(4..)?;
        (bytes.try_into().map(u64::from_le_bytes).ok()).or(bytes.try_into().map(u32::from_le_bytes).map(u64::from).ok())
    }

    /// The text with another last operand.
    pub(super) fn with_last_operand(&self, operand: &str) -> String {
        let start = self.text.rfind(", ").map_or(self.name().len() + 1, |comma| comma + 2);
        format!("{}{operand}", self.text.get(..start).unwrap_or(&self.text))
    }

    /// Whether assemblers and linkers fill gaps with it.
    pub(super) fn is_filler(&self) -> bool {
        matches!(&*self.text, "s_nop 0" | "s_code_end") || self.bytes.iter().all(|&byte| byte == 0)
    }

    pub(super) fn is_flat_scratch(&self) -> bool {
        self.is_any(&["scratch_"])
    }

    pub(super) fn is_matrix(&self) -> bool {
        self.is_any(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"])
    }

    pub(super) fn accesses_lds(&self) -> bool {
        // These borrow the LDS's wiring, but none of its memory.
        const WITHOUT_MEMORY: [&str; 6] = ["ds_swizzle", "ds_permute", "ds_bpermute", "ds_nop", "ds_gws", "ds_ordered"];
        match self.name().split('_').next() {
            Some("ds") => !self.is_any(&WITHOUT_MEMORY) && !self.has_modifier("gds"),
            Some("buffer" | "global" | "scratch" | "tensor" | "cluster") => {
                self.name().contains("_lds") || self.has_modifier("lds")
            }
            _ => false,
        }
    }

    /// Whether its scalar operands of several registers are an address or describe a buffer.
    pub(super) fn accesses_memory(&self) -> bool {
        self.is_any(&["s_load", "s_store", "s_atomic", "s_buffer_", "global_", "buffer_", "tbuffer_"])
    }

    /// The size of the waves that it is written for, if it handles EXEC as a mask of lanes.
    pub(super) fn mask_width(&self) -> Option<u32> {
        if !self.is_any(&["s_"]) || !self.text.contains("exec") {
            return None;
        }
        let name = self.name();
        if name.ends_with("exec_b64") || self.operands().any(|it| matches!(it, "exec" | "exec_hi")) {
            return Some(64);
        }
        // Code for 64 lanes may set or read one half, but it does not combine that half alone with a condition.
        let combines = self.is_any(&["s_and", "s_or", "s_xor"])
            && matches!(self.operands().next(), Some("exec_lo" | "vcc_lo"))
            && self.operands().all(|it| it.starts_with(|c: char| c.is_ascii_lowercase()));
        (name.ends_with("exec_b32") || combines).then_some(32)
    }

    /// Whether it adds M0 to the numbers of registers, or turns that on.
    pub(super) fn indexes_registers(&self) -> bool {
        self.is_any(&["s_set_gpr_idx_on", "s_movrel", "v_movrel", "v_swaprel"])
    }
}

/// How many of the first operands take results.
pub(super) fn result_count(name: &str, operand_count: usize) -> usize {
    let is_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let has_carry = is_any(&["v_add", "v_sub"]) && operand_count > 3 && !is_any(&["v_add3", "v_add_lshl"]);
    if name.contains("_store") || is_any(&["ds_write", "s_cmp", "s_bitcmp", "s_setpc", "s_set_pc", "s_setreg"]) {
        // An LDS store with `rtn` returns the old value.
        usize::from(name.contains("_rtn"))
    } else if has_carry
        || is_any(&["v_div_scale", "v_mad_u64", "v_mad_i64", "v_mad_co"])
        || name.starts_with("v_") && name.contains("swap")
    {
        2
    } else {
        1
    }
}
