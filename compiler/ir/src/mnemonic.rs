//! The names of operations in the text form: words joined by dots, such as `store.masked.global.align4`.

use crate::{
    Access, AccessKind, AtomicOp, BinOp, CastOp, Cond, EntityRef, FuncId, GlobalId, Op, Query, Scalar,
    Service, Slot, Space, SubGroupOp, Type, UnOp, Value,
};
use std::fmt::Debug;

const UNARY: &[UnOp] = {
    use UnOp::*;
    &[Not, Neg, Abs, Clz, Ctz, Popcount, FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, Nearest]
};
const BINARY: &[BinOp] = {
    use BinOp::*;
    &[
        Add, Sub, Mul, UMulHi, SMulHi, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr, Rotl, UMin,
        UMax, SMin, SMax, FAdd, FSub, FMul, FDiv, FLesser, FGreater, PtrAdd,
    ]
};
const CONDITIONS: &[Cond] = {
    use Cond::*;
    &[Eq, Ne, ULt, ULe, SLt, SLe, FEq, FNe, FLt, FLe, FUnordered]
};
const CASTS: &[CastOp] = {
    use CastOp::*;
    &[Trunc, ZExt, SExt, Bitcast, SToF, UToF, FToS, FToU, FExt, FTrunc, FromHalf, ToHalf]
};
const ATOMICS: &[AtomicOp] = {
    use AtomicOp::*;
    &[Exchange, Add, Sub, And, Or, Xor, UMin, UMax, SMin, SMax]
};
const SCALARS: &[Scalar] = {
    use Scalar::*;
    &[Void, Bool, I8, I16, I32, I64, F32, F64, Ptr]
};
const KINDS: &[AccessKind] = &[AccessKind::Volatile, AccessKind::Atomic, AccessKind::Streaming];
pub const SPACES: &[Space] = &[Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];

/// The name of a variant, in lower case.
pub fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

pub fn variant<T: Debug + Copy>(variants: &[T], name: &str) -> Option<T> {
    variants.iter().copied().find(|variant| word(variant) == name)
}

/// Reads a type such as `i32` or `f32x8`.
pub fn parse_type(name: &str) -> Option<Type> {
    let (scalar, lanes) = name.split_once('x').unwrap_or((name, "1"));
    Some(Type::new(variant(SCALARS, scalar)?, lanes.parse().ok()?))
}

/// Reads a name such as `f3`.
pub fn parse_entity<T: EntityRef>(name: &str, prefix: char) -> Option<T> {
    Some(T::new(name.strip_prefix(prefix)?.parse::<u32>().ok().filter(|&n| n < u32::MAX)? as usize))
}

fn memory_name(name: &str, mask: Option<Value>, access: Access) -> String {
    let masked = if mask.is_some() { ".masked" } else { "" };
    let kind =
        if access.kind == AccessKind::Plain { String::new() } else { format!(".{}", word(access.kind)) };
    format!("{name}{masked}{kind}.{}.align{}", word(access.space), access.align)
}

fn query_name(query: Query) -> String {
    word(query).replace('(', ".").replace(')', "")
}

