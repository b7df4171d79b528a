//! Debug information for an object that has none, without a compiler.

const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_RELA: u32 = 4;
const SHF_COMPRESSED: u64 = 0x800;
const ENTRY_SIZE: usize = 64;
/// How much code the unit and its one function cover.
const SIZE: u8 = 120;

fn number(bytes: &[u8], offset: usize, size: usize) -> usize {
    bytes[offset..][..size].iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn with_length(body: &[&[u8]]) -> Vec<u8> {
    [&(body.concat().len() as u32).to_le_bytes()[..], &body.concat()].concat()
}

/// Lines 10 and 11 of `src/k.cl`, for the code at `start`.
fn lines(version: u8, start: &[u8]) -> Vec<u8> {
    // The sizes of an instruction, the special opcodes, and the number of operands of each standard one.
    let rules = [1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
    let (front, files): (&[u8], &[u8]) = match version {
        4 => (&[4, 0], b"src\0\0k.cl\0\x01\0\0\0"),
        // Here the tables first say what their columns are.
        _ => (&[5, 0, 8, 0], b"\x01\x01\x08\x02.\0src\0\x02\x01\x08\x02\x0b\x02k.cl\0\x01k.cl\0\x01"),
    };
    // Set the address, go to line 10, copy; a special opcode; advance to the end, and end the sequence.
    let program = [&[0, 9, 2], start, &[3, 9, 1, 75, 2, SIZE - 4, 0, 1, 1]].concat();
    with_length(&[front, &with_length(&[&rules, files]), &program])
}

/// The sections, and where `.debug_info` holds the address of the unit.
fn sections(version: u8, start: u64) -> ([(&'static str, Vec<u8>); 5], usize) {
    let start = start.to_le_bytes();
    // Each is a code, a tag, whether it has children, and pairs of an attribute and its form.
    let abbreviations: [&[u8]; 5] = [
        // A unit: low_pc, high_pc, name and stmt_list.
        &[1, 0x11, 1, 0x11, 1, 0x12, 0x0b, 3, 0x0e, 0x10, 0x17, 0, 0],
        // A function that is only inlined: name.
        &[2, 0x2e, 0, 3, 0x0e, 0, 0],
        // A function: low_pc, high_pc and name.
        &[3, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 3, 8, 0, 0],
        // An inlined call: abstract_origin, ranges, call_file and call_line.
        &[4, 0x1d, 0, 0x31, 0x11, 0x55, 0x17, 0x58, 0x0b, 0x59, 0x0b, 0, 0],
        &[0],
    ];
    let header: &[u8] = if version == 4 { &[4, 0, 0, 0, 0, 0, 8] } else { &[5, 0, 1, 8, 0, 0, 0, 0] };
    let unit = [&[1], &start[..], &[SIZE, 0, 0, 0, 0, 0, 0, 0, 0]].concat();
    let origin = (4 + header.len() + unit.len()) as u8;
    let (ranges, first_range) = match version {
        4 => ((".debug_ranges", [0u64, 64, 0, 0].map(u64::to_le_bytes).concat()), 0),
        _ => ((".debug_rnglists", with_length(&[&[5, 0, 8, 0, 0, 0, 0, 0], &[4, 0, 64, 0]])), 12),
    };
    let call = [4, origin, first_range, 0, 0, 0, 1, 20, 0, 0];
    let info = with_length(&[header, &unit, &[2, 5, 0, 0, 0, 3], &start, &[SIZE], b"outer\0", &call]);
    let all = [
        (".debug_info", info),
        (".debug_abbrev", abbreviations.concat()),
        (".debug_str", b"k.cl\0inner\0".into()),
        (".debug_line", lines(version, &start)),
        ranges,
    ];
    (all, 4 + header.len() + 1)
}

/// An ELF64 file with DWARF 4 or 5 for the start of its `.text`, where `inner` is inlined into `outer`.
///
/// `.comment` becomes a debug section too, so that one lies among the others. The rest come at the end.
pub fn added(object: &[u8], version: u8, compress: bool) -> Vec<u8> {
    let (start, count, names_index) = (number(object, 40, 8), number(object, 60, 2), number(object, 62, 2));
    let mut table: Vec<_> = object[start..].chunks(ENTRY_SIZE).take(count).map(Vec::from).collect();
    let contents = |entry: &[u8]| &object[number(entry, 24, 8)..][..number(entry, 32, 8)];
    let mut names = contents(&table[names_index]).to_vec();
    let find = |name: &[u8]| table.iter().position(|entry| names[number(entry, 0, 4)..].starts_with(name));
    let (text, comment) = (find(b".text\0").expect("the object has code"), find(b".comment\0"));
    let symbols = table.iter().position(|entry| number(entry, 4, 4) == SHT_SYMTAB as usize).expect("it has symbols");
    let function =
        contents(&table[symbols]).chunks(24).position(|it| number(it, 6, 2) == text && number(it, 8, 8) == 0);
    let (sections, address_field) = sections(version, number(&table[text], 16, 8) as u64);

    let mut file = object.to_vec();
    let mut name = |name: &str| {
        names.extend(name.bytes().chain([0]));
        ((names.len() - name.len() - 1) as u32).to_le_bytes()
    };
    comment.into_iter().for_each(|index| table[index][..4].copy_from_slice(&name(".debug_macinfo")));
    let mut append = |bytes: &[u8]| {
        file.resize(file.len().next_multiple_of(8), 0);
        file.extend(bytes);
        [file.len() - bytes.len(), bytes.len()].map(|it| (it as u64).to_le_bytes()).concat()
    };
    let entry = |name: [u8; 4], kind: u32, flags: u64, place: Vec<u8>, links: [u32; 2], entry_size: u64| {
        let [flags, align, entry_size] = [flags, 8, entry_size].map(u64::to_le_bytes);
        let links = links.map(u32::to_le_bytes).concat();
        [&name[..], &kind.to_le_bytes(), &flags, &[0; 8], &place, &links, &align, &entry_size].concat()
    };
    for (section, mut bytes) in sections {
        if compress {
            // The method is zstd. Then come the plain size and its alignment.
            let header = [2, bytes.len() as u64, 1].map(u64::to_le_bytes).concat();
            bytes = [header, zstd::bulk::compress(&bytes, 3).unwrap()].concat();
        }
        let flags = if compress { SHF_COMPRESSED } else { 0 };
        table.push(entry(name(section), SHT_PROGBITS, flags, append(&bytes), [0, 0], 0));
    }
    // Only in an unlinked object does code start at 0. There the addresses of the unit and the function are relocated.
    if let Some(symbol) = function {
        const R_AMDGPU_ABS64: u64 = 3;
        let relocation = |field: usize| [field as u64, (symbol as u64) << 32 | R_AMDGPU_ABS64, 0].map(u64::to_le_bytes);
        let place = append([address_field, address_field + 23].map(relocation).as_flattened().as_flattened());
        table.push(entry(name(".rela.debug_info"), SHT_RELA, 0, place, [symbols as u32, count as u32], 24));
    }
    table[names_index][24..40].copy_from_slice(&append(&names));
    let place = append(&table.concat());
    file[40..48].copy_from_slice(&place[..8]);
    file[60..62].copy_from_slice(&(table.len() as u16).to_le_bytes());
    file
}
