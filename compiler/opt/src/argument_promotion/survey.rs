//! Finds the pointer parameters that can give way to the fields behind them.
//!
//! Slots and parameters that calls connect form a *web*, which is promoted whole or not at all, since one member
//! left in memory would keep the others there. That needs:
//! - every use of a member is a private access at a constant offset, or an argument that joins the web;
//! - every argument of the web points into a member, and its fields lie within the slots;
//! - no call can reach a field through one argument and write it through another.

use crate::sroa::MAX_SLOT_SIZE;
use gantry_ir::cfg::Cfg;
use gantry_ir::{
    AccessKind, BinOp, EntityRef, FuncId, Function, Inline, Linkage, Module, Op, Scalar, SecondaryMap, Space,
    Type, Value,
};
use std::collections::BTreeMap;
use std::ops::Range;

/// Every call copies the fields, which beyond these counts costs more than is gained.
const MOST_FIELDS: usize = 96;
const MOST_WRITTEN_FIELDS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub offset: i64,
    pub ty: Scalar,
}

impl Field {
    fn end(self) -> i64 {
        self.offset + i64::from(self.ty.bytes())
    }
}

/// With whether each is written. They may overlap, as in a union.
pub type Fields = BTreeMap<Field, bool>;

pub fn extent(fields: &Fields) -> Range<i64> {
    let start = fields.keys().next().map_or(0, |field| field.offset);
    start..fields.keys().map(|field| field.end()).max().unwrap_or(0)
}

#[derive(Clone)]
pub struct Promotion {
    pub position: usize,
    /// What the function and its callees access.
    pub fields: Fields,
}

/// A slot or a parameter.
#[derive(Default)]
struct Member {
    fields: Fields,
    is_refused: bool,
    neighbours: Vec<usize>,
}

/// The index of a member, and an offset from it.
type Pointer = (usize, i64);

#[derive(Default)]
struct Survey {
    members: Vec<Member>,
    /// The member that is each function's first parameter. The others follow, and then its slots.
    first: SecondaryMap<FuncId, usize>,
}

/// `order` has callees before their callers.
pub fn survey(module: &Module, order: &[FuncId]) -> SecondaryMap<FuncId, Vec<Promotion>> {
    let mut survey = Survey::default();
    order.iter().for_each(|&id| survey.visit(id, &module.functions[id]));
    let Survey { mut members, first } = survey;

    let mut refused: Vec<usize> = (0..members.len()).filter(|&index| members[index].is_refused).collect();
    while let Some(index) = refused.pop() {
        let neighbours = std::mem::take(&mut members[index].neighbours).into_iter();
        refused.extend(neighbours.filter(|&other| !std::mem::replace(&mut members[other].is_refused, true)));
    }

    let mut promotions = SecondaryMap::<FuncId, Vec<Promotion>>::new();
    for &id in order {
        let params = members[first[id]..][..module.functions[id].params().len()].iter_mut().enumerate();
        promotions[id] = params
            .filter(|(_, member)| !member.is_refused)
            .map(|(position, member)| Promotion { position, fields: std::mem::take(&mut member.fields) })
            .collect();
    }
    promotions
}

