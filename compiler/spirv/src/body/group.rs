//! What work-items do together: barriers, atomics, copies and collectives.

use super::{Body, Class, Object, Operation, Parts};
use crate::binary::Words;
use crate::types::{BOOL, Type};
use crate::{Id, Result};
use gantry_clc::builtins::Number;
use gantry_ir as ir;
use spirv::{GroupOperation, Op, Scope};

/// The bits of memory semantics from `Acquire` to `SequentiallyConsistent`.
const ORDERINGS: u64 = 0x1e;
/// OpenCL C's `memory_order_relaxed`.
const ORDER_RELAXED: u64 = 0;

/// The function for an atomic instruction, and whether it is signed.
fn atomic(op: Op) -> Option<(&'static str, bool)> {
    let name = match op {
        Op::AtomicLoad => "atomic_load",
        Op::AtomicExchange => "atomic_exchange",
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => "atomic_cmpxchg",
        Op::AtomicIIncrement => "atomic_inc",
        Op::AtomicIDecrement => "atomic_dec",
        Op::AtomicIAdd | Op::AtomicFAddEXT => "atomic_fetch_add",
        Op::AtomicISub => "atomic_fetch_sub",
        Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => "atomic_fetch_min",
        Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => "atomic_fetch_max",
        Op::AtomicAnd => "atomic_fetch_and",
        Op::AtomicOr => "atomic_fetch_or",
        Op::AtomicXor => "atomic_fetch_xor",
        Op::AtomicFlagTestAndSet => "atomic_flag_test_and_set",
        _ => return None,
    };
    Some((name, matches!(op, Op::AtomicSMin | Op::AtomicSMax)))
}

/// The end of the name of a reduction or scan, and whether it is signed.
fn combination(op: Op) -> Option<(&'static str, bool)> {
    use Op::*;
    let name = match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => "add",
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => "mul",
        GroupSMin | GroupUMin | GroupFMin | GroupNonUniformSMin | GroupNonUniformUMin
        | GroupNonUniformFMin => "min",
        GroupSMax | GroupUMax | GroupFMax | GroupNonUniformSMax | GroupNonUniformUMax
        | GroupNonUniformFMax => "max",
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => "and",
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => "or",
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => "xor",
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => "logical_and",
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => "logical_or",
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => "logical_xor",
        _ => return None,
    };
    Some((name, matches!(op, GroupSMin | GroupSMax | GroupNonUniformSMin | GroupNonUniformSMax)))
}

