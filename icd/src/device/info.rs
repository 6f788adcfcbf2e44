//! `clGetDeviceInfo`. Whatever depends on the compiler follows its table of features.

use super::{domain_bit, encode_partition};
use crate::manifest::{API_VERSION, DRIVER_VERSION, PLATFORM_NAME, version_text};
use crate::platform::{extension_names, platform_handle, with_versions};
use crate::prelude::*;
use features::{Version, has};
use gantry_runtime::host::{self, Processor};
use std::ffi::CStr;

/// The keys of `cl_ext_float_atomics` for float, double and half.
const FLOAT_ATOMIC_CAPABILITIES: [cl_device_info; 3] = [0x4231, 0x4232, 0x4233];

pub unsafe extern "C" fn get_info(
    device: cl_device_id,
    key: cl_device_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetDeviceInfo", device, || {
        let device = find::<Device>(device, "device")?;
        let topics =
            [identity, execution, memory, arithmetic, language, crate::image::info::device_limit, absent];
        let answer = hierarchy(&device, key).or_else(|| topics.into_iter().find_map(|topic| topic(key)));
        answer.ok_or_else(|| unknown_key(key))
    })
}

/// What differs between a device and its sub-devices.
fn hierarchy(device: &Device, key: cl_device_info) -> Option<Answer> {
    let units = device.compute_units() as cl_uint;
    let domains = || device.domains().map(domain_bit).fold(0, |all, bit| all | bit);
    Some(match key {
        CL_DEVICE_MAX_COMPUTE_UNITS => units.into(),
        CL_DEVICE_PARENT_DEVICE => device.parent().map_or(null_mut(), handle_of).into(),
        CL_DEVICE_REFERENCE_COUNT => device.handle().references().into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => if units > 1 { units } else { 0 }.into(),
        CL_DEVICE_PARTITION_PROPERTIES if units == 1 => 0isize.into(),
        CL_DEVICE_PARTITION_PROPERTIES => {
            let by_domain = (domains() != 0).then_some(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
            Answer::list(
                [CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(by_domain),
            )
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => match domains() {
            0 => 0u64.into(),
            some => (some | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE).into(),
        },
        CL_DEVICE_PARTITION_TYPE => Answer::list(device.partition().map_or(vec![0], encode_partition)),
        _ => return None,
    })
}

/// A version 8 UUID from 128-bit FNV-1a, so that it is the same in every process.
fn uuid(text: &str) -> Answer {
    let step = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
    let mut bytes = text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step).to_be_bytes();
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Answer::bytes(&bytes)
}

fn identity(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_TYPE => CL_DEVICE_TYPE_CPU.into(),
        CL_DEVICE_PLATFORM => platform_handle().into(),
        CL_DEVICE_NAME => Processor::get().name.as_str().into(),
        CL_DEVICE_VENDOR => Processor::get().vendor.as_str().into(),
        CL_DEVICE_VENDOR_ID => Processor::get().vendor_id().into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Processor::get().megahertz.into(),
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_VERSION => version_text().into(),
        CL_DEVICE_NUMERIC_VERSION => API_VERSION.packed().into(),
        CL_DRIVER_VERSION => DRIVER_VERSION.into(),
        // The form that the specification gives, with a date that no version of the suite has.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_UUID => uuid(&format!("{PLATFORM_NAME} {}", Processor::get().name)),
        CL_DRIVER_UUID => uuid(&version_text()),
        CL_DEVICE_LUID_VALID => false.into(),
        CL_DEVICE_LUID => Answer::bytes(&[0; 8]),
        CL_DEVICE_NODE_MASK => 0u32.into(),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_ADDRESS_BITS => usize::BITS.into(),
        CL_DEVICE_ENDIAN_LITTLE => cfg!(target_endian = "little").into(),
        _ => return None,
    })
}

