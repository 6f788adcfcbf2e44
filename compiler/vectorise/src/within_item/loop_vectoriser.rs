//! Vectorises innermost loops that have no branch but their exit.
//!
//! A vector loop goes in front of the original. Before each round it checks that a whole round of iterations
//! remains, that no index wraps within it, and that its stores overlap no other access. When a check fails, the
//! original loop carries on from there. So no trip count or alias analysis is needed.

use super::{Transfer, is_lane_wise};
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{
    BinOp, Block, Builder, CastOp, Cond, Edge, Function, Op, Scalar, Space, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_INSTRUCTIONS: usize = 2000;
const MAX_OVERLAP_CHECKS: usize = 16;
/// A gather takes about as long as its lanes would one by one, so this much other work must come with each.
const WORK_PER_GATHER: usize = 6;
/// Keeps a round's span far below the range of an `I32`.
const MAX_STRIDE: u64 = 1 << 20;

/// A loop as one straight run of instructions.
struct Straight {
    preheader: Block,
    header: Block,
    insts: Vec<Value>,
    /// The condition, and the value of it that stays in the loop.
    test: (Value, bool),
    /// What the header's parameters become.
    next: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Lanes {
    /// Known before the round starts. With a stride of zero it is the same in all iterations.
    Affine {
        stride: i64,
        first: Value,
        last: Value,
    },
    /// The same in all iterations of the round, but loaded within it.
    Uniform(Value),
    Varying(Value),
}

#[derive(Clone, Copy)]
enum Recurrence {
    Induction(i64),
    Reduction(BinOp),
}

/// Says whether it changed anything.
pub fn vectorise(function: &mut Function, lanes: u8) -> bool {
    let info = LoopInfo::with_preheaders(function);
    let loops: Vec<Straight> =
        info.loops.loops.keys().filter_map(|id| Straight::find(function, &info, id)).collect();
    if loops.is_empty() {
        return false;
    }
    let mut b = Builder::new(function.clone());
    let done = loops.iter().filter_map(|straight| Vectoriser::new(&mut b, lanes).run(straight)).count();
    if done > 0 {
        *function = b.function;
    }
    done > 0
}

impl Straight {
    fn find(function: &Function, info: &LoopInfo, id: Loop) -> Option<Self> {
        let header = info.header(id);
        let (mut block, mut insts, mut test) = (header, Vec::new(), None);
        loop {
            let data = &function.blocks[block];
            insts.extend(&data.insts);
            let stays = |edge: &Edge| info.loops.contains(id, edge.target);
            let edge = match &data.terminator {
                _ if data.cold || insts.len() > MAX_INSTRUCTIONS => return None,
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, [yes, no]) if test.is_none() && stays(yes) != stays(no) => {
                    test = Some((*condition, stays(yes)));
                    if stays(yes) { yes } else { no }
                }
                _ => return None,
            };
            if edge.target == header {
                let preheader = info.entries(id).next()?;
                return Some(Self { preheader, header, insts, test: test?, next: edge.arguments.clone() });
            } else if info.cfg.predecessors[edge.target].len() > 1 || !edge.arguments.is_empty() {
                return None;
            }
            block = edge.target;
        }
    }

    fn recurrence(&self, function: &Function, param: Value, next: Value) -> Option<Recurrence> {
        if let Op::Binary(BinOp::Add | BinOp::PtrAdd, previous, step) = *function.op(next)
            && let (true, Some(bits)) = (previous == param, function.as_const(step))
        {
            return Some(Recurrence::Induction(function.ty(step).scalar.signed(bits)));
        }
        // In a reduction, the running value only ever meets one associative operation and selects.
        let (mut running, mut combine) = (FxHashSet::from_iter([param]), None);
        for &inst in &self.insts {
            let mut count = 0;
            function.op(inst).for_each_operand(|operand| count += usize::from(running.contains(&operand)));
            let op = match *function.op(inst) {
                _ if count == 0 => continue,
                Op::Select(condition, ..) if count == 2 && !running.contains(&condition) => None,
                Op::Binary(BinOp::Sub, a, _) if count == 1 && running.contains(&a) => Some(BinOp::Add),
                Op::Binary(op, ..) if count == 1 => Some(op),
                _ => return None,
            };
            if op.is_some_and(|op| *combine.get_or_insert(op) != op) {
                return None;
            }
            running.insert(inst);
        }
        let is_private = self.next.iter().filter(|value| running.contains(value)).count() == 1;
        let is_whole = matches!(function.ty(param).scalar, Scalar::I32 | Scalar::I64);
        combine.filter(|_| is_private && is_whole && running.contains(&next)).map(Recurrence::Reduction)
    }
}

fn identity(op: BinOp, scalar: Scalar) -> Option<u64> {
    let sign = 1 << (scalar.bits() - 1);
    match op {
        BinOp::Add | BinOp::Or | BinOp::Xor | BinOp::UMax => Some(0),
        BinOp::And | BinOp::UMin => Some(u64::MAX),
        BinOp::Mul => Some(1),
        BinOp::SMax => Some(sign),
        BinOp::SMin => Some(sign - 1),
        _ => None,
    }
}

/// If it gives up, the blocks that it has made stay unreachable.
struct Vectoriser<'a> {
    b: &'a mut Builder,
    lanes: u8,
    head: Block,
    round: Block,
    values: FxHashMap<Value, Lanes>,
    checks: Vec<Value>,
    /// Each access with its first address and the bytes that a round covers.
    spans: Vec<(Transfer, Value, i64)>,
    gathers: usize,
}

