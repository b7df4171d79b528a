//! Impossible input gets an error that names the kernel and the cause.

use hsaco::ErrorKind;
use hsaco::emit::{Argument, ArgumentKind, Hidden, Kernel, KernelKind, Module, Printf};

use crate::module;

#[track_caller]
fn assert_refused(module: &Module, expected: &str) {
    let error = module.emit().unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().starts_with(expected), "{error:?}");
}

#[test]
fn impossible_modules() {
    assert_refused(&module("gfx906", 1, []), "code object v1 cannot be emitted");
    assert_refused(&module("gfx906", 7, []), "code object v7 cannot be emitted");
    assert_refused(&module("gfx1030", 2, []), "code object v2 cannot name gfx1030");
    assert_refused(&module("gfx906:sramecc+", 2, []), "code object v2 cannot name gfx906:sramecc+");
    assert_refused(&module("gfx11-generic", 5, []), "code object v5 cannot name gfx11-generic");
    assert_refused(&module("gfx1030:xnack+", 5, []), "gfx1030 has no xnack setting");
    assert_refused(&module("gfx9999", 5, []), "gfx9999 is not a known processor");
    assert_refused(&module("cayman", 5, []), "cayman is not a known processor");
    assert_refused(&module("gfx906", 5, ["k", "j", "k"].map(Kernel::new)), "two kernels are named \"k\"");
    assert_refused(&module("gfx906", 5, ["k.kd", "k"].map(Kernel::new)), "\"k.kd\" names both a kernel and");
    assert_refused(&module("gfx906", 5, [Kernel::new("")]), "kernel \"\": a symbol's name cannot be empty");
    assert_refused(&module("gfx906", 5, [Kernel::new("a\0b")]), "kernel \"a\\0b\": a symbol's name cannot");

    let mut printing = module("gfx906", 5, []);
    printing.printf = vec![Printf::new(3, [], "a"), Printf::new(3, [], "b")];
    assert_refused(&printing, "two printf records have the id 3");
}

#[test]
fn impossible_kernels() {
    type Change = fn(&mut Kernel);
    const SHARED: ArgumentKind = ArgumentKind::DynamicShared { pointee_alignment: 0 };
    let cases: [(u8, Change, &str); _] = [
        (5, |it| it.arguments.push(Argument::value(4, 3)), "argument 1: alignment 3 is not a power of two"),
        (5, |it| it.arguments.push(Argument::new(SHARED)), "argument 1: alignment 0 is not a power of two"),
        (5, |it| it.arguments.push(Argument::value(u32::MAX - 8, 1)), "the arguments take 4 GiB or more"),
        (5, |it| it.program.kernarg_alignment = 24, "kernarg_alignment 24 is not a power of two"),
        (5, |it| it.program.kernarg_size = 4, "kernarg_size is 4, but the arguments need 8"),
        (5, |it| (it.hidden, it.program.kernarg_size) = (vec![Hidden::HeapV1], 111), "kernarg_size is 111, but"),
        (4, |it| it.hidden = vec![Hidden::BlockCountX], "hidden_block_count_x needs code object v5"),
        (
            4,
            |it| it.hidden = vec![Hidden::HostcallBuffer, Hidden::PrintfBuffer],
            "hidden_printf_buffer and hidden_host",
        ),
        (4, |it| it.program.uses_dynamic_stack = true, "before code object v5 a dynamic stack must be counted"),
        (2, |it| it.kind = KernelKind::Init, "init and fini kernels need code object v3"),
        (5, |it| it.cluster_dims = Some([2, 1, 1]), "cluster_dims needs code object v6"),
        (6, |it| it.cluster_dims = Some([2, 0, 1]), "cluster_dims cannot be 0"),
        (5, |it| it.max_num_workgroups[1] = Some(0), "max_num_workgroups cannot be 0"),
        (5, |it| it.max_flat_workgroup_size = Some(0), "max_flat_workgroup_size cannot be 0"),
        (5, |it| it.max_flat_workgroup_size = Some(1025), "max_flat_workgroup_size cannot be 1025"),
        (5, |it| it.reqd_workgroup_size = Some([64, 0, 1]), "reqd_workgroup_size cannot be 0"),
        (5, |it| it.reqd_workgroup_size = Some([1 << 16, 1 << 16, 1]), "reqd_workgroup_size asks for"),
        (5, |it| (it.reqd_workgroup_size, it.max_flat_workgroup_size) = (Some([8; 3]), Some(256)), "reqd_workgroup"),
        (5, |it| (it.arguments, it.program.kernarg_preload) = (vec![], 0..1), "there are no arguments to preload"),
        (5, |it| it.program.kernarg_preload = 0..3, "the end of the preloaded dwords cannot be 3"),
        (5, |it| it.program.vgprs = 257, "the number of VGPRs cannot be 257"),
        (5, |it| it.program.group_segment_size = 65540, "the LDS size cannot be 65540"),
        (5, |it| it.program.wavefront_size = Some(32), "wavefront size 32 does not exist in gfx906"),
    ];
    for (version, change, expected) in cases {
        let mut module = module("gfx906", version, [Kernel::new("k")]);
        module.kernels[0].arguments.push(Argument::value(8, 8));
        module.emit().unwrap();
        change(&mut module.kernels[0]);
        assert_refused(&module, &format!("kernel \"k\": {expected}"));
    }
}
