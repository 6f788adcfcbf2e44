//! One launch: its arguments, its arena, and the calls of its native code.

use crate::error::LaunchError;
use crate::geometry::product;
use crate::globals::Globals;
use crate::kernel::LoadedKernel;
use crate::placement::Placement;
use crate::profile::Counter;
use crate::route::{Route, SLICED_NS};
use crate::sanitize::SanitizerState;
use crate::specialisation::Specialisation;
use crate::totals::Totals;
use crate::variant::Variant;
use gantry_ir::{Kernel, LaunchHeader, Service};
use parking_lot::Mutex;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The alignment that an arena needs.
pub const ARENA_ALIGN: usize = 4096;
/// Code with a larger frame makes sure of its stack.
const SMALL_FRAME: usize = 16 << 10;
/// Room for a signal handler or for `printf` beneath the kernel.
const SPARE_STACK: usize = 64 << 10;
/// Printed text beyond this is written out before the launch ends.
const PRINT_BUFFER: usize = 1 << 20;

/// A kernel with its arguments, cut into units that may run in any order on any threads.
pub struct Launch {
    pub(crate) route: Arc<Route>,
    /// The code that it begins with. `None` stands for the specialisation's first, and spares a short launch the count.
    tuned: Option<Arc<Variant>>,
    placement: Placement,
    unit_cost_ns: u64,
    /// Whether some units ran on other code.
    is_mixed: AtomicBool,
    /// In place of the program's own.
    variables: Option<Arc<Globals>>,
    printed: Mutex<Vec<u8>>,
    totals: Totals,
    sanitizer: Option<Box<SanitizerState>>,
}

impl Launch {
    /// The route's first variant must be ready.
    #[inline]
    pub(crate) fn new(
        route: Arc<Route>,
        arguments: &[u8],
        variables: Option<Arc<Globals>>,
    ) -> Result<Self, LaunchError> {
        let Route { shape, geometry, specialisation, .. } = &*route;
        let first = specialisation.ready().expect("the caller has waited for the code");
        let unit_cost_ns = route.unit_cost_ns(first.tuning.lanes);
        let tuned = specialisation.choose(first, shape, || route.is_sliced(unit_cost_ns));
        let variant = tuned.as_ref().unwrap_or(first);
        let placement =
            Placement::new(&specialisation.kernel, geometry, variant.tuning.lanes, variant.arena, arguments)?;
        let (is_mixed, printed, totals, sanitizer) = Default::default();
        Ok(Self { route, tuned, placement, unit_cost_ns, is_mixed, variables, printed, totals, sanitizer })
    }

    /// Readies a launch that has finished to run again with its `arguments`, unless it should be prepared anew.
    #[inline]
    pub fn renew(&mut self, arguments: &[u8]) -> bool {
        if self.sanitizer.is_some() || !self.route.is_best() {
            return false;
        }
        if self.route.specialisation.is_tuned() {
            let again = Self::new(self.route.clone(), arguments, self.variables.clone());
            return again.map(|again| *self = again).is_ok();
        }
        self.unit_cost_ns = self.route.unit_cost_ns(self.variant().tuning.lanes);
        // A run that failed has left its sums.
        (self.is_mixed, self.totals) = Default::default();
        true
    }

    fn variant(&self) -> &Arc<Variant> {
        self.tuned.as_ref().or_else(|| self.route.specialisation.ready()).expect("a launch has code")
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

    #[inline]
    pub fn units(&self) -> u64 {
        product(self.route.geometry.tiles)
    }

    /// The work-items of a unit, in each dimension. Units count along dimension 0 first.
    pub fn tile(&self) -> [u64; 3] {
        self.route.geometry.tile
    }

    /// Adds work that was not steered to the profile, if one is being taken.
    #[inline]
    pub fn add_to_profile(&self, launches: u64, nanoseconds: u64) {
        if let Some(counters) = &self.variant().counters {
            counters.add(Counter::Launches, launches);
            counters.add(Counter::RunNs, nanoseconds);
        }
    }

    /// Measured on earlier launches, or else estimated.
    #[inline]
    pub fn unit_cost_ns(&self) -> u64 {
        self.unit_cost_ns
    }

    /// Whether the kernel has no loop, so that its cost cannot depend much on its data.
    #[inline]
    pub fn is_bounded(&self) -> bool {
        !self.kernel().traits().has_loops
    }

    #[inline]
    pub fn arena_size(&self) -> usize {
        self.placement.arena_size as usize
    }

    /// Whether threads should call [`steer`](Self::steer) in place of `run`: the launch may be long, or is profiled.
    #[inline]
    pub fn needs_steering(&self) -> bool {
        let may_be_long = !self.is_bounded() || self.units().saturating_mul(self.unit_cost_ns) >= SLICED_NS;
        may_be_long && self.units() > 1 || self.variant().counters.is_some()
    }

    /// Whether a debugger is to see one work-item at a time. Groups that may wait for each other need their threads.
    pub fn is_serial(&self) -> bool {
        let kernel = self.kernel();
        kernel.sources().debug.level == gantry_ir::debug::Debugging::Variables && !kernel.traits().might_wait
    }

    pub fn threads(&self) -> u64 {
        self.route.shape.threads.max(1) as u64
    }

    /// Has the code of a hot kernel made for this launch, unless its program is gone.
    pub(crate) fn start_upgrade(&self) -> Option<Arc<Specialisation>> {
        let better = self.route.code.upgrade()?.hot_specialisation(&self.route, &self.placement.arguments);
        better.first.start();
        Some(better)
    }

    /// The code that the launch begins with.
    pub(crate) fn code(&self) -> PlacedCode<'_> {
        PlacedCode {
            launch: self,
            variant: self.variant().clone(),
            placement: Cow::Borrowed(&self.placement),
        }
    }