impl<'a> Vectoriser<'a> {
    fn new(b: &'a mut Builder, lanes: u8) -> Self {
        let (head, round) = (b.add_block(), b.add_block());
        Self {
            b,
            lanes,
            head,
            round,
            values: FxHashMap::default(),
            checks: Vec::new(),
            spans: Vec::new(),
            gathers: 0,
        }
    }

    fn run(mut self, straight: &Straight) -> Option<()> {
        let params = self.b.function.blocks[straight.header].params.clone();
        let recurrences = params
            .iter()
            .zip(&straight.next)
            .map(|(&param, &next)| straight.recurrence(&self.b.function, param, next));
        let recurrences: Vec<Recurrence> = recurrences.collect::<Option<_>>()?;
        let initial = self.b.function.blocks[straight.preheader].terminator.edges()[0].arguments.clone();
        let (mut entering, mut carried) = (Vec::new(), Vec::new());
        self.b.block = self.head;
        for ((&param, &recurrence), &start) in params.iter().zip(&recurrences).zip(&initial) {
            let ty = self.b.ty(param);
            entering.push(match recurrence {
                Recurrence::Induction(_) => start,
                Recurrence::Reduction(op) => {
                    self.b.constant(ty.with_lanes(self.lanes), identity(op, ty.scalar)?)
                }
            });
            let first = self.b.function.add_param(self.head, self.b.ty(entering[entering.len() - 1]));
            carried.push(first);
            let lanes = match recurrence {
                Recurrence::Induction(stride) if !self.wraps_at_most_once(stride, ty.scalar) => return None,
                Recurrence::Induction(stride) => {
                    Lanes::Affine { stride, first, last: self.advance(first, self.span(stride)) }
                }
                Recurrence::Reduction(_) => Lanes::Varying(first),
            };
            self.values.insert(param, lanes);
        }
        for &inst in &straight.insts {
            self.b.loc = self.b.function.values[inst].loc;
            let lanes = self.affine(inst).or_else(|| self.widen(inst))?;
            self.values.insert(inst, lanes);
        }
        if self.gathers * WORK_PER_GATHER > straight.insts.len() {
            return None;
        }
        self.b.block = self.head;
        self.check_test(straight.test)?;
        self.check_overlaps()?;
        let all = self.checks.clone().into_iter().reduce(|a, b| self.b.binary(BinOp::And, a, b))?;
        let rest = self.b.add_block();
        self.b.branch(all, self.round, rest);

        let (mut again, mut leaving) = (Vec::new(), Vec::new());
        for (index, &recurrence) in recurrences.iter().enumerate() {
            self.b.block = self.round;
            again.push(match recurrence {
                Recurrence::Induction(stride) => self.advance(carried[index], stride * i64::from(self.lanes)),
                Recurrence::Reduction(_) => self.vector(straight.next[index]),
            });
            self.b.block = rest;
            leaving.push(match recurrence {
                Recurrence::Induction(_) => carried[index],
                Recurrence::Reduction(op) => self.reduce(op, carried[index], initial[index]),
            });
        }
        for (from, to, arguments) in [
            (straight.preheader, self.head, entering),
            (self.round, self.head, again),
            (rest, straight.header, leaving),
        ] {
            self.b.block = from;
            self.b.jump(to, &arguments);
        }
        Some(())
    }