pub fn name(op: &Op) -> String {
    match *op {
        Op::Const(_) => "const".into(),
        Op::Undef => "undef".into(),
        Op::Param => "param".into(),
        Op::Unary(op, _) => word(op),
        Op::Binary(op, ..) => word(op),
        Op::Fma(..) => "fma".into(),
        Op::Compare(cond, ..) => word(cond),
        Op::Select(..) => "select".into(),
        Op::Cast(op, _) => word(op),
        Op::Load { mask, access, .. } => memory_name("load", mask, access),
        Op::Store { mask, access, .. } => memory_name("store", mask, access),
        Op::Atomic { op, space, .. } => format!("atomic.{}.{}", word(op), word(space)),
        Op::CompareExchange { space, .. } => format!("compareexchange.{}", word(space)),
        Op::Fence => "fence".into(),
        Op::SlotAddress(slot) => format!("address.{slot}"),
        Op::Call(callee, _) => format!("call.{callee}"),
        Op::Result(_, index) => format!("result.{index}"),
        Op::MulAdd(..) => "muladd".into(),
        Op::GlobalAddress(global) => format!("address.{global}"),
        Op::Query(query) => query_name(query),
        Op::Barrier => "barrier".into(),
        Op::SubGroup { op, .. } => match op {
            SubGroupOp::Reduce { op, cluster } => format!("subgroup.reduce.{}.{cluster}", word(op)),
            SubGroupOp::Scan { op, inclusive: true } => format!("subgroup.inclusive.{}", word(op)),
            SubGroupOp::Scan { op, inclusive: false } => format!("subgroup.exclusive.{}", word(op)),
            _ => format!("subgroup.{}", word(op)),
        },
        Op::SpaceOf(_) => "spaceof".into(),
        Op::Host(service, _) => format!("host.{}", word(service)),
        Op::CallNative(..) => "callnative".into(),
        Op::Prefetch { write: false, .. } => "prefetch".into(),
        Op::Prefetch { write: true, .. } => "prefetch.write".into(),
        Op::Splat(_) => "splat".into(),
        Op::LaneIndex => "laneindex".into(),
        Op::LaneConstants(ref lanes) => {
            lanes.iter().fold("lanes".into(), |name, &lane| format!("{name}.{:x}", lane as u32))
        }
        Op::ExtractLane(_, lane) => format!("extract.{lane}"),
        Op::Any(_) => "any".into(),
        Op::All(_) => "all".into(),
        Op::MaskBits(_) => "maskbits".into(),
        Op::MaskFromBits(_) => "maskfrombits".into(),
        Op::Permute(..) => "permute".into(),
        Op::Shuffle(_, order) => format!("shuffle.{:x}", order.0),
        Op::Zip { high, .. } => if high { "zip.high" } else { "zip.low" }.into(),
        Op::Unzip { odd, .. } => if odd { "unzip.odd" } else { "unzip.even" }.into(),
        Op::Gather { scale, mask, access, .. } => {
            format!("{}.scale{scale}", memory_name("gather", mask, access))
        }
        Op::GatherRows { scale, run, part, access, .. } => {
            format!("rows.{run}.{part}.{}.scale{scale}", memory_name("gather", None, access))
        }
        Op::ScatterRows { scale, run, part, access, .. } => {
            format!("rows.{run}.{part}.{}.scale{scale}", memory_name("scatter", None, access))
        }
        Op::Scatter { scale, mask, access, .. } => {
            format!("{}.scale{scale}", memory_name("scatter", mask, access))
        }
    }
}

/// The operation that has this name and these operands, in the order of `Op::for_each_operand`.
pub fn operation(name: &str, operands: &[Value]) -> Option<Op> {
    let words: Vec<&str> = name.split('.').collect();
    Some(match (words.as_slice(), operands) {
        (["load" | "store" | "gather" | "scatter", ..], _) => return memory_operation(&words, operands),
        (["rows", run, part, indexed @ ..], _) if !indexed.is_empty() => {
            let (run, part) = (run.parse().ok()?, part.parse().ok()?);
            match memory_operation(indexed, operands)? {
                Op::Gather { base, index, scale, mask: None, access } => {
                    Op::GatherRows { base, index, scale, run, part, access }
                }
                Op::Scatter { base, index, scale, value, mask: None, access } => {
                    Op::ScatterRows { base, index, scale, run, part, value, access }
                }
                _ => return None,
            }
        }
        (["subgroup", rest @ ..], &[value, operand]) => {
            Op::SubGroup { op: sub_group_op(rest)?, value, operand }
        }
        (["fma"], &[a, b, c]) => Op::Fma(a, b, c),
        (["muladd"], &[a, b, c]) => Op::MulAdd(a, b, c),
        (["select"], &[a, b, c]) => Op::Select(a, b, c),
        (["atomic", op, space], &[address, value]) => {
            Op::Atomic { op: variant(ATOMICS, op)?, address, value, space: variant(SPACES, space)? }
        }
        (["compareexchange", space], &[address, expected, value]) => {
            Op::CompareExchange { address, expected, value, space: variant(SPACES, space)? }
        }
        (["fence"], []) => Op::Fence,
        (["barrier"], []) => Op::Barrier,
        (["laneindex"], []) => Op::LaneIndex,
        (["lanes", lanes @ ..], []) => {
            let parse = |lane: &&str| u32::from_str_radix(lane, 16).ok().map(u32::cast_signed);
            Op::LaneConstants(lanes.iter().map(parse).collect::<Option<_>>()?)
        }
        (["address", slot], []) if slot.starts_with('s') => Op::SlotAddress(parse_entity::<Slot>(slot, 's')?),
        (["address", global], []) => Op::GlobalAddress(parse_entity::<GlobalId>(global, 'g')?),
        (["call", callee], _) => Op::Call(parse_entity::<FuncId>(callee, 'f')?, operands.into()),
        (["callnative"], [target, arguments @ ..]) => Op::CallNative(*target, arguments.into()),
        (["result", index], &[call]) => Op::Result(call, index.parse().ok()?),
        (["spaceof"], &[a]) => Op::SpaceOf(a),
        (["host", service], &[a, b, c]) => {
            Op::Host(variant(&[Service::Printf, Service::Sanitizer, Service::Clock], service)?, [a, b, c])
        }
        (["prefetch"], &[address]) => Op::Prefetch { address, write: false },
        (["prefetch", "write"], &[address]) => Op::Prefetch { address, write: true },
        (["splat"], &[a]) => Op::Splat(a),
        (["extract", lane], &[a]) => Op::ExtractLane(a, lane.parse().ok()?),
        (["any"], &[a]) => Op::Any(a),
        (["all"], &[a]) => Op::All(a),
        (["maskbits"], &[a]) => Op::MaskBits(a),
        (["maskfrombits"], &[a]) => Op::MaskFromBits(a),
        (["permute"], &[a, b]) => Op::Permute(a, b),
        (["shuffle", order], &[a]) => Op::Shuffle(a, crate::LaneOrder(u64::from_str_radix(order, 16).ok()?)),
        (["zip", half @ ("low" | "high")], &[a, b]) => Op::Zip { high: *half == "high", a, b },
        (["unzip", half @ ("even" | "odd")], &[a, b]) => Op::Unzip { odd: *half == "odd", a, b },
        (_, &[a]) => match variant(UNARY, name) {
            Some(op) => Op::Unary(op, a),
            None => Op::Cast(variant(CASTS, name)?, a),
        },
        (_, &[a, b]) => match variant(BINARY, name) {
            Some(op) => Op::Binary(op, a, b),
            None => Op::Compare(variant(CONDITIONS, name)?, a, b),
        },
        (_, []) => Op::Query(queries().find(|&query| query_name(query) == name)?),
        _ => return None,
    })
}

