use std::convert::Infallible;

use hsaco::CodeObject;
use hsaco_sample::{Sampler, reduce};

use crate::{fixture, kernel_names, metadata_note, objects};

fn shrink(file: &[u8], is_interesting: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    assert!(is_interesting(file));
    let Ok(small) = reduce(file, |candidate| Ok::<_, Infallible>(is_interesting(candidate)));
    assert!(is_interesting(&small));
    small
}

fn has_argument(object: &[u8], name: &str) -> bool {
    let object = CodeObject::parse(object).unwrap();
    object.kernels().flatten().flat_map(|kernel| kernel.args()).any(|it| it.name().is_some_and(|it| it == name))
}

#[test]
fn one_argument_is_all_that_is_left() {
    let small = shrink(&fixture("two-notes.hsaco"), |object| has_argument(object, "on"));
    let document = rmpv::decode::read_value(&mut metadata_note(&small).unwrap()).unwrap();
    assert_eq!(document.to_string(), r#"{"amdhsa.kernels": [{".args": [{".name": "on"}]}]}"#);
    assert!(small.len() < 2000, "{}", small.len());
}

#[test]
fn yaml_shrinks_too() {
    let small = shrink(&fixture("v2-gfx803.hsaco"), |object| has_argument(object, "on"));
    let object = CodeObject::parse(&small).unwrap();
    assert_eq!(
        object.metadata().unwrap().unwrap().to_value().unwrap().to_string(),
        r#"{"Kernels":[{"Args":[{"Name":"on"}]}]}"#
    );
}

#[test]
fn a_kernel_goes_with_its_symbols_and_its_code() {
    let sample = Sampler::new().kernels(24..=24).versions([5]).sample(2).unwrap();
    let wanted = [3, 17].map(|number| sample.objects[0].kernels[number].name.clone());
    let small = shrink(&sample.bytes, |object| wanted.iter().all(|name| kernel_names(object).contains(name)));
    assert_eq!(kernel_names(&small), wanted);
    assert_eq!(goblin::elf::Elf::parse(&small).unwrap().syms.len(), 1 + 2 * 2);
}

#[test]
fn containers_go_unless_they_are_needed() {
    let file = fixture("containers/mixed.so");
    let name = kernel_names(objects(&file).unwrap().last().unwrap()).remove(0);
    let has_kernel = |file: &[u8]| objects(file).is_ok_and(|all| all.iter().any(|it| kernel_names(it).contains(&name)));
    assert_eq!(hsaco::Format::of(&shrink(&file, has_kernel)), Some(hsaco::Format::Hsa));

    let small = shrink(&file, |file| has_kernel(file) && hsaco::Format::of(file).is_none());
    let left = objects(&small).unwrap();
    assert_eq!((left.len(), kernel_names(&left[0])), (1, vec![name]));
    assert!(small.len() < file.len() && left[0].len() < 2500);
}

#[test]
fn damage_that_no_link_would_keep_stays() {
    let mut file = fixture("v5-gfx90a.hsaco");
    file[9] = 0x55;
    let small = shrink(&file, |object| object[9] == 0x55);
    assert_eq!(metadata_note(&small), None);
}

#[test]
fn an_error_of_the_test_ends_the_work() {
    assert_eq!(reduce(&fixture("v5-gfx90a.hsaco"), |_| Err::<bool, _>("stop")), Err("stop"));
}
