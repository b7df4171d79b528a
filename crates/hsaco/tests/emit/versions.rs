//! What is emitted in each version, read back.

use hsaco::emit::{Argument, Hidden, Kernel, Printf};
use hsaco_note::{Document, Fields, Note, Scope, Type};

use crate::{everything, module};

fn document(notes: &[u8]) -> Document<'_> {
    Note::all(notes, 0).last().unwrap().unwrap().document().unwrap().unwrap()
}

#[test]
fn metadata_and_descriptor_say_what_was_asked() {
    for version in 2..=6 {
        let module = everything("gfx906:xnack-", version);
        let output = module.emit().unwrap();
        let document = document(&output.notes);
        let view = document.view().unwrap();
        assert_eq!(view.root().printf_formats().collect::<Vec<_>>(), module.printf);

        let (kernel, descriptor) = (view.kernels()[0], &output.kernels[0].descriptor);
        let size = if version >= 5 { 104 + 256 } else { 104 + 56 };
        assert_eq!((kernel.kernarg_segment_size(), descriptor.kernarg_size()), (Some(size), size));
        assert_eq!((kernel.group_segment_fixed_size(), descriptor.group_segment_size()), (Some(4096), 4096));
        assert_eq!((kernel.private_segment_fixed_size(), descriptor.private_segment_size()), (Some(48), 48));
        assert_eq!((kernel.vgpr_count(), descriptor.vgprs()), (Some(25), Some(28)));
        assert_eq!((kernel.sgpr_count(), descriptor.sgprs()), (Some(32), Some(32)));
        assert_eq!((kernel.vgpr_spill_count(), kernel.sgpr_spill_count()), (Some(3), Some(5)));
        assert_eq!((kernel.kernarg_segment_align(), kernel.max_flat_workgroup_size()), (Some(16), Some(128)));
        assert_eq!(kernel.uses_dynamic_stack(), (!matches!(version, 3 | 4)).then_some(true));
        let debugger =
            [kernel.reserved_first_vgpr(), kernel.reserved_num_vgprs(), kernel.private_segment_buffer_sgpr()];
        assert_eq!(debugger, [21, 4, 8].map(|number| (version == 2).then_some(number)));

        // v2 stores no offsets, so there this checks that a reader arrives at ours.
        let layout = &output.kernels[0].layout;
        assert_eq!(layout.offsets, [0, 8, 16, 64, 72, 80, 88, 96]);
        assert!(kernel.args().zip(&layout.offsets).all(|(it, &offset)| it.offset() == Some(offset.into())));
        for &hidden in &module.kernels[0].hidden {
            let argument = kernel.args().find(|it| it.value_kind().as_deref() == Some(hidden.name())).unwrap();
            assert_eq!(argument.offset(), layout.hidden_offset(hidden).map(u64::from));
        }
        assert!(kernel.is_regular() && kernel.args().all(|argument| argument.is_regular()));
    }
}

#[test]
fn every_documented_kind_can_be_emitted() {
    let Type::Choice(kinds) = Scope::Argument.key(".value_kind").unwrap().value_type() else { panic!() };
    let mut filler = module("gfx906", 4, [Kernel::new("k")]);
    filler.kernels[0].hidden = vec![Hidden::GlobalOffsetX];
    let text = [everything("gfx906", 6), filler].map(|module| module.emit().unwrap().metadata.to_string()).concat();
    for kind in kinds {
        assert!(text.contains(&format!("\"{kind}\"")), "{kind}");
    }
}

#[test]
fn a_given_size_pads_the_segment_or_cuts_the_hidden_block() {
    let mut kernel = Kernel::new("k");
    (kernel.arguments, kernel.hidden) = (vec![Argument::value(5, 1)], vec![Hidden::GroupSizeX]);
    for (given, size, grid_dims) in [(0, 264, Some(72)), (512, 512, Some(72)), (22, 22, None)] {
        kernel.program.kernarg_size = given;
        let layout = kernel.layout(5).unwrap();
        assert_eq!((layout.size, layout.hidden_offset(Hidden::GridDims)), (size, grid_dims));
        assert_eq!(layout.hidden_offset(Hidden::GroupSizeX), Some(20));
    }
}

#[test]
fn any_text_stays_text() {
    for name in ["n", "null", "12", "0x1f", "~", "a: b", "- x", "it's", "\"", "#", " a ", "a\nb", "\x1b[0m", "größe"]
    {
        for version in [2, 5] {
            let mut module = module("gfx906", version, [Kernel::new(name)]);
            module.kernels[0].arguments.push(Argument::value(4, 4).named(name));
            module.printf.push(Printf::new(1, [], name));
            let output = module.emit().unwrap();
            let document = document(&output.notes);
            let view = document.view().unwrap();
            assert_eq!(view.kernels()[0].name().unwrap(), name);
            assert_eq!(view.kernels()[0].args().next().unwrap().name().unwrap(), name);
            assert_eq!(view.root().printf_formats().next().unwrap().format, name);
        }
    }
}
