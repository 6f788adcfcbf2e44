use super::*;
use std::ffi::CStr;

pub fn units(device: cl_device_id) -> cl_uint {
    info!(cl_uint, clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS)).unwrap()[0]
}

pub fn split(device: cl_device_id, properties: &[isize]) -> Result<Vec<Owned>, cl_int> {
    let (mut parts, mut count) = ([null_mut(); 8], 0);
    match cl!(clCreateSubDevices(device, properties.as_ptr(), 8, parts.as_mut_ptr(), &mut count)) {
        CL_SUCCESS => {
            Ok(parts[..count as usize].iter().map(|&part| Owned::new(part, api().clReleaseDevice)).collect())
        }
        code => Err(code),
    }
}

#[test]
fn the_platform_matches_the_manifest() {
    let manifest: serde_json::Value =
        serde_json::from_str(include_str!("../../../../vendor-icd.json")).unwrap();
    let rig = Rig::new();
    assert_eq!(manifest["platform_name"], text!(clGetPlatformInfo(rig.platform, CL_PLATFORM_NAME)));
    assert_eq!(manifest["icd_suffix"], text!(clGetPlatformInfo(rig.platform, CL_PLATFORM_ICD_SUFFIX_KHR)));
    let version = text!(clGetDeviceInfo(rig.device, CL_DEVICE_VERSION));
    assert_eq!(manifest["api_version"], version.split(' ').nth(1).unwrap());
}

#[test]
fn extension_functions_are_found_by_name() {
    let rig = Rig::new();
    let find =
        |name: &CStr| !cl!(clGetExtensionFunctionAddressForPlatform(rig.platform, name.as_ptr())).is_null();
    assert!(find(c"clGetKernelSuggestedLocalWorkSizeKHR") && find(c"clIcdSetPlatformDispatchDataKHR"));
    assert!(!find(c"clRemapCommandBufferKHR"));
}

#[test]
fn sub_devices_divide_the_compute_units_and_run_kernels() {
    in_own_process(&[("GANTRY_THREADS", "5")], || {
        let rig = Rig::new();
        assert_eq!(units(rig.device), 5);
        let sizes = |parts: &[Owned]| parts.iter().map(|part| units(part.raw)).collect::<Vec<_>>();
        assert_eq!(sizes(&split(rig.device, &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap()), [2, 2]);
        let too_many = split(rig.device, &[CL_DEVICE_PARTITION_BY_COUNTS, 3, 3, 0, 0]);
        assert_eq!(too_many.err(), Some(CL_INVALID_DEVICE_PARTITION_COUNT));

        let properties = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 3, 0, 0];
        let parts = split(rig.device, &properties).unwrap();
        assert_eq!(sizes(&parts), [1, 3]);
        let part = parts[1].raw;
        assert_eq!(info!(isize, clGetDeviceInfo(part, CL_DEVICE_PARTITION_TYPE)).unwrap(), properties);
        assert_eq!(
            info!(cl_device_id, clGetDeviceInfo(part, CL_DEVICE_PARENT_DEVICE)).unwrap(),
            [rig.device]
        );

        let rig = Rig::over(
            rig.platform,
            part,
            create!(clCreateContext(null(), 1, &part, None, null_mut())).unwrap(),
        );
        let data = rig.zeroed::<i32>(1 << 20);
        rig.kernel(ADD).run(&[1 << 20], &[&data, &4]);
        assert!(data.read() == vec![4; 1 << 20]);
    });
}

#[test]
fn ranks_on_one_node_share_its_cores() {
    let ranks =
        [("OMPI_COMM_WORLD_LOCAL_RANK", "7"), ("OMPI_COMM_WORLD_LOCAL_SIZE", "4096"), ("GANTRY_THREADS", "")];
    in_own_process(&ranks, || assert_eq!(units(Rig::new().device), 1));
}

#[test]
fn the_device_and_the_host_share_a_clock() {
    let rig = Rig::new();
    let [mut before, mut on_device, mut on_host] = [0; 3];
    ok!(clGetHostTimer(rig.device, &mut before));
    ok!(clGetDeviceAndHostTimer(rig.device, &mut on_device, &mut on_host));
    assert!(0 < before && before <= on_host && on_host == on_device);
}

#[test]
fn pipes_and_device_queues_are_absent() {
    let rig = Rig::new();
    assert_eq!(info!(cl_bool, clGetDeviceInfo(rig.device, CL_DEVICE_PIPE_SUPPORT)), Ok(vec![CL_FALSE]));
    assert_eq!(create!(clCreatePipe(rig.context.raw, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
    assert_eq!(
        cl!(clSetDefaultDeviceCommandQueue(rig.context.raw, rig.device, rig.queue.raw)),
        CL_INVALID_OPERATION
    );
    let on_device =
        [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0];
    let queue = create!(clCreateCommandQueueWithProperties(rig.context.raw, rig.device, on_device.as_ptr()));
    assert_eq!(queue, Err(CL_INVALID_QUEUE_PROPERTIES));
}

#[test]
fn the_manual_lists_every_extension() {
    let (rig, page) = (Rig::new(), include_str!("../../../../docs/extensions.md"));
    let extensions = text!(clGetDeviceInfo(rig.device, CL_DEVICE_EXTENSIONS));
    let unlisted: Vec<_> =
        extensions.split_whitespace().filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert_eq!(unlisted, [""; 0]);
}
