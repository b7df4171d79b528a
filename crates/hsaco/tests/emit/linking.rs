//! Whole files, as goblin reads them, and what is refused. `tests/cli/emit.rs` runs some under HIP.

use goblin::elf::Elf;
use hsaco::emit::ReferenceKind::*;
use hsaco::emit::{Argument, Contents, EntryValue, Function, Kernel, KernelKind, Module, Reference, Variable};
use hsaco::{CodeObject, ErrorKind};

/// `s_endpgm` on every processor of these tests but gfx1100.
const END: [u8; 4] = 0xbf81_0000_u32.to_le_bytes();

/// Code with four blank words.
fn code() -> Vec<u8> {
    [&[0; 16][..], &END].concat()
}

fn calls(names: &[&str]) -> Vec<Reference> {
    names.iter().enumerate().map(|(word, name)| Reference::new(4 * word, Rel32Lo, *name, 0)).collect()
}

fn function(name: &str, frame: u32, callees: &[&str]) -> Function {
    let mut function = Function::new(name, code());
    function.private_segment_size = frame;
    function.references = calls(callees);
    function
}

/// The kernel `k`, the function `f` and the variable `v`.
fn module(target: &str) -> Module {
    let mut module = crate::module(target, 5, [Kernel::new("k")]);
    module.kernels[0].code = code();
    module.functions.push(function("f", 0, &[]));
    module.variables.push(Variable::new("v", Contents::Mutable(vec![0; 16])));
    module
}

/// Something about the first kernel of the linked module.
fn read<T>(module: &Module, get: impl Fn(&hsaco::Kernel) -> T) -> T {
    let file = module.link().unwrap();
    get(&CodeObject::parse(&file).unwrap().kernels().next().unwrap().unwrap())
}

#[track_caller]
fn refuses(phrase: &str, change: impl FnOnce(&mut Module)) {
    let mut module = module("gfx90a");
    change(&mut module);
    let error = module.link().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains(phrase), "{error}");
}

#[test]
fn references_get_the_values_of_the_specification() {
    let mut module = module("gfx90a");
    module.kernels[0].references = vec![Reference::new(0, Rel64, "k.kd", 4), Reference::new(8, Rel16, "f", 4)];
    module.functions[0].references = vec![Reference::new(0, Rel32Lo, "far", 4), Reference::new(4, Rel32Hi, "far", 8)];
    module.variables[0].references = vec![Reference::new(8, Abs64, "f", 0)];
    module.variables.push(Variable::new("large", Contents::Zeroed(5 << 30)));
    module.variables.push(Variable::new("far", Contents::Zeroed(1)));
    let file = module.link().unwrap();
    assert!(file.len() < 8192);

    let elf = Elf::parse(&file).unwrap();
    let address = |name| elf.syms.iter().find(|it| &elf.strtab[it.st_name] == name).unwrap().st_value as i64;
    let bytes = |name| {
        let text = elf.program_headers.iter().find(|it| it.is_executable()).unwrap();
        &file[text.file_range()][(address(name) - text.p_vaddr as i64) as usize..]
    };
    assert_eq!(bytes("k")[..8], (address("k.kd") + 4 - address("k")).to_le_bytes());
    // From the end of the branch at byte 8, over two words of `k` and one of `f`.
    assert_eq!(bytes("k")[8..10], [3, 0]);
    assert_eq!(bytes("f")[..8], (address("far") + 4 - address("f")).to_le_bytes());
    assert_eq!(bytes("f")[4], 1);

    let dynamic: Vec<_> = elf.dynrelas.iter().map(|it| (it.r_offset as i64, it.r_type, it.r_addend)).collect();
    assert_eq!(dynamic, [(address("v") + 8, 13, Some(address("f")))]);
    let mut exported: Vec<_> = elf.dynsyms.iter().skip(1).map(|it| &elf.dynstrtab[it.st_name]).collect();
    exported.sort_unstable();
    assert_eq!(exported, ["far", "k", "k.kd", "large", "v"]);
}

#[test]
fn a_kernel_gets_the_registers_and_the_deepest_stack_of_its_calls() {
    let mut module = module("gfx942");
    module.functions = vec![
        function("leaf", 100, &[]),
        function("left", 16, &["leaf"]),
        function("right", 32, &["v"]),
        function("unused", 5000, &["unused"]),
    ];
    module.functions[0].vgprs = 200;
    module.functions[1].sgprs = 60;
    module.functions[3].vgprs = 256;
    // A list that holds a function, and points at itself.
    module.variables[0].references = vec![Reference::new(0, Abs64, "v", 0), Reference::new(8, Abs64, "leaf", 0)];
    module.kernels[0].references = calls(&["left", "right"]);
    module.kernels[0].program.private_segment_size = 8;
    assert_eq!(read(&module, |it| it.private_segment_fixed_size()), Some(8 + 32 + 100));
    assert_eq!(read(&module, |it| (it.vgpr_count(), it.sgpr_count())), (Some(200), Some(60 + 6)));
    // Of 512 VGPRs a lane, each of four SIMDs has room for two such waves.
    assert_eq!(read(&module, |it| it.max_flat_workgroup_size()), Some(2 * 4 * 64));

    module.functions[0].references = calls(&["right"]);
    assert!(module.link().unwrap_err().to_string().contains("may call itself"));
    module.kernels[0].program.uses_dynamic_stack = true;
    assert_eq!(read(&module, |it| it.private_segment_fixed_size()), Some(8 + 16 + 100 + 32));
}

