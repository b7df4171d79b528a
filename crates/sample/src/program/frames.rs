//! The stack in a crash report, as sanitizers, LLVM, gdb and glibc print it.

use std::fmt;

/// So many frames tell one fault from another.
const TOP: usize = 3;
/// A function that stands this often has recursed without end.
const RECURSION: usize = 10;
/// What runs between a bug and its report, by the start of its name. Names with two underscores are the runtime's.
const REPORTERS: [&str; 7] =
    ["__", "_IO_", "pthread_kill", "llvm::report_", "llvm::llvm_unreachable", "std::__", "operator new"];
/// A library's file, or with its debug information the folders of its source.
const SYSTEM_LIBRARIES: [&str; 14] = [
    "libc.so",
    "libpthread",
    "libstdc++",
    "libgcc_s",
    "libasan",
    "libsanitizer",
    "libclang_rt",
    "compiler-rt/",
    "sanitizer_common",
    "/sysdeps/",
    "stdio-common/",
    "libio/",
    "malloc/malloc.c",
    "asan_interceptors",
];
/// The functions of the C library that are handed a wrong pointer or size, and a sanitizer's stand-ins for them. Linked
/// into the program, they show no library's name.
const C_FUNCTIONS: &str = "abort raise malloc calloc realloc free qsort bsearch bcmp memchr memrchr memcmp memcpy memmem \
    memmove memset strcat strncat strchr strrchr strcmp strncmp strcasecmp strncasecmp strcpy strncpy strdup strndup \
    strlen strnlen strstr strspn strcspn strtol strtoll strtoul strtoull atoi atol puts fputs fread fwrite printf fprintf \
    sprintf snprintf vprintf vfprintf vsprintf vsnprintf printf_common MemcmpInterceptorCommon StrstrCheck";

struct Frame {
    function: String,
    /// All that is said of it and is the same in every run.
    place: String,
}

impl Frame {
    /// `#2 0x55d0 in read_note a.c:12`, `2  libLLVM.so 0x7f31 llvm::read() + 61` or `./a(read_note+0x1c)[0x55d0]`.
    fn parse(line: &str) -> Option<Self> {
        let line = line.split(" (BuildId: ").next()?.trim().replace("(anonymous namespace)::", "");
        if let Some((place, _)) = line.strip_suffix(']').and_then(|line| line.rsplit_once("[0x")) {
            let function = place.rsplit_once('(')?.1.split('+').next().filter(|name| !name.is_empty());
            return Some(Self { function: function.unwrap_or(place).into(), place: place.into() });
        }
        let (number, rest) = line.strip_prefix('#').unwrap_or(&line).split_once(' ')?;
        let (module, rest) = number.parse::<u32>().ok().and(rest.split_once("0x"))?;
        let (address, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        let (address, module) = (u64::from_str_radix(address, 16).ok()?, module.trim());
        let rest = rest.trim().trim_start_matches("in ");
        // An address in no module is what a broken stack held by chance.
        let is_nowhere = module == "(error)" || rest.contains("<unknown module>");
        if module.contains(' ') || address < 0x1000 || is_nowhere && number != "0" {
            return None;
        }
        let (function, place) = match rest {
            // Modules are loaded at random pages, so only the end of an address holds.
            "" => (format!("{module}+…{:03x}", address & 0xfff), format!("{module} {:x}", address & 0xfff)),
            _ => (function_in(rest).into(), format!("{module} {rest}")),
        };
        Some(Self { function, place })
    }

    fn is_system(&self) -> bool {
        SYSTEM_LIBRARIES.iter().any(|name| self.place.contains(name))
    }

    fn is_reporter(&self) -> bool {
        REPORTERS.iter().any(|name| self.function.starts_with(name))
            || C_FUNCTIONS.split(' ').any(|name| name == self.function)
    }
}

/// Without its parameters and its place. A frame without a name is `(/lib/a.so+0x12)`.
fn function_in(text: &str) -> &str {
    if let Some(module) = text.strip_prefix('(') {
        return module.trim_end_matches(')').rsplit('/').next().unwrap_or(module);
    }
    let name = text.split(" + ").next().unwrap_or(text);
    name.split_once('(').or_else(|| name.rsplit_once(' ')).map_or(name, |parts| parts.0).trim()
}

/// The innermost functions that are the program's own.
pub(super) struct Stack {
    functions: Vec<String>,
    pub(super) key: String,
}

impl Stack {
    pub(super) fn first_in(output: &str) -> Option<Self> {
        let lines = output.lines().map(Frame::parse).skip_while(Option::is_none);
        let mut frames: Vec<_> = lines.map_while(|frame| frame).collect();
        // A handler's frames lie above the C library's return from the signal. The last of its frames call `main`.
        let above_main = frames.iter().rposition(|it| !it.is_system() && it.function != "_start")?;
        if frames[0].function.contains("PrintStackTrace")
            || frames[0].place.ends_with(')') && !frames[0].place.contains(' ')
        {
            frames.drain(..frames[..above_main].iter().take(6).position(Frame::is_system).unwrap_or(0));
        }
        frames.retain(|frame| !frame.is_system() && !frame.is_reporter());

        // Where the stack runs out is chance.
        let recurs = |name: &&String| frames.iter().filter(|frame| frame.function == **name).count() >= RECURSION;
        if let Some(name) = frames.iter().take(4 * RECURSION).map(|frame| &frame.function).filter(recurs).min() {
            return Some(Self { functions: vec![format!("the recursion of {name}")], key: name.clone() });
        }
        let functions: Vec<_> = frames.iter().take(TOP).map(|frame| frame.function.clone()).collect();
        Some(Self { key: format!("{} {}", frames.first()?.place, functions.join(" ")), functions })
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.functions.join(" ← "))
    }
}
