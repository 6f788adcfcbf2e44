//! Turns instructions over physical registers into bytes, under legacy, VEX or EVEX prefixes.

use super::opcode::{Encoding, Span};
use super::{Base, Class, Condition, Field, Immediate, Inst, Memory, RSP, Rm, table};

#[derive(Default)]
pub struct Assembler {
    pub code: Vec<u8>,
    /// Where a 32-bit displacement stands that is still relative to the start of the pool.
    pub pool_references: Vec<u32>,
}

/// The numbers that go into an instruction's fields.
struct Fields {
    reg: u8,
    vvvv: u8,
    rm: Rm<u8>,
    /// Bits 3 and 4 of the register in `rm`, or of its base and index, as the prefixes split them.
    b: u8,
    x: u8,
    w: bool,
}

impl Fields {
    fn new(inst: &Inst<u8>) -> Self {
        let written = |field| inst.result.filter(|_| [field, Field::All].contains(&inst.opcode.writes));
        let rm = written(Field::Rm).map_or(inst.rm, Rm::Register);
        let (b, x) = match rm {
            Rm::None => (0, 0),
            Rm::Register(register) => (register >> 3 & 1, register >> 4),
            Rm::Memory(Memory { base, index, .. }) => {
                let base = if let Base::Register(base) = base { base } else { 0 };
                (base >> 3, index.unwrap_or(0) >> 3 & 1)
            }
        };
        let reg = inst.opcode.digit.or(written(Field::Reg)).or(inst.reg).unwrap_or(0);
        Self { reg, vvvv: written(Field::Vvvv).or(inst.vvvv).unwrap_or(0), rm, b, x, w: inst.size == 8 }
    }

    fn memory(&self) -> Option<Memory<u8>> {
        if let Rm::Memory(memory) = self.rm { Some(memory) } else { None }
    }

    /// The fifth bit of `vvvv`, which in a gather belongs to the index.
    fn high_v(&self) -> u8 {
        (self.vvvv | self.memory().and_then(|memory| memory.index).unwrap_or(0)) >> 4
    }
}

