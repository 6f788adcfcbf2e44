//! Writes allocated functions into one object: their bodies, the stub for rare calls, and the pool.

mod frame;
mod layout;
mod sequence;

use super::isa::{Assembler, Class, Inst, Rm, Symmetry, table};
use super::machine::{Item, MachineFunction};
use super::pool::Pool;
use crate::Object;
use crate::map::FunctionMap;
use crate::wide::target::RegisterFile;
use frame::{Frame, Unwinding};
use gantry_ir::{FuncId, Loc, SecondaryMap};
use regalloc2::{Allocation, Edit, InstPosition, Output, RegClass};
use std::ops::Range;

/// What a 32-bit displacement in the code must come to reach.
#[derive(Clone, Copy)]
enum Symbol {
    Function(FuncId),
    PreservingStub,
}

#[derive(Clone, Default)]
struct Placed {
    offset: usize,
    frame_bytes: u32,
    callees: Vec<FuncId>,
}

pub struct Emitter {
    target: RegisterFile,
    out: Assembler,
    references: Vec<(u32, Symbol)>,
    functions: SecondaryMap<FuncId, Placed>,
    pub is_mapped: bool,
    maps: Vec<FunctionMap>,
}

/// Encodes the blocks of one function, without the jumps between them.
struct BodyWriter<'a> {
    target: RegisterFile,
    function: &'a MachineFunction,
    frame: Frame,
    out: Assembler,
    references: Vec<(u32, Symbol)>,
    /// Each with its block. Positions are in `out`.
    lines: Vec<(usize, usize, Loc)>,
    unwinding: Vec<(usize, Unwinding)>,
}

impl Emitter {
    pub fn new(target: RegisterFile, is_mapped: bool) -> Self {
        let (out, functions) = (Assembler::default(), SecondaryMap::new());
        Self { target, out, references: Vec::new(), functions, is_mapped, maps: Vec::new() }
    }

    pub fn add(&mut self, id: FuncId, function: &MachineFunction, allocation: &Output) {
        let frame = Frame::new(function, allocation);
        let mut body = BodyWriter {
            target: self.target,
            function,
            frame,
            out: Assembler::default(),
            references: Vec::new(),
            lines: Vec::new(),
            unwinding: Vec::new(),
        };
        let starts = body.write(allocation);
        self.out.pad(self.out.position().next_multiple_of(16) - self.out.position());
        let callees = body.references.iter().filter_map(|&(_, symbol)| match symbol {
            Symbol::Function(callee) => Some(callee),
            Symbol::PreservingStub => None,
        });
        self.functions[id] = Placed {
            offset: self.out.position(),
            frame_bytes: body.frame.total_bytes(),
            callees: callees.collect(),
        };
        let moved = layout::place(&function.blocks, &body, &starts, &mut self.out);
        if self.is_mapped {
            let code = self.functions[id].offset as u32..self.out.position() as u32;
            self.maps.push(body.map(
                code,
                |block, position| (position - starts[block] + moved[block]) as u32,
                &starts,
            ));
        }
        let relocated = |position: u32| {
            let block = starts.partition_point(|&start| start <= position as usize) - 1;
            (position as usize - starts[block] + moved[block]) as u32
        };
        self.out.pool_references.extend(body.out.pool_references.iter().copied().map(relocated));
        self.references
            .extend(body.references.iter().map(|&(position, symbol)| (relocated(position), symbol)));
    }

    pub fn finish(mut self, entry: FuncId, pool: &Pool) -> Object {
        let stub = self.out.position();
        let mut stub_bytes = 0;
        if self.references.iter().any(|(_, symbol)| matches!(symbol, Symbol::PreservingStub)) {
            let mut rows = Unwinding::new();
            stub_bytes = frame::write_preserving_stub(&mut self.out, self.target, &mut rows);
            self.maps.extend(self.is_mapped.then(|| FunctionMap {
                name: "call_keeping_registers".to_owned(),
                code: stub as u32..self.out.position() as u32,
                unwinding: rows.into_iter().map(|(position, row)| (position as u32, row)).collect(),
                ..FunctionMap::default()
            }));
        }
        for &(position, symbol) in &self.references {
            let target = if let Symbol::Function(id) = symbol { self.functions[id].offset } else { stub };
            self.out.relocate(position as usize, target);
        }
        // The pool gets cache lines of its own. `int3` fills the gap.
        let pool_start = self.out.position().next_multiple_of(64);
        self.out.code.resize(pool_start, 0xcc);
        self.out.bytes(&pool.bytes);
        for position in std::mem::take(&mut self.out.pool_references) {
            self.out.relocate(position as usize, pool_start);
        }
        let stack_bytes = self.stack_bytes(entry, stub_bytes);
        Object {
            code: self.out.code,
            entry: self.functions[entry].offset as u32,
            stack_bytes,
            imports: Vec::new(),
            functions: self.maps,
        }
    }

