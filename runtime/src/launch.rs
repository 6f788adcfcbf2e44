//! From a kernel and a range to work for the scheduler.

mod repeat;

pub(crate) use repeat::{CapturedLaunch, RepeatedLaunch};

use crate::arena::Arena;
use crate::host::DefaultFloatState;
use crate::kernel::{Arguments, Binding};
use crate::limits::{LOCAL_MEMORY_BYTES, MAX_GROUP_SIZE};
use crate::memory::{EVERYWHERE, Reach};
use crate::program::DeviceKernel;
use crate::schedule::{Tally, is_in_home_team};
use crate::work::{Claims, Hold, Plan, Work};
use crate::{Code, Device, Error, Event, Kernel, Result, Submission, refuse, require};
use gantry_jit::{
    BufferExtent, Clock, KernelCode, Launch, LaunchError, NdRange, Overrides, PlacedCode, Request, Worker,
};
use gantry_os::clock;
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// Reading the clock would double the cost of a launch shorter than this, so few of those are timed.
const ALWAYS_TIMED_NS: u64 = 2_000;
/// Prime, so that each kernel of a repeating sequence gets its turn.
const TIMED_ONE_IN: u32 = 17;

type Owners = SmallVec<[Arc<dyn Send + Sync>; 4]>;

/// The memory that a launch may touch.
#[derive(Default)]
struct Footprint {
    owners: Owners,
    extents: SmallVec<[BufferExtent; 4]>,
    is_incomplete: bool,
    /// The part of it that may be unified memory.
    reach: Reach,
}

impl Footprint {
    #[inline]
    fn add(&mut self, address: usize, size: usize, read_only: bool, owner: Arc<dyn Send + Sync>) {
        self.extents.push(BufferExtent { address: address as u64, size: size as u64, read_only });
        self.owners.push(owner);
    }
}

/// Checks a range, and fills in the group size that the kernel requires.
fn check_range(code: &KernelCode, range: &mut NdRange) -> Result<()> {
    let NdRange { offset, global, .. } = &*range;
    let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    require!(fits, InvalidGlobalOffset, "global_work_offset plus global_work_size overflows");
    let items = global[0].checked_mul(global[1]).and_then(|area| area.checked_mul(global[2]));
    require!(items.is_some(), InvalidGlobalWorkSize, "the number of work-items in {global:?} overflows");

    let required = code.info().required_group_size.map(|size| size.map(u64::from));
    let Some(local) = range.local.or(required) else { return Ok(()) };
    let group_items = local.into_iter().fold(1, u64::saturating_mul);
    require!(
        (1..=MAX_GROUP_SIZE as u64).contains(&group_items),
        InvalidWorkGroupSize,
        "local_work_size {local:?} must hold from 1 to {MAX_GROUP_SIZE} work-items"
    );
    if let Some(required) = required.filter(|required| *required != local) {
        refuse!(InvalidWorkGroupSize, "local_work_size is {local:?}, and the kernel requires {required:?}");
    }
    require!(
        !code.info().uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
        InvalidWorkGroupSize,
        "the group size {local:?} does not divide global_work_size {global:?}, as this kernel needs"
    );
    range.local = Some(local);
    Ok(())
}

/// Checks a range that is not empty, and the local memory that its groups need.
#[inline]
fn check_launch(kernel: &DeviceKernel, arguments: &Arguments, range: &mut NdRange) -> Result<()> {
    let local_bytes = arguments.local_bytes().saturating_add(kernel.code.local_memory_size() as usize);
    check_range(&kernel.code, range)?;
    require!(
        local_bytes <= LOCAL_MEMORY_BYTES,
        OutOfResources,
        "the kernel needs {local_bytes} bytes of local memory, and the device has {LOCAL_MEMORY_BYTES}"
    );
    Ok(())
}

impl Kernel {
    /// Fills `footprint` in place, as it is large.
    fn find_footprint(&self, arguments: &Arguments, footprint: &mut Footprint) -> Result<()> {
        footprint.is_incomplete = arguments.indirect.is_declared();
        for (index, binding) in arguments.bindings.iter().enumerate() {
            let fault = |code: Code, fault: &str| {
                let name = &self.code.info().params[index].name;
                code.because(format!("argument {index} ('{name}') of kernel '{}' {fault}", self.name()))
            };
            match binding {
                Binding::Unset => return Err(fault(Code::InvalidKernelArgs, "has not been set")),
                Binding::Value | Binding::Local(_) => {}
                Binding::Memory(memory) | Binding::Within(memory) => {
                    let memory =
                        memory.upgrade().ok_or_else(|| fault(Code::InvalidMemObject, "has been released"))?;
                    // Such a buffer brings its whole allocation within reach.
                    if memory.is_in_shared_memory() {
                        footprint.is_incomplete = true;
                        footprint.reach.push(memory.address()..memory.address() + memory.size());
                    }
                    footprint.is_incomplete |= matches!(binding, Binding::Within(_));
                    footprint.add(memory.address(), memory.size(), !memory.usage.by_kernels.writes, memory);
                }
                Binding::Shared(storage) => {
                    let storage = storage.upgrade();
                    let storage = storage
                        .ok_or_else(|| fault(Code::InvalidKernelArgs, "points to freed SVM or USM"))?;
                    footprint.reach.push(storage.addresses());
                    footprint.add(storage.address(), storage.size(), false, storage);
                    footprint.is_incomplete = true;
                }
                Binding::HostMemory => footprint.is_incomplete = true,
            }
        }
        if arguments.indirect.is_declared() {
            for (owner, addresses) in arguments.indirect.objects() {
                footprint.owners.push(owner);
                footprint.reach.push(addresses);
            }
            footprint.reach.extend(arguments.indirect.has_class().then_some(EVERYWHERE));
        }
        Ok(())
    }

