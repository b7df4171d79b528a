//! What an instruction does to VGPRs and AGPRs, down to their halves.
//!
//! `operation.rs` leaves out any read that is in doubt, since `check` must not accuse. A count of live registers needs
//! them all.

use std::ops::Range;

use super::instruction::Instruction;
use super::operation::{Slot, slots};

/// Some bits of a register. The number has a bit for each half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bits {
    Low = 1,
    High = 2,
    All = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Read(Bits),
    Write(Bits),
    /// It writes some lanes or one byte, and the rest of the old value stays.
    Merge,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    /// Counted from v0. The AGPRs follow the VGPRs, as in a [`Slot`].
    pub(super) registers: Range<u16>,
    pub(super) effect: Effect,
}

/// Appends the accesses of an instruction. All its reads happen before any of its writes.
pub(super) fn append(instruction: &Instruction, all: &mut Vec<Access>) {
    let text = &*instruction.text;
    if text.starts_with("s_") {
        return;
    }
    let pair = if text.starts_with("v_dual_") { text.split_once(" :: ") } else { None };
    let (first, second) = pair.unwrap_or((text, ""));
    for (name, rest) in [first, second].into_iter().filter_map(|operation| operation.split_once(' ')) {
        Operation { name, rest }.append(all);
    }
}

struct Operation<'t> {
    name: &'t str,
    /// The operands and modifiers.
    rest: &'t str,
}