    /// `variant` must be right for this launch.
    pub(crate) fn other_code(&self, variant: Arc<Variant>) -> Option<PlacedCode<'_>> {
        let moved =
            self.placement.moved(self.kernel(), &self.route.geometry, variant.tuning.lanes, variant.arena)?;
        self.is_mixed.store(true, Ordering::Relaxed);
        Some(PlacedCode { launch: self, variant, placement: Cow::Owned(moved) })
    }

    fn header(&self, placement: &Placement) -> LaunchHeader {
        LaunchHeader {
            arguments: placement.arguments.as_ptr() as u64,
            globals: self.variables.as_ref().unwrap_or(self.kernel().globals()).address(),
            host_function: serve as *const () as u64,
            host_context: std::ptr::from_ref(self) as u64,
            ..placement.header(&self.route.shape.range, &self.route.geometry)
        }
    }

    /// Works on any thread, however small its stack.
    ///
    /// # Safety
    /// `arena` is this thread's alone, aligned to [`ARENA_ALIGN`] and at least `arena_size()`
    /// long, and the memory that the arguments point to is alive.
    #[inline]
    pub unsafe fn run(&self, units: Range<u64>, arena: *mut u8) {
        // SAFETY: the placement was made for this variant, and the caller vouches for the rest.
        unsafe { self.call(self.variant(), &self.placement, units, arena) }
    }

    /// # Safety
    /// As for `run`, with the arena that `placement` needs. That was made for `variant`.
    unsafe fn call(&self, variant: &Variant, placement: &Placement, units: Range<u64>, arena: *mut u8) {
        let mut header = self.header(placement);
        // SAFETY: the caller vouches for all but the copies, which are this thread's while it runs.
        let enter = |header: &LaunchHeader| unsafe { self.enter(variant, header, units, arena) };
        let Some(summed) = variant.summed else { return enter(&header) };
        let share_ns = self.units().div_ceil(self.threads()).saturating_mul(self.unit_cost_ns);
        self.totals.lend(self.kernel(), summed, &placement.arguments, share_ns, |copies| {
            header.own_copies = copies;
            enter(&header);
        });
    }

    /// # Safety
    /// As for `call`, with the header of that placement.
    #[inline]
    unsafe fn enter(&self, variant: &Variant, header: &LaunchHeader, units: Range<u64>, arena: *mut u8) {
        let entry = variant.executable.entry();
        let [width, height, _] = self.route.geometry.tiles;
        let work = || {
            let [mut x, mut y, mut z] = match units.start {
                first if first < width => [first, 0, 0],
                first => [first % width, first / width % height, first / width / height],
            };
            for _ in units.clone() {
                // SAFETY: the code was made for this header and arena layout, and the caller vouches for the memory.
                unsafe { entry(header, arena, x, y, z) };
                (x, y, z) = match (x + 1 < width, y + 1 < height) {
                    (true, _) => (x + 1, y, z),
                    (false, true) => (0, y + 1, z),
                    (false, false) => (0, 0, z + 1),
                };
            }
        };
        match variant.stack_bytes as usize {
            0..SMALL_FRAME => work(),
            needed => stacker::maybe_grow(needed + SPARE_STACK, needed + 2 * SPARE_STACK, work),
        }
        if variant.tuning.streaming {
            finish_streaming_stores();
        }
    }

    /// Reports the time spent in `run` on all units, summed over the threads. It may be left out now and then.
    pub fn record(&self, busy: Duration) {
        let (Route { specialisation, shape, .. }, is_mixed) =
            (&*self.route, self.is_mixed.load(Ordering::Relaxed));
        specialisation.record(self.variant(), &shape.range, busy.as_nanos() as u64, is_mixed);
    }

    /// Applies the kernel's sums, and writes out what it printed. An error means that the command failed.
    ///
    /// # Safety
    /// The memory that the arguments point to is alive.
    #[inline]
    pub unsafe fn finish(&mut self) -> Result<(), LaunchError> {
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.totals.apply() };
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

/// One of the variants that can run a launch, with the launch's arguments placed for it.
pub struct PlacedCode<'a> {
    launch: &'a Launch,
    pub(crate) variant: Arc<Variant>,
    placement: Cow<'a, Placement>,
}

impl PlacedCode<'_> {
    pub fn lanes(&self) -> u8 {
        self.variant.tuning.lanes
    }

    pub fn arena_size(&self) -> usize {
        self.placement.arena_size as usize
    }

    /// # Safety
    /// As for [`Launch::run`], with this code's `arena_size()`.
    pub unsafe fn run(&self, units: Range<u64>, arena: *mut u8) {
        // SAFETY: the placement was made for this variant, and the caller vouches for the rest.
        unsafe { self.launch.call(&self.variant, &self.placement, units, arena) }
    }

    /// Adds to the profile, if one is being taken.
    pub(crate) fn count(&self, counter: Counter, amount: u64) {
        if let Some(counters) = &self.variant.counters {
            counters.add(counter, amount);
        }
    }

    pub(crate) fn count_time(&self, nanoseconds: u64) {
        self.count(Counter::RunNs, nanoseconds);
        if self.launch.units() < self.launch.threads() {
            self.count(Counter::NarrowNs, nanoseconds);
        }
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
        _ if service == Service::Clock as u64 => gantry_os::clock::now(),
        _ => launch.sanitizer.as_ref().map_or(0, |sanitizer| sanitizer.serve([a, b, c])),
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(u64::MAX)
}