fn execution(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::list([limits::MAX_GROUP_SIZE; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => limits::MAX_GROUP_SIZE.into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits::GROUP_SIZE_MULTIPLE.into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            only_with("__opencl_c_subgroups", limits::MAX_SUB_GROUPS as cl_uint).into()
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            Answer::list(gantry_runtime::compiler::SUB_GROUP_SIZES.map(usize::from))
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => Answer::from(
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => has("cl_khr_subgroups").into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => (CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL).into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => crate::queue::SUPPORTED_PROPERTIES.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => limits::MAX_PARAMETER_BYTES.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => limits::PRINTF_BUFFER_BYTES.into(),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        _ => return crate::command_buffer::device_info(key),
    })
}

fn only_with<T: Default>(feature: &str, value: T) -> T {
    if has(feature) { value } else { T::default() }
}

fn atomic_capabilities() -> cl_device_atomic_capabilities {
    CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | only_with("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | only_with("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | only_with("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | only_with("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES)
}

fn memory(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_GLOBAL_MEM_SIZE => Device::memory_bytes().into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Device::max_allocation_bytes().into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 64u32.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => host::cache_bytes().into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => limits::MAX_CONSTANT_BUFFER_BYTES.into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => (limits::MAX_CONSTANT_ARGUMENTS as cl_uint).into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            only_with("__opencl_c_program_scope_global_variables", limits::MAX_GLOBAL_VARIABLE_BYTES).into()
        }
        CL_DEVICE_LOCAL_MEM_TYPE => CL_GLOBAL.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => limits::LOCAL_MEMORY_BYTES.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (limits::BUFFER_ALIGNMENT as cl_uint * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (limits::BUFFER_ALIGNMENT as cl_uint).into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => true.into(),
        CL_DEVICE_SVM_CAPABILITIES => {
            let sharing = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
            (sharing | only_with("__opencl_c_atomic_scope_all_devices", CL_DEVICE_SVM_ATOMICS)).into()
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomic_capabilities().into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            (atomic_capabilities() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into()
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT => {
            64u32.into()
        }
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        _ => return crate::memory::unified::device_capability(key),
    })
}

fn arithmetic(key: cl_device_info) -> Option<Answer> {
    const IEEE: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    const FULL: cl_device_fp_config = IEEE | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
    Some(match key {
        // Kernels are vectorised across work-items, so explicit vectors gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => 1u32.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            only_with("cl_khr_fp16", 1u32).into()
        }
        CL_DEVICE_SINGLE_FP_CONFIG => (FULL | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        CL_DEVICE_DOUBLE_FP_CONFIG => FULL.into(),
        CL_DEVICE_HALF_FP_CONFIG => only_with("cl_khr_fp16", IEEE).into(),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            let packed = only_with(
                "__opencl_c_integer_dot_product_input_4x8bit_packed",
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
            );
            (packed
                | only_with(
                    "__opencl_c_integer_dot_product_input_4x8bit",
                    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT,
                ))
            .into()
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            ..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            Answer::list([false; 6])
        }
        _ if FLOAT_ATOMIC_CAPABILITIES.contains(&key) && has("cl_ext_float_atomics") => {
            let width = ["fp32", "fp64", "fp16"][(key - FLOAT_ATOMIC_CAPABILITIES[0]) as usize];
            float_atomics(width).into()
        }
        _ => return None,
    })
}

/// The capabilities that the feature macros of one width stand for.
fn float_atomics(width: &str) -> cl_bitfield {
    let operation = |(bit, name): (usize, &str)| {
        // Loads and stores of floats and doubles are core, and have no macro.
        let works = |space| {
            (bit == 0 && width != "fp16") || has(&format!("__opencl_c_ext_{width}_{space}_atomic_{name}"))
        };
        (u64::from(works("global")) | u64::from(works("local")) << 16) << bit
    };
    ["load_store", "add", "min_max"].into_iter().enumerate().map(operation).sum()
}

fn c_strings(strings: &[&'static CStr]) -> Answer {
    Answer::list(strings.iter().map(|string| string.as_ptr().expose_provenance()))
}

fn language(key: cl_device_info) -> Option<Answer> {
    let named = |name, versions: &[Version]| {
        Answer::list(versions.iter().map(|&version| Answer::name_version(name, version)))
    };
    Some(match key {
        // This key names the newest version that keeps all of the ones before it.
        CL_DEVICE_OPENCL_C_VERSION => format!("OpenCL C 1.2 {PLATFORM_NAME}").into(),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Version::new(1, 2).packed().into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => named("OpenCL C", features::LANGUAGE_VERSIONS),
        CL_DEVICE_OPENCL_C_FEATURES => with_versions(features::LANGUAGE_FEATURES),
        CL_DEVICE_EXTENSIONS => extension_names(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => with_versions(features::EXTENSIONS),
        CL_DEVICE_IL_VERSION => features::SPIRV_VERSIONS
            .iter()
            .map(|version| format!("SPIR-V_{version}"))
            .collect::<Vec<_>>()
            .join(" ")
            .into(),
        CL_DEVICE_ILS_WITH_VERSION => named("SPIR-V", features::SPIRV_VERSIONS),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => c_strings(&features::spirv_support().instruction_sets),
        CL_DEVICE_SPIRV_EXTENSIONS => c_strings(&features::spirv_support().extensions),
        CL_DEVICE_SPIRV_CAPABILITIES => Answer::list(features::spirv_support().capabilities),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has("__opencl_c_generic_address_space").into(),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            has("__opencl_c_work_group_collective_functions").into()
        }
        _ => return None,
    })
}

/// Built-in kernels, pipes and queues on the device.
fn absent(key: cl_device_info) -> Option<Answer> {
    Some(match key {
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::default(),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => 0u64.into(),
        CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => 0u32.into(),
        _ => return None,
    })
}
