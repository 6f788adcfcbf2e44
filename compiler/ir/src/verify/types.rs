//! The operand and result types of each operation.

use crate::{
    Access, AccessKind, BinOp, CastOp, Cond, Function, MAX_SUB_GROUP_SIZE, Op, Query, Scalar, Space,
    SubGroupOp, Type, UnOp, Value,
};

pub fn are_right(function: &Function, inst: Value) -> bool {
    let ty = |value| function.ty(value);
    let result = ty(inst);
    let all_like_result = |values: &[Value]| values.iter().all(|&value| ty(value) == result);
    let is_mask = |mask: Type| mask.is_vector() && mask.scalar == Scalar::Bool;
    let is_shuffled = result.is_vector() && result.scalar.bits() >= 32;
    let is_atomic = result == Type::I32 || result == Type::I64;
    let accesses = |data: Type, address: Value, mask: Option<Value>, access: Access| {
        let mask_fits = mask.is_none_or(|mask| is_mask(ty(mask)) && ty(mask).lanes == data.lanes);
        ty(address) == Type::PTR && data.scalar.bytes() > 0 && mask_fits && access.align.is_power_of_two()
    };
    let indexes = |data: Type, index: Value, scale: u8| {
        data.is_vector()
            && ty(index).lanes == data.lanes
            && is_word(ty(index).scalar)
            && matches!(scale, 1 | 2 | 4 | 8)
    };
    match *function.op(inst) {
        Op::Const(_) | Op::Undef | Op::Param => false,
        Op::Unary(op, a) => ty(a) == result && unary_takes(op, result.scalar),
        Op::Binary(BinOp::PtrAdd, a, b) => {
            result.scalar == Scalar::Ptr && ty(a) == result && ty(b) == result.with_scalar(Scalar::I64)
        }
        Op::Binary(op, a, b) => all_like_result(&[a, b]) && binary_takes(op, result.scalar),
        Op::Fma(a, b, c) | Op::MulAdd(a, b, c) => all_like_result(&[a, b, c]) && result.scalar.is_float(),
        Op::Compare(cond, a, b) => {
            ty(a) == ty(b) && result == ty(a).with_scalar(Scalar::Bool) && compare_takes(cond, ty(a).scalar)
        }
        Op::Select(condition, a, b) => {
            let chooses = [Type::BOOL, result.with_scalar(Scalar::Bool)].contains(&ty(condition));
            chooses && all_like_result(&[a, b]) && result.scalar != Scalar::Void
        }
        Op::Cast(op, a) => ty(a).lanes == result.lanes && cast_takes(op, ty(a).scalar, result.scalar),
        Op::Load { address, mask, access } => {
            accesses(result, address, mask, access) && access.kind != AccessKind::Streaming
        }
        Op::Store { address, value, mask, access } => {
            let may_stream = access.kind != AccessKind::Streaming || ty(value).is_vector();
            result == Type::VOID && accesses(ty(value), address, mask, access) && may_stream
        }
        Op::Gather { base, index, scale, mask, access } => {
            accesses(result, base, mask, access) && indexes(result, index, scale)
        }
        Op::GatherRows { base, index, scale, run, part, access } => {
            has_rows(result, run, part)
                && accesses(result, base, None, access)
                && indexes(result, index, scale)
        }
        Op::ScatterRows { base, index, scale, run, part, value, access } => {
            result == Type::VOID
                && has_rows(ty(value), run, part)
                && accesses(ty(value), base, None, access)
                && indexes(ty(value), index, scale)
        }
        Op::Scatter { base, index, scale, value, mask, access } => {
            result == Type::VOID
                && accesses(ty(value), base, mask, access)
                && indexes(ty(value), index, scale)
        }
        Op::Atomic { address, value, space, .. } => {
            is_atomic && ty(address) == Type::PTR && ty(value) == result && space != Space::Constant
        }
        Op::CompareExchange { address, expected, value, .. } => {
            is_atomic && ty(address) == Type::PTR && all_like_result(&[expected, value])
        }
        Op::Fence | Op::Barrier | Op::Call(..) => result == Type::VOID,
        Op::SlotAddress(slot) => result == Type::PTR && function.slots.is_valid(slot),
        Op::GlobalAddress(_) => result == Type::PTR,
        Op::Result(call, _) => matches!(function.op(call), Op::Call(..)),
        Op::Query(query) => result == Type::I64 && dimension(query) < 3,
        Op::SubGroup { op, value, operand } => match op {
            SubGroupOp::Ballot => result == Type::I64 && ty(value) == Type::BOOL,
            SubGroupOp::Shuffle => ty(value) == result && ty(operand) == Type::I32,
            SubGroupOp::Reduce { cluster, .. }
                if !cluster.is_power_of_two() || cluster > MAX_SUB_GROUP_SIZE =>
            {
                false
            }
            SubGroupOp::Reduce { op, .. } | SubGroupOp::Scan { op, .. } => {
                all_like_result(&[value, operand]) && binary_takes(op, result.scalar)
            }
            SubGroupOp::Barrier | SubGroupOp::Yield => true,
        },
        Op::SpaceOf(address) => result == Type::I32 && ty(address) == Type::PTR,
        Op::Host(_, words) => result == Type::I64 && all_like_result(&words),
        Op::CallNative(target, ref arguments) => {
            result == Type::I64 && fit_registers(function, &[target]) && fit_registers(function, arguments)
        }
        Op::Prefetch { address, .. } => result == Type::VOID && ty(address) == Type::PTR,
        Op::Splat(a) => result.is_vector() && ty(a) == result.with_lanes(1),
        Op::LaneIndex => result.is_vector() && result.scalar == Scalar::I32,
        Op::LaneConstants(ref lanes) => {
            result.is_vector() && result.scalar == Scalar::I32 && lanes.len() == result.lanes.into()
        }
        Op::ExtractLane(a, lane) => {
            ty(a).is_vector() && !is_mask(ty(a)) && lane < ty(a).lanes && result == ty(a).with_lanes(1)
        }
        Op::Any(mask) | Op::All(mask) => is_mask(ty(mask)) && result == Type::BOOL,
        Op::MaskBits(mask) => is_mask(ty(mask)) && result == Type::I64,
        Op::MaskFromBits(bits) => is_mask(result) && ty(bits) == Type::I64,
        Op::Permute(a, lanes) => {
            is_shuffled
                && (result.lanes <= 16 || result.scalar.bits() == 32)
                && ty(a) == result
                && ty(lanes) == result.with_scalar(Scalar::I32)
        }
        Op::Shuffle(a, order) => {
            let lanes = usize::from(result.lanes);
            is_shuffled && ty(a) == result && lanes <= 16 && (0..lanes).all(|lane| order.source(lane) < lanes)
        }
        Op::Zip { a, b, .. } | Op::Unzip { a, b, .. } => is_shuffled && all_like_result(&[a, b]),
    }
}