impl Assembler {
    pub fn position(&self) -> usize {
        self.code.len()
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub fn put(&mut self, inst: Inst<u8>) {
        let fields = Fields::new(&inst);
        let needs_evex = || {
            let high_rm = matches!(fields.rm, Rm::Register(16..));
            let broadcast = fields.memory().is_some_and(|memory| memory.broadcast);
            inst.size == 64
                || inst.mask.is_some()
                || fields.reg >= 16
                || fields.high_v() != 0
                || high_rm
                || broadcast
        };
        let mut immediate = inst.immediate;
        let mut displacement_unit = 1;
        match inst.opcode.encoding {
            Encoding::Legacy => self.legacy_prefix(&inst, &fields),
            Encoding::Evex => displacement_unit = self.evex_prefix(&inst, &fields),
            Encoding::Either if needs_evex() => displacement_unit = self.evex_prefix(&inst, &fields),
            Encoding::Vex | Encoding::Either => {
                self.vex_prefix(&inst, &fields);
                immediate = inst.mask.map_or(immediate, |selector| Immediate::Byte(selector << 4));
            }
        }
        self.code.push(inst.opcode.byte);
        let immediate = match &immediate {
            Immediate::None => &[][..],
            Immediate::Byte(byte) => std::slice::from_ref(byte),
            Immediate::Dword(dword) => &dword.to_le_bytes(),
        };
        let reg = (fields.reg & 7) << 3;
        match fields.rm {
            Rm::None => {}
            Rm::Register(register) => self.code.push(0xc0 | reg | register & 7),
            Rm::Memory(memory) => self.address(reg, memory, displacement_unit, immediate.len()),
        }
        self.bytes(immediate);
    }

    fn legacy_prefix(&mut self, inst: &Inst<u8>, fields: &Fields) {
        let opcode = inst.opcode;
        if opcode.lock {
            self.code.push(0xf0);
        }
        if inst.size == 2 {
            self.code.push(0x66);
        }
        if opcode.prefix != 0 {
            self.code.push([0x66, 0xf3, 0xf2][usize::from(opcode.prefix) - 1]);
        }
        // Without a REX prefix, byte registers 4 to 7 would be ah, ch, dh and bh.
        let byte_rm = inst.size == 1 || opcode.span == Span::Bytes(1);
        let low_byte =
            (inst.size == 1 && fields.reg >= 4) || (byte_rm && matches!(fields.rm, Rm::Register(4..)));
        let rex = u8::from(fields.w) << 3 | (fields.reg >> 3) << 2 | fields.x << 1 | fields.b;
        if rex != 0 || low_byte {
            self.code.push(0x40 | rex);
        }
        if opcode.map == 1 {
            self.code.push(0x0f);
        }
    }

    fn vex_prefix(&mut self, inst: &Inst<u8>, fields: &Fields) {
        let opcode = inst.opcode;
        let w = u8::from(fields.w || opcode.vex_w);
        let not_r = !(fields.reg >> 3) << 7;
        let tail = (!fields.vvvv & 15) << 3 | u8::from(inst.size == 32) << 2 | opcode.prefix;
        if opcode.map == 1 && w | fields.x | fields.b == 0 {
            self.bytes(&[0xc5, not_r | tail]);
        } else {
            self.bytes(&[
                0xc4,
                not_r | (fields.x ^ 1) << 6 | (fields.b ^ 1) << 5 | opcode.map,
                w << 7 | tail,
            ]);
        }
    }

    /// Gives the unit of a one-byte displacement.
    fn evex_prefix(&mut self, inst: &Inst<u8>, fields: &Fields) -> i32 {
        let opcode = inst.opcode;
        let w = u8::from(fields.w || opcode.evex_w);
        let extensions = (fields.reg >> 3 & 1) << 3 | fields.x << 2 | fields.b << 1 | fields.reg >> 4;
        let broadcast = fields.memory().is_some_and(|memory| memory.broadcast);
        // In a blend, the mask chooses between the sources.
        let may_zero = opcode.class == Class::Vector && opcode != table::VPBLENDM.of(opcode.element);
        let zeroing = inst.mask.is_some() && inst.result.is_some() && inst.tied.is_none() && may_zero;
        self.bytes(&[
            0x62,
            !extensions << 4 | opcode.map,
            w << 7 | (!fields.vvvv & 15) << 3 | 4 | opcode.prefix,
            u8::from(zeroing) << 7
                | (inst.size / 32) << 5
                | u8::from(broadcast) << 4
                | (fields.high_v() ^ 1) << 3
                | inst.mask.unwrap_or(0),
        ]);
        i32::from(match opcode.span {
            _ if broadcast => 4 << w,
            Span::None | Span::Full => inst.size,
            Span::Half => inst.size / 2,
            Span::Quarter => inst.size / 4,
            Span::Bytes(bytes) => bytes,
        })
    }

    fn address(&mut self, reg: u8, memory: Memory<u8>, unit: i32, immediate_bytes: usize) {
        let displacement = memory.displacement;
        let base = match memory.base {
            Base::Register(base) => base & 7,
            Base::Frame => RSP,
            Base::Pool => {
                self.code.push(reg | 5);
                self.pool_references.push(self.position() as u32);
                return self.bytes(&(displacement - immediate_bytes as i32).to_le_bytes());
            }
        };
        let short = i8::try_from(displacement / unit).ok().filter(|_| displacement % unit == 0);
        // With no displacement, a base of 5 would mean the instruction pointer.
        let mode = match short {
            Some(0) if base != 5 => 0,
            Some(_) => 0x40,
            None => 0x80,
        };
        if memory.index.is_some() || base == RSP {
            let index = memory.index.unwrap_or(RSP) & 7;
            self.bytes(&[mode | reg | 4, (memory.scale.ilog2() as u8) << 6 | index << 3 | base]);
        } else {
            self.code.push(mode | reg | base);
        }
        match short {
            Some(short) if mode != 0 => self.code.push(short as u8),
            Some(_) => {}
            None => self.bytes(&displacement.to_le_bytes()),
        }
    }

    /// Emits a jump whose displacement counts from its end.
    pub fn jump(&mut self, condition: Option<Condition>, displacement: i32, short: bool) {
        match (condition, short) {
            (None, true) => return self.bytes(&[0xeb, displacement as u8]),
            (Some(condition), true) => return self.bytes(&[0x70 + condition.0, displacement as u8]),
            (None, false) => self.code.push(0xe9),
            (Some(condition), false) => self.bytes(&[0x0f, 0x80 + condition.0]),
        }
        self.bytes(&displacement.to_le_bytes());
    }

    /// Emits a jump over the less than 128 bytes that `body` then emits.
    pub fn skip(&mut self, condition: Option<Condition>, body: impl FnOnce(&mut Self)) {
        self.jump(condition, 0, true);
        let start = self.position();
        body(self);
        self.code[start - 1] = (self.position() - start) as u8;
    }

    /// Emits the less than 126 bytes of `body`, and a jump back to their start.
    pub fn repeat(&mut self, condition: Condition, body: impl FnOnce(&mut Self)) {
        let start = self.position();
        body(self);
        self.jump(Some(condition), start as i32 - self.position() as i32 - 2, true);
    }

    pub fn push_or_pop(&mut self, register: u8, push: bool) {
        if register >= 8 {
            self.code.push(0x41);
        }
        self.code.push(if push { 0x50 } else { 0x58 } + (register & 7));
    }

    pub fn vzeroupper(&mut self) {
        self.bytes(&[0xc5, 0xf8, 0x77]);
    }

    pub fn ret(&mut self) {
        self.code.push(0xc3);
    }

    /// Fills `bytes` with the fewest no-ops.
    pub fn pad(&mut self, mut bytes: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while bytes > 0 {
            let nop = NOPS[bytes.min(NOPS.len()) - 1];
            self.bytes(nop);
            bytes -= nop.len();
        }
    }

    /// Makes the 32-bit displacement at `position` reach `target` further than it does, counting from its end.
    pub fn relocate(&mut self, position: usize, target: usize) {
        let field = &mut self.code[position..position + 4];
        let addend = i32::from_le_bytes([field[0], field[1], field[2], field[3]]);
        field.copy_from_slice(&(addend + target as i32 - position as i32 - 4).to_le_bytes());
    }
}