    /// The group size that a launch over `range` gets if it names none.
    pub fn suggest_group_size(&self, mut range: NdRange, device: &Device) -> Result<[u64; 3]> {
        let (_, code) = self.program.code_for(&self.code, device)?;
        self.find_footprint(&self.arguments.lock(), &mut Footprint::default())?;
        check_range(&code, &mut range)?;
        Ok(range.local.unwrap_or_else(|| code.suggested_local_size(&range, device.compute_units())))
    }

    /// Captures the arguments and submits a launch.
    pub fn enqueue(&self, submission: &Submission, range: NdRange) -> Result<Option<Arc<Event>>> {
        let mut arguments = self.arguments.lock();
        let device_index = self.device_index(&mut arguments, &submission.queue.device)?;
        let kernel = arguments.device_kernel(device_index);
        let threads = submission.queue.device.compute_units();
        let mut call = KernelCall { range, threads, footprint: Footprint::default() };
        self.find_footprint(&arguments, &mut call.footprint)?;
        if call.range.global.contains(&0) {
            drop(arguments);
            return submission.submit(Hold("empty range", ()));
        }
        check_launch(kernel, &arguments, &mut call.range)?;
        let is_late = self.last_launch_was_slow.load(Ordering::Relaxed) && submission.has_to_wait();
        if !is_late && let Some(launch) = call.prepare_again(kernel, &arguments.block) {
            drop(arguments);
            return self.submit(submission, call.work(launch));
        }
        // Preparing may compile, and other launches of this kernel need the lock meanwhile.
        let (kernel, block) = (kernel.clone(), SmallVec::from_slice(&arguments.block));
        drop(arguments);
        if is_late {
            return submission.submit(LateWork { kernel, call, block, prepared: None });
        }
        self.submit(submission, call.prepare(&kernel, &block)?)
    }

    #[inline]
    fn submit(&self, submission: &Submission, work: KernelWork) -> Result<Option<Arc<Event>>> {
        self.last_launch_was_slow.store(!work.plan.is_immediate(), Ordering::Relaxed);
        submission.submit(work)
    }
}

impl DeviceKernel {
    /// Runs a kernel that has no parameters, on this thread and outside any queue.
    pub(crate) fn run_one_item(&self) -> Result<()> {
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let footprint = Footprint { is_incomplete: true, ..Footprint::default() };
        crate::work::run_whole(&mut KernelCall { range, threads: 1, footprint }.prepare(self, &[])?, 1)
    }
}

/// A launch, apart from its kernel and its argument block.
struct KernelCall {
    range: NdRange,
    threads: usize,
    footprint: Footprint,
}

impl KernelCall {
    fn request<'a>(&'a self, arguments: &'a [u8]) -> Request<'a> {
        Request {
            range: self.range,
            arguments,
            buffers: &self.footprint.extents,
            unknown_memory: self.footprint.is_incomplete,
            threads: self.threads,
            overrides: Overrides::default(),
        }
    }

    /// The launch, if it is like the kernel's previous one, and so needs no compiler.
    #[inline]
    fn prepare_again(&self, kernel: &DeviceKernel, arguments: &[u8]) -> Option<Launch> {
        kernel.code.prepare_again(&self.request(arguments), kernel.variables.as_ref())
    }

    /// Chooses the native code, and compiles it if need be.
    fn prepare(&mut self, kernel: &DeviceKernel, arguments: &[u8]) -> Result<KernelWork> {
        let _float_state = DefaultFloatState::enter();
        let launch = kernel.code.prepare_with(&self.request(arguments), kernel.variables.as_ref());
        Ok(self.work(launch.map_err(out_of_resources)?))
    }

    /// The result takes over the memory.
    #[inline]
    fn work(&mut self, launch: Launch) -> KernelWork {
        KernelWork::new(launch, &mut self.footprint)
    }
}

fn out_of_resources(error: LaunchError) -> Error {
    Code::OutOfResources.because(error.to_string())
}

