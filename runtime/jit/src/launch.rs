//! One launch: its arguments, its arena, and the calls of its native code.

use crate::error::LaunchError;
use crate::geometry::{Geometry, product};
use crate::globals::Globals;
use crate::kernel::LoadedKernel;
use crate::placement::Placement;
use crate::sanitize::SanitizerState;
use crate::shape::LaunchShape;
use crate::specialisation::Specialisation;
use crate::variant::Variant;
use gantry_ir::{Kernel, LaunchHeader, Service};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// The alignment that an arena needs.
pub const ARENA_ALIGN: usize = 4096;
/// Code with a larger frame makes sure of its stack.
const SMALL_FRAME: usize = 16 << 10;
/// Room for a signal handler or for `printf` beneath the kernel.
const SPARE_STACK: usize = 64 << 10;
/// Printed text beyond this is written out before the launch ends.
const PRINT_BUFFER: usize = 1 << 20;

/// How one kind of request is run.
pub struct Route {
    pub shape: LaunchShape,
    pub geometry: Geometry,
    pub specialisation: Arc<Specialisation>,
    /// The better code for which `specialisation` stands in.
    pub awaited: Option<Arc<Specialisation>>,
}

impl Route {
    /// Whether the route is right for another request, and still the best.
    pub fn serves(&self, shape: &LaunchShape, arguments: &[u8]) -> bool {
        let is_best = || match &self.awaited {
            Some(better) => better.first.get().is_none() && self.specialisation.can_stand_in(&shape.range),
            None => !self.specialisation.is_outgrown(),
        };
        self.shape == *shape && self.specialisation.key.suits(arguments) && is_best()
    }
}

/// A kernel with its arguments, cut into units that may run in any order on any threads.
pub struct Launch {
    route: Arc<Route>,
    variant: Arc<Variant>,
    placement: Placement,
    /// In place of the program's own.
    variables: Option<Arc<Globals>>,
    printed: Mutex<Vec<u8>>,
    sanitizer: Option<Box<SanitizerState>>,
}

impl Launch {
    pub(crate) fn new(
        route: Arc<Route>,
        variant: Arc<Variant>,
        arguments: &[u8],
        variables: Option<Arc<Globals>>,
    ) -> Result<Self, LaunchError> {
        let kernel = &route.specialisation.kernel;
        let placement =
            Placement::new(kernel, &route.geometry, variant.tuning.lanes, variant.arena, arguments)?;
        Ok(Self { route, variant, placement, variables, printed: Mutex::default(), sanitizer: None })
    }

    pub(crate) fn with_sanitizer(self, sanitizer: SanitizerState) -> Self {
        Self { sanitizer: Some(Box::new(sanitizer)), ..self }
    }

    fn kernel(&self) -> &LoadedKernel {
        &self.route.specialisation.kernel
    }

    pub fn info(&self) -> &Kernel {
        self.kernel().info()
    }

    /// Whether the launch runs general code while better is being made.
    pub fn is_stand_in(&self) -> bool {
        self.route.awaited.is_some()
    }

    pub fn units(&self) -> u64 {
        product(self.route.geometry.tiles)
    }

    /// Measured on earlier launches, or else estimated.
    pub fn unit_cost_ns(&self) -> u64 {
        let item_picoseconds = self.route.specialisation.item_picoseconds(self.variant.tuning.lanes);
        (product(self.route.geometry.tile).saturating_mul(item_picoseconds) / 1000).max(1)
    }

    /// Whether the kernel has no loop, so that its cost cannot depend much on its data.
    pub fn is_bounded(&self) -> bool {
        !self.kernel().traits().has_loops
    }

    pub fn arena_size(&self) -> usize {
        self.placement.arena_size as usize
    }

