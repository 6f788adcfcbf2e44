//! Vectorises innermost loops that have no branch but their exit.
//!
//! A vector loop goes in front of the original. Before each round it checks that a whole round of iterations
//! remains, that no index wraps within it, and that its stores overlap no other access. When a check fails, the
//! original loop carries on from there. So no trip count or alias analysis is needed.

use super::Transfer;
use super::rings::Ring;
use gantry_analysis::affine::{Affine, ExitTest, Recurrence, Round};
use gantry_analysis::alias::split_offset;
use gantry_analysis::dependence::MemoryLocation;
use gantry_analysis::loop_info::LoopInfo;
use gantry_ir::loops::Loop;
use gantry_ir::{
    BinOp, Block, Builder, CastOp, Cond, Edge, Function, Op, Scalar, Space, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

const MAX_INSTRUCTIONS: usize = 2000;
const MAX_OVERLAP_CHECKS: usize = 16;
/// A gather takes about as long as its lanes would one by one, so this much other work must come with each.
const WORK_PER_GATHER: usize = 6;

/// A loop as one straight run of instructions.
struct Straight {
    id: Loop,
    insts: Vec<Value>,
    test: ExitTest,
    /// What the header's parameters become.
    next: Vec<Value>,
    rings: Vec<Ring>,
}

/// What a parameter of the header does from turn to turn.
enum Role {
    Recurrent(Recurrence),
    /// With its lane.
    InRing(Ring, u8),
}

#[derive(Clone, Copy)]
enum Lanes {
    /// Known before the round starts. With a stride of zero it is the same in all iterations.
    Affine {
        stride: i64,
        first: Value,
    },
    /// The same in all iterations of the round, but loaded within it.
    Uniform(Value),
    Varying(Value),
}

/// Says whether it changed anything.
pub fn vectorise(function: &mut Function, lanes: u8) -> bool {
    let info = LoopInfo::with_preheaders(function);
    let affine = Affine::new(function, &info);
    let loops: Vec<Straight> = info.loops.loops.keys().filter_map(|id| Straight::find(&affine, id)).collect();
    if loops.is_empty() {
        return false;
    }
    // All the vectors of a function have one lane count, and a ring allows only its own.
    let lanes = loops.iter().flat_map(|straight| &straight.rings).map(Ring::lanes).max().unwrap_or(lanes);
    let mut b = Builder::new(function.clone());
    let done = loops.iter().filter_map(|straight| vectorise_loop(&affine, &mut b, straight, lanes)).count();
    if done > 0 {
        *function = b.function;
    }
    done > 0
}

impl Straight {
    fn find(affine: &Affine, id: Loop) -> Option<Self> {
        let (Affine { function, info, .. }, header) = (affine, affine.info.header(id));
        let (mut block, mut insts, mut test) = (header, Vec::new(), None);
        loop {
            let data = &function.blocks[block];
            insts.extend(&data.insts);
            let edge: &Edge = match &data.terminator {
                _ if data.cold || insts.len() > MAX_INSTRUCTIONS => return None,
                Terminator::Jump(edge) => edge,
                Terminator::Branch(_, edges) if test.is_none() => {
                    &edges[usize::from(!test.insert(affine.exit_test(id, block)?).holds_inside)]
                }
                _ => return None,
            };
            if edge.target == header {
                let rings = Ring::all(function, &function.blocks[header].params, &edge.arguments, &insts);
                return Some(Self { id, insts, test: test?, next: edge.arguments.clone(), rings });
            } else if info.cfg.predecessors[edge.target].len() > 1 || !edge.arguments.is_empty() {
                return None;
            }
            block = edge.target;
        }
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
fn vectorise_loop(affine: &Affine, b: &mut Builder, straight: &Straight, lanes: u8) -> Option<()> {
    let (id, header, preheader) =
        (straight.id, affine.info.header(straight.id), affine.info.preheader(straight.id));
    let params = &affine.function.blocks[header].params;
    let role = |(index, &param): (usize, &Value)| {
        let place = |ring: &Ring| Some(Role::InRing(ring.clone(), ring.lane_of(index)?));
        let in_ring = straight.rings.iter().filter(|ring| ring.lanes() == lanes).find_map(place);
        in_ring.or_else(|| affine.recurrence(id, &straight.insts, param).map(Role::Recurrent))
    };
    let roles: Vec<Role> = params.iter().enumerate().map(role).collect::<Option<_>>()?;

    // The head carries each counter, a vector of partial results for each reduction, and each ring in its first place.
    let initial = b.function.blocks[preheader].terminator.edges()[0].arguments.clone();
    let [head, body, rest] = [(); 3].map(|()| b.add_block());
    b.block = preheader;
    let enter = |(&start, role): (&Value, &Role)| match *role {
        Role::InRing(ref ring, 0) => Some(ring.vector(b, &initial)),
        Role::InRing(..) | Role::Recurrent(Recurrence::Induction(_)) => Some(start),
        Role::Recurrent(Recurrence::Reduction(op)) => {
            Some(b.constant(b.ty(start).with_lanes(lanes), identity(op, b.ty(start).scalar)?))
        }
    };
    let entering: Vec<Value> = initial.iter().zip(&roles).map(enter).collect::<Option<_>>()?;
    let carried: Vec<Value> = entering.iter().map(|&value| b.function.add_param(head, b.ty(value))).collect();
    b.block = head;
    let mut round = Round::new(affine, b, id, &carried, lanes.into());
    round.require(b, &straight.test);

    // The body.
    let (values, spans) = Default::default();
    let mut widener = BodyWidener { affine, b, id, lanes, head, body, round, values, spans, gathers: 0 };
    for (&param, &carried) in params.iter().zip(&carried) {
        let own = widener.as_affine(param).unwrap_or(Lanes::Varying(carried));
        widener.values.insert(param, own);
    }
    for &inst in &straight.insts {
        widener.b.loc = affine.function.values[inst].loc;
        let own = widener.as_affine(inst).or_else(|| widener.widen(inst))?;
        widener.values.insert(inst, own);
    }
    if widener.gathers * WORK_PER_GATHER > straight.insts.len() {
        return None;
    }
    widener.b.block = body;
    let again = |(index, role): (usize, &Role)| match *role {
        Role::Recurrent(Recurrence::Induction(stride)) => {
            widener.advance(carried[index], stride * i64::from(lanes))
        }
        Role::Recurrent(Recurrence::Reduction(_)) => widener.vector(straight.next[index]),
        Role::InRing(ref ring, 0) => widener.vector(straight.next[ring.last()]),
        Role::InRing(..) => carried[index],
    };
    let again: Vec<Value> = roles.iter().enumerate().map(again).collect();
    widener.b.block = head;
    widener.check_overlaps()?;
    let guard = widener.round.guard(widener.b);
    b.branch(guard, body, rest);

    // The original loop goes on from the totals.
    b.block = rest;
    let leave = |(index, role): (usize, &Role)| match *role {
        Role::Recurrent(Recurrence::Induction(_)) => carried[index],
        Role::Recurrent(Recurrence::Reduction(op)) => reduce(b, op, carried[index], initial[index]),
        Role::InRing(ref ring, lane) => {
            b.push(Op::ExtractLane(carried[ring.first()], lane), b.ty(initial[index]))
        }
    };
    let leaving: Vec<Value> = roles.iter().enumerate().map(leave).collect();
    for (from, to, arguments) in [(preheader, head, entering), (body, head, again), (rest, header, leaving)] {
        b.block = from;
        b.jump(to, &arguments);
    }
    Some(())
}

struct BodyWidener<'a> {
    affine: &'a Affine<'a>,
    b: &'a mut Builder,
    id: Loop,
    lanes: u8,
    head: Block,
    body: Block,
    round: Round<'a>,
    values: FxHashMap<Value, Lanes>,
    /// Each access with its first address and the bytes that a round covers.
    spans: Vec<(Transfer, Value, i64)>,
    gathers: usize,
}

impl BodyWidener<'_> {
    fn advance(&mut self, value: Value, step: i64) -> Value {
        if self.b.ty(value) == Type::PTR {
            self.b.offset(value, step)
        } else {
            self.b.binary_imm(BinOp::Add, value, step)
        }
    }

    fn lanes_of(&self, value: Value) -> Lanes {
        self.values.get(&value).copied().unwrap_or(Lanes::Affine { stride: 0, first: value })
    }

    fn as_affine(&mut self, value: Value) -> Option<Lanes> {
        let stride = self.affine.small_stride(value, self.id)?;
        self.b.block = self.head;
        Some(Lanes::Affine { stride, first: self.round.first(self.b, value) })
    }

    fn uniform(&self, value: Value) -> Option<Value> {
        match self.lanes_of(value) {
            Lanes::Uniform(scalar) | Lanes::Affine { stride: 0, first: scalar } => Some(scalar),
            _ => None,
        }
    }

    fn vector(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value).with_lanes(self.lanes);
        match (self.lanes_of(value), self.b.function.as_const(value)) {
            (_, Some(bits)) => self.b.constant(ty, bits),
            (Lanes::Varying(vector), _) => vector,
            (Lanes::Uniform(scalar) | Lanes::Affine { stride: 0, first: scalar }, _) => {
                self.b.push(Op::Splat(scalar), ty)
            }
            (Lanes::Affine { stride, first }, _) => {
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
        self.b.block = self.body;
        let (mut op, ty) = (self.b.function.op(inst).clone(), self.b.ty(inst));
        if let Some(transfer) = Transfer::of(&self.b.function, inst) {
            return self.transfer(transfer);
        } else if !op.is_lane_wise() {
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
        let (base, index) = match (self.lanes_of(transfer.address), stored) {
            (Lanes::Affine { stride, first: address }, _) if stride == transfer.bytes() => {
                self.spans.push((transfer, address, stride * i64::from(self.lanes)));
                let Some(stored) = stored else {
                    return Some(Lanes::Varying(self.b.load(ty, address, access)));
                };
                let stored = self.vector(stored);
                self.b.store(address, stored, access);
                return Some(Lanes::Varying(stored));
            }
            (Lanes::Affine { stride: 0, first: address }, None) => {
                self.spans.push((transfer, address, transfer.bytes()));
                return Some(Lanes::Uniform(self.b.load(scalar.into(), address, access)));
            }
            _ if access.space != Space::Constant || stored.is_some() => return None,
            (Lanes::Affine { stride, first: address }, _) => (address, self.steps(stride)),
            _ => match *self.b.function.op(transfer.address) {
                Op::Binary(BinOp::PtrAdd, base, offset) => (self.uniform(base)?, self.vector(offset)),
                _ => return None,
            },
        };
        self.gathers += 1;
        Some(Lanes::Varying(self.b.push(Op::Gather { base, index, scale: 1, mask: None, access }, ty)))
    }

    /// Two accesses may be apart, or touch the same bytes in the same iteration.
    fn check_overlaps(&mut self) -> Option<()> {
        let (spans, mut count) = (std::mem::take(&mut self.spans), 0);
        for (position, &(a, a_start, a_bytes)) in spans.iter().enumerate() {
            for &(b, b_start, b_bytes) in &spans[..position] {
                let may_meet = MemoryLocation::in_space(a.access.space)
                    .may_overlap(MemoryLocation::in_space(b.access.space));
                if !may_meet || a.stored.or(b.stored).is_none() || (a_start, a_bytes) == (b_start, b_bytes) {
                    continue;
                }
                let [(a_base, from), (b_base, to)] =
                    [a_start, b_start].map(|start| split_offset(&self.b.function, start));
                if a_base == b_base && !(1 - b_bytes..a_bytes).contains(&to.wrapping_sub(from)) {
                    continue;
                }
                count += 1;
                if count > MAX_OVERLAP_CHECKS {
                    return None;
                }
                let [from, to] =
                    [a_start, b_start].map(|start| self.b.cast(CastOp::Bitcast, start, Scalar::I64));
                let gap = self.b.binary(BinOp::Sub, to, from);
                let shifted = self.b.binary_imm(BinOp::Add, gap, b_bytes - 1);
                let overlap = self.b.int(Type::I64, a_bytes + b_bytes - 1);
                let mut safe = self.b.compare(Cond::ULe, overlap, shifted);
                if a_bytes == b_bytes {
                    let same = self.b.compare_imm(Cond::Eq, gap, 0);
                    safe = self.b.binary(BinOp::Or, safe, same);
                }
                self.round.conditions.push(safe);
            }
        }
        Some(())
    }
}

fn reduce(b: &mut Builder, op: BinOp, mut vector: Value, initial: Value) -> Value {
    let ty = b.ty(vector);
    for _ in 0..ty.lanes.ilog2() {
        let [even, odd] = [false, true].map(|odd| b.push(Op::Unzip { odd, a: vector, b: vector }, ty));
        vector = b.binary(op, even, odd);
    }
    let total = b.push(Op::ExtractLane(vector, 0), ty.with_lanes(1));
    b.binary(op, initial, total)
}
