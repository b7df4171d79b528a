use std::fmt::{self, Write};

/// One call of printf, as the runtime needs it to format the output. It displays as the record that LLVM writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Printf {
    /// What the kernel writes to the buffer to name this call.
    pub id: u32,
    /// Bytes of each operand in the buffer.
    pub operand_sizes: Vec<u32>,
    /// The format, with its escapes undone.
    pub format: String,
}

/// The characters that LLVM writes after a backslash. `\72` is a colon, in octal.
const ESCAPES: [(char, &str); 7] =
    [('\x07', "a"), ('\x08', "b"), ('\x0c', "f"), ('\n', "n"), ('\r', "r"), ('\x0b', "v"), (':', "72")];

impl Printf {
    /// A call with this id, operands of these sizes, and this format.
    pub fn new(id: u32, operand_sizes: impl Into<Vec<u32>>, format: impl Into<String>) -> Self {
        Self { id, operand_sizes: operand_sizes.into(), format: format.into() }
    }

    /// Decodes `id:count:size:...:format`. `None` if a number is missing.
    pub fn parse(record: &str) -> Option<Self> {
        let mut rest = record;
        let mut number = || {
            let (digits, after) = rest.split_once(':')?;
            rest = after;
            digits.parse::<u32>().ok()
        };
        let (id, count) = (number()?, number()?);
        let operand_sizes = (0..count).map(|_| number()).collect::<Option<_>>()?;
        let mut pieces = rest.split('\\');
        let mut format = pieces.next()?.to_owned();
        for piece in pieces {
            let escape = ESCAPES.iter().find_map(|&(character, code)| Some((character, piece.strip_prefix(code)?)));
            let (character, after) = escape.unwrap_or(('\\', piece));
            format.push(character);
            format += after;
        }
        Some(Self { id, operand_sizes, format })
    }
}

impl fmt::Display for Printf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:", self.id, self.operand_sizes.len())?;
        self.operand_sizes.iter().try_for_each(|size| write!(f, "{size}:"))?;
        self.format.chars().try_for_each(|character| match ESCAPES.iter().find(|escape| escape.0 == character) {
            Some((_, code)) => write!(f, "\\{code}"),
            None => f.write_char(character),
        })
    }
}
