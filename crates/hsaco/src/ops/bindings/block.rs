//! A kernel's argument block, with every byte in exactly one field.

use std::borrow::Cow;

use foldhash::HashMap;
use hsaco_note::Argument;

use super::text;
use super::types::{Type, own_key};
use crate::support::error::{Result, bail, ensure};
use crate::{Format, Kernel};

/// The largest struct that every host compiler takes.
const LARGEST: u64 = i32::MAX as u64;

#[derive(Debug)]
pub(super) struct Block {
    pub(super) kernel: String,
    /// In the order of their offsets.
    pub(super) fields: Vec<Field>,
    pub(super) size: u64,
    /// Where the last argument that is not hidden ends.
    pub(super) explicit_size: u64,
    /// What the fields do not tell.
    pub(super) notes: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Field {
    /// It may still be reserved or repeated.
    pub(super) identifier: String,
    /// Whether the metadata has just this name.
    pub(super) has_own_name: bool,
    pub(super) offset: u64,
    pub(super) host_type: Type,
    /// Safe at the end of a line comment.
    pub(super) comment: String,
}

impl Field {
    fn argument(index: usize, argument: &Argument, name: Option<Cow<str>>, offset: u64, size: u64) -> Self {
        let kind = argument.value_kind();
        let words = name.as_ref().or(kind.as_ref().filter(|_| is_hidden(argument))).map(|name| text::words(name));
        let identifier = match words.unwrap_or_default() {
            words if words.is_empty() => format!("arg{index}"),
            words if words.starts_with(char::is_numeric) => format!("arg_{words}"),
            words => words,
        };
        let has_own_name = name.as_deref() == Some(&identifier);
        let spread = Type::spread(argument);
        let facts = [
            Some(format!("args[{index}]").into()),
            name.filter(|_| !has_own_name).map(|name| format!("\"{name}\"").into()),
            kind.filter(|kind| *kind != identifier),
            argument.type_name(),
            spread.map(|_| "(four elements at the start of each 16 bytes)".into()),
        ];
        let comment = text::comment(&facts.into_iter().flatten().collect::<Vec<_>>().join(" "));
        Self {
            identifier,
            has_own_name,
            offset,
            host_type: spread.unwrap_or_else(|| Type::of(argument, size)),
            comment,
        }
    }

    /// No argument's identifier starts with an underscore, so these are free.
    fn padding(offset: u64, end: u64) -> Option<Self> {
        (offset < end).then(|| Self {
            identifier: format!("_pad{offset}"),
            has_own_name: false,
            offset,
            host_type: Type::bytes(end - offset),
            comment: "padding".into(),
        })
    }
}

fn is_hidden(argument: &Argument) -> bool {
    argument.value_kind().is_some_and(|kind| kind.starts_with("hidden_"))
}

/// The name of each argument. Intel's compiler splits a value into pieces, and those say which byte they start at.
fn names<'a>(arguments: &[Argument<'a>]) -> Vec<Option<Cow<'a, str>>> {
    let number = |argument: &Argument, key| own_key(argument, key)?.as_u64();
    let wholes: HashMap<_, _> = arguments.iter().filter_map(|it| number(it, ".arg_index").zip(it.name())).collect();
    let piece = |argument: &Argument| {
        let start = number(argument, ".source_offset").filter(|&start| start > 0)?;
        Some(format!("{}_at{start}", wholes.get(&number(argument, ".arg_index")?)?).into())
    };
    arguments.iter().map(|argument| piece(argument).or(argument.name())).collect()
}

impl Block {
    pub(super) fn of(kernel: &Kernel, format: Format) -> Result<Self> {
        Self::lay_out(kernel, format).map_err(|error| error.at(format_args!("no struct for kernel {}", kernel.name())))
    }

    fn lay_out(kernel: &Kernel, format: Format) -> Result<Self> {
        let stated_size = kernel.metadata().and_then(|metadata| metadata.kernarg_segment_size());
        let arguments: Vec<_> = kernel.args().collect();
        ensure!(stated_size.is_some() || !arguments.is_empty(), Malformed, "no metadata describes its arguments");
        let (mut placed, mut notes) = (Vec::new(), Vec::new());
        for (index, (argument, name)) in arguments.iter().zip(names(&arguments)).enumerate() {
            match (argument.offset(), argument.size()) {
                (Some(offset), Some(size @ 1..)) => {
                    placed.push((Field::argument(index, argument, name, offset, size), index))
                }
                (Some(_), None) => bail!(Malformed, "args[{index}] has no size"),
                // Other formats give no place to an argument that is unused, or passed some other way.
                (None, None | Some(1..)) if format == Format::Hsa => bail!(Malformed, "args[{index}] has no offset"),
                _ => {
                    let name = name.map_or(String::new(), |name| format!(" \"{name}\""));
                    notes.push(format!("args[{index}]{name} takes no room in the block."));
                }
            }
        }
        placed.sort_by_key(|(field, _)| field.offset);

        let (mut fields, mut end, mut explicit_size, mut previous) = (Vec::new(), 0, 0, 0);
        for (field, index) in placed {
            let (offset, size) = (field.offset, field.host_type.size());
            ensure!(
                offset >= end,
                Malformed,
                "args[{index}] at offset {offset} overlaps args[{previous}], which ends at {end}"
            );
            fields.extend(Field::padding(end, offset));
            fields.push(field);
            (end, previous) = (offset.saturating_add(size), index);
            if !is_hidden(&arguments[index]) {
                explicit_size = end;
            }
        }
        let size = end.max(stated_size.unwrap_or(0));
        ensure!(size <= LARGEST, Malformed, "an argument block of {size} bytes is too large");
        fields.extend(Field::padding(end, size));
        if let Some(stated) = stated_size.filter(|&stated| stated < end) {
            notes.push(format!("The arguments end past the kernarg_segment_size of {stated} bytes."));
        }
        Ok(Self { kernel: kernel.name().into(), fields, size, explicit_size, notes })
    }

    /// Whether one struct serves both. Their comments may differ.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        fn shape(field: &Field) -> (&str, Type) {
            (&field.identifier, field.host_type)
        }
        self.explicit_size == other.explicit_size && self.fields.iter().map(shape).eq(other.fields.iter().map(shape))
    }

    /// The alignment to pack to, if a compiler would otherwise move a field or round the size up.
    pub(super) fn packing(&self) -> Option<u64> {
        let widest = self.fields.iter().map(|field| field.host_type.width).max()?;
        let places = self.fields.iter().map(|field| (field.offset, field.host_type.width)).chain([(self.size, widest)]);
        let misaligned = places.filter(|(offset, alignment)| offset % alignment != 0);
        misaligned.map(|(offset, _)| 1 << offset.trailing_zeros()).min()
    }
}
