//! The capabilities, extensions and instruction sets that modules may declare.

use crate::Result;
use crate::binary::Instruction;
use rustc_hash::FxHashSet;
use spirv::Capability::{self, *};
use spirv::Op;
use std::ffi::CStr;

const STANDARD_SET: &CStr = c"OpenCL.std";
const DEBUG_SET: &CStr = c"OpenCL.DebugInfo.100";

/// What each OpenCL extension or OpenCL C feature brings. The first rows need none.
const ROWS: &[(&str, &[Capability], &[&CStr])] = &[
    (
        "",
        &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, UniformDecoration, Vector16],
        &[c"SPV_KHR_non_semantic_info"],
    ),
    // Hints, which change no result. Intel's SYCL compiler gives them to any device.
    ("", &[MemoryAccessAliasingINTEL], &[c"SPV_INTEL_memory_access_aliasing"]),
    ("", &[FPFastMathModeINTEL], &[c"SPV_INTEL_fp_fast_math_mode"]),
    ("", &[OptNoneEXT], &[c"SPV_EXT_optnone", c"SPV_INTEL_optnone"]),
    ("", &[UnstructuredLoopControlsINTEL], &[c"SPV_INTEL_unstructured_loop_controls"]),
    ("", &[CacheControlsINTEL], &[c"SPV_INTEL_cache_controls"]),
    ("__opencl_c_generic_address_space", &[GenericPointer], &[]),
    ("__opencl_c_images", &[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer], &[]),
    ("__opencl_c_read_write_images", &[ImageReadWrite], &[]),
    ("__opencl_c_subgroups", &[Groups, SubgroupDispatch], &[]),
    ("__opencl_c_work_group_collective_functions", &[Groups], &[]),
    (
        "cl_ext_float_atomics",
        &[
            AtomicFloat16AddEXT,
            AtomicFloat32AddEXT,
            AtomicFloat64AddEXT,
            AtomicFloat16MinMaxEXT,
            AtomicFloat32MinMaxEXT,
            AtomicFloat64MinMaxEXT,
        ],
        &[
            c"SPV_EXT_shader_atomic_float_add",
            c"SPV_EXT_shader_atomic_float16_add",
            c"SPV_EXT_shader_atomic_float_min_max",
        ],
    ),
    (
        "cl_intel_spirv_subgroups",
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
        &[c"SPV_INTEL_subgroups"],
    ),
    ("cl_khr_expect_assume", &[ExpectAssumeKHR], &[c"SPV_KHR_expect_assume"]),
    ("cl_khr_extended_bit_ops", &[BitInstructions], &[c"SPV_KHR_bit_instructions"]),
    ("cl_khr_fp16", &[Float16], &[]),
    ("cl_khr_fp64", &[Float64], &[]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics], &[]),
    (
        "cl_khr_integer_dot_product",
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
        &[c"SPV_KHR_integer_dot_product"],
    ),
    ("cl_khr_kernel_clock", &[ShaderClockKHR], &[c"SPV_KHR_shader_clock"]),
    ("cl_khr_spirv_linkonce_odr", &[], &[c"SPV_KHR_linkonce_odr"]),
    ("cl_khr_spirv_no_integer_wrap_decoration", &[], &[c"SPV_KHR_no_integer_wrap_decoration"]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniform, GroupNonUniformBallot], &[]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniform, GroupNonUniformClustered], &[]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniform, GroupNonUniformArithmetic], &[]),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniform, GroupNonUniformVote], &[]),
    ("cl_khr_subgroup_rotate", &[GroupNonUniform, GroupNonUniformRotateKHR], &[c"SPV_KHR_subgroup_rotate"]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniform, GroupNonUniformShuffle], &[]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniform, GroupNonUniformShuffleRelative], &[]),
    (
        "cl_khr_work_group_uniform_arithmetic",
        &[GroupUniformArithmeticKHR],
        &[c"SPV_KHR_uniform_group_instructions"],
    ),
];

/// The answers to a device's SPIR-V queries.
#[derive(Clone, Debug, Default)]
pub struct Support {
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static CStr>,
    pub instruction_sets: Vec<&'static CStr>,
}

/// `has` says whether the device has an OpenCL extension or an OpenCL C feature.
pub fn support(has: impl Fn(&str) -> bool) -> Support {
    let mut support = Support { instruction_sets: vec![STANDARD_SET, DEBUG_SET], ..Support::default() };
    for (_, capabilities, extensions) in ROWS.iter().filter(|(need, ..)| need.is_empty() || has(need)) {
        support.capabilities.extend(capabilities.iter().map(|&capability| capability as u32));
        support.extensions.extend(*extensions);
    }
    support.capabilities.sort_unstable();
    support.capabilities.dedup();
    support
}

/// Refuses a module that declares anything unsupported, and names all of it.
pub fn check_declarations(instructions: &[Instruction]) -> Result<()> {
    let (mut first, mut missing, mut seen) = (None, Vec::new(), FxHashSet::default());
    for instruction in instructions {
        let unsupported = instruction.read(|x| {
            Ok(match instruction.op {
                Op::Capability => match Capability::from_u32(x.at(0)?) {
                    Some(known) => (!has_capability(known)).then(|| format!("the capability {known:?}")),
                    None => Some(format!("the capability {}", x.at(0)?)),
                },
                Op::Extension => {
                    let name = x.string()?.0;
                    (!has_extension(&name)).then(|| format!("the extension '{name}'"))
                }
                Op::ExtInstImport => {
                    let name = x.skip(1).string()?.0;
                    (!is_descriptive(&name) && !is_standard(&name))
                        .then(|| format!("the instruction set '{name}'"))
                }
                _ => None,
            })
        })?;
        if let Some(what) = unsupported.filter(|what| seen.insert(what.clone())) {
            first.get_or_insert(instruction);
            missing.push(what);
        }
    }
    let Some((first, last)) = first.zip(missing.pop()) else { return Ok(()) };
    Err(first.blame(match missing.join(", ") {
        others if others.is_empty() => problem!("{last} is not supported"),
        others => problem!("{others} and {last} are not supported"),
    }))
}

fn has_capability(capability: Capability) -> bool {
    ROWS.iter().any(|(_, capabilities, _)| capabilities.contains(&capability))
}

fn has_extension(name: &str) -> bool {
    ROWS.iter().flat_map(|(_, _, extensions)| *extensions).any(|known| known.to_str() == Ok(name))
}

fn is_standard(set: &str) -> bool {
    STANDARD_SET.to_str() == Ok(set)
}

/// Whether the instructions of a set only describe the program, and may be skipped.
pub fn is_descriptive(set: &str) -> bool {
    DEBUG_SET.to_str() == Ok(set)
        || ["DebugInfo", "SPIRV.debug"].contains(&set)
        || set.starts_with("NonSemantic.")
}