fn is_sampled() -> bool {
    thread_local!(static COUNTDOWN: Cell<u32> = const { Cell::new(0) });
    COUNTDOWN.replace(COUNTDOWN.get().checked_sub(1).unwrap_or(TIMED_ONE_IN - 1)) == 0
}

struct KernelWork {
    launch: Launch,
    plan: Plan,
    /// Summed over the threads, if the launch is timed.
    busy_ns: Option<Tally>,
    reach: Reach,
    _owners: Owners,
}

impl KernelWork {
    #[inline]
    fn new(launch: Launch, footprint: &mut Footprint) -> Self {
        let (plan, busy_ns) = Self::forecast(&launch);
        Self {
            launch,
            plan,
            busy_ns,
            reach: std::mem::take(&mut footprint.reach),
            _owners: std::mem::take(&mut footprint.owners),
        }
    }

    /// The plan, and a counter if this run is to be timed.
    #[inline]
    fn forecast(launch: &Launch) -> (Plan, Option<Tally>) {
        let nanoseconds = launch.units().saturating_mul(launch.unit_cost_ns());
        let plan = Plan { units: launch.units(), nanoseconds, is_bounded: launch.is_bounded() };
        let is_timed = nanoseconds >= ALWAYS_TIMED_NS || launch.needs_steering() || is_sampled();
        (plan, is_timed.then(|| Tally::for_threads(plan.threads(launch.threads() as usize).0)))
    }
}

impl Work for KernelWork {
    fn name(&self) -> &str {
        &self.launch.info().name
    }

    fn reach(&self) -> Reach {
        self.reach.clone()
    }

    fn plan(&self) -> Plan {
        self.plan
    }

    fn is_serial(&self) -> bool {
        self.launch.is_serial()
    }

    fn run(&self, claims: Claims<'_>) -> Result<()> {
        let _float_state = DefaultFloatState::enter();
        let mut worker = KernelWorker { claims, arena: Arena::with_size(self.launch.arena_size())? };
        let run_all = |KernelWorker { claims, arena }: KernelWorker| {
            // SAFETY: the arena is this thread's own and large enough, and `_owners` keeps the memory alive.
            claims.for_each(|units| unsafe { self.launch.run(units, arena.start()) });
        };
        match &self.busy_ns {
            None => run_all(worker),
            Some(busy) if self.launch.needs_steering() => {
                busy.add(self.launch.steer(&mut worker));
            }
            Some(busy) => {
                let start = clock::now();
                run_all(worker);
                busy.add(clock::now() - start);
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(busy) = &mut self.busy_ns {
            let _float_state = DefaultFloatState::enter();
            self.launch.record(Duration::from_nanos(busy.total()));
        }
        // SAFETY: the work, or the command buffer that it is part of, holds the memory of its arguments.
        unsafe { self.launch.finish() }.map_err(out_of_resources)
    }
}

/// One thread's part in a `KernelWork`.
struct KernelWorker<'a> {
    claims: Claims<'a>,
    arena: Arena,
}

impl Worker for KernelWorker<'_> {
    fn claim(&mut self) -> Option<Range<u64>> {
        self.claims.next()
    }

    fn reserve(&mut self, bytes: usize) -> bool {
        self.arena.reserve(bytes)
    }

    fn run(&mut self, code: &PlacedCode, units: Range<u64>) {
        // SAFETY: the arena is this thread's own and was reserved for this code, and the work keeps the memory alive.
        unsafe { code.run(units, self.arena.start()) }
    }

    fn takes_part_in_trials(&self) -> bool {
        is_in_home_team()
    }

    fn now(&self, clock: Clock) -> u64 {
        match clock {
            Clock::Elapsed => clock::now(),
            Clock::ThreadCpu => clock::thread_cpu_time(),
        }
    }
}

/// A launch whose code is chosen when its turn comes. A program may enqueue thousands before the first
/// has run, and they should gain from what the early ones show.
struct LateWork {
    kernel: DeviceKernel,
    call: KernelCall,
    block: SmallVec<[u8; 96]>,
    prepared: Option<Box<KernelWork>>,
}

impl Work for LateWork {
    fn name(&self) -> &str {
        &self.kernel.code.info().name
    }

    fn reach(&self) -> Reach {
        self.call.footprint.reach.clone()
    }

    fn get_ready(&mut self) -> Result<()> {
        self.call.prepare(&self.kernel, &self.block).map(|work| self.prepared = Some(Box::new(work)))
    }

    fn plan(&self) -> Plan {
        self.prepared.as_ref().map_or(Plan::UNKNOWN, |prepared| prepared.plan)
    }

    fn is_serial(&self) -> bool {
        self.prepared.as_ref().is_some_and(|prepared| prepared.is_serial())
    }

    fn run(&self, claims: Claims<'_>) -> Result<()> {
        self.prepared.as_ref().map_or(Ok(()), |prepared| prepared.run(claims))
    }

    fn finish(&mut self) -> Result<()> {
        self.prepared.as_mut().map_or(Ok(()), |prepared| prepared.finish())
    }
}
