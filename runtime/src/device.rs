//! The one CPU device, and the sub-devices cut from it.

use crate::handle::{self, Handle, Kind, Object};
use crate::host::{self, Cpus, Domain};
use crate::{Code, Context, Result, require};
use gantry_schedule::Crew;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub struct Device {
    handle: Handle,
    cpus: Cpus,
    /// Which of the root's compute units it has, in order.
    units: Vec<usize>,
    /// With the generation of the process that made it.
    pub(crate) crew: OnceLock<(u32, Arc<Crew>)>,
    /// Finding them reads files for each CPU, and SYCL asks in most of its calls.
    domains: OnceLock<Vec<Domain>>,
    origin: Option<(Arc<Device>, Partition)>,
}

#[derive(Clone, Debug)]
pub enum Partition {
    Equally(usize),
    ByCounts(Vec<usize>),
    ByDomain(Domain),
}

impl Device {
    pub fn root() -> &'static Arc<Self> {
        static ROOT: OnceLock<Arc<Device>> = OnceLock::new();
        ROOT.get_or_init(|| {
            let cpus = Cpus::detect();
            let units = (0..cpus.threads).collect();
            let root = Arc::new(Self {
                handle: Handle::default(),
                cpus,
                units,
                crew: OnceLock::new(),
                domains: OnceLock::new(),
                origin: None,
            });
            handle::retain(root.clone());
            root
        })
    }

    pub fn compute_units(&self) -> usize {
        self.cpus.threads
    }

    pub(crate) fn cpus(&self) -> &Cpus {
        &self.cpus
    }

    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.origin.as_ref().map(|(parent, _)| parent)
    }

    /// How this sub-device was cut from its parent.
    pub fn partition(&self) -> Option<&Partition> {
        self.origin.as_ref().map(|(_, partition)| partition)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// This device, its parent, and so on up to the root.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent().map(Arc::as_ref))
    }

    /// Whether this is `other`, or was cut from it.
    pub fn is_within(&self, other: &Self) -> bool {
        self.lineage().any(|above| above.is(other))
    }

    /// What the device offers, which leaves a quarter of the machine's memory to everything else.
    pub fn memory_bytes() -> usize {
        (host::memory_bytes() / 4 * 3) & !0xf_ffff
    }

    /// A power of two between a quarter and a half of the memory, so that similar machines report the same.
    pub fn max_allocation_bytes() -> usize {
        1 << (Self::memory_bytes() / 2).max(1).ilog2()
    }

    pub(crate) fn has_unit(&self, unit: usize) -> bool {
        self.units.binary_search(&unit).is_ok()
    }

    fn cpu_of(unit: usize) -> usize {
        let ids = &Self::root().cpus.ids;
        ids[unit % ids.len()]
    }

    fn groups_by(&self, domain: Domain) -> Vec<Vec<usize>> {
        let mut groups: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        self.units
            .iter()
            .for_each(|&unit| groups.entry(domain.of(Self::cpu_of(unit))).or_default().push(unit));
        groups.into_values().collect()
    }

    /// The domains that divide this device, outermost first.
    pub fn domains(&self) -> impl Iterator<Item = Domain> {
        let divides = |&domain: &Domain| self.groups_by(domain).len() > 1;
        self.domains
            .get_or_init(|| Domain::OUTERMOST_FIRST.into_iter().filter(divides).collect())
            .iter()
            .copied()
    }

    pub fn split(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Self>>> {
        let units = self.compute_units();
        require!(units > 1, InvalidValue, "a device of one compute unit supports no partition");
        let groups = match partition {
            &Partition::Equally(each) => {
                require!(each > 0, InvalidValue, "a sub-device needs at least one compute unit");
                require!(
                    each != units,
                    DevicePartitionFailed,
                    "a part of {each} units would be the whole device"
                );
                self.groups_of(&vec![each; (units / each).max(1)])?
            }
            Partition::ByCounts(counts) => self.groups_of(counts)?,
            &Partition::ByDomain(domain) => {
                let groups = self.groups_by(domain);
                require!(groups.len() > 1, InvalidValue, "the affinity domain does not divide this device");
                groups
            }
        };
        let part = |units: Vec<usize>| Self {
            handle: Handle::default(),
            cpus: Cpus { threads: units.len(), ids: units.iter().copied().map(Self::cpu_of).collect() },
            units,
            crew: OnceLock::new(),
            domains: OnceLock::new(),
            origin: Some((self.clone(), partition.clone())),
        };
        Ok(groups.into_iter().map(part).map(Arc::new).collect())
    }

    fn groups_of(&self, counts: &[usize]) -> Result<Vec<Vec<usize>>> {
        let wanted = counts.iter().fold(0usize, |sum, &count| sum.saturating_add(count));
        let units = self.compute_units();
        require!(
            (1..=units).contains(&wanted),
            InvalidDevicePartitionCount,
            "the partition asks for {wanted} compute units, and the device has {units}"
        );
        let mut left = self.units.iter().copied();
        Ok(counts.iter().map(|&count| left.by_ref().take(count).collect()).collect())
    }
}

impl Object for Device {
    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn owner(&self) -> Option<&Context> {
        None
    }

    fn describe(&self) -> String {
        if self.origin.is_some() { "sub-device" } else { "device" }.to_owned()
    }
}

impl Kind for Device {
    const NOUN: &'static str = "device";
    const INVALID: Code = Code::InvalidDevice;
}
