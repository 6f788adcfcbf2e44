//! A launch that is checked once and run many times, as a command buffer's are.

use super::{Footprint, KernelCall, KernelWork, TIMED_ONE_IN, check_launch, out_of_resources};
use crate::arena::Arena;
use crate::host::DefaultFloatState;
use crate::kernel::Binding;
use crate::memory::Reach;
use crate::program::DeviceKernel;
use crate::work::Work;
use crate::{Device, Kernel, Result};
use gantry_jit::{BufferUse, NdRange, Overrides, Request};
use gantry_os::clock;
use std::ops::Range;
use std::sync::Arc;

/// A kernel with its arguments and its range. It keeps their memory alive.
pub(crate) struct CapturedLaunch {
    kernel: DeviceKernel,
    call: KernelCall,
    block: Vec<u8>,
    /// For each argument, the addresses that it can lead to.
    spans: Vec<Range<usize>>,
}

impl Kernel {
    pub(crate) fn has_all_arguments(&self) -> bool {
        !self.arguments.lock().bindings.iter().any(|binding| matches!(binding, Binding::Unset))
    }

    /// Makes the checks of an enqueue that do not need every argument.
    pub(crate) fn check_range_on(&self, device: &Arc<Device>, range: &mut NdRange) -> Result<DeviceKernel> {
        let mut arguments = self.arguments.lock();
        let device_index = self.device_index(&mut arguments, device)?;
        let kernel = arguments.device_kernel(device_index);
        if !range.global.contains(&0) {
            check_launch(kernel, &arguments, range)?;
        }
        Ok(kernel.clone())
    }

    /// Makes every check of an enqueue.
    pub(crate) fn capture(&self, device: &Arc<Device>, mut range: NdRange) -> Result<CapturedLaunch> {
        let kernel = self.check_range_on(device, &mut range)?;
        let arguments = self.arguments.lock();
        let mut call = KernelCall { range, threads: device.compute_units(), footprint: Footprint::default() };
        self.find_footprint(&arguments, &mut call.footprint)?;
        let span = |binding: &Binding| {
            let extent = match binding {
                // A buffer in an SVM allocation brings all of that within reach.
                Binding::Memory(memory) | Binding::Within(memory) => memory
                    .upgrade()
                    .filter(|own| !own.is_in_shared_memory())
                    .map(|own| (own.address(), own.size())),
                Binding::Shared(storage) => storage.upgrade().map(|own| (own.address(), own.size())),
                // Even a null pointer may be the base of an offset that is an address.
                _ => None,
            };
            extent.map_or(0..usize::MAX, |(address, size)| address..address + size)
        };
        let spans = arguments.bindings.iter().map(span).collect();
        Ok(CapturedLaunch { kernel, call, block: arguments.block.clone(), spans })
    }
}

impl CapturedLaunch {
    pub fn global_size(&self) -> [u64; 3] {
        self.call.range.global
    }

    pub fn reach(&self) -> &Reach {
        &self.call.footprint.reach
    }

    pub fn has_loops(&self) -> bool {
        self.kernel.code.has_loops()
    }

    /// What the launch does with each span of addresses, if that is known and is all that it does.
    pub fn buffer_uses(&self) -> Option<impl Iterator<Item = (Range<usize>, BufferUse)>> {
        let uses = self.kernel.code.buffer_uses(&self.call.request(&self.block))?;
        Some(uses.into_iter().map(|used| (self.spans[used.param].clone(), used)))
    }

    /// Chooses the native code, and compiles it if need be. The result must not outlive `self`.
    pub fn prepare(&self, keeps_cached: bool) -> Result<RepeatedLaunch> {
        let _float_state = DefaultFloatState::enter();
        let overrides = Overrides { keeps_cached, ..Overrides::default() };
        let request = Request { overrides, ..self.call.request(&self.block) };
        let launch = self.kernel.code.prepare_with(&request, self.kernel.variables.as_ref());
        Ok(RepeatedLaunch {
            work: KernelWork::new(launch.map_err(out_of_resources)?, &mut Footprint::default()),
            keeps_cached,
        })
    }

    /// Readies what `prepare` gave for another run, unless the code must be chosen anew. It never compiles.
    #[inline]
    pub fn renew(&self, earlier: &mut RepeatedLaunch, keeps_cached: bool) -> bool {
        let work = &mut earlier.work;
        let is_renewed = earlier.keeps_cached == keeps_cached && work.launch.renew(&self.block);
        (work.plan, work.busy_ns) = KernelWork::forecast(&work.launch);
        is_renewed
    }
}

pub(crate) struct RepeatedLaunch {
    work: KernelWork,
    keeps_cached: bool,
}

impl RepeatedLaunch {
    pub fn work(&self) -> &impl Work {
        &self.work
    }

    pub fn work_mut(&mut self) -> &mut impl Work {
        &mut self.work
    }

    /// The work-items of a unit. Units count along dimension 0 first.
    pub fn tile(&self) -> [u64; 3] {
        self.work.launch.tile()
    }

    /// Takes each band through all the launches in turn. Each comes with the number of its units in a band.
    pub fn run_bands(launches: &[(&Self, u64)], bands: impl Iterator<Item = u64>) -> Result<()> {
        let _float_state = DefaultFloatState::enter();
        let arena_size = launches.iter().map(|(own, _)| own.work.launch.arena_size()).max();
        let arena = Arena::with_size(arena_size.unwrap_or(0))?;
        // Reading the clock costs as much as a band, so a few bands show how to divide the whole time.
        let (mut sampled_ns, start, mut has_first) = (vec![1u64; launches.len()], clock::now(), false);
        for (count, band) in bands.enumerate() {
            let mut before = count.is_multiple_of(TIMED_ONE_IN as usize).then(clock::now);
            for ((Self { work, .. }, units), sampled_ns) in launches.iter().zip(&mut sampled_ns) {
                let units = band * units..((band + 1) * units).min(work.plan.units);
                // SAFETY: the arena is this thread's own and large enough, and the captured launch keeps the memory alive.
                unsafe { work.launch.run(units, arena.start()) };
                if let Some(before) = &mut before {
                    let earlier = std::mem::replace(before, clock::now());
                    *sampled_ns += *before - earlier;
                }
            }
            has_first |= band == 0;
        }
        let scale = (clock::now() - start) as f64 / sampled_ns.iter().sum::<u64>() as f64;
        for ((Self { work, .. }, _), sampled_ns) in launches.iter().zip(sampled_ns) {
            let spent_ns = (sampled_ns as f64 * scale) as u64;
            work.launch.add_to_profile(has_first.into(), spent_ns);
            if let Some(busy_ns) = &work.busy_ns {
                busy_ns.add(spent_ns);
            }
        }
        Ok(())
    }
}