    /// The deepest chain of frames, supposing that each call goes through the stub.
    fn stack_bytes(&self, entry: FuncId, stub_bytes: u32) -> u32 {
        let mut depths = SecondaryMap::<FuncId, u32>::new();
        let mut pending = vec![entry];
        while let Some(&id) = pending.last() {
            let Placed { frame_bytes, callees, .. } = &self.functions[id];
            let waiting = pending.len();
            pending.extend(callees.iter().filter(|&&callee| depths[callee] == 0 && depths[id] == 0));
            if pending.len() == waiting {
                let deepest = callees.iter().map(|&callee| depths[callee]).max().unwrap_or(0);
                depths[id] = deepest.saturating_add(frame_bytes + stub_bytes);
                pending.pop();
            }
        }
        depths[entry]
    }
}

impl BodyWriter<'_> {
    /// Gives where each block's bytes start, and where the last one's end.
    fn write(&mut self, allocation: &Output) -> Vec<usize> {
        let mut starts = Vec::with_capacity(self.function.blocks.len() + 1);
        let mut edits = allocation.edits.iter().peekable();
        for (index, block) in self.function.blocks.iter().enumerate() {
            starts.push(self.out.position());
            if index == 0 {
                let rows = self.frame.enter(&mut self.out);
                self.unwinding.push((index, rows));
            }
            let mut lines = block.lines.iter().peekable();
            for position in block.items.clone() {
                while let Some(&(_, loc)) = lines.next_if(|(first, _)| block.items.start + first <= position)
                {
                    self.lines.push((index, self.out.position(), loc));
                }
                for side in [InstPosition::Before, InstPosition::After] {
                    let inst = regalloc2::Inst::new(position);
                    while let Some((_, Edit::Move { from, to })) =
                        edits.next_if(|(at, _)| (at.inst(), at.pos()) == (inst, side))
                    {
                        self.copy(*from, *to);
                    }
                    if side == InstPosition::Before {
                        self.item(index, &self.function.items[position], allocation.inst_allocs(inst));
                    }
                }
            }
        }
        starts.push(self.out.position());
        starts
    }

    /// `moved` gives the final place of a position in a block, unless the block is empty.
    fn map(&self, code: Range<u32>, moved: impl Fn(usize, usize) -> u32, starts: &[usize]) -> FunctionMap {
        let lines = self.lines.iter().filter(|&&(block, position, _)| position < starts[block + 1]);
        let rows = self
            .unwinding
            .iter()
            .flat_map(|(block, rows)| rows.iter().map(|&(position, row)| (moved(*block, position), row)));
        let map = FunctionMap {
            name: self.function.name.clone(),
            lines: lines.map(|&(block, position, loc)| (moved(block, position), loc)).collect(),
            unwinding: rows.filter(|(offset, _)| code.contains(offset)).collect(),
            code,
            anchor: None,
        };
        map.tidy()
    }

    fn place(&self, allocation: Allocation) -> Rm<u8> {
        match allocation.as_stack() {
            Some(slot) => self.frame.spill(slot).into(),
            None => number(allocation).into(),
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let Some(register) = to.as_reg().or(from.as_reg()) else { return };
        let (between, load, store, size) = match register.class() {
            RegClass::Int => (table::MOV, table::MOV, table::STORE, 8),
            RegClass::Float => (table::KMOV, table::KMOV, table::KSTORE, 16),
            RegClass::Vector => {
                (table::VMOVAPS, table::VMOVU.of(4), table::VSTORE.of(4), self.function.vector_bytes)
            }
        };
        self.out.put(match (from.is_reg(), to.is_reg()) {
            (_, false) => Inst::new(store, size).reg(number(from)).rm(self.place(to)),
            (in_register, true) => Inst::new(if in_register { between } else { load }, size)
                .result(number(to))
                .rm(self.place(from)),
        });
    }

    fn item(&mut self, block: usize, item: &Item, allocations: &[Allocation]) {
        match item {
            Item::Plain(inst) | Item::GuardedStore(inst) => {
                let result = inst.result.map(|_| number(allocations[allocations.len() - 1]));
                let mut sources = allocations.iter();
                let mut inst = inst.map_sources(result, |_, _| {
                    sources.next().map_or(Rm::None, |&source| self.place(source))
                });
                // The short VEX prefix cannot name a high register in `rm`, and long code is bound by the decoder.
                if (inst.opcode.class, inst.opcode.symmetry) == (Class::Vector, Symmetry::Commutative)
                    && matches!((inst.vvvv, inst.rm), (Some(..8), Rm::Register(8..)))
                {
                    inst.swap_untied();
                }
                match item {
                    Item::Plain(_) => self.out.put(inst),
                    _ => sequence::guarded_store(&mut self.out, inst),
                }
            }
            Item::Special(special) => self.sequence(special.sequence, allocations),
            Item::Return => {
                self.leave_vector_state();
                let rows = self.frame.leave(&mut self.out);
                self.unwinding.push((block, rows));
            }
            Item::Jump | Item::Branch(_) | Item::Removed => {}
        }
    }

    /// Dirty upper halves would slow down the SSE code of the driver.
    fn leave_vector_state(&mut self) {
        if self.function.vector_bytes > 16 {
            self.out.vzeroupper();
        }
    }
}

fn number(allocation: Allocation) -> u8 {
    allocation.as_reg().map_or(0, |register| register.hw_enc() as u8)
}
