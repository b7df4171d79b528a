//! Names of every kind, and hostile ones. The command's tests hold real names against c++filt.

use super::{comes_from_source, demangle};

/// Each name, and what c++filt makes of it.
const AS_GNU: &str = "\
_Z3addPfi add(float*, int)
_ZL4fillv fill()
_ZN12_GLOBAL__N_14copyEPKc (anonymous namespace)::copy(char const*)
_Z1fILj3ELin4ELm5ELx6ELb1ELs7ELc65EEvv void f<3u, -4, 5ul, 6ll, true, (short)7, (char)65>()
_Z1fIL4Kind2ELN1a1bE0EEvv void f<(Kind)2, (a::b)0>()
_Z1fILf3f800000EEvv void f<(float)[3f800000]>()
_Z1fIPfEvNSt15iterator_traitsIT_E10value_typeE void f<float*>(std::iterator_traits<float*>::value_type)
_Z1fIPiEvPNT_10value_typeE void f<int*>(int*::value_type*)
_Z1fIJEEviDpT_ void f<>(int)
_Z1fIJifEEvDpRKT_ void f<int, float>(int const&, float const&)
_Z1fIRiEvOT_ void f<int&>(int&)
_Z1fIKiEvPKT_ void f<int const>(int const*)
_Z1fPFviEPA3_iRA2_A4_f f(void (*)(int), int (*) [3], float (&) [2][4])
_Z1fM1aiM1aKFvvE f(int a::*, void (a::*)() const)
_Z1fPU3AS1KfDv4_f f(float const AS1*, float __vector(4))
_Z1fDhDF16_DF16bDn f(half, _Float16, std::bfloat16_t, decltype(nullptr))
_Z1fPDoFvvE f(void (*)() noexcept)
_Z1fSsSaIcE f(std::basic_string<char, std::char_traits<char>, std::allocator<char> >, std::allocator<char>)
_ZN1aC2Ev a::a()
_ZN1aIiED1Ev a<int>::~a()
_ZNK1aclEi a::operator()(int) const
_ZN1acviEv a::operator int()
_ZN1acvT_IiEEv a::operator int<int>()
_ZN1altIiEEbT_ bool a::operator< <int>(int)
_Z1fB5cxx11v f[abi:cxx11]()
_Z1fIZ4mainEUliE0_EvT_ void f<main::{lambda(int)#2}>(main::{lambda(int)#2})
_Z1fIZ1gIiEvT_EUlS1_E_EvS1_ void f<g<int>(int)::{lambda(auto:1)#1}>(g<int>(int)::{lambda(auto:1)#1})
_Z1fIZN1a1gEvE5LocalEvv void f<a::g()::Local>()
_Z1fN1aUt_E f(a::{unnamed type#1})
_Z1fILi4EEv1aIXmiT_Li2EEE void f<4>(a<(4)-(2)>)
_Z1fILi4EENSt9enable_ifIXgtT_Li2EEvE4typeEv std::enable_if<((4)>(2)), void>::type f<4>()
_Z1fIiEDTcl1gfp_EET_ decltype (g({parm#1})) f<int>(int)
_Z1fIiEv1aIXsr1bIT_EE5valueEE void f<int>(a<b<int>::value>)
_Z1fIiEv1aIXstT_EE void f<int>(a<sizeof (int)>)
_Z1fIXadL_Z1giEEEvv void f<&(g(int))>()
_Z1fIXadL_ZN1a1gEiEEEvv void f<&a::g>()
_Z1fIXtl1aLi1ELi2EEEEvv void f<a{1, 2}>()
_Z1fv.cold f() [clone .cold]
_ZTV1a vtable for a
_ZGVZ1fvE1x guard variable for f()::x
_ZThn8_N1a1fEv non-virtual thunk to a::f()";

/// What c++filt 2.40 cannot read or misreads, with llvm-cxxfilt's reading.
const AS_LLVM: &str = "\
_Z1fITnDaLi3EEvv void f<3>()
_Z1fIiQ1cIT_EEvv void f<int>()
_Z1fITk1ciEvv void f<int>()
_Z1fIiEv1aIXsrNT_1bE1cEEPfS3_ void f<int>(a<int::b::c>, float*, float*)
_Z1fDB8_ f(_BitInt(8))";

fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    AS_GNU.lines().chain(AS_LLVM.lines()).map(|line| line.split_once(' ').unwrap())
}

#[test]
fn names_are_spelt_as_the_reference_tools_spell_them() {
    for (mangled, expected) in examples() {
        assert_eq!(demangle(mangled).as_ref().map(|it| it.whole()), Some(expected), "{mangled}");
    }
}

#[test]
fn the_parts_of_a_name_are_known() {
    let spelling = demangle("_ZN3lib1fIiEENS_3boxIT_E4typeES2_").unwrap();
    assert_eq!(spelling.whole(), "lib::box<int>::type lib::f<int>(int)");
    assert_eq!(spelling.short(), "lib::f<int>(int)");
    assert_eq!(spelling.bare(), "lib::f<int>");
}

#[test]
fn a_sycl_kernel_is_its_type() {
    let spelling = demangle("_ZTSZ4mainE6VecAdd").unwrap();
    assert_eq!(spelling.whole(), "main::VecAdd");
}

#[test]
fn every_word_of_our_own_is_listed() {
    for (mangled, demangled) in examples() {
        for letters in demangled.split(|it: char| !it.is_ascii_alphabetic()) {
            assert!(!comes_from_source(letters) || mangled.contains(letters), "{letters} in {demangled}");
        }
    }
}

#[test]
fn deep_names_stay_mangled() {
    let shapes = [
        ("_Z1f", "P", "i", ""),
        ("_Z1f", "1aI", "i", "E"),
        ("_Z1fI", "J", "i", "E"),
        ("_Z1f", "U1a", "i", ""),
        ("_Z1f", "Fv", "i", "E"),
        ("_Z1fI", "Tp", "Tyi", ""),
        ("_Z1fDT", "ng", "Li1EE", ""),
        ("_Z", "Z", "1f", "E1g"),
        ("_Z", "Th0_", "1fv", ""),
        ("_ZN", "1a", "Ev", ""),
        ("_Z1f", "N1aUl", "i", "E_E"),
    ];
    for (start, opening, core, closing) in shapes {
        let name = [start, &opening.repeat(5000), core, &closing.repeat(5000)].concat();
        assert!(demangle(&name).is_none(), "{opening}");
    }
}

#[test]
fn back_references_cannot_multiply_the_work() {
    let digit = |number: u32| char::from_digit(number, 36).unwrap().to_ascii_uppercase();
    // Each parameter is `a<X, X, X>`, where X is the one before.
    let tripling: String = (1..35).map(|number| format!("S0_IS{0}_S{0}_S{0}_E", digit(number))).collect();
    assert!(demangle(&format!("_Z1fIiEv1aIiE{}", &tripling[..14])).is_some());
    assert!(demangle(&format!("_Z1fIiEv1aIiE{tripling}")).is_none());
    // Here it is all inside the expansion of an empty pack, and prints nothing.
    assert!(demangle(&format!("_Z1fIJEEvDpFv1aIiE{tripling}T_E")).is_none());
    // A template argument that refers to itself.
    assert!(demangle("_Z1fIT_EvT_").is_none());
}

#[test]
fn damaged_names_do_no_harm() {
    let mut readable = 0;
    for (mangled, _) in examples() {
        for at in 2..mangled.len() {
            for piece in ["", "E", "I", "S_", "T_", "Dp", "J", "L", "9", "é", "."] {
                for rest in [&mangled[at..], &mangled[at + 1..], ""] {
                    let spelling = demangle(&[&mangled[..at], piece, rest].concat());
                    readable += usize::from(spelling.is_some_and(|it| it.short().starts_with(it.bare())));
                }
            }
        }
    }
    assert!(readable > 1000, "{readable}");
}
