//! Finding and partitioning devices, and their timers.

mod info;

pub use info::get_info;

use crate::platform::check_platform_or_null;
use crate::prelude::*;
use gantry_runtime::device::Partition;
use gantry_runtime::host::{self, Domain};

/// The device of the given type.
pub fn device_of_type(kind: cl_device_type) -> Result<Arc<Device>> {
    const OURS: cl_device_type = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
    const KNOWN: cl_device_type =
        OURS | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    let is_all = kind == CL_DEVICE_TYPE_ALL || kind == cl_device_type::MAX;
    require!(
        is_all || (kind != 0 && kind & !KNOWN == 0),
        InvalidDeviceType,
        "device_type {kind:#x} is not valid"
    );
    require!(kind & OURS != 0, DeviceNotFound, "the platform has only a CPU device");
    Ok(Device::root().clone())
}

pub unsafe extern "C" fn get_ids(
    platform: cl_platform_id,
    kind: cl_device_type,
    capacity: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    let out = unsafe { OutList::new(capacity, devices, count) };
    boundary("clGetDeviceIDs", platform, || {
        check_platform_or_null(platform)?;
        out.check_usable()?;
        out.put_count(0);
        let device = device_of_type(kind)?;
        out.put(1, || Ok(vec![handle_of(&device)]))
    })
}

pub fn find_devices(handles: &[cl_device_id]) -> Result<Vec<Arc<Device>>> {
    handles.iter().map(|&handle| find(handle, "each of the devices")).collect()
}

/// The root device has no count of references.
fn is_root(device: cl_device_id) -> bool {
    device == handle_of(Device::root())
}

pub extern "C" fn retain_device(device: cl_device_id) -> cl_int {
    if is_root(device) { CL_SUCCESS } else { retain::<Device>("clRetainDevice", device) }
}

pub extern "C" fn release_device(device: cl_device_id) -> cl_int {
    if is_root(device) { CL_SUCCESS } else { release::<Device>("clReleaseDevice", device) }
}

fn domain_bit(domain: Domain) -> cl_device_affinity_domain {
    match domain {
        Domain::NumaNode => CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        Domain::Cache { level } => CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE >> (level - 1),
    }
}

fn encode_partition(partition: &Partition) -> Vec<cl_device_partition_property> {
    match partition {
        &Partition::Equally(each) => vec![CL_DEVICE_PARTITION_EQUALLY, each as isize, 0],
        Partition::ByCounts(counts) => {
            let counts = counts.iter().map(|&count| count as isize);
            [CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain([0, 0]).collect()
        }
        &Partition::ByDomain(domain) => {
            vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain_bit(domain) as isize, 0]
        }
    }
}

/// `words` yields the property list, and is not read past its first zero.
fn decode_partition(device: &Device, mut words: impl Iterator<Item = isize>) -> Result<Partition> {
    Ok(match words.next() {
        Some(CL_DEVICE_PARTITION_EQUALLY) => Partition::Equally(words.next().unwrap_or(0) as usize),
        Some(CL_DEVICE_PARTITION_BY_COUNTS) => {
            // One count more than the device has units is enough to refuse the list.
            Partition::ByCounts(words.take(device.compute_units() + 1).map(|count| count as usize).collect())
        }
        Some(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN) => {
            let asked = words.next().unwrap_or(0) as cl_device_affinity_domain;
            let suits = |&domain: &Domain| {
                [domain_bit(domain), CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE].contains(&asked)
            };
            let Some(domain) = device.domains().find(suits) else {
                refuse!(InvalidValue, "the affinity domain {asked:#x} does not divide this device");
            };
            Partition::ByDomain(domain)
        }
        _ => refuse!(InvalidValue, "properties does not start with a partition scheme"),
    })
}

pub unsafe extern "C" fn create_sub_devices(
    device: cl_device_id,
    properties: *const cl_device_partition_property,
    capacity: cl_uint,
    devices: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    let out = unsafe { OutList::new(capacity, devices, count) };
    boundary("clCreateSubDevices", device, || {
        let device = find::<Device>(device, "in_device")?;
        require!(!properties.is_null(), InvalidValue, "properties is NULL");
        // SAFETY: the application's list ends with a zero.
        let words = (0..).map(|index| unsafe { *properties.add(index) }).take_while(|&word| word != 0);
        let parts = device.split(&decode_partition(&device, words)?)?;
        out.put(parts.len(), || Ok(parts.into_iter().map(|part| publish(part)).collect()))
    })
}

fn read_timers(call: &str, device: cl_device_id, places: &[Out<cl_ulong>]) -> cl_int {
    boundary(call, device, || {
        find::<Device>(device, "device")?;
        require!(places.iter().all(Out::is_wanted), InvalidValue, "the place for a timestamp is NULL");
        let now = host::now();
        places.iter().for_each(|place| place.put(now));
        Ok(())
    })
}

pub unsafe extern "C" fn get_both_timers(
    device: cl_device_id,
    on_device: *mut cl_ulong,
    on_host: *mut cl_ulong,
) -> cl_int {
    // SAFETY: the application passes places for the results.
    read_timers("clGetDeviceAndHostTimer", device, &unsafe { [Out::new(on_device), Out::new(on_host)] })
}

pub unsafe extern "C" fn get_host_timer(device: cl_device_id, on_host: *mut cl_ulong) -> cl_int {
    // SAFETY: the application passes a place for the result.
    read_timers("clGetHostTimer", device, &[unsafe { Out::new(on_host) }])
}
