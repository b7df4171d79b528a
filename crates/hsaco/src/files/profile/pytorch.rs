//! The trace of PyTorch's profiler, in Chrome's JSON format. Events are read one at a time, and none becomes a tree.
//!
//! A dispatch has its duration in an event of the category `kernel`. Its LDS is in the event of the call that launched
//! it, which has the same `correlation` and may come earlier or later.

use foldhash::HashMap;
use jiter::{Jiter, JiterError, JiterResult, Peek};

use super::{Cost, Kernels, Lds, Shape, work_items};
use crate::support::error::{Error, Result, bail, ensure, error};

/// Where the values of an event lie in the text. Most events are of no interest, so theirs are never decoded.
#[derive(Default)]
struct Event {
    is_kernel: bool,
    name: Option<usize>,
    duration: Option<usize>,
    correlation: Option<usize>,
    block: Option<usize>,
    shared_memory: Option<usize>,
    /// Only NVIDIA's profiler counts them.
    has_registers: bool,
}

/// An event of a kernel, which waits for that of its launch.
struct Dispatch {
    /// A position in [`Trace::names`].
    name: usize,
    time_ns: u64,
    correlation: Option<u64>,
    workgroup_size: Option<u32>,
}

#[derive(Default)]
struct Trace<'t> {
    text: &'t [u8],
    /// Each with the number of those before it.
    names: HashMap<String, usize>,
    dispatches: Vec<Dispatch>,
    launches: HashMap<u64, Shape>,
}

pub(super) fn read(text: &[u8]) -> Result<Kernels> {
    let mut trace = Trace { text, ..Trace::default() };
    // Some releases write a bandwidth of infinity.
    let mut reader = Jiter::new(text).with_allow_inf_nan();
    let not_json = |cause| not_json(text, &cause);
    if reader.peek().map_err(not_json)? == Peek::Array {
        trace.read_events(&mut reader)?;
    } else {
        let mut key = reader.next_object_bytes().map_err(not_json)?;
        while let Some(name) = key {
            match name {
                b"traceEvents" => trace.read_events(&mut reader)?,
                b"rocprofiler-sdk-tool" => {
                    bail!(
                        Unsupported,
                        "this is rocprofv3's JSON: `rocprofv3 --output-format csv` writes what is needed"
                    )
                }
                _ => reader.next_skip().map_err(not_json)?,
            }
            key = reader.next_key_bytes().map_err(not_json)?;
        }
    }
    reader.finish().map_err(not_json)?;
    ensure!(
        !trace.dispatches.is_empty(),
        Malformed,
        "this JSON has no events of the category kernel, which PyTorch records under ProfilerActivity.CUDA"
    );
    trace.into_kernels()
}

fn not_json(text: &[u8], cause: &JiterError) -> Error {
    error!(Malformed, "not a valid JSON trace: {}", cause.description(&Jiter::new(text)))
}

impl Event {
    fn read(reader: &mut Jiter) -> JiterResult<Self> {
        let mut event = Self::default();
        let mut key = reader.next_object_bytes()?;
        while let Some(name) = key {
            match name {
                b"cat" => match reader.peek()? {
                    Peek::String => event.is_kernel = reader.known_bytes()?.eq_ignore_ascii_case(b"kernel"),
                    other => reader.known_skip(other)?,
                },
                b"name" => event.name = Some(pass(reader)?),
                b"dur" => event.duration = Some(pass(reader)?),
                b"args" => match reader.peek()? {
                    Peek::Object => event.read_arguments(reader)?,
                    other => reader.known_skip(other)?,
                },
                _ => reader.next_skip()?,
            }
            key = reader.next_key_bytes()?;
        }
        Ok(event)
    }

    fn read_arguments(&mut self, reader: &mut Jiter) -> JiterResult<()> {
        let mut key = reader.next_object_bytes()?;
        while let Some(name) = key {
            self.has_registers |= name == b"registers per thread";
            match name {
                b"correlation" => self.correlation = Some(pass(reader)?),
                b"block" => self.block = Some(pass(reader)?),
                b"shared memory" => self.shared_memory = Some(pass(reader)?),
                _ => reader.next_skip()?,
            }
            key = reader.next_key_bytes()?;
        }
        Ok(())
    }
}

