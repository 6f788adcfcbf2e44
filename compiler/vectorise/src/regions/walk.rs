//! The loops that visit each bundle of a tile.

use crate::arena::ArenaLayout;
use crate::inputs::{Input, TileInputs};
use crate::{Layout, Plan};
use gantry_ir::{BinOp, Block, Builder, Cond, Edge, Type, Value, Variable};

#[derive(Clone, Copy)]
struct Axis {
    dimension: u8,
    step: i64,
    end: Value,
}

pub struct Walk {
    /// Outermost first. A dimension that takes a single step has no loop.
    axes: Vec<Axis>,
    first_frame: Value,
    frame_step: i64,
}

/// The body of the loops, while it is being written.
pub struct Turn {
    loops: Vec<(Axis, Block, Value)>,
    zero: Value,
    frame: Value,
    next_frame: Variable,
    frame_step: i64,
}

impl Walk {
    pub fn new(out: &mut Builder, tile: &mut TileInputs, plan: &Plan, arena: &ArenaLayout) -> Self {
        let extents = [0, 1, 2].map(|dimension| tile.get(out, Input::Extent(dimension)));
        let lanes = i64::from(plan.lanes);
        let mut axes: Vec<Axis> = match plan.layout {
            Layout::Rows(row) => {
                let across = [2, 1, 0]
                    .into_iter()
                    .filter(|&dimension| dimension != row)
                    .map(|dimension| (dimension, 1));
                let axis = |(dimension, step): (u8, i64)| Axis {
                    dimension,
                    step,
                    end: extents[usize::from(dimension)],
                };
                across.chain([(row, lanes)]).map(axis).collect()
            }
            Layout::Linear => {
                let area = out.binary(BinOp::Mul, extents[0], extents[1]);
                vec![Axis { dimension: 0, step: lanes, end: out.binary(BinOp::Mul, area, extents[2]) }]
            }
        };
        axes.retain(|axis| {
            !plan.is_one_bundle() && out.function.as_const(axis.end).is_none_or(|end| end as i64 > axis.step)
        });
        let base = tile.get(out, Input::Arena);
        let frame_step = if arena.frame_per_bundle { arena.frame_size as i64 } else { 0 };
        Self { axes, first_frame: out.offset(base, arena.frames as i64), frame_step }
    }

    /// Leaves the builder in the innermost loop. No tile is empty, so the tests come last.
    pub fn open(&self, out: &mut Builder) -> Turn {
        let (zero, next_frame) = (out.int(Type::I64, 0), out.variable(Type::PTR));
        out.assign(next_frame, self.first_frame);
        let open = |&axis: &Axis| {
            let header = out.add_block();
            out.jump(header, &[zero]);
            out.block = header;
            (axis, header, out.function.add_param(header, Type::I64))
        };
        let loops = self.axes.iter().map(open).collect();
        let frame = if self.frame_step == 0 { self.first_frame } else { out.read(next_frame) };
        Turn { loops, zero, frame, next_frame, frame_step: self.frame_step }
    }
}

impl Turn {
    /// Later entries replace earlier ones.
    pub fn inputs(&self) -> impl Iterator<Item = (Input, Value)> + '_ {
        let fixed = (0..3).map(|dimension| (Input::Position(dimension), self.zero));
        let moving =
            self.loops.iter().map(|&(axis, _, position)| (Input::Position(axis.dimension), position));
        fixed.chain(moving).chain([(Input::Frame, self.frame)])
    }

    /// Leaves the builder after the outermost loop.
    pub fn close(self, out: &mut Builder) {
        let frame = out.offset(self.frame, self.frame_step);
        out.assign(self.next_frame, frame);
        for (axis, header, position) in self.loops.into_iter().rev() {
            let next = out.binary_imm(BinOp::Add, position, axis.step);
            let (more, after) = (out.compare(Cond::ULt, next, axis.end), out.add_block());
            out.branch(more, Edge { target: header, arguments: vec![next] }, after);
            out.block = after;
        }
    }
}
