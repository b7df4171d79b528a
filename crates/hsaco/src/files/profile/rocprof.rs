//! The CSV files of rocprofv3, rocpd and rocprof. Columns are found by their headings, which differ by release.

use csv::{ByteRecord, Reader, ReaderBuilder, Trim};

use super::{Cost, Kernels, Lds, Shape, work_items};
use crate::support::error::{Result, bail, ensure, error};

/// Spreadsheets save with any of these.
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// People put a title above the headings. They are looked for in so many bytes.
const ROOM_FOR_HEADINGS: usize = 64 << 10;

/// A column, with its heading as the file spells it.
struct Column {
    position: usize,
    heading: String,
}

/// How a row says what was spent.
enum Spending {
    /// Statistics have a row for each name.
    Sums { calls: Column, time: Column },
    /// A trace has a row for each dispatch.
    Dispatch { start: Column, end: Column },
    /// rocprof has timestamps only on request.
    Untimed,
}

struct LdsColumn {
    column: Column,
    meaning: fn(u32) -> Lds,
}

struct Layout {
    headings: ByteRecord,
    name: Column,
    spending: Spending,
    /// The size, or its three sides.
    workgroup: Vec<Column>,
    lds: Option<LdsColumn>,
    /// In a file of counters, which has a row for each counter of a dispatch: what tells dispatches apart.
    dispatch_key: Vec<Column>,
}

impl Layout {
    fn of(headings: &ByteRecord) -> Option<Self> {
        let simplified = |heading: &[u8]| -> Vec<u8> {
            heading.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
        };
        let simple: Vec<_> = headings.iter().map(simplified).collect();
        let column = |name: &str| {
            let position = simple.iter().position(|heading| *heading == simplified(name.as_bytes()))?;
            Some(Column { position, heading: String::from_utf8_lossy(&headings[position]).into() })
        };
        let any = |names: &[&str]| names.iter().find_map(|name| column(name));
        let all = |names: &[&str]| names.iter().filter_map(|name| column(name)).collect::<Vec<_>>();

        let workgroup = match any(&["Workgroup_Size", "wgr"]) {
            Some(size) => vec![size],
            None => Some(all(&["Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z"]))
                .filter(|sides| sides.len() == 3)
                .unwrap_or_default(),
        };
        let sums = column("Calls").zip(any(&["TotalDurationNs", "Duration (Nsec)"]));
        let span = any(&["Start_Timestamp", "BeginNs"]).zip(any(&["End_Timestamp", "EndNs"]));
        let (name, spending) = match (sums, span) {
            (Some((calls, time)), _) => (any(&["Kernel_Name", "Name"])?, Spending::Sums { calls, time }),
            (None, Some((start, end))) => (column("Kernel_Name")?, Spending::Dispatch { start, end }),
            (None, None) if !workgroup.is_empty() => (column("Kernel_Name")?, Spending::Untimed),
            (None, None) => return None,
        };

        let lds = |name: &str, meaning: fn(u32) -> Lds| Some(LdsColumn { column: column(name)?, meaning });
        // Under one heading, rocprofv3 writes what the kernel's symbol says, and rocpd what the dispatch packet does.
        let is_from_rocpd = column("Guid").is_some();
        let lds = lds("Group_Segment_Size", Lds::Total)
            .or_else(|| lds("LDS_Block_Size", if is_from_rocpd { Lds::Total } else { Lds::RoundedOwn }))
            .or_else(|| lds("lds", Lds::RoundedTotal))
            // rocprofv2 writes the total here, and rocprof-compute copies rocprofv3's column.
            .or_else(|| lds("LDS_Per_Workgroup", Lds::RoundedOwnOrTotal));
        let dispatch_key = match column("Counter_Name") {
            Some(_) => all(&["Guid", "Process_Id", "Dispatch_Id"]),
            None => Vec::new(),
        };
        Some(Self { headings: headings.clone(), name, spending, workgroup, lds, dispatch_key })
    }

    fn is_same_dispatch(&self, row: &ByteRecord, earlier: &ByteRecord) -> bool {
        let is_same = |column: &Column| row.get(column.position) == earlier.get(column.position);
        !self.dispatch_key.is_empty() && self.dispatch_key.iter().all(is_same)
    }