fn queries() -> impl Iterator<Item = Query> {
    use Query::*;
    let by_dimension =
        [GlobalId, LocalId, GroupId, GlobalSize, GlobalOffset, LocalSize, EnqueuedLocalSize, NumGroups];
    let dimensional = by_dimension.into_iter().flat_map(|query| (0..3).map(query));
    dimensional.chain([WorkDim, MaxSubGroupSize, SubGroupId, SubGroupLocalId])
}

fn sub_group_op(words: &[&str]) -> Option<SubGroupOp> {
    Some(match *words {
        ["reduce", op, cluster] => {
            SubGroupOp::Reduce { op: variant(BINARY, op)?, cluster: cluster.parse().ok()? }
        }
        [kind @ ("inclusive" | "exclusive"), op] => {
            SubGroupOp::Scan { op: variant(BINARY, op)?, inclusive: kind == "inclusive" }
        }
        [name] => {
            variant(&[SubGroupOp::Ballot, SubGroupOp::Shuffle, SubGroupOp::Barrier, SubGroupOp::Yield], name)?
        }
        _ => return None,
    })
}

/// Words that are left out mean a plain global access with an alignment and a scale of 1.
fn memory_operation(words: &[&str], mut operands: &[Value]) -> Option<Op> {
    let (mut access, mut scale, mut mask) = (Access::plain(Space::Global, 1), 1, None);
    for &word in &words[1..] {
        if word == "masked" {
            mask = Some(*operands.split_off_last()?);
        } else if let Some(bytes) = word.strip_prefix("align") {
            access.align = bytes.parse().ok()?;
        } else if let Some(bytes) = word.strip_prefix("scale") {
            scale = bytes.parse().ok()?;
        } else if let Some(kind) = variant(KINDS, word) {
            access.kind = kind;
        } else {
            access.space = variant(SPACES, word)?;
        }
    }
    Some(match (words[0], operands) {
        ("load", &[address]) => Op::Load { address, mask, access },
        ("store", &[address, value]) => Op::Store { address, value, mask, access },
        ("gather", &[base, index]) => Op::Gather { base, index, scale, mask, access },
        ("scatter", &[base, index, value]) => Op::Scatter { base, index, scale, value, mask, access },
        _ => return None,
    })
}
