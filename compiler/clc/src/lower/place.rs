//! Lvalues: where variables live, and how their components are read and written.

use super::function::{Emitter, Values};
use crate::builtins::Number;
use crate::typed::{ExprId, ExprKind, LocalId};
use crate::types::{Kind, Type};
use gantry_ir::debug::Visibility;
use gantry_ir::{
    self as ir, Access, AccessKind, BinOp, Cond, EntityRef, Op, Scalar, SlotData, Space, Value, Variable,
};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Storage {
    /// The first of consecutive variables, one for each component.
    Variables(Variable),
    Slot(ir::Slot),
    /// The address of a parameter's private copy.
    Passed(Value),
    /// An array that never changes from its constant initialiser.
    Table(ir::GlobalId),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: Value,
    pub access: Access,
}

/// Where one component is kept.
#[derive(Clone, Copy)]
enum Cell {
    Variable(Variable),
    Memory(Memory, u64),
    /// The fourth component of a 3-vector.
    Nowhere,
}

/// The components of a scalar or vector lvalue.
pub struct Cells {
    scalar: Scalar,
    cells: SmallVec<[Cell; 4]>,
    /// The `I64` that picks one of the cells at run time.
    index: Option<Value>,
}

impl Memory {
    pub fn cells(self, kind: Kind) -> Cells {
        let access = if matches!(kind, Kind::Atomic(_)) && self.access.space != Space::Constant {
            Access { kind: AccessKind::Atomic, ..self.access }
        } else {
            self.access
        };
        let cell =
            |index| Cell::Memory(Self { access, ..self }, index * u64::from(kind.element().bytes().min(8)));
        Cells { scalar: kind.scalar(), cells: (0..kind.parts() as u64).map(cell).collect(), index: None }
    }

    fn qualified(mut self, ty: Type) -> Self {
        if ty.qualifiers.is_volatile && self.access.space != Space::Constant {
            self.access.kind = AccessKind::Volatile;
        }
        self
    }
}

impl Emitter<'_, '_> {
    pub fn is_in_variables(&self, id: LocalId) -> bool {
        self.could_be_in_variables(id) && !self.outer.keeps_variables()
    }

    pub fn could_be_in_variables(&self, id: LocalId) -> bool {
        let local = &self.unit.locals[id];
        !local.ty.kind.is_aggregate() && !local.is_addressed && !local.ty.qualifiers.is_volatile
    }

    pub fn storage(&mut self, id: LocalId) -> Storage {
        if let Some(storage) = self.outer.storage[id] {
            return storage;
        }
        if !self.is_in_variables(id) {
            return self.give_slot(id, Visibility::Scoped);
        }
        let variables: SmallVec<[_; 16]> =
            super::carriers(self.unit.locals[id].ty.kind).map(|ty| self.builder.variable(ty)).collect();
        *self.outer.storage[id]
            .insert(Storage::Variables(variables.first().copied().unwrap_or(Variable::new(0))))
    }

    pub fn give_slot(&mut self, id: LocalId, visibility: Visibility) -> Storage {
        let local = &self.unit.locals[id];
        let (size, align) = (self.unit.types.size(local.ty.kind), self.unit.types.align(local.ty));
        let name = self.outer.symbols.text(local.name).to_owned();
        let declared = self.outer.describe_variable(&name, local.ty.kind, visibility, self.latest_position());
        let slot = self.builder.function.slots.push(SlotData { size, align, name, declared });
        *self.outer.storage[id].insert(Storage::Slot(slot))
    }

    pub fn memory_of_local(&mut self, id: LocalId) -> Memory {
        let ty = self.unit.locals[id].ty;
        let (address, space) = match self.storage(id) {
            Storage::Slot(slot) => (self.builder.push(Op::SlotAddress(slot), ir::Type::PTR), Space::Private),
            Storage::Table(global) => {
                (self.builder.push(Op::GlobalAddress(global), ir::Type::PTR), Space::Constant)
            }
            Storage::Passed(address) => (address, Space::Private),
            Storage::Variables(_) => unreachable!("a variable whose address is needed lives in a slot"),
        };
        self.memory_at(address, ty.in_space(space))
    }

    pub fn cells_of_local(&mut self, id: LocalId) -> Cells {
        let kind = self.unit.locals[id].ty.kind;
        let Storage::Variables(first) = self.storage(id) else { return self.memory_of_local(id).cells(kind) };
        let cells =
            (0..kind.parts()).map(|index| Cell::Variable(Variable::new(first.index() + index))).collect();
        Cells { scalar: kind.scalar(), cells, index: None }
    }

    pub fn memory_at(&self, address: Value, ty: Type) -> Memory {
        Memory { address, access: Access::plain(ty.space(), self.unit.types.align(ty)) }.qualified(ty)
    }

    pub fn displaced(&mut self, memory: Memory, offset: u64) -> Memory {
        Memory {
            address: self.builder.offset(memory.address, offset as i64),
            access: memory.access.at_offset(offset),
        }
    }

    /// `memory` plus an `I64` times a size.
    pub fn indexed(&mut self, memory: Memory, index: Value, size: u64) -> Memory {
        if let Some(known) = self.builder.function.as_const(index) {
            return self.displaced(memory, known.wrapping_mul(size));
        }
        let bytes = if size == 1 { index } else { self.builder.binary_imm(BinOp::Mul, index, size as i64) };
        Memory {
            address: self.builder.binary(BinOp::PtrAdd, memory.address, bytes),
            access: memory.access.at_offset(size),
        }
    }

    /// Where an lvalue in memory, or any aggregate, lies.
    pub fn memory(&mut self, id: ExprId) -> Memory {
        self.deeper(|this| this.memory_here(id))
    }