    fn add(&self, row: &ByteRecord, kernels: &mut Kernels) -> Result<()> {
        // A name whose commas have lost their quotes would shift the numbers, and a cut row may end within one.
        let filled = |row: &ByteRecord| (0..row.len()).rfind(|&it| !row[it].is_empty()).map_or(0, |last| last + 1);
        let expected = filled(&self.headings);
        if row.len() < expected || filled(row) > expected {
            bail!(Malformed, "the row has {} cells, and there are {expected} headings", row.len());
        }
        let name = String::from_utf8_lossy(&row[self.name.position]);
        let name = name.trim();
        ensure!(!name.is_empty(), Malformed, "{} is empty", self.name.heading);
        let cost = match &self.spending {
            Spending::Sums { calls, time } => Cost { calls: calls.number(row)?, time_ns: Some(time.number(row)?) },
            Spending::Dispatch { start, end } => {
                // The profilers leave a timestamp at 0 if the GPU has not given it.
                let start = Some(start.number::<u64>(row)?).filter(|&start| start > 0);
                let end: u64 = end.number(row)?;
                Cost { calls: 1, time_ns: start.and_then(|start| end.checked_sub(start)) }
            }
            Spending::Untimed => Cost { calls: 1, time_ns: None },
        };
        // A spreadsheet's row of sums would halve every share.
        let is_called_sum = ["total", "totals", "sum"].iter().any(|word| name.eq_ignore_ascii_case(word));
        if is_called_sum && matches!(self.spending, Spending::Sums { .. }) && cost.time_ns == kernels.total().time_ns {
            return Ok(());
        }
        let sides = self.workgroup.iter().map(|side| side.number(row)).collect::<Result<Vec<_>>>()?;
        let lds = self.lds.as_ref().map(|lds| lds.column.number(row).map(lds.meaning)).transpose()?;
        kernels.add(name, Shape { workgroup_size: work_items(sides), lds }, cost)
    }
}

impl Column {
    fn number<T: TryFrom<u64>>(&self, row: &ByteRecord) -> Result<T> {
        let text = String::from_utf8_lossy(&row[self.position]);
        // Data frames write 64 as 64.0. Any other point or comma may be a separator of thousands, or lost digits.
        let digits = text.strip_suffix(".0").unwrap_or(&text);
        let number = digits.parse::<u64>().map_err(|_| {
            error!(Malformed, "{} is {text:?}, and must be a whole number in plain digits", self.heading)
        })?;
        number.try_into().map_err(|_| error!(Malformed, "{} cannot be as large as {number}", self.heading))
    }
}

fn reader(text: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All).from_reader(text)
}

fn has_headings(text: &[u8], delimiter: u8) -> bool {
    let start = &text[..text.len().min(ROOM_FOR_HEADINGS)];
    reader(start, delimiter).byte_records().flatten().any(|row| Layout::of(&row).is_some())
}

pub(super) fn read(text: &[u8]) -> Result<Kernels> {
    let Some(delimiter) = DELIMITERS.into_iter().find(|&delimiter| has_headings(text, delimiter)) else {
        bail!(
            Malformed,
            "this is no profile of kernels: expected PyTorch's JSON trace, statistics with the columns Name, Calls and \
             TotalDurationNs, or a kernel trace with Kernel_Name, Start_Timestamp and End_Timestamp"
        );
    };
    let mut reader = reader(text, delimiter);
    let mut kernels = Kernels::default();
    let mut layout: Option<Layout> = None;
    let mut row = ByteRecord::new();
    let mut earlier = ByteRecord::new();
    while reader.read_byte_record(&mut row).map_err(|cause| error!(Malformed, "{cause}"))? {
        let Some(layout) = &layout else {
            layout = Layout::of(&row);
            continue;
        };
        // The files of several processes may have been joined, each with its headings.
        if row == layout.headings || row.iter().all(<[u8]>::is_empty) || layout.is_same_dispatch(&row, &earlier) {
            continue;
        }
        let line = row.position().map_or(0, csv::Position::line);
        layout.add(&row, &mut kernels).map_err(|error| error.at(format_args!("line {line}")))?;
        std::mem::swap(&mut row, &mut earlier);
    }
    Ok(kernels)
}
