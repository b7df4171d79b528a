//! From text to bytes, with `llvm-mc`.

use foldhash::HashSet;

use super::Tools;
use super::find::Installation;
use super::run::Output;
use crate::support::error::{Result, ensure};
use crate::support::ordered;

const LINES_IN_A_BATCH: usize = 20_000;

impl Tools<'_> {
    /// The bytes of each instruction. `None` for one that the assembler refuses.
    pub(crate) fn encode(&self, instructions: &[&str], is_wave32: bool) -> Result<Vec<Option<Vec<u8>>>> {
        let mut all = Vec::new();
        let (batches, run) = (instructions.chunks(LINES_IN_A_BATCH), |batch| self.encode_batch(batch, is_wave32));
        ordered::run(|| self.llvm.threads, batches, run, |encodings| encodings.map(|it| all.extend(it)))?;
        Ok(all)
    }

    fn encode_batch(&self, instructions: &[&str], is_wave32: bool) -> Result<Vec<Option<Vec<u8>>>> {
        let output = self.run_assembler(&(instructions.join("\n") + "\n"), is_wave32, &["--show-encoding".into()])?;
        let refused: HashSet<_> = errors(&output).map(|(line, _)| line).collect();
        let text = String::from_utf8_lossy(&output.stdout);
        let encodings: Vec<_> = text.lines().filter_map(|line| Some(line.split_once("encoding: [")?.1)).collect();
        ensure!(
            encodings.len() + refused.len() == instructions.len(),
            Unsupported,
            "llvm-mc has not answered for each instruction"
        );
        let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let mut encodings =
            encodings.into_iter().map(|it| it.trim_end().trim_end_matches(']').split(',').map(byte).collect());
        Ok((1..=instructions.len())
            .map(|line| if refused.contains(&line) { None } else { encodings.next()? })
            .collect())
    }

    /// An unlinked object, or the assembler's first objection.
    pub(crate) fn assemble(&self, source: &str, is_wave32: bool, version: u8) -> Result<Result<Vec<u8>, String>> {
        let options = [format!("--amdhsa-code-object-version={version}"), "--filetype=obj".into()];
        let output = self.run_assembler(source, is_wave32, &options)?;
        let objection = errors(&output).next().map(|(line, message)| {
            let text = line.checked_sub(1).and_then(|index| source.lines().nth(index)).unwrap_or_default();
            format!("{message}, at `{}`", text.trim())
        });
        Ok(objection.map_or(Ok(output.stdout), Err))
    }

    /// Fails unless the assembler has succeeded, or has said what is wrong with the source.
    fn run_assembler(&self, source: &str, is_wave32: bool, options: &[String]) -> Result<Output> {
        let options = [&self.options(is_wave32), options].concat();
        let output = self.run(Installation::assembler, &options, source.as_bytes())?;
        if output.status.code() == Some(1) && errors(&output).next().is_some() {
            Ok(output)
        } else {
            output.expect_success()
        }
    }
}

/// The line and the message of each `<stdin>:12:3: error: invalid operand`. An error without a place has line 0.
fn errors(output: &Output) -> impl Iterator<Item = (usize, &str)> {
    output.stderr.lines().filter(|line| line.starts_with('<')).filter_map(|line| {
        let (place, message) = line.split_once(": error: ")?;
        Some((place.split(':').nth(1)?.parse().ok()?, message))
    })
}
