//! The latest build for each device of a program, and which of them serves a device that has none.

use super::Binary;
use crate::Device;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// One build, compilation or link.
#[derive(Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: Vec<u8>,
    pub log: String,
    pub(super) output: Option<Arc<Binary>>,
}

struct DeviceBuild {
    device: Arc<Device>,
    /// For a sub-device that the program does not list, the nearest device above it that it does.
    listed_parent: Option<Arc<Device>>,
    build: Arc<Build>,
}

/// The latest comes last.
#[derive(Default)]
pub(super) struct Builds(Vec<DeviceBuild>);

impl Builds {
    /// `listed` holds the program's devices.
    pub fn record(&mut self, device: &Arc<Device>, listed: &[Arc<Device>], build: &Arc<Build>) {
        let nearest_listed = device.lineage().find_map(|above| listed.iter().find(|own| own.is(above)));
        let listed_parent = nearest_listed.filter(|nearest| !nearest.is(device)).cloned();
        self.0.retain(|entry| !entry.device.is(device));
        self.0.push(DeviceBuild { device: device.clone(), listed_parent, build: build.clone() });
    }

    /// Lets the sub-devices that the program does not list follow their parents again.
    pub fn forget_unlisted(&mut self) {
        self.0.retain(|entry| entry.listed_parent.is_none() || entry.build.status == BuildStatus::InProgress);
    }

    pub fn own(&self, device: &Device) -> Option<&Arc<Build>> {
        self.0.iter().find(|entry| entry.device.is(device)).map(|entry| &entry.build)
    }

    /// The device's own build, or else that of the nearest device above it.
    pub fn latest(&self, device: &Device) -> Option<&Arc<Build>> {
        device.lineage().find_map(|above| self.own(above)).or_else(|| self.for_unlisted_part(device))
    }

    /// The program's queries name only listed devices, so one with no build takes that of an unlisted part.
    fn for_unlisted_part(&self, device: &Device) -> Option<&Arc<Build>> {
        let serves = |entry: &&DeviceBuild| {
            entry.listed_parent.as_ref().is_some_and(|parent| device.is_within(parent))
        };
        self.0.iter().rfind(serves).map(|entry| &entry.build)
    }

    /// What was made for the device, or else for the nearest device above it.
    pub fn output(&self, device: &Device) -> Option<&Arc<Binary>> {
        let inherited = device.lineage().find_map(|above| self.own(above)?.output.as_ref());
        inherited.or_else(|| self.latest(device)?.output.as_ref())
    }

    /// One for each device that has been built for.
    pub fn executables(&self) -> impl Iterator<Item = &Arc<Binary>> {
        self.0.iter().filter_map(|entry| entry.build.output.as_ref()).filter(|output| output.is_executable())
    }
}