    /// Whether a counter moves by less than half its range in a round, so that its ends show whether it wrapped.
    fn wraps_at_most_once(&self, stride: i64, scalar: Scalar) -> bool {
        stride.unsigned_abs() <= MAX_STRIDE && self.span(stride).unsigned_abs() < 1 << (scalar.bits() - 1)
    }

    /// The distance from a round's first iteration to its last.
    fn span(&self, stride: i64) -> i64 {
        stride * i64::from(self.lanes - 1)
    }

    fn advance(&mut self, value: Value, step: i64) -> Value {
        if self.b.ty(value) == Type::PTR {
            self.b.offset(value, step)
        } else {
            self.b.binary_imm(BinOp::Add, value, step)
        }
    }

    fn distance(&mut self, from: Value, to: Value) -> Value {
        let [from, to] = [from, to].map(|end| {
            if self.b.ty(end) == Type::PTR { self.b.cast(CastOp::Bitcast, end, Scalar::I64) } else { end }
        });
        self.b.binary(BinOp::Sub, to, from)
    }

    fn lanes_of(&self, value: Value) -> Lanes {
        self.values.get(&value).copied().unwrap_or(Lanes::Affine { stride: 0, first: value, last: value })
    }

    fn ends(&self, value: Value) -> Option<(i64, Value, Value)> {
        if let Lanes::Affine { stride, first, last } = self.lanes_of(value) {
            Some((stride, first, last))
        } else {
            None
        }
    }

    fn affine(&mut self, inst: Value) -> Option<Lanes> {
        let (op, ty) = (self.b.function.op(inst).clone(), self.b.ty(inst));
        let stride_of = |value| self.ends(value).map(|(stride, ..)| stride);
        let factor = |value| self.b.function.as_const(value).map(|bits| ty.scalar.signed(bits));
        let mut is_invariant = op.is_pure();
        op.for_each_operand(|operand| is_invariant &= stride_of(operand) == Some(0));
        let stride = match op {
            _ if is_invariant => 0,
            _ if ty.scalar.bits() < 32 => return None,
            Op::Binary(BinOp::Add | BinOp::PtrAdd, a, b) => stride_of(a)? + stride_of(b)?,
            Op::Binary(BinOp::Sub, a, b) => stride_of(a)? - stride_of(b)?,
            Op::Binary(BinOp::Mul, a, b) => stride_of(a)?.checked_mul(factor(b)?)?,
            Op::Binary(BinOp::Shl, a, b) => {
                stride_of(a)? << factor(b).filter(|count| (0..20).contains(count))?
            }
            Op::Cast(CastOp::Trunc | CastOp::SExt | CastOp::ZExt, a) if self.b.ty(a).scalar.bits() >= 32 => {
                stride_of(a)?
            }
            _ => return None,
        };
        if stride.unsigned_abs() > MAX_STRIDE {
            return None;
        }
        self.b.block = self.head;
        let [first, last] = [false, true].map(|at_end| {
            let mut op = op.clone();
            op.map_operands(|operand| {
                self.ends(operand).map_or(operand, |(_, first, last)| if at_end { last } else { first })
            });
            self.b.push(op, ty)
        });
        if stride != 0 && matches!(op, Op::Cast(CastOp::SExt | CastOp::ZExt, _)) {
            let (distance, span) = (self.distance(first, last), self.span(stride));
            self.checks.push(self.b.compare_imm(Cond::Eq, distance, span));
        }
        Some(Lanes::Affine { stride, first, last })
    }

