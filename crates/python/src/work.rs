//! Running the library without the GIL, and what it tells Python meanwhile.
//!
//! An observer can end the work only with an error of the library. So an exception, such as that of Ctrl-C, waits in
//! `RAISED` while a stand-in unwinds the work. The library calls an observer only on the thread that asked for the work.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::{Duration, Instant};

use hsaco::Observer;
use pyo3::prelude::*;

use crate::errors::{self, Failure, Result};

/// Looking for a signal takes the GIL, which another thread may be slow to give up.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

thread_local! {
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static LAST_LOOK: Cell<Instant> = Cell::new(Instant::now());
}

/// Does some work while other Python threads run.
pub(crate) fn detached<T: Send>(py: Python, work: impl FnOnce() -> hsaco::Result<T> + Send) -> Result<T> {
    LAST_LOOK.set(Instant::now());
    let outcome = py.detach(work);
    RAISED.take().map_or_else(|| Ok(outcome?), |raised| Err(Failure::Python(raised)))
}

/// Calls Python from within [`detached`] work. An exception ends that work.
pub(crate) fn attached<T>(call: impl FnOnce(Python) -> PyResult<T>) -> hsaco::Result<T> {
    expect_no_exception()?;
    Python::attach(call).map_err(|raised| {
        RAISED.set(Some(raised));
        stand_in()
    })
}

fn expect_no_exception() -> hsaco::Result<()> {
    if RAISED.with_borrow(Option::is_some) { Err(stand_in()) } else { Ok(()) }
}

fn stand_in() -> hsaco::Error {
    io::Error::from(io::ErrorKind::Interrupted).into()
}

pub(crate) struct Interpreter {
    pub(crate) on_error: Option<Py<PyAny>>,
}

impl Observer for Interpreter {
    fn fault(&self, error: hsaco::Error) -> hsaco::Result<()> {
        match &self.on_error {
            Some(on_error) => attached(|py| on_error.call1(py, (errors::exception(py, &error)?,)).map(drop)),
            None => Err(error),
        }
    }

    fn remark(&self, text: &str) {
        let text = &*hsaco::names::printable(text);
        // A filter can turn the warning into an exception, which then waits for the next step of the work.
        _ = attached(|py| py.import("warnings")?.call_method1("warn", (text, errors::class(py, "Remark")?)).map(drop));
    }

    fn advance(&self, _done: u64) -> hsaco::Result<()> {
        if LAST_LOOK.get().elapsed() >= BETWEEN_LOOKS {
            attached(|py| py.check_signals())?;
            LAST_LOOK.set(Instant::now());
        }
        expect_no_exception()
    }
}