impl Survey {
    fn visit(&mut self, id: FuncId, function: &Function) {
        let (first, params) = (self.members.len(), function.params());
        let first_slot = first + params.len();
        self.first[id] = first;
        self.members.resize_with(first_slot + function.slots.len(), Member::default);
        // Without pointers a cold function would run lane by lane.
        let keeps_signature =
            id.index() == 0 || function.linkage == Linkage::Import || function.inline == Inline::Cold;

        let mut pointers = SecondaryMap::<Value, Option<Pointer>>::with_capacity(function.values.len());
        for (&param, index) in params.iter().zip(first..) {
            pointers[param] = (function.ty(param) == Type::PTR).then_some((index, 0));
            self.members[index].is_refused = keeps_signature || pointers[param].is_none();
        }
        for block in Cfg::new(function).order {
            for &inst in &function.blocks[block].insts {
                pointers[inst] = match *function.op(inst) {
                    Op::SlotAddress(slot) => Some((first_slot + slot.index(), 0)),
                    _ => self.follow(function, inst, &pointers),
                };
            }
            function.blocks[block].terminator.for_each_operand(|operand| self.refuse(pointers[operand]));
        }

        for member in &mut self.members[first..first_slot] {
            let (fields, extent) = (&member.fields, extent(&member.fields));
            member.is_refused |= fields.len() > MOST_FIELDS
                || fields.values().filter(|&&is_written| is_written).count() > MOST_WRITTEN_FIELDS
                || extent.end - extent.start > MAX_SLOT_SIZE as i64;
        }
        for (member, slot) in self.members[first_slot..].iter_mut().zip(function.slots.values()) {
            let extent = extent(&member.fields);
            member.is_refused |=
                slot.size > MAX_SLOT_SIZE || extent.start < 0 || extent.end > slot.size as i64;
        }
    }

    fn refuse(&mut self, pointer: Option<Pointer>) {
        if let Some((index, _)) = pointer {
            self.members[index].is_refused = true;
        }
    }

    /// Notes what an instruction does with members, and gives where its result points.
    fn follow(
        &mut self,
        function: &Function,
        inst: Value,
        pointers: &SecondaryMap<Value, Option<Pointer>>,
    ) -> Option<Pointer> {
        let (address, ty, is_written) = match *function.op(inst) {
            Op::Binary(BinOp::PtrAdd, base, step)
                if function
                    .as_const(step)
                    .is_some_and(|step| (step as i64).unsigned_abs() <= MAX_SLOT_SIZE) =>
            {
                let (index, offset) = pointers[base]?;
                return Some((index, offset + function.as_const(step)? as i64));
            }
            Op::Load { address, access, .. }
                if access.space == Space::Private && access.kind != AccessKind::Atomic =>
            {
                (address, function.ty(inst), false)
            }
            Op::Store { address, value, access, .. }
                if access.space == Space::Private && access.kind != AccessKind::Atomic =>
            {
                self.refuse(pointers[value]);
                (address, function.ty(value), true)
            }
            Op::Call(callee, ref arguments) => {
                self.call(callee, arguments.iter().map(|&argument| pointers[argument]));
                return None;
            }
            ref op => {
                op.for_each_operand(|operand| self.refuse(pointers[operand]));
                return None;
            }
        };
        let (index, offset) = pointers[address]?;
        *self.members[index].fields.entry(Field { offset, ty: ty.scalar }).or_default() |= is_written;
        None
    }

    fn call(&mut self, callee: FuncId, arguments: impl Iterator<Item = Option<Pointer>>) {
        // Each field that the call reaches: its member, its place there, the parameter, and whether it is written.
        let mut reached: Vec<(usize, Field, usize, bool)> = Vec::new();
        for (argument, param) in arguments.zip(self.first[callee]..) {
            let Some((index, offset)) = argument.filter(|_| !self.members[param].is_refused) else {
                self.members[param].is_refused = true;
                self.refuse(argument);
                continue;
            };
            self.members[param].neighbours.push(index);
            self.members[index].neighbours.push(param);
            reached.extend(self.members[param].fields.iter().map(|(&field, &is_written)| {
                (index, Field { offset: field.offset + offset, ..field }, param, is_written)
            }));
        }
        reached.sort_unstable();
        for (at, &(index, field, param, is_written)) in reached.iter().enumerate() {
            let mut overlapping =
                reached[at + 1..].iter().take_while(|other| other.0 == index && other.1.offset < field.end());
            let member = &mut self.members[index];
            member.is_refused |= overlapping.any(|other| other.2 != param && (is_written || other.3));
            *member.fields.entry(field).or_default() |= is_written;
        }
    }
}