/// Passes over a value, and says where it starts.
fn pass(reader: &mut Jiter) -> JiterResult<usize> {
    let start = reader.peek()?;
    let position = reader.current_index();
    reader.known_skip(start).map(|()| position)
}

/// Converters write numbers as text too.
fn number(reader: &mut Jiter) -> Option<f64> {
    let number = match reader.peek().ok()? {
        Peek::String => reader.known_str().ok()?.parse().ok()?,
        start => reader.known_float(start).ok()?,
    };
    (number.is_finite() && number >= 0.0).then_some(number)
}

fn whole<T: TryFrom<u64>>(reader: &mut Jiter) -> Option<T> {
    (number(reader).filter(|number| number.fract() == 0.0)? as u64).try_into().ok()
}

fn sides(reader: &mut Jiter) -> Option<Vec<u32>> {
    let mut sides = Vec::new();
    let mut next = reader.next_array().ok()?;
    while next.is_some() && sides.len() < 3 {
        sides.push(whole(reader)?);
        next = reader.array_step().ok()?;
    }
    next.is_none().then_some(sides)
}

impl Trace<'_> {
    fn read_events(&mut self, reader: &mut Jiter) -> Result<()> {
        let text = self.text;
        let not_json = |cause| not_json(text, &cause);
        let mut next = reader.next_array().map_err(not_json)?;
        while next.is_some() {
            let start = reader.current_index();
            let event = Event::read(reader).map_err(not_json)?;
            self.add(&event)
                .map_err(|error| error.at(format_args!("the event at {}", reader.error_position(start))))?;
            next = reader.array_step().map_err(not_json)?;
        }
        Ok(())
    }

    /// `None` if the event lacks the value, or has null for it.
    fn value<T>(&self, start: Option<usize>, key: &str, read: fn(&mut Jiter) -> Option<T>) -> Result<Option<T>> {
        let Some(text) = start.map(|start| &self.text[start..]).filter(|text| !text.starts_with(b"null")) else {
            return Ok(None);
        };
        read(&mut Jiter::new(text)).map(Some).ok_or_else(|| error!(Malformed, "its \"{key}\" is not valid"))
    }

    fn add(&mut self, event: &Event) -> Result<()> {
        if !event.is_kernel && event.shared_memory.is_none() {
            return Ok(());
        }
        let correlation = self.value(event.correlation, "correlation", whole)?;
        let workgroup_size = self.value(event.block, "block", sides)?.and_then(work_items);
        if !event.is_kernel {
            let lds = self.value(event.shared_memory, "shared memory", whole)?.map(Lds::Added);
            self.launches.extend(correlation.map(|correlation| (correlation, Shape { workgroup_size, lds })));
            return Ok(());
        }
        ensure!(!event.has_registers, Unsupported, "this kernel ran on a GPU of NVIDIA's");
        let name = self.value(event.name, "name", |reader| reader.next_str().ok().map(String::from))?;
        let (Some(name), Some(microseconds)) = (name, self.value(event.duration, "dur", number)?) else {
            bail!(Malformed, "a kernel needs a \"name\" and a \"dur\"");
        };
        let count = self.names.len();
        let name = *self.names.entry(name).or_insert(count);
        let time_ns = (microseconds * 1000.0).round() as u64;
        self.dispatches.push(Dispatch { name, time_ns, correlation, workgroup_size });
        Ok(())
    }

    fn into_kernels(self) -> Result<Kernels> {
        let mut names = vec![""; self.names.len()];
        self.names.iter().for_each(|(name, &position)| names[position] = name);
        let mut kernels = Kernels::default();
        for dispatch in &self.dispatches {
            let launch = dispatch.correlation.and_then(|it| self.launches.get(&it)).copied().unwrap_or_default();
            let shape = Shape { workgroup_size: dispatch.workgroup_size.or(launch.workgroup_size), ..launch };
            kernels.add(names[dispatch.name], shape, Cost { calls: 1, time_ns: Some(dispatch.time_ns) })?;
        }
        Ok(kernels)
    }
}