    fn header(&self) -> LaunchHeader {
        LaunchHeader {
            arguments: self.placement.arguments.as_ptr() as u64,
            globals: self.variables.as_ref().unwrap_or(self.kernel().globals()).address(),
            host_function: serve as *const () as u64,
            host_context: std::ptr::from_ref(self) as u64,
            ..self.placement.header(&self.route.shape.range, &self.route.geometry)
        }
    }

    /// Works on any thread, however small its stack.
    ///
    /// # Safety
    /// `arena` is this thread's alone, aligned to [`ARENA_ALIGN`] and at least `arena_size()`
    /// long, and the memory that the arguments point to is alive.
    pub unsafe fn run(&self, units: Range<u64>, arena: *mut u8) {
        let (header, entry) = (self.header(), self.variant.executable.entry());
        let [width, height, _] = self.route.geometry.tiles;
        let work = || {
            let [mut x, mut y, mut z] = match units.start {
                first if first < width => [first, 0, 0],
                first => [first % width, first / width % height, first / width / height],
            };
            for _ in units.clone() {
                // SAFETY: the code was made for this header and arena layout, and the caller vouches for the memory.
                unsafe { entry(&raw const header, arena, x, y, z) };
                (x, y, z) = match (x + 1 < width, y + 1 < height) {
                    (true, _) => (x + 1, y, z),
                    (false, true) => (0, y + 1, z),
                    (false, false) => (0, 0, z + 1),
                };
            }
        };
        match self.variant.stack_bytes as usize {
            0..SMALL_FRAME => work(),
            needed => stacker::maybe_grow(needed + SPARE_STACK, needed + 2 * SPARE_STACK, work),
        }
        if self.variant.tuning.streaming {
            finish_streaming_stores();
        }
    }

    /// Reports the time spent in `run` on all units, summed over the threads. It may be left out now and then.
    pub fn record(&self, busy: Duration) {
        self.route.specialisation.record(&self.variant, &self.route.shape.range, busy.as_nanos() as u64);
    }

    /// Writes out what the kernel printed. An error means that the command failed.
    pub fn finish(&self) -> Result<(), LaunchError> {
        if self.kernel().traits().calls_host {
            write_out(&mut self.printed.lock());
        }
        self.sanitizer.as_deref().map_or(Ok(()), SanitizerState::verdict)
    }

    /// # Safety
    /// The words are as [`Service::Printf`] describes.
    unsafe fn print(&self, format: u64, arguments: u64, count: u64) -> u64 {
        let arguments = match count {
            0 => &[],
            // SAFETY: the front end passes a private array of this many words.
            _ => unsafe { std::slice::from_raw_parts(arguments as *const u64, count as usize) },
        };
        let mut printed = self.printed.lock();
        // SAFETY: the format is a string in the program's constant memory.
        let formatted = unsafe { crate::printf::format(format as *const u8, arguments, &mut printed) };
        if printed.len() > PRINT_BUFFER {
            write_out(&mut printed);
        }
        if formatted { 0 } else { u64::MAX }
    }
}

/// Stores that bypass the cache are not ordered by the release that completes a command.
fn finish_streaming_stores() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Goes through C's `stdout`, so that the text keeps its place among what the application printed.
fn write_out(text: &mut Vec<u8>) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    if !text.is_empty() {
        // SAFETY: the C library sets `stdout` up before any of this runs, and `text` is valid for its length.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
        text.clear();
    }
}

/// Serves `Op::Host`. A panic must not unwind into native code.
extern "C" fn serve(launch: *const Launch, service: u64, a: u64, b: u64, c: u64) -> u64 {
    // SAFETY: `run` put its own launch in the header, and is still on the stack.
    let launch = unsafe { &*launch };
    let work = || match service {
        // SAFETY: the words come from the front end's lowering of `printf`.
        _ if service == Service::Printf as u64 => unsafe { launch.print(a, b, c) },
        _ => launch.sanitizer.as_ref().map_or(0, |sanitizer| sanitizer.serve([a, b, c])),
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(u64::MAX)
}