/// The end of the name of a function that takes a value and then indices.
fn exchange(op: Op, x: Words) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll | Op::GroupNonUniformAll => "all",
        Op::GroupAny | Op::GroupNonUniformAny => "any",
        Op::GroupBroadcast | Op::GroupNonUniformBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR if x.get(3).is_some() => "clustered_rotate",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// The start of the names of a scope's functions.
    fn scope(&self, id: Id) -> Result<&'static str> {
        match Words(&[self.unit.integer_constant(id)? as u32]).choice(0, Scope::from_u32)? {
            Scope::Workgroup => Ok("work_group"),
            Scope::Subgroup => Ok("sub_group"),
            scope => Err(problem!("the execution scope {scope:?} is not supported")),
        }
    }

    /// Whether an ordering with this memory scope and these semantics could matter to another thread.
    fn needs_fence(&self, scope: Id, semantics: Id) -> bool {
        let within_group =
            [Scope::Workgroup, Scope::Subgroup, Scope::Invocation].map(|scope| Ok(scope as u64));
        !within_group.contains(&self.unit.integer_constant(scope))
            && self.unit.integer_constant(semantics) != Ok(0)
    }

    pub(super) fn synchronise(&mut self, op: Op, x: Words) -> Result<()> {
        if op == Op::MemoryBarrier {
            self.b.push(ir::Op::Fence, ir::Type::VOID);
            return Ok(());
        }
        const ALL_DEVICES: u64 = 3;
        let mut words = vec![0];
        words.extend(
            (op == Op::ControlBarrier && self.needs_fence(x.at(1)?, x.at(2)?)).then_some(ALL_DEVICES),
        );
        let word = |bits| Object::scalar(Number::UInt, self.b.constant(ir::Type::I32, bits));
        let arguments: Vec<Object> = words.into_iter().map(word).collect();
        self.builtin(&format!("{}_barrier", self.scope(x.at(0)?)?), false, &arguments).map(drop)
    }

    /// The library's atomics satisfy every scope and order, so a store skips those operands.
    pub(super) fn atomic_store(&mut self, op: Op, x: Words) -> Result<()> {
        let arguments = self.objects(&[&[x.at(0)?], x.skip(3).0].concat())?;
        self.builtin(
            if op == Op::AtomicStore { "atomic_store" } else { "atomic_flag_clear" },
            false,
            &arguments,
        )
        .map(drop)
    }

    fn atomic(&mut self, name: &str, signed: bool, x: Words) -> Result<Parts> {
        let ids = if name == "atomic_cmpxchg" {
            vec![x.at(0)?, x.at(5)?, x.at(4)?]
        } else {
            [&[x.at(0)?], x.skip(3).0].concat()
        };
        let mut arguments = self.objects(&ids)?;
        let is_relaxed =
            self.unit.integer_constant(x.at(2)?).is_ok_and(|semantics| semantics & ORDERINGS == 0);
        if !(is_relaxed && (name.starts_with("atomic_fetch") || name == "atomic_load")) {
            return self.builtin(name, signed, &arguments);
        }
        // The library has cheaper forms of these.
        arguments.push(Object::scalar(Number::UInt, self.b.constant(ir::Type::I32, ORDER_RELAXED)));
        self.builtin(&format!("{name}_explicit"), signed, &arguments)
    }

    pub(super) fn group(&mut self, Operation { op, ty, x, .. }: Operation) -> Result<Option<Parts>> {
        let results = if let Some((name, signed)) = atomic(op) {
            self.atomic(name, signed, x)?
        } else if let Some((name, signed)) = combination(op) {
            self.combine_across(name, signed, x)?
        } else if let Some(name) = exchange(op, x) {
            self.exchange(name, x)?
        } else if op == Op::GroupNonUniformBallotBitCount {
            let name = match x.choice(1, GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => "inclusive_scan",
                GroupOperation::ExclusiveScan => "exclusive_scan",
                _ => "bit_count",
            };
            let (name, ballot) = (format!("{}_ballot_{name}", self.scope(x.at(0)?)?), self.object(x.at(2)?)?);
            self.builtin(&name, false, &[ballot])?
        } else if op == Op::ReadClockKHR {
            let halves = if matches!(ty, Type::Number(_, 2)) { "_hilo" } else { "" };
            self.builtin(&format!("clock_read{halves}_device"), false, &[])?
        } else if op == Op::GroupAsyncCopy {
            self.asynchronous_copy(x)?
        } else {
            return Ok(None);
        };
        let is_truth =
            Class::Boolean.check(ty).is_ok() && results.iter().all(|&part| self.b.ty(part) == ir::Type::I32);
        Ok(Some(if is_truth { self.truths(&results) } else { results }))
    }

    /// The library takes truths as integers.
    fn contribution(&mut self, id: Id) -> Result<Object> {
        let value = self.object(id)?;
        Ok(if value.ty.matches(&BOOL) {
            Object::scalar(Number::UInt, self.b.resize(value.parts[0], ir::Scalar::I32, false))
        } else {
            value
        })
    }

    fn combine_across(&mut self, operation: &str, signed: bool, x: Words) -> Result<Parts> {
        let scope = self.scope(x.at(0)?)?;
        let active = if scope == "sub_group" { "_non_uniform" } else { "" };
        let (name, cluster) = match x.choice(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => (format!("{scope}{active}_reduce_{operation}"), None),
            GroupOperation::InclusiveScan => (format!("{scope}{active}_scan_inclusive_{operation}"), None),
            GroupOperation::ExclusiveScan => (format!("{scope}{active}_scan_exclusive_{operation}"), None),
            GroupOperation::ClusteredReduce => {
                (format!("{scope}_clustered_reduce_{operation}"), Some(self.integer(x.at(3)?, Number::UInt)?))
            }
            other => return Err(problem!("the group operation {other:?} is not supported")),
        };
        let value = self.contribution(x.at(2)?)?;
        self.by_component(&name, signed, value, cluster.as_slice())
    }

    /// Calls a function of scalars for each component of its first argument.
    fn by_component(&mut self, name: &str, signed: bool, value: Object, others: &[Object]) -> Result<Parts> {
        let Type::Number(number, _) = value.ty else {
            return Err(problem!("it cannot work on '{}'", value.ty));
        };
        let mut results = Parts::new();
        for part in value.parts {
            results.extend(self.builtin(
                name,
                signed,
                &[&[Object::scalar(number, part)], others].concat(),
            )?);
        }
        Ok(results)
    }

    fn exchange(&mut self, name: &str, x: Words) -> Result<Parts> {
        let name = format!("{}_{name}", self.scope(x.at(0)?)?);
        let mut arguments: Vec<Object> =
            x.get(1).map(|value| self.contribution(value)).into_iter().collect::<Result<_>>()?;
        if name != "work_group_broadcast" {
            for &index in x.skip(2).0 {
                arguments.push(self.integer(index, Number::UInt)?);
            }
            return self.builtin(&name, false, &arguments);
        }
        let position = self.object(x.at(2)?)?;
        Class::Integer.check(&position.ty)?;
        let size = |&part| Object::scalar(Number::ULong, self.b.resize(part, ir::Scalar::I64, false));
        let position: Vec<Object> = position.parts.iter().map(size).collect();
        self.by_component(&name, false, arguments.remove(0), &position)
    }

    fn asynchronous_copy(&mut self, x: Words) -> Result<Parts> {
        let mut arguments = self.objects(&[x.at(1)?, x.at(2)?])?;
        arguments.push(self.integer(x.at(3)?, Number::ULong)?);
        let is_strided = self.unit.integer_constant(x.at(4)?) != Ok(1);
        if is_strided {
            arguments.push(self.integer(x.at(4)?, Number::ULong)?);
        }
        arguments.push(self.object(x.at(5)?)?);
        let name =
            format!("async_{}_{}copy", self.scope(x.at(0)?)?, if is_strided { "strided_" } else { "" });
        self.builtin(&name, false, &arguments)
    }
}