impl Operation<'_> {
    fn append(&self, all: &mut Vec<Access>) {
        // The commas within a modifier only add items that name no register.
        for (index, operand) in self.rest.split(',').enumerate() {
            let Some(named) = slots(operand).filter(|named| named.start >= Slot::V0) else { continue };
            let registers = named.start - Slot::V0..named.end - Slot::V0;
            let half = named_half(operand);
            let is_result = match index {
                0 => self.has_result(),
                1 => self.swaps(),
                _ => false,
            };
            if is_result {
                all.push(Access { registers: registers.clone(), effect: self.write(half) });
            }
            if !is_result || self.reads_result() {
                let effect = Effect::Read(half.unwrap_or_else(|| self.bits_read(index)));
                all.push(Access { registers: self.selected(index, registers), effect });
            }
        }
    }

    fn is_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.name.starts_with(prefix))
    }

    fn is_alu(&self) -> bool {
        self.name.starts_with("v_")
    }

    fn has_word(&self, words: &[&str]) -> bool {
        self.rest.split(' ').any(|word| words.contains(&word))
    }

    /// An item of a list such as `op_sel:[0,1]`.
    fn flag(&self, modifier: &str, index: usize) -> Option<bool> {
        let list = self.rest.split_once(modifier)?.1.split_once(']')?.0;
        Some(list.split(',').nth(index)? == "1")
    }

    fn swaps(&self) -> bool {
        self.is_any(&["v_swap", "v_permlane16_swap", "v_permlane32_swap"])
    }

    /// Whether a vector register in the first place is written.
    fn has_result(&self) -> bool {
        const LDS_WITH_RESULT: [&str; 10] = [
            "ds_read",
            "ds_load",
            "ds_swizzle",
            "ds_permute",
            "ds_bpermute",
            "ds_append",
            "ds_consume",
            "ds_ordered",
            "ds_param_load",
            "ds_direct_load",
        ];
        if self.is_alu() {
            !self.is_any(&["v_cmp"])
        } else if self.is_any(&["ds_"]) {
            self.is_any(&LDS_WITH_RESULT) || self.name.contains("_rtn")
        } else if self.is_any(&["lds_"]) {
            true
        } else if self.name.contains("_atomic") {
            self.has_word(&["glc", "sc0"]) || self.rest.contains("_RETURN")
        } else {
            let only_reads = ["_store", "_prefetch", "_lds"].iter().any(|part| self.name.contains(part));
            !only_reads && !self.is_any(&["exp"]) && !self.has_word(&["lds"])
        }
    }

    /// Whether the old value of a result is an operand. `v_mfma` and `v_wmma` name theirs a second time.
    fn reads_result(&self) -> bool {
        const ACCUMULATING: [&str; 12] = [
            "v_mac_",
            "v_fmac_",
            "v_pk_fmac_",
            "v_dual_fmac_",
            "v_smfmac_",
            "v_swmmac_",
            "v_dot2c_",
            "v_dot4c_",
            "v_dot8c_",
            "v_dot2acc_",
            "v_dual_dot2acc_",
            "v_cvt_pkaccum_",
        ];
        self.is_any(&ACCUMULATING)
            || self.swaps()
            || self.is_any(&["buffer_atomic", "image_atomic"])
            || self.is_any(&["v_interp_p2_f32"]) && self.rest.contains("attr")
    }

    /// What becomes of a result. `half` is the one that the operand names.
    fn write(&self, half: Option<Bits>) -> Effect {
        if self.keeps_lanes() {
            return Effect::Merge;
        }
        if let Some(half) = half {
            return Effect::Write(half);
        }
        if !self.is_alu() {
            return Effect::Write(self.bits_loaded());
        }
        if self.name.ends_with("_sdwa") && self.has_word(&["dst_unused:UNUSED_PRESERVE"]) {
            let selections =
                [("dst_sel:WORD_0", Bits::Low), ("dst_sel:WORD_1", Bits::High), ("dst_sel:DWORD", Bits::All)];
            let selected = selections.into_iter().find(|(word, _)| self.has_word(&[word]));
            return selected.map_or(Effect::Merge, |(_, bits)| Effect::Write(bits));
        }
        const TO_A_BYTE: [&str; 6] = [
            "v_cvt_sr_fp8",
            "v_cvt_sr_bf8",
            "v_cvt_scalef32_sr_fp8",
            "v_cvt_scalef32_sr_bf8",
            "v_cvt_scalef32_pk_fp4",
            "v_cvt_scalef32_sr_pk_fp4",
        ];
        const TO_A_HALF: [&str; 9] = [
            "v_fma_mixlo",
            "v_mad_mixlo",
            "v_cvt_pk_fp8",
            "v_cvt_pk_bf8",
            "v_cvt_sr_f16",
            "v_cvt_sr_bf16",
            "v_cvt_scalef32_pk_fp8",
            "v_cvt_scalef32_pk_bf8",
            "v_cvt_scalef32_f16",
        ];
        if self.is_any(&TO_A_BYTE) {
            Effect::Merge
        } else if self.is_any(&["v_fma_mixhi", "v_mad_mixhi"]) || self.selects_high_result() {
            Effect::Write(Bits::High)
        } else {
            Effect::Write(if self.is_any(&TO_A_HALF) { Bits::Low } else { Bits::All })
        }
    }

    /// `op_sel` has an item for each source, and where the result has 16 bits, one more for that.
    fn selects_high_result(&self) -> bool {
        let has_other_meaning = self.is_any(&["v_pk_", "v_fma_mix", "v_mad_mix", "v_permlane", "v_mfma"]);
        if has_other_meaning || !self.rest.contains(':') {
            return false;
        }
        let sources = self.rest.matches(", ").count();
        (sources..=3).any(|index| self.flag("op_sel:[", index) == Some(true))
    }

    /// Whether some active lanes may keep their old value.
    fn keeps_lanes(&self) -> bool {
        /// With these, every lane has a lane to read from.
        const COMPLETE: [&str; 8] =
            ["quad_perm", "row_ror", "wave_ro", "mirror", "row_share", "row_xmask", "row_newbcast", "bound_ctrl"];
        if !self.is_alu() {
            return self.has_word(&["tfe", "lwe"]);
        }
        if self.name.ends_with("_dpp") && !self.rest.contains("dpp8:") {
            let is_unmasked = self.has_word(&["row_mask:0xf"]) && self.has_word(&["bank_mask:0xf"]);
            return !is_unmasked || !COMPLETE.iter().any(|control| self.rest.contains(control));
        }
        // The two items of `op_sel` say what a lane gets in place of one that is switched off.
        let permutes = self.is_any(&["v_permlane16_", "v_permlanex16_"]) && !self.swaps();
        permutes && !self.rest.contains("op_sel") || self.is_any(&["v_writelane", "v_movreld", "v_movrelsd"])
    }

    fn bits_loaded(&self) -> Bits {
        let has_several = self.name.contains("_xy");
        match self.name.split_once("_d16") {
            Some((_, after)) if after.starts_with("_hi") => Bits::High,
            Some(_) if !has_several => Bits::Low,
            _ => Bits::All,
        }
    }

    /// A narrow store reads one half of its data.
    fn bits_read(&self, index: usize) -> Bits {
        let data = usize::from(!self.is_any(&["buffer_", "tbuffer_"]));
        if self.is_alu() || index != data || !(self.name.contains("_store") || self.is_any(&["ds_write"])) {
            Bits::All
        } else if self.name.contains("_d16_hi") {
            Bits::High
        } else if ["_byte", "_short", "_b8", "_b16"].iter().any(|end| self.name.ends_with(end)) {
            Bits::Low
        } else {
            Bits::All
        }
    }

    /// Packed 32-bit arithmetic names a pair for each source, and may take both its values from one register.
    fn selected(&self, index: usize, registers: Range<u16>) -> Range<u16> {
        let is_packed = self.is_any(&["v_pk_"]) && (self.name.ends_with("_f32") || self.name == "v_pk_mov_b32");
        if !is_packed || index == 0 || registers.len() != 2 {
            return registers;
        }
        let source = index - 1;
        let for_low = self.flag("op_sel:[", source).unwrap_or(false);
        let for_high = self.flag("op_sel_hi:[", source).unwrap_or(true);
        if for_low != for_high && self.name != "v_pk_mov_b32" {
            return registers;
        }
        let only = registers.start + u16::from(for_low);
        only..only + 1
    }
}

/// `v1.l` or `v1.h`.
fn named_half(operand: &str) -> Option<Bits> {
    match operand.split_once('.')?.1.bytes().next()? {
        b'l' => Some(Bits::Low),
        b'h' => Some(Bits::High),
        _ => None,
    }
}