#[test]
fn a_long_chain_of_calls_is_followed() {
    let mut module = module("gfx942");
    module.kernels[0].references = calls(&["20000"]);
    module.functions = vec![function("0", 0, &[])];
    module.functions.extend((1..=20_000).map(|it| function(&it.to_string(), 4, &[&(it - 1).to_string()])));
    assert_eq!(read(&module, |it| it.private_segment_fixed_size()), Some(80_000));
}

#[test]
fn user_sgprs_are_padded_where_that_moves_nothing() {
    let mut module = module("gfx1100");
    assert!(module.link().unwrap_err().to_string().contains("no s_endpgm, which is 0xbfb00000 on gfx1100"));
    module.kernels[0].code = 0xbfb0_0000_u32.to_le_bytes().into();
    assert_eq!(read(&module, |it| it.descriptor().unwrap().user_sgpr_count()), 16);
    module.kernels[0].program.entry_values = vec![EntryValue::WorkgroupIdX];
    assert!(module.link().unwrap_err().to_string().contains("set user_sgpr_count to 15"));
    module.kernels[0].program.user_sgpr_count = Some(15);
    assert_eq!(read(&module, |it| it.descriptor().unwrap().user_sgpr_count()), 15);
}

#[test]
fn bad_code_and_names_are_refused() {
    refuses("v3 cannot be linked", |it| it.version = 3);
    refuses("kernel \"k\": it has no code", |it| it.kernels[0].code.clear());
    refuses("function \"f\": it has no code", |it| it.functions[0].code.clear());
    refuses("21 bytes, which is no multiple of 4", |it| it.kernels[0].code.push(0));
    refuses("no s_endpgm", |it| it.kernels[0].code.truncate(16));
    refuses("\"k\" is defined twice", |it| it.variables[0].name = "k".into());
    refuses("ends in .kd", |it| it.variables[0].name = "other.kd".into());
    refuses("holds a NUL", |it| it.functions[0].name = "a\0b".into());
    refuses("managed memory", |it| it.variables[0].name = "a.managed".into());
}

#[test]
fn bad_variables_and_references_are_refused() {
    refuses("variable \"v\": it is empty", |it| it.variables[0].contents = Contents::Zeroed(0));
    refuses("too large", |it| it.variables[0].contents = Contents::Zeroed(u64::MAX));
    refuses("past the memory of any GPU", |it| it.variables[0].contents = Contents::Zeroed(1 << 41));
    refuses("alignment 0 is not a power of two", |it| it.variables[0].alignment = 0);
    refuses("more than the 4096", |it| it.variables[0].alignment = 8192);
    refuses("a zeroed variable cannot hold references", |it| {
        it.variables[0].contents = Contents::Zeroed(8);
        it.variables[0].references = calls(&["f"]);
    });
    for (phrase, reference) in [
        ("kernel \"k\": the reference to \"lost\" at byte 4 names nothing", Reference::new(4, Rel32Lo, "lost", 0)),
        ("does not fit in the 20 bytes", Reference::new(16, Rel64, "v", 0)),
        ("does not fit", Reference::new(usize::MAX - 3, Rel64, "v", 0)),
        ("not at a multiple of 4", Reference::new(6, Rel32Lo, "v", 0)),
        ("would overwrite [00, 00, 81, bf]", Reference::new(16, Rel32Lo, "v", 0)),
        ("overlaps another", Reference::new(0, Rel32Hi, "v", 0)),
        ("is absolute", Reference::new(8, Abs64, "v", 0)),
        ("does not lead into a function", Reference::new(4, Rel16, "v", 0)),
        ("does not lead into a function", Reference::new(4, Rel16, "f", 20)),
    ] {
        refuses(phrase, |it| it.kernels[0].references = [calls(&["v"]), vec![reference]].concat());
    }
    refuses("is out of range", |it| {
        it.kernels[0].code.resize(4 * 32_768 + 4, 0);
        it.kernels[0].references.push(Reference::new(0, Rel16, "f", 0));
    });
}

#[test]
fn kernels_that_could_not_run_are_refused() {
    refuses("ask for the entry value kernarg_segment_ptr", |it| it.kernels[0].arguments.push(Argument::value(4, 4)));
    refuses("preloading needs the entry value", |it| {
        it.kernels[0].arguments.push(Argument::value(4, 4));
        it.kernels[0].program.kernarg_preload = 0..1;
    });
    refuses("private_segment_buffer or flat_scratch_init", |it| {
        it.functions[0].private_segment_size = 4;
        it.kernels[0].references = calls(&["f"]);
    });
    refuses("the number of VGPRs", |it| {
        it.functions[0].vgprs = 300;
        it.kernels[0].references = calls(&["f"]);
    });
    refuses("no arguments to an init or fini kernel", |it| {
        it.kernels[0].kind = KernelKind::Init;
        it.kernels[0].arguments.push(Argument::value(4, 4));
        it.kernels[0].program.entry_values.push(EntryValue::KernargSegmentPtr);
    });
    refuses("must name a variable", |it| it.kernels[0].device_enqueue_symbol = Some("f".into()));
    // Only `check` knows these.
    refuses("(workgroup-fit)", |it| {
        it.kernels[0].program.vgprs = 256;
        it.kernels[0].max_flat_workgroup_size = Some(1024);
    });
    refuses("(hardware-limit)", |it| {
        it.kernels[0].program.private_segment_size = 1 << 20;
        it.kernels[0].program.entry_values.push(EntryValue::PrivateSegmentBuffer);
    });
}
