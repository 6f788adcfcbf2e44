//! What the runtime asks of a kernel.

use gantry_codegen::Cpu;
use gantry_compiler::native::Tier;

/// Dimensions that are not used have offset 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Checked by the runtime. If it does not divide `global`, the last groups are smaller.
    pub local: Option<[u64; 3]>,
}

/// The memory behind one non-null pointer or image argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferExtent {
    pub address: u64,
    pub size: u64,
    /// Whether kernels may only read it. Only the sanitizer enforces that.
    pub read_only: bool,
}

/// Choices that are otherwise made for speed. None changes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// 1, 4, 8, 16, 32 or 64. Kernels with sub-groups or spin locks ignore it.
    pub lanes: Option<u8>,
    /// The wide tier still leaves to Cranelift what it declines.
    pub tier: Option<Tier>,
    /// Whether the group size and integer arguments become constants.
    pub specialise: Option<bool>,
    pub cpu: Option<Cpu>,
    /// In place of `GANTRY_SANITIZE`. True stands for `strict`.
    pub sanitize: Option<bool>,
    /// Whether stores must stay in the cache however large the buffers, as another kernel is about to read them.
    pub keeps_cached: bool,
}

pub struct Request<'a> {
    pub range: NdRange,
    /// Laid out as [`KernelCode::argument_offsets`](crate::KernelCode::argument_offsets) says.
    pub arguments: &'a [u8],
    pub buffers: &'a [BufferExtent],
    /// Whether the kernel may reach memory that `buffers` does not list, as with shared virtual memory.
    pub unknown_memory: bool,
    /// How many threads can share the work.
    pub threads: usize,
    pub overrides: Overrides,
}
