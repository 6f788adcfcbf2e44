//! Follows the [`Offsets`] of whatever is made from a local id, and uses constants for what they settle.

use super::guards::Guard;
use super::{Form, Widener};
use gantry_analysis::affine::offsets::{Derived, Offsets, offsets_of};
use gantry_analysis::shape::Shape;
use gantry_ir::{BinOp, Block, Cond, Op, Scalar, Type, Value};

/// No lane is further than this from the first, so that an index can hold the way.
pub(super) const FARTHEST_LANE: u64 = 1 << 28;

/// A value whose lanes differ by constants.
#[derive(Clone)]
pub(super) struct Fixed {
    pub offsets: Offsets,
    /// Lane 0, whether it is active or not.
    pub first: Value,
    /// A scalar test that no clamp on the way has changed a lane. Without that, the offsets do not hold.
    pub holds: Option<Value>,
}

impl Widener<'_> {
    pub(super) fn fixed(&self, value: Value) -> Option<&Fixed> {
        self.fixed.get(&value).filter(|_| self.is_direct(value))
    }

    fn offsets(&self, value: Value) -> Option<Offsets> {
        let (ty, lanes) = (self.source.ty(value).scalar, 0..i64::from(self.lanes));
        Some(match (self.fixed(value), self.source.as_const(value), self.shape(value)) {
            (Some(fixed), ..) => fixed.offsets.clone(),
            (_, Some(bits), _) => Offsets::new(ty, 64, lanes.map(|_| bits as i64)),
            (.., shape) => {
                let stride = shape.stride()?;
                let offsets = Offsets::new(ty, 0, lanes.map(|lane| lane * stride));
                if shape.has_vector() { offsets.in_low(32) } else { offsets }
            }
        })
    }

    fn first_of(&mut self, value: Value) -> Value {
        self.fixed(value).map(|fixed| fixed.first).unwrap_or_else(|| self.scalar(value))
    }

    /// For a pure operation, if an operand is fixed.
    pub(super) fn derive_fixed(&mut self, inst: Value) -> Option<Fixed> {
        let (mut has_fixed_operand, mut tests) = (false, Vec::new());
        self.source.op(inst).for_each_operand(|operand| {
            has_fixed_operand |= self.fixed(operand).inspect(|fixed| tests.extend(fixed.holds)).is_some();
        });
        let Derived { offsets, clamped } =
            has_fixed_operand.then(|| offsets_of(self.source, inst, |operand| self.offsets(operand)))??;
        let first = match clamped {
            Some(index) => {
                tests.push(self.is_unclamped(inst, index, &offsets)?);
                self.first_of(index)
            }
            None => self.rebuild(inst, self.source.ty(inst), Self::first_of),
        };
        tests.dedup();
        let holds = tests.into_iter().reduce(|a, b| self.out.binary(BinOp::And, a, b));
        Some(Fixed { offsets, first, holds })
    }

    fn is_unclamped(&mut self, clamp: Value, index: Value, offsets: &Offsets) -> Option<Value> {
        let Op::Binary(op, a, b) = *self.source.op(clamp) else { return None };
        let distances = offsets.distances(FARTHEST_LANE)?;
        let (first, bound) = (self.first_of(index), self.first_of(if index == a { b } else { a }));
        let [low, high] = [distances.iter().min()?, distances.iter().max()?]
            .map(|&distance| self.out.binary_imm(BinOp::Add, first, distance));
        let cond = if matches!(op, BinOp::SMin | BinOp::SMax) { Cond::SLe } else { Cond::ULe };
        let [below, above] =
            if matches!(op, BinOp::SMin | BinOp::UMin) { [high, bound] } else { [bound, low] };
        let (has_not_wrapped, is_inside) =
            (self.out.compare(cond, low, high), self.out.compare(cond, below, above));
        Some(self.out.binary(BinOp::And, has_not_wrapped, is_inside))
    }

    /// Defines a value, with a cheaper vector if its offsets allow one.
    pub(super) fn define_fixed(&mut self, value: Value, mut form: Form<Value>, fixed: Option<Fixed>) {
        if let Some(fixed) = fixed.as_ref().filter(|fixed| fixed.holds.is_none() && form.vector.is_some()) {
            form.vector = self.settled_vector(fixed).or(form.vector);
        }
        self.define(value, form);
        match fixed {
            Some(fixed) => self.fixed.insert(value, fixed),
            None => self.fixed.remove(&value),
        };
    }

    /// Follows a parameter of a loop's header along an edge from here, if all lanes take the same steps.
    pub(super) fn carry_fixed(&mut self, header: Block, position: usize, argument: Value) {
        let param = self.source.blocks[header].params[position];
        if !self.flow.schedule.is_back_edge(self.at, header) {
            let start = self.fixed(argument).filter(|start| start.holds.is_none());
            match start.and_then(|start| Some(start.offsets.stepped(self.step_zeros(header, position)?))) {
                Some(offsets) => {
                    self.carried.insert(param, (offsets, self.out.variable(self.source.ty(param))))
                }
                None => self.carried.remove(&param),
            };
        }
        if let Some(&(_, variable)) = self.carried.get(&param) {
            let first = self.first_of(argument);
            self.out.assign(variable, first);
        }
    }

    /// The low zero bits of what the back edge adds to a parameter, if that is uniform.
    fn step_zeros(&self, header: Block, position: usize) -> Option<u32> {
        let (schedule, param) = (&self.flow.schedule, self.source.blocks[header].params[position]);
        let &latch =
            schedule.cfg.predecessors[header].iter().find(|&&from| schedule.is_back_edge(from, header))?;
        let next = self.source.blocks[latch].terminator.edges()[0].arguments[position];
        let step = match *self.source.op(next) {
            Op::Binary(BinOp::Add | BinOp::Sub | BinOp::PtrAdd, a, step) if a == param => step,
            Op::Binary(BinOp::Add, step, b) if b == param => step,
            _ => return None,
        };
        let is_even = self.flow.shape_at(step, schedule.home[next]?) == Shape::Uniform
            && schedule.loops_left(next, latch).next().is_none()
            && self.source.ty(param) != Type::BOOL;
        is_even.then(|| self.source.as_const(step).map_or(0, u64::trailing_zeros))
    }

    pub(super) fn carried_fixed(&mut self, param: Value) -> Option<Fixed> {
        let (offsets, variable) = self.carried.get(&param)?.clone();
        Some(Fixed { offsets, first: self.out.read(variable), holds: None })
    }

    fn settled_vector(&mut self, Fixed { offsets, first, .. }: &Fixed) -> Option<Value> {
        let ty = self.out.ty(*first).scalar;
        match offsets.constants() {
            Some(lanes) if ty == Scalar::Bool => Some(self.lanes_where(|lane| lanes[lane] != 0)),
            Some(lanes) if ty.is_int() && lanes.iter().all(|&lane| i32::try_from(lane).is_ok()) => {
                let words = self.lane_constants(lanes);
                Some(self.out.resize(words, ty, true))
            }
            _ => offsets.is_uniform().then(|| self.splat(*first)),
        }
    }

    pub(super) fn lane_constants(&mut self, lanes: &[i64]) -> Value {
        let words = lanes.iter().map(|&lane| lane as i32).collect();
        self.out.push(Op::LaneConstants(words), Type::new(Scalar::I32, self.lanes))
    }

    /// A bit for each lane of a mask, if it is constant.
    pub(super) fn constant_bits(&self, mask: Option<Value>) -> Option<u64> {
        match mask.map(|mask| self.out.function.op(mask)) {
            None => Some(u64::MAX >> (64 - self.lanes)),
            Some(&Op::MaskFromBits(bits)) => self.out.function.as_const(bits),
            _ => None,
        }
    }

    /// The lanes of `parent` that pass a guard, if constants settle that.
    pub(super) fn constant_mask(&mut self, parent: Option<Value>, guard: Guard) -> Option<Option<Value>> {
        let (Guard(condition, value), before) = (guard, self.constant_bits(parent)?);
        let fixed = self.fixed(condition).filter(|fixed| fixed.holds.is_none())?.offsets.clone();
        let lanes = fixed.constants().filter(|_| self.shape(condition) == Shape::Varying)?;
        let passes = |lane: usize| before >> lane & 1 == 1 && (lanes[lane] != 0) == value;
        Some((!(0..lanes.len()).all(passes)).then(|| self.lanes_where(passes)))
    }
}