    fn uniform(&self, value: Value) -> Option<Value> {
        match self.lanes_of(value) {
            Lanes::Uniform(scalar) | Lanes::Affine { stride: 0, first: scalar, .. } => Some(scalar),
            _ => None,
        }
    }

    fn vector(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value).with_lanes(self.lanes);
        match (self.lanes_of(value), self.b.function.as_const(value)) {
            (_, Some(bits)) => self.b.constant(ty, bits),
            (Lanes::Varying(vector), _) => vector,
            (Lanes::Uniform(scalar) | Lanes::Affine { stride: 0, first: scalar, .. }, _) => {
                self.b.push(Op::Splat(scalar), ty)
            }
            (Lanes::Affine { stride, first, .. }, _) => {
                let (first, steps) = (self.b.push(Op::Splat(first), ty), self.steps(stride));
                let steps = self.b.resize(steps, Scalar::int_of_bytes(ty.scalar.bytes()), true);
                self.b.binary(if ty.scalar == Scalar::Ptr { BinOp::PtrAdd } else { BinOp::Add }, first, steps)
            }
        }
    }

    fn steps(&mut self, stride: i64) -> Value {
        let lane = self.b.push(Op::LaneIndex, Type::I32.with_lanes(self.lanes));
        self.b.binary_imm(BinOp::Mul, lane, stride)
    }

    fn widen(&mut self, inst: Value) -> Option<Lanes> {
        self.b.block = self.round;
        let (mut op, ty) = (self.b.function.op(inst).clone(), self.b.ty(inst));
        if let Some(transfer) = Transfer::of(&self.b.function, inst) {
            return self.transfer(transfer);
        } else if !is_lane_wise(&op) {
            return None;
        }
        let mut is_uniform = true;
        op.for_each_operand(|operand| is_uniform &= self.uniform(operand).is_some());
        op.map_operands(|operand| {
            self.uniform(operand).filter(|_| is_uniform).unwrap_or_else(|| self.vector(operand))
        });
        Some(if is_uniform {
            Lanes::Uniform(self.b.push(op, ty))
        } else {
            Lanes::Varying(self.b.push(op, ty.with_lanes(self.lanes)))
        })
    }

    fn transfer(&mut self, transfer: Transfer) -> Option<Lanes> {
        let Transfer { access, stored, scalar, .. } = transfer;
        let ty = Type::new(scalar, self.lanes);
        let (base, index) = match (self.ends(transfer.address), stored) {
            (Some((stride, address, _)), _) if stride == transfer.bytes() => {
                self.spans.push((transfer, address, stride * i64::from(self.lanes)));
                let Some(stored) = stored else {
                    return Some(Lanes::Varying(self.b.load(ty, address, access)));
                };
                let stored = self.vector(stored);
                self.b.store(address, stored, access);
                return Some(Lanes::Varying(stored));
            }
            (Some((0, address, _)), None) => {
                self.spans.push((transfer, address, transfer.bytes()));
                return Some(Lanes::Uniform(self.b.load(scalar.into(), address, access)));
            }
            _ if access.space != Space::Constant || stored.is_some() => return None,
            (Some((stride, address, _)), _) => (address, self.steps(stride)),
            (None, _) => match *self.b.function.op(transfer.address) {
                Op::Binary(BinOp::PtrAdd, base, offset) => (self.uniform(base)?, self.vector(offset)),
                _ => return None,
            },
        };
        self.gathers += 1;
        Some(Lanes::Varying(self.b.push(Op::Gather { base, index, scale: 1, mask: None, access }, ty)))
    }

    /// A counter that moves toward its limit without wrapping passes in all iterations if it does in the last.
    fn check_test(&mut self, (condition, stays): (Value, bool)) -> Option<()> {
        use Cond::*;
        let Op::Compare(cond, a, b) = *self.b.function.op(condition) else { return None };
        let (cond, a, b) = match (cond, stays) {
            (_, true) => (cond, a, b),
            (Eq, false) => (Ne, a, b),
            (SLt, false) => (SLe, b, a),
            (SLe, false) => (SLt, b, a),
            (ULt, false) => (ULe, b, a),
            (ULe, false) => (ULt, b, a),
            _ => return None,
        };
        let ((a_stride, a_first, a_last), (b_stride, b_first, b_last)) = (self.ends(a)?, self.ends(b)?);
        let closing = a_stride - b_stride;
        if cond == Ne && closing != 0 {
            let gap =
                if closing > 0 { self.distance(a_first, b_first) } else { self.distance(b_first, a_first) };
            let span = self.b.int(self.b.ty(gap), self.span(closing.abs()));
            self.checks.push(self.b.compare(ULt, span, gap));
            return Some(());
        }
        let (low, high) = match (a_stride, b_stride) {
            (1.., 0) => (a_first, a_last),
            (0, ..0) => (b_last, b_first),
            _ => return None,
        };
        let ordered = match cond {
            SLt | SLe => SLt,
            ULt | ULe => ULt,
            _ => return None,
        };
        self.checks.extend([self.b.compare(cond, a_last, b_last), self.b.compare(ordered, low, high)]);
        Some(())
    }

    /// Two accesses may be apart, or touch the same bytes in the same iteration.
    fn check_overlaps(&mut self) -> Option<()> {
        let (spans, mut count) = (std::mem::take(&mut self.spans), 0);
        for (position, &(a, a_start, a_bytes)) in spans.iter().enumerate() {
            for &(b, b_start, b_bytes) in &spans[..position] {
                let spaces = [a.access.space, b.access.space];
                let may_meet = !spaces.contains(&Space::Constant)
                    && (spaces[0] == spaces[1] || spaces.contains(&Space::Generic));
                if !may_meet || a.stored.or(b.stored).is_none() || (a_start, a_bytes) == (b_start, b_bytes) {
                    continue;
                }
                count += 1;
                if count > MAX_OVERLAP_CHECKS {
                    return None;
                }
                let gap = self.distance(a_start, b_start);
                let shifted = self.b.binary_imm(BinOp::Add, gap, b_bytes - 1);
                let overlap = self.b.int(Type::I64, a_bytes + b_bytes - 1);
                let mut safe = self.b.compare(Cond::ULe, overlap, shifted);
                if a_bytes == b_bytes {
                    let same = self.b.compare_imm(Cond::Eq, gap, 0);
                    safe = self.b.binary(BinOp::Or, safe, same);
                }
                self.checks.push(safe);
            }
        }
        Some(())
    }

    fn reduce(&mut self, op: BinOp, mut vector: Value, initial: Value) -> Value {
        let ty = self.b.ty(vector);
        for _ in 0..self.lanes.ilog2() {
            let [even, odd] =
                [false, true].map(|odd| self.b.push(Op::Unzip { odd, a: vector, b: vector }, ty));
            vector = self.b.binary(op, even, odd);
        }
        let total = self.b.push(Op::ExtractLane(vector, 0), ty.with_lanes(1));
        self.b.binary(op, initial, total)
    }
}
