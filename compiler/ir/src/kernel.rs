//! What a kernel looks like from outside: its parameters, and what its native code is called with.

use crate::{FuncId, SUB_GROUP_SIZE, SUB_GROUP_SIZES, Scalar, Space, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageShape {
    Image1d,
    Image1dArray,
    Image1dBuffer,
    Image2d,
    Image2dArray,
    Image2dDepth,
    Image2dArrayDepth,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// How a parameter is stored in the argument block, and which parameters of the function it becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParamKind {
    /// A scalar or vector: one function parameter for each component.
    Number { scalar: Scalar, components: u8 },
    /// A struct or union: a `Ptr` to a private copy.
    Aggregate,
    /// A `Ptr`. For the `Local` space, the argument block holds the size in bytes.
    Pointer(Space),
    /// An `I64`: a code for the format in the high 16 bits, and the address of a descriptor below.
    Image(ImageShape, ImageAccess),
    /// An `I32` of `CLK_` flags.
    Sampler,
}

impl ParamKind {
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Pointer(space) if space != Space::Local)
    }

    /// The types of the function's parameters that stand for this one.
    pub fn types(self) -> impl Iterator<Item = Type> {
        let (scalar, count) = match self {
            Self::Number { scalar, components } => (scalar, components),
            Self::Aggregate | Self::Pointer(_) => (Scalar::Ptr, 1),
            Self::Image(..) => (Scalar::I64, 1),
            Self::Sampler => (Scalar::I32, 1),
        };
        std::iter::repeat_n(scalar.into(), count.into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    /// As `CL_KERNEL_ARG_TYPE_NAME` reports it.
    pub type_name: String,
    pub kind: ParamKind,
    /// In the argument block, in bytes.
    pub size: u32,
    pub align: u32,
    /// These three are as `CL_KERNEL_ARG_TYPE_QUALIFIER` reports them.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

/// What starts a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    #[default]
    Application,
    /// One work-item runs it on each copy of the program's variables, before any other kernel does.
    Initialiser,
    /// One work-item runs it on each copy of the program's variables, after all other kernels have.
    Finaliser,
}

/// A sub-group size that is not one of [`SUB_GROUP_SIZES`].
#[derive(Debug, thiserror::Error)]
#[error("the sub-group size must be one of {SUB_GROUP_SIZES:?}, not {0}")]
pub struct UnsupportedSubGroupSize(i128);

pub fn check_sub_group_size(size: i128) -> Result<u8, UnsupportedSubGroupSize> {
    SUB_GROUP_SIZES.into_iter().find(|&known| i128::from(known) == size).ok_or(UnsupportedSubGroupSize(size))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub trigger: Trigger,
    /// An ordinary function, which other kernels may call.
    pub function: FuncId,
    pub params: Vec<Param>,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u8>,
    /// Whether the group size must divide the global size, as it must before OpenCL C 2.0.
    pub uniform_groups: bool,
    /// As `CL_KERNEL_ATTRIBUTES` reports them.
    pub attributes: String,
}

impl Kernel {
    pub fn sub_group_size(&self) -> u8 {
        self.required_sub_group_size.unwrap_or(SUB_GROUP_SIZE)
    }

    /// Each parameter's offset in the argument block, and the block's size. Nothing there needs alignment
    /// beyond 8 bytes, since a kernel works on copies.
    pub fn argument_layout(&self) -> (Vec<u32>, u32) {
        let mut end: u32 = 0;
        let place = |param: &Param| {
            let offset = end.next_multiple_of(param.align.clamp(1, 8));
            end = offset.saturating_add(param.size).min(1 << 31);
            offset
        };
        let offsets = self.params.iter().map(place).collect();
        let buffers = self.params.iter().filter(|param| param.kind.is_buffer()).count() as u32;
        (offsets, end.saturating_add(4 * buffers).min(1 << 31).next_multiple_of(8))
    }

    /// For each parameter that points to a buffer, the offset of a `u32` at the end of the argument block. So many
    /// bytes from the pointer on are sure to be readable, which lets loads run early. Zero is always true.
    pub fn size_offsets(&self) -> Vec<Option<u32>> {
        let mut offset = self.argument_layout().1;
        let place = |param: &Param| {
            offset -= 4 * u32::from(param.kind.is_buffer());
            param.kind.is_buffer().then_some(offset)
        };
        self.params.iter().map(place).collect()
    }
}

/// What stays the same for all groups of a launch. Addresses are integers, to keep this crate safe.
///
/// The entry of a work-group module, its first function, takes `(launch: Ptr, arena: Ptr, x: I64, y: I64,
/// z: I64)` and runs the tile with those ids. The arena is its scratch memory, aligned to 4096.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub struct LaunchHeader {
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    pub num_groups: [u64; 3],
    /// The work-items of one call: a group, or any box where the kernel cannot tell groups apart.
    pub tile_size: [u64; 3],
    /// The argument block, in which a local argument has become an offset from the arena's start.
    pub arguments: u64,
    /// The program's global and constant variables.
    pub globals: u64,
    /// Where in the arena private memory ends and local arguments start.
    pub local_arguments: u64,
    /// The size of the arena.
    pub arena_size: u64,
    /// An `extern "C" fn(host_context, service, a, b, c) -> u64` that serves `Op::Host`.
    pub host_function: u64,
    pub host_context: u64,
    /// For the first few buffers that the kernel only adds to.
    pub own_copies: [OwnCopy; OWN_COPIES],
}

pub const OWN_COPIES: usize = 3;

/// Additions to the first `bytes` of a buffer go to a copy that this thread has to itself, and that the host adds up.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct OwnCopy {
    pub buffer: u64,
    /// A whole number of words. Zero if there is no copy.
    pub bytes: u64,
    pub copy: u64,
}
