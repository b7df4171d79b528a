//! The rope, against a vector.

use hsaco_elf::Rope;
use proptest::prelude::*;

use crate::filler;

proptest! {
    #[test]
    fn behaves_like_a_vector(steps in prop::collection::vec((0..5u8, 0..400usize, 0..100usize), 0..30)) {
        let source = filler(300);
        let (mut rope, mut model) = (Rope::from(&source[..]), source.clone());
        for (kind, offset, size) in steps {
            match kind {
                0 => {
                    rope.append(source[..size].into());
                    model.extend(&source[..size]);
                }
                1 => {
                    rope.pad_to(size as u64);
                    model.resize(model.len().next_multiple_of(size.max(1)), 0);
                }
                2 => {
                    rope = rope.slice(size as u64..(size + offset) as u64);
                    model = model.into_iter().skip(size).take(offset).collect();
                }
                _ => {
                    rope.overwrite(offset as u64, filler(size).into());
                    model.resize(model.len().max(offset + size), 0);
                    model[offset..][..size].copy_from_slice(&filler(size));
                }
            }
            prop_assert_eq!((rope.len(), &rope.to_vec()), (model.len() as u64, &model));
        }
    }
}

#[test]
fn a_delta_owns_only_what_differs() {
    let old = filler(100_000);
    let mut new = [&old[..], b"tail"].concat();
    new[50_000] = 0;
    let rope = Rope::delta(&old, &new);
    assert!(rope.to_vec() == new);
    let owned = rope.chunks().filter(|chunk| !old.as_ptr_range().contains(&chunk.as_ptr()));
    assert!(owned.map(<[u8]>::len).sum::<usize>() < 1024);
}

#[test]
fn many_patches_and_many_zeros() {
    let mut rope = Rope::new();
    rope.push_zeros(1 << 40);
    (0..100_000).for_each(|index| rope.overwrite(index * 2, vec![1].into()));
    let mut written = Vec::new();
    rope.slice(..400_000).write_to(&mut written).unwrap();
    assert!(written == [[1, 0].repeat(100_000), vec![0; 200_000]].concat());
}

#[test]
fn a_delta_borrows_what_an_insertion_has_shifted() {
    let old: Vec<u8> = (0..25_000u32).flat_map(u32::to_le_bytes).collect();
    let new = [&old[..1024], &[7; 100], &old[1024..]].concat();
    let rope = Rope::delta(&old, &new);
    let owned = rope.chunks().filter(|chunk| !old.as_ptr_range().contains(&chunk.as_ptr()));
    assert_eq!((rope.to_vec(), owned.map(<[u8]>::len).sum()), (new, 512));
}

#[test]
fn spilling_hands_over_only_owned_bytes_and_then_reads_the_copy() {
    let mut rope = Rope::from(&b"borrowed"[..]);
    rope.overwrite(1, b"one".to_vec().into());
    rope.overwrite(9, b"two".to_vec().into());
    rope.spill(|_| Some(std::sync::Arc::new(*b"wrong size")));
    assert_eq!(rope.to_vec(), b"boneowed\0two");
    rope.spill(|owned| Some(std::sync::Arc::new(owned.to_vec().to_ascii_uppercase())));
    assert_eq!(rope.to_vec(), b"bONEowed\0TWO");
}