/// Whether native code can pass these arguments.
pub fn fit_registers(function: &Function, arguments: &[Value]) -> bool {
    arguments.len() <= 6
        && arguments.iter().all(|&value| [Type::PTR, Type::I64].contains(&function.ty(value)))
}

fn is_word(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I32 | Scalar::I64)
}

fn dimension(query: Query) -> u8 {
    use Query::*;
    match query {
        GlobalId(axis)
        | LocalId(axis)
        | GroupId(axis)
        | GlobalSize(axis)
        | GlobalOffset(axis)
        | LocalSize(axis)
        | EnqueuedLocalSize(axis)
        | NumGroups(axis) => axis,
        WorkDim | MaxSubGroupSize | SubGroupId | SubGroupLocalId => 0,
    }
}

fn unary_takes(op: UnOp, scalar: Scalar) -> bool {
    use UnOp::*;
    match op {
        Not => scalar.is_int() || scalar == Scalar::Bool,
        Neg | Abs | Clz | Ctz | Popcount => scalar.is_int(),
        FNeg | FAbs | Sqrt | Floor | Ceil | RoundToZero | Nearest => scalar.is_float(),
    }
}

fn binary_takes(op: BinOp, scalar: Scalar) -> bool {
    use BinOp::*;
    match op {
        And | Or | Xor => scalar.is_int() || scalar == Scalar::Bool,
        FAdd | FSub | FMul | FDiv | FLesser | FGreater => scalar.is_float(),
        PtrAdd => false,
        _ => scalar.is_int(),
    }
}

fn compare_takes(cond: Cond, scalar: Scalar) -> bool {
    use Cond::*;
    match cond {
        Eq | Ne | ULt | ULe | SLt | SLe => scalar.is_int() || scalar == Scalar::Ptr,
        FEq | FNe | FLt | FLe | FUnordered => scalar.is_float(),
    }
}

fn cast_takes(op: CastOp, from: Scalar, to: Scalar) -> bool {
    match op {
        CastOp::Trunc => from.is_int() && to.is_int() && to.bits() < from.bits(),
        CastOp::ZExt | CastOp::SExt => {
            (from.is_int() || from == Scalar::Bool) && to.is_int() && from.bits() < to.bits()
        }
        CastOp::Bitcast => from.bits() == to.bits() && from.bytes() > 0,
        CastOp::SToF | CastOp::UToF => is_word(from) && to.is_float(),
        CastOp::FToS | CastOp::FToU => from.is_float() && is_word(to),
        CastOp::FExt => (from, to) == (Scalar::F32, Scalar::F64),
        CastOp::FTrunc => (from, to) == (Scalar::F64, Scalar::F32),
        CastOp::FromHalf => (from, to) == (Scalar::I16, Scalar::F32),
        CastOp::ToHalf => (from, to) == (Scalar::F32, Scalar::I16),
    }
}

fn has_rows(ty: Type, run: u8, part: u8) -> bool {
    let row_bytes = u32::from(run) * ty.scalar.bytes();
    ty.is_vector()
        && ty.scalar.bytes() >= 4
        && [16, 32, 64].contains(&row_bytes)
        && run <= ty.lanes
        && part < run
}
