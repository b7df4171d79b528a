//! AMDIL binaries, assembled from the layout of the format. No compiler that writes them can be installed.

/// A whole binary.
#[derive(Clone, Debug)]
pub struct Binary {
    /// Whether the outer file is ELF64.
    pub is_64: bool,
    /// The device, as `e_machine`.
    pub machine: u16,
    /// The kernels.
    pub kernels: Vec<Kernel>,
    /// The name and the lines of each function.
    pub functions: Vec<(&'static str, Vec<u8>)>,
}

/// The three symbols of a kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name in the source.
    pub name: &'static str,
    /// What lies between the lines `;ARGSTART` and `;ARGEND`.
    pub lines: Vec<u8>,
    /// Private, local, hardware private, hardware local, flags, version, region, hardware region.
    pub header: [u32; 8],
    /// The keys and values of PROGINFO.
    pub proginfo: Vec<[u32; 2]>,
    /// Whether an encoding of tokenised IL comes before that of the machine code.
    pub has_il: bool,
}

const FILTER: &str = ";version:3:1:111\n;device:pitcairn\n;uniqueid:1024\n;memory:uavprivate:48\n;memory:hwlocal:300\n\
    ;memory:hwregion:64\n;pointer:out:float:1:1:0:uav:12:4:RW:0:1\n;pointer:taps:i16:1:1:16:c:13:2:RO:0:0\n\
    ;constarg:1:taps\n;value:mask:u8:8:1:32\n;value:options:struct:20:1:64\n;image:source:2D:RO:0:1:96\n\
    ;image:target:3D:WO:0:1:128\n;value:how:u32:1:1:160\n;counter:done:32:0:1:176\n;function:1:1030\n\
    ;intrinsic:2:5:9\n;sampler:how:0:0:0\n;sampler:unknown_18:1:1:18\n;uavid:11\n;printfid:9\n;fromthefuture:1:a\n\
    ;warning:W001:slow path\n;reflection:0:float*\n;reflection:2:uchar8\n;reflection:3:struct options\n";

const REDUCE: &str = ";version:3:1:104\n;device:pitcairn\n;uniqueid:1025\n;memory:uavprivate:0\n;memory:hwlocal:0\n\
    ;memory:hwregion:0\n;cws:64:2:1\n;pointer:partial:u32:1:1:0:hl:1:4:RW:0:0\n";

fn proginfo(rsrc2: u32, group: [u32; 3], lds: u32) -> Vec<[u32; 2]> {
    let registers = [[0x8000_1041, 12], [0x8000_1042, 20], [0x8000_1043, 0xc0], [0x8000_1045, 6], [0x2e13, rsrc2]];
    let group = [0, 1, 2].map(|axis| [0x8000_001c + axis, group[axis as usize]]);
    [&registers[..], &group, &[[0x8000_0078, 64], [0x8000_0081, 0x8000], [0x8000_0082, lds]]].concat()
}

impl Binary {
    /// A binary for Pitcairn. `filter` has every kind of argument, and `reduce` a required size and a pointer to LDS.
    pub fn sample(is_64: bool) -> Self {
        let lines = |text: &str| [text, if is_64 { ";memory:64bitABI\n" } else { "" }].concat().into_bytes();
        let flags = if is_64 { 8 } else { 0 };
        let filter = Kernel {
            name: "filter",
            lines: lines(FILTER),
            header: [0, 0, 48, 300, flags | 2, 1, 0, 64],
            proginfo: proginfo(2 << 15 | 0x99, [256, 0, 0], 512),
            has_il: false,
        };
        let reduce = Kernel {
            name: "reduce",
            lines: lines(REDUCE),
            header: [0, 0, 0, 0, flags, 1, 0, 0],
            proginfo: proginfo(128 << 15 | 0x98, [64, 2, 1], 0x8000),
            has_il: true,
        };
        let report = b";uniqueid:1030\n;printf_fmt:0:2:4:8:12:at %d: %ld;\\n;\n".to_vec();
        Self { is_64, machine: 0x3fe, kernels: vec![filter, reduce], functions: vec![("report", report)] }
    }

    /// The bytes of the file.
    pub fn build(&self) -> Vec<u8> {
        const RODATA: u16 = 4;
        const TEXT: u16 = 5;
        let block = |name: &str, lines: &[u8]| {
            [format!(";ARGSTART:{name}\n").as_bytes(), lines, format!(";ARGEND:{name}\n").as_bytes()].concat()
        };
        let mut symbols = Vec::new();
        for kernel in &self.kernels {
            let symbol = |suffix| format!("__OpenCL_{}_{suffix}", kernel.name);
            symbols.push((symbol("metadata"), RODATA, block(&symbol("kernel"), &kernel.lines)));
            symbols.push((symbol("kernel"), TEXT, kernel.program()));
            symbols.push((symbol("header"), RODATA, words(&kernel.header)));
        }
        for (name, lines) in &self.functions {
            symbols.push((format!("__OpenCL_{name}_fmetadata"), RODATA, block(name, lines)));
        }
        symbols.push(("__OpenCL_0_global".into(), RODATA, b"constant data".to_vec()));

        let (mut names, mut contents) = (vec![0], [Vec::new(), Vec::new()]);
        let mut table = vec![0; if self.is_64 { 24 } else { 16 }];
        for (name, section, bytes) in symbols {
            let home = &mut contents[usize::from(section - RODATA)];
            let place = addresses(self.is_64, &[home.len(), bytes.len()]);
            let kind = vec![if section == TEXT { 2 } else { 1 }, 0, section as u8, 0];
            table.extend(words(&[names.len() as u32]));
            table.extend(if self.is_64 { [kind, place] } else { [place, kind] }.concat());
            names.extend(name.bytes().chain([0]));
            home.extend(bytes);
        }
        let [rodata, text] = contents;
        let sections =
            [(".strtab", 3, 0, names), (".symtab", 2, 0, table), (".rodata", 1, 2, rodata), (".text", 1, 6, text)];
        elf(self.is_64, 0, self.machine, &sections, &[])
    }
}

