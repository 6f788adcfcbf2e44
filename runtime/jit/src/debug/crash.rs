//! Says which kernel a fatal signal came from.

use crate::kernel::LoadedKernel;
use gantry_codegen::map::FunctionMap;
use gantry_ir::Module;
use gantry_ir::debug::Inlining;
use gantry_os::sync::{Lock, PerProcess};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

struct Code {
    /// The kernel is known by its name, as one with the sanitizer's checks is not in the module.
    kernel: String,
    module: Arc<Module>,
    functions: Vec<FunctionMap>,
    inlining: Inlining,
}

/// By address.
fn all_code() -> &'static Lock<BTreeMap<usize, Code>> {
    static CODE: PerProcess<Lock<BTreeMap<usize, Code>>> = PerProcess::new();
    CODE.get_or_init(Lock::default)
}

pub struct Registration(usize);

impl Registration {
    pub fn new(
        address: usize,
        kernel: &LoadedKernel,
        functions: Vec<FunctionMap>,
        inlining: Inlining,
    ) -> Self {
        let code = Code {
            kernel: kernel.info().name.clone(),
            module: kernel.source_module().clone(),
            functions,
            inlining,
        };
        all_code().lock().insert(address, code);
        gantry_os::faults::observe(report);
        Self(address)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _code = all_code().lock().remove(&self.0);
    }
}

/// Runs in a signal's handler. The kernel may have damaged the heap, so nothing is allocated.
fn report(signal: &str, instruction: usize) {
    static HAS_REPORTED: AtomicBool = AtomicBool::new(false);
    let Some(all) = all_code().lock_briefly() else { return };
    let Some((start, code)) = all.range(..=instruction).next_back() else { return };
    let Ok(offset) = u32::try_from(instruction - start) else { return };
    if let Some(function) = code.functions.iter().find(|function| function.code.contains(&offset))
        && !HAS_REPORTED.swap(true, Ordering::Relaxed)
    {
        let _ = code.describe(signal, function, offset, &mut gantry_os::faults::RawStderr);
    }
}

impl Code {
    fn describe(
        &self,
        signal: &str,
        function: &FunctionMap,
        offset: u32,
        out: &mut impl Write,
    ) -> io::Result<()> {
        write!(out, "gantry: {signal} in kernel '{}'", self.kernel.escape_debug())?;
        let sources = &self.module.sources;
        if let Some(position) =
            function.loc_at(offset).and_then(|loc| sources.position(self.inlining.resolve(loc).0))
        {
            let file = &sources.files[position.file as usize];
            write!(out, ", at {}:{}", file.name.escape_debug(), position.line)?;
            if let Some(text) = file.text.lines().nth((position.line as usize).saturating_sub(1)) {
                write!(out, "\n{:>5} | ", position.line)?;
                text.chars().take(200).try_for_each(|letter| {
                    write!(out, "{}", if letter.is_control() { ' ' } else { letter })
                })?;
            }
        }
        writeln!(out, "\ngantry: `gantry run --sanitize -- COMMAND` finds the access and its work-item")
    }
}
