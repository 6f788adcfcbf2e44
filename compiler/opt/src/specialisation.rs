//! What is known about a launch when its kernel is optimised.

use gantry_analysis::alias::PointsTo;
use gantry_ir::debug::Debugging;
use gantry_ir::{Kernel, ParamKind, Query, Space};

/// What is known of one parameter of the kernel's function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Known {
    #[default]
    Unknown,
    Bits(u64),
    /// The high 16 bits of an image handle.
    ImageFormat(u16),
}

/// How much time the passes may take. Results never depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    #[default]
    Quick,
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialisation {
    /// By parameter of the function. Those beyond the end are unknown.
    pub params: Vec<Known>,
    pub queries: Vec<(Query, u64)>,
    /// Whether no two pointer arguments overlap.
    pub disjoint_buffers: bool,
    /// Whether every pointer argument lies in an object of at most [`SMALL_OBJECT_BYTES`](crate::SMALL_OBJECT_BYTES).
    pub small_buffers: bool,
    /// Whether a pointer argument may lead anywhere, even to a variable of the program, as an SVM pointer can.
    pub unknown_buffers: bool,
    /// Whether `MulAdd` becomes `Fma`, and not a product and a sum.
    pub has_fma: bool,
    pub effort: Effort,
    pub debugging: Debugging,
}

impl Specialisation {
    /// Where each parameter of a kernel's function points.
    pub fn argument_origins(&self, kernel: &Kernel) -> Vec<PointsTo> {
        let mut origins = Vec::new();
        for param in &kernel.params {
            let (count, origin) = match param.kind {
                ParamKind::Number { components, .. } => (components, PointsTo::UNKNOWN),
                ParamKind::Aggregate => (1, PointsTo::distinct(Space::Private, origins.len())),
                ParamKind::Pointer(space)
                    if space == Space::Local || param.is_restrict || self.disjoint_buffers =>
                {
                    (1, PointsTo::distinct(space, origins.len()))
                }
                ParamKind::Pointer(_) if self.unknown_buffers => (1, PointsTo::ANY_GLOBAL),
                ParamKind::Pointer(_) => (1, PointsTo::OVERLAPPING_BUFFER),
                ParamKind::Image(..) | ParamKind::Sampler => (1, PointsTo::UNKNOWN),
            };
            origins.extend(std::iter::repeat_n(origin, count.into()));
        }
        origins
    }
}