    fn memory_here(&mut self, id: ExprId) -> Memory {
        let expr = &self.unit.exprs[id];
        let size = self.unit.types.size(expr.ty.kind);
        match expr.kind {
            ExprKind::Local(local) => self.memory_of_local(local),
            ExprKind::Literal(local, statement) => {
                self.statement(statement);
                self.memory_of_local(local)
            }
            ExprKind::Global(global) => {
                let global = self.outer.global(global);
                let address = self.builder.push(Op::GlobalAddress(global), ir::Type::PTR);
                self.memory_at(address, expr.ty)
            }
            ExprKind::Dereference(pointer) => {
                let address = self.scalar(pointer);
                self.memory_at(address, expr.ty)
            }
            ExprKind::Member(record, offset) => {
                let whole = self.memory(record);
                self.displaced(whole, offset).qualified(expr.ty)
            }
            ExprKind::Swizzle(vector, lanes) => {
                let whole = self.memory(vector);
                self.displaced(whole, lanes.get(0) as u64 * size)
            }
            ExprKind::Element(whole, index) | ExprKind::Component(whole, index) => {
                let (whole, index) = (self.memory(whole), self.scalar(index));
                self.at(expr.pos);
                self.indexed(whole, index, size)
            }
            _ => self.aggregate(id),
        }
    }

    fn is_whole_in_memory(&self, id: ExprId) -> bool {
        match self.unit.exprs[id].kind {
            ExprKind::Local(local) | ExprKind::Literal(local, _) => !self.is_in_variables(local),
            ExprKind::Swizzle(..) => false,
            _ => true,
        }
    }

    pub fn cells(&mut self, id: ExprId) -> Cells {
        let expr = &self.unit.exprs[id];
        match expr.kind {
            ExprKind::Local(local) => self.cells_of_local(local),
            ExprKind::Literal(local, statement) => {
                self.statement(statement);
                self.cells_of_local(local)
            }
            ExprKind::Swizzle(vector, lanes) => {
                let whole = self.deeper(|this| this.cells(vector));
                let pick = |index| whole.cells.get(lanes.get(index)).copied().unwrap_or(Cell::Nowhere);
                Cells { cells: (0..expr.ty.kind.width()).map(pick).collect(), ..whole }
            }
            ExprKind::Component(vector, index) if !self.is_whole_in_memory(vector) => {
                let whole = self.cells(vector);
                Cells { index: Some(self.scalar(index)), ..whole }
            }
            ExprKind::Element(array, index) => {
                self.warn_of_bounds(array, index);
                self.memory(id).cells(expr.ty.kind)
            }
            _ => self.memory(id).cells(expr.ty.kind),
        }
    }

    /// Only reachable code is lowered, so a guarded access earns no warning.
    fn warn_of_bounds(&mut self, array: ExprId, index: ExprId) {
        let array = &self.unit.exprs[array];
        if let (ExprKind::Local(_) | ExprKind::Global(_), Some(known)) =
            (array.kind, self.unit.as_const(index))
            && let Some((_, Some(length))) = self.unit.types.array(array.ty)
            && known >= length
            && self.is_reachable
        {
            let message = format!(
                "the index {} is outside this array of {}",
                known as i64,
                crate::counted(length as usize, "element")
            );
            self.outer.reporter.warn("array-bounds", self.unit.exprs[index].pos, message);
        }
    }

    pub fn load(&mut self, place: &Cells) -> Values {
        let values: Values = place.cells.iter().map(|&cell| self.read(cell, place.scalar)).collect();
        match place.index {
            Some(index) => smallvec::smallvec![self.pick(&values, index)],
            None => values,
        }
    }

    /// An index out of range gives the first value.
    pub fn pick(&mut self, values: &[Value], index: Value) -> Value {
        values[1..]
            .iter()
            .zip(1..)
            .fold(values[0], |so_far, (&value, lane)| self.if_lane(index, lane, value, so_far))
    }

    fn if_lane(&mut self, index: Value, lane: i64, if_equal: Value, otherwise: Value) -> Value {
        let is_equal = self.builder.compare_imm(Cond::Eq, index, lane);
        self.builder.select(is_equal, if_equal, otherwise)
    }

    pub fn store(&mut self, place: &Cells, values: &[Value]) {
        for (lane, &cell) in place.cells.iter().enumerate() {
            let value = match place.index {
                Some(index) => {
                    let old = self.read(cell, place.scalar);
                    self.if_lane(index, lane as i64, values[0], old)
                }
                None => values[lane],
            };
            match cell {
                Cell::Variable(variable) => self.builder.assign(variable, value),
                Cell::Memory(memory, offset) => {
                    let value = if place.scalar == Scalar::Bool {
                        self.builder.resize(value, Scalar::I8, false)
                    } else {
                        value
                    };
                    let memory = self.displaced(memory, offset);
                    self.builder.store(memory.address, value, memory.access);
                }
                Cell::Nowhere => {}
            }
        }
    }

    fn read(&mut self, cell: Cell, scalar: Scalar) -> Value {
        match cell {
            Cell::Variable(variable) => self.builder.read(variable),
            Cell::Memory(..) if scalar == Scalar::Bool => {
                let byte = self.read(cell, Number::UChar.scalar());
                self.builder.compare_imm(Cond::Ne, byte, 0)
            }
            Cell::Memory(memory, offset) => {
                let memory = self.displaced(memory, offset);
                self.builder.load(scalar.into(), memory.address, memory.access)
            }
            Cell::Nowhere => self.builder.constant(scalar.into(), 0),
        }
    }
}