impl Kernel {
    /// Replaces some text of the lines, which must be there.
    pub fn replace(&mut self, old: &str, new: impl AsRef<[u8]>) {
        let start = self.lines.windows(old.len()).position(|text| text == old.as_bytes()).expect("the old text");
        self.lines.splice(start..start + old.len(), new.as_ref().iter().copied());
    }

    /// Changes a key of PROGINFO, which must be there.
    pub fn set(&mut self, key: u32, value: u32) {
        self.proginfo.iter_mut().find(|entry| entry[0] == key).expect("the key")[1] = value;
    }

    /// The inner ELF file.
    fn program(&self) -> Vec<u8> {
        const S_NOP: u32 = 0xbf80_0000;
        const S_ENDPGM: u32 = 0xbf81_0000;
        let note =
            |kind, data: &[u32]| [words(&[8, 4 * data.len() as u32, kind]), b"ATI CAL\0".into(), words(data)].concat();
        let notes =
            [note(2, &[0]), note(16, &[12, 4, 0, 5]), note(10, &[1, 12]), note(1, self.proginfo.as_flattened())];
        let il = [("", 7, 0, note(1, &[0x8000_0081, 0])), (".text", 1, 0, vec![0; 40])];
        let code = [("", 7, 0, notes.concat()), (".text", 1, 0, words(&[S_NOP, S_ENDPGM]))];
        let mut sections = if self.has_il { [il, code].concat() } else { code.into() };
        let mut segments = vec![(0x7000_0002, sections.len())];
        segments.extend((0..sections.len()).map(|index| (if index % 2 == 0 { 4 } else { 1 }, index)));
        let machines = if self.has_il { &[25, 27][..] } else { &[27] };
        sections.push(("", 1, 0, machines.iter().flat_map(|&machine| words(&[machine, 4, 0, 0, 0])).collect()));
        elf(false, 100, 0x7d, &sections, &segments)
    }
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn addresses(is_64: bool, values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u64).to_le_bytes().into_iter().take(if is_64 { 8 } else { 4 })).collect()
}

/// A name, a type, flags and contents.
type Section = (&'static str, u32, usize, Vec<u8>);

/// An executable whose section 1 is `.shstrtab`. A segment, in ELF32 only, is a type and the place of its section.
fn elf(is_64: bool, os_abi: u8, machine: u16, sections: &[Section], segments: &[(u32, usize)]) -> Vec<u8> {
    let (header_size, entry_size, symbol_size) = if is_64 { (64, 64, 24) } else { (52, 40, 16) };
    let names: String =
        [".shstrtab"].into_iter().chain(sections.iter().map(|it| it.0)).flat_map(|it| ["\0", it]).collect();
    let names = (".shstrtab", 3, 0, format!("{names}\0").into_bytes());
    let mut file = vec![0; header_size + 32 * segments.len()];
    let (mut table, mut places, mut name_offset) = (vec![0; entry_size], Vec::new(), 1);
    for (name, kind, flags, bytes) in [&names].into_iter().chain(sections) {
        let (link, align, size) = if *kind == 2 { (2, 8, symbol_size) } else { (0, 1, 0) };
        file.resize(file.len().next_multiple_of(if *kind == 7 { 4 } else { align }), 0);
        table.extend([words(&[name_offset, *kind]), addresses(is_64, &[*flags, 0, file.len(), bytes.len()])].concat());
        table.extend([words(&[link, 0]), addresses(is_64, &[align, size])].concat());
        places.push([file.len() as u32, bytes.len() as u32]);
        name_offset += name.len() as u32 + 1;
        file.extend(bytes);
    }
    file.resize(file.len().next_multiple_of(8), 0);
    let halves = |values: &[usize]| values.iter().flat_map(|&value| (value as u16).to_le_bytes()).collect::<Vec<_>>();
    let mut front = [
        [&b"\x7fELF"[..], &[1 + u8::from(is_64), 1, 1, os_abi], &[0; 8]].concat(),
        halves(&[2, machine.into(), 1, 0]),
        addresses(is_64, &[0, if segments.is_empty() { 0 } else { header_size }, file.len()]),
        halves(&[0, 0, header_size, 32 * segments.len().min(1), segments.len(), entry_size, sections.len() + 2, 1]),
    ]
    .concat();
    for &(kind, section) in segments {
        let [offset, size] = places[section + 1];
        front.extend(words(&[kind, offset, 0, 0, size, 0, 0, 0]));
    }
    file[..front.len()].copy_from_slice(&front);
    [file, table].concat()
}
