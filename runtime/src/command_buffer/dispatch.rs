//! A recorded launch, and the handle by which it is updated.

use super::stages::Effects;
use super::{CommandBuffer, SyncPoint};
use crate::handle::{Handle, Kind, Object};
use crate::launch::CapturedLaunch;
use crate::{Code, Context, Device, Kernel, Result};
use gantry_jit::NdRange;
use std::sync::{Arc, Weak};

/// It never changes: an update makes another.
pub struct Dispatch {
    /// A copy that the application cannot effects, which holds the arguments.
    pub kernel: Arc<Kernel>,
    /// As the application gave it.
    pub range: NdRange,
    /// `None` while an argument is unset.
    captured: Option<(CapturedLaunch, Effects)>,
}

impl Dispatch {
    /// If it `may_wait`, arguments can be left for an update to set.
    pub fn new(kernel: Arc<Kernel>, range: NdRange, device: &Arc<Device>, may_wait: bool) -> Result<Self> {
        if may_wait && !kernel.has_all_arguments() {
            kernel.check_range_on(device, &mut { range })?;
            return Ok(Self { kernel, range, captured: None });
        }
        let launch = kernel.capture(device, range)?;
        let effects =
            if range.global.contains(&0) { Effects::default() } else { Effects::of_launch(&launch) };
        Ok(Self { kernel, range, captured: Some((launch, effects)) })
    }

    pub(super) fn lacks_arguments(&self) -> bool {
        self.captured.is_none()
    }

    fn with_work_items(&self) -> Option<&(CapturedLaunch, Effects)> {
        self.captured.as_ref().filter(|_| !self.range.global.contains(&0))
    }

    pub(super) fn launch(&self) -> Option<&CapturedLaunch> {
        self.with_work_items().map(|(launch, _)| launch)
    }

    pub(super) fn effects(&self) -> Option<&Effects> {
        self.with_work_items().map(|(_, effects)| effects)
    }
}

pub struct MutableCommand {
    pub handle: Handle,
    /// The buffer owns its commands.
    pub buffer: Weak<CommandBuffer>,
    pub sync_point: SyncPoint,
    /// The one that the application recorded.
    pub kernel: Arc<Kernel>,
    /// As the application gave them.
    pub property_list: Vec<u64>,
}

impl Object for MutableCommand {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        self.kernel.owner()
    }

    fn describe(&self) -> String {
        Self::NOUN.to_owned()
    }
}

impl Kind for MutableCommand {
    const NOUN: &'static str = "mutable command";
    const INVALID: Code = Code::InvalidMutableCommandKhr;
}
