//! Expands the items that are several instructions.

use super::super::isa::{Assembler, Condition, Effect, Inst, Memory, Opcode, R11, RAX, RDX, table};
use super::super::machine::{Callee, SCRATCH_ELEMENTS, SCRATCH_INDICES, Sequence};
use super::{BodyWriter, Symbol, number};
use regalloc2::Allocation;

const MFENCE: [u8; 3] = [0x0f, 0xae, 0xf0];
const CALL_RELATIVE: [u8; 1] = [0xe8];
const LEA_R11_RELATIVE: [u8; 3] = [0x4c, 0x8d, 0x1d];
/// Copies the sign of the accumulator into all of `rdx`. The first byte is there only for 64 bits.
const CQO: [u8; 2] = [0x48, 0x99];

impl BodyWriter<'_> {
    pub(super) fn sequence(&mut self, sequence: Sequence, allocations: &[Allocation]) {
        let registers: smallvec::SmallVec<[u8; 8]> = allocations.iter().copied().map(number).collect();
        let out = &mut self.out;
        match sequence {
            Sequence::Arguments => {}
            Sequence::Fence => out.bytes(&MFENCE),
            Sequence::Call { callee, preserves } => self.call(callee, preserves),
            Sequence::Accumulator { opcode, size } => {
                match opcode {
                    table::DIV => out.put(Inst::new(table::XOR, 4).result(RDX).rm(RDX)),
                    table::IDIV => out.bytes(&CQO[usize::from(size == 4)..]),
                    _ => {}
                }
                out.put(Inst::new(opcode, size).rm(registers[0]));
            }
            Sequence::CompareExchange { size, lock } => {
                out.put(
                    Inst::new(table::CMPXCHG.locked(lock), size)
                        .reg(registers[1])
                        .rm(Memory::at(registers[0])),
                );
            }
            Sequence::AtomicLoop { combine, size } => atomic_loop(out, combine, size, &registers),
            Sequence::Indexed { opcode, size, scale, displacement } => {
                let address =
                    Memory { displacement, ..Memory::at(registers[0]).indexed(registers[1], scale) };
                self.indexed(
                    Inst::new(opcode, size).rm(address),
                    registers[2],
                    registers[3],
                    registers.get(4).copied(),
                );
            }
            Sequence::LaneLoop { store, bytes } => {
                let [base, bits, remaining, lane, data] = registers[..] else { return };
                out.put(Inst::new(table::MOV, 4).result(remaining).rm(bits));
                out.put(Inst::new(table::TEST, 4).reg(bits).rm(bits));
                let (load, save) = moves_of(bytes);
                let in_frame = Memory::frame(SCRATCH_ELEMENTS).indexed(lane, bytes);
                let in_memory = Memory::at(base).indexed(lane, bytes);
                let (from, to) = if store { (in_frame, in_memory) } else { (in_memory, in_frame) };
                let body = |out: &mut Assembler| {
                    out.put(Inst::new(table::TZCNT, 4).result(lane).rm(remaining));
                    out.put(Inst::new(load, bytes.max(4)).result(data).rm(from));
                    out.put(Inst::new(save, bytes).reg(data).rm(to));
                    out.put(Inst::new(table::BLSR, 4).result(remaining).rm(remaining));
                };
                out.skip(Some(Condition::EQUAL), |out| out.repeat(Condition::NOT_EQUAL, body));
            }
            Sequence::ScatterLanes { lanes, bytes, index_bytes, scale, displacement } => {
                let [base, index, data] = registers[..] else { return };
                let (size, fetch) = (bytes.max(4), if index_bytes == 4 { table::MOVSXD } else { table::MOV });
                let target = Memory { displacement, ..Memory::at(base).indexed(index, scale) };
                for lane in 0..u32::from(lanes) {
                    let slot = |start: u32, stride: u8| Memory::frame(start + lane * u32::from(stride));
                    out.put(Inst::new(fetch, 8).result(index).rm(slot(SCRATCH_INDICES, index_bytes)));
                    out.put(Inst::new(table::MOV, size).result(data).rm(slot(SCRATCH_ELEMENTS, size)));
                    out.put(Inst::new(moves_of(bytes).1, bytes).reg(data).rm(target));
                }
            }
        }
    }

    fn refer(&mut self, opcode: &[u8], symbol: Symbol) {
        self.out.bytes(opcode);
        self.references.push((self.out.position() as u32, symbol));
        self.out.bytes(&[0; 4]);
    }

    fn call(&mut self, callee: Callee, preserves: bool) {
        match (callee, preserves) {
            (Callee::Function(id), false) => self.refer(&CALL_RELATIVE, Symbol::Function(id)),
            (Callee::Native, false) => {
                self.leave_vector_state();
                self.out.put(Inst::new(table::CALL, 4).rm(R11));
            }
            (_, true) => {
                if let Callee::Function(id) = callee {
                    self.refer(&LEA_R11_RELATIVE, Symbol::Function(id));
                }
                self.refer(&CALL_RELATIVE, Symbol::PreservingStub);
            }
        }
    }

    /// A gather or scatter clears its mask as it goes, so it works on a copy.
    fn indexed(&mut self, access: Inst<u8>, working: u8, data: u8, mask: Option<u8>) {
        let has_masks = self.target.has_masks();
        self.out.put(match (mask, has_masks) {
            (Some(mask), true) => Inst::new(table::KMOV, 16).result(working).rm(mask),
            (None, true) => Inst::new(table::KONES, 32).result(working),
            (Some(mask), false) => Inst::new(table::VMOVAPS, 32).result(working).rm(mask),
            (None, false) => Inst::new(table::VPCMPEQ.of(4), 32).result(working).vvvv(working).rm(working),
        });
        if access.opcode.effect != Effect::Always {
            self.out.put(Inst::new(table::VZERO, 16).result(data));
        }
        self.out.put(if has_masks { access.reg(data).mask(working) } else { access.reg(data).vvvv(working) });
    }
}

fn moves_of(bytes: u8) -> (Opcode, Opcode) {
    match bytes {
        1 => (table::MOVZX_BYTE, table::STORE_BYTE),
        2 => (table::MOVZX_WORD, table::STORE),
        _ => (table::MOV, table::STORE),
    }
}

fn atomic_loop(out: &mut Assembler, combine: Opcode, size: u8, registers: &[u8]) {
    let (address, operand, new) = (Memory::at(registers[0]), registers[1], registers[2]);
    out.put(Inst::new(table::MOV, size).result(RAX).rm(address));
    out.repeat(Condition::NOT_EQUAL, |out| {
        out.put(Inst::new(table::MOV, size).result(new).rm(operand));
        if combine.effect == Effect::ReadsFlags {
            out.put(Inst::new(table::CMP, size).reg(RAX).rm(new));
        }
        out.put(Inst::new(combine, size).result(new).rm(RAX));
        out.put(Inst::new(table::CMPXCHG.locked(true), size).reg(new).rm(address));
    });
}

/// `vmaskmov` stores are microcoded on AMD, so a full mask takes a plain store.
pub fn guarded_store(out: &mut Assembler, masked: Inst<u8>) {
    let plain = Inst { opcode: table::VSTORE.of(4), vvvv: None, ..masked };
    out.skip(Some(Condition::EQUAL), |out| out.put(masked));
    out.skip(Some(Condition::NOT_EQUAL), |out| out.put(plain));
}
