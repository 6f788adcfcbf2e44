//! The opcodes that the tier emits. A [`Pair`] holds the forms for 32-bit and for 64-bit elements.

use super::Condition;
use super::opcode::{Class, Effect, Field, Opcode, Span, Symmetry};

const NP: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const PF2: u8 = 3;

#[derive(Clone, Copy)]
pub struct Pair(Opcode, Opcode);

impl Pair {
    pub const fn of(self, element: u8) -> Opcode {
        if element == 8 { self.1 } else { self.0 }
    }

    const fn new(dwords: Opcode, qwords: Opcode) -> Self {
        Self(dwords.dwords(), qwords.qwords())
    }

    /// Forms that differ only in EVEX's W.
    const fn same(opcode: Opcode) -> Self {
        Self::new(opcode, opcode)
    }

    /// Forms that differ only in W, under VEX too.
    const fn by_w(opcode: Opcode) -> Self {
        Self::new(opcode, opcode.w())
    }

    /// Forms of which AVX2 has only the first.
    const fn qwords_in_evex(opcode: Opcode) -> Self {
        Self::new(opcode, opcode.evex())
    }

    const fn floats(opcode: Opcode) -> Self {
        Self(opcode.float(4, false), opcode.float(8, false))
    }
}

const fn general(byte: u8) -> Opcode {
    Opcode::legacy(NP, 0, byte)
}

const fn escaped(byte: u8) -> Opcode {
    Opcode::legacy(NP, 1, byte)
}

const fn bit_op(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode::legacy(prefix, map, byte).vex()
}

const fn float(byte: u8) -> Opcode {
    Opcode::vector(NP, 1, byte)
}

const fn packed(map: u8, byte: u8) -> Opcode {
    Opcode::vector(P66, map, byte)
}

const fn shift(byte: u8, digit: u8) -> Opcode {
    packed(1, byte).digit(digit, Field::Vvvv).span(Span::None)
}

const fn mask_op(byte: u8) -> Opcode {
    Opcode::vector(NP, 1, byte).vex().gives(Class::Mask).span(Span::None)
}

/// A conversion. It takes no write mask, since its two sides may differ in size.
const fn convert(prefix: u8, byte: u8, evex_w: bool) -> Opcode {
    Opcode { evex_w, ..Opcode::vector(prefix, 1, byte) }
}

// General registers.
pub const MOV: Opcode = general(0x8b);
pub const MOV_CONSTANT: Opcode = general(0xc7).digit(0, Field::Rm);
pub const STORE: Opcode = general(0x89).stores();
pub const STORE_BYTE: Opcode = general(0x88).stores();
pub const STORE_CONSTANT: Opcode = MOV_CONSTANT.stores();
pub const PREFETCH: Opcode = escaped(0x18).digit(1, Field::None).effect(Effect::Always);
/// The CPUs with AVX2 that do not list it run it as a no-op.
pub const PREFETCHW: Opcode = escaped(0x0d).digit(1, Field::None).effect(Effect::Always);
pub const MOVZX_BYTE: Opcode = escaped(0xb6).span(Span::Bytes(1));
pub const MOVZX_WORD: Opcode = escaped(0xb7);
pub const MOVSX_BYTE: Opcode = escaped(0xbe).span(Span::Bytes(1));
pub const MOVSX_WORD: Opcode = escaped(0xbf);
pub const MOVSXD: Opcode = general(0x63);
pub const LEA: Opcode = general(0x8d);
pub const ADD: Opcode = general(0x03).commutes();
pub const OR: Opcode = general(0x0b).commutes();
pub const AND: Opcode = general(0x23).commutes();
pub const SUB: Opcode = general(0x2b);
pub const XOR: Opcode = general(0x33).commutes();
pub const CMP: Opcode = general(0x3b).only_sets_flags();
pub const TEST: Opcode = general(0x85).only_sets_flags();
pub const TEST_BYTE: Opcode = general(0x84).only_sets_flags();
pub const TEST_CONSTANT: Opcode = general(0xf7).digit(0, Field::None).only_sets_flags();
pub const NOT: Opcode = general(0xf7).digit(2, Field::Rm);
pub const NEG: Opcode = general(0xf7).digit(3, Field::Rm);
pub const MUL_WIDE: Opcode = general(0xf7).digit(4, Field::None);
pub const IMUL_WIDE: Opcode = general(0xf7).digit(5, Field::None);
pub const DIV: Opcode = general(0xf7).digit(6, Field::None);
pub const IDIV: Opcode = general(0xf7).digit(7, Field::None);
pub const IMUL: Opcode = escaped(0xaf).commutes();
pub const IMUL_CONSTANT: Opcode = general(0x69);
pub const SHL: Opcode = general(0xc1).digit(4, Field::Rm);
pub const SHR: Opcode = general(0xc1).digit(5, Field::Rm);
pub const SAR: Opcode = general(0xc1).digit(7, Field::Rm);
pub const SHLX: Opcode = bit_op(P66, 2, 0xf7);
pub const SARX: Opcode = bit_op(PF3, 2, 0xf7);
pub const SHRX: Opcode = bit_op(PF2, 2, 0xf7);
pub const RORX: Opcode = bit_op(PF2, 3, 0xf0);
pub const ANDN: Opcode = bit_op(NP, 2, 0xf2);
pub const BLSR: Opcode = bit_op(NP, 2, 0xf3).digit(1, Field::Vvvv);
pub const POPCNT: Opcode = Opcode::legacy(PF3, 1, 0xb8);
pub const TZCNT: Opcode = Opcode::legacy(PF3, 1, 0xbc);
pub const LZCNT: Opcode = Opcode::legacy(PF3, 1, 0xbd);
pub const XCHG: Opcode = general(0x87).effect(Effect::Always);
pub const XADD: Opcode = escaped(0xc1);
pub const CMPXCHG: Opcode = escaped(0xb1).stores();
pub const CALL: Opcode = general(0xff).digit(2, Field::None).stores();

pub const fn cmov(condition: Condition) -> Opcode {
    escaped(0x40 + condition.0).effect(Effect::ReadsFlags)
}

pub const fn set(condition: Condition) -> Opcode {
    escaped(0x90 + condition.0).digit(0, Field::Rm).effect(Effect::ReadsFlags)
}

// Moves to, from and between vector registers.
pub const VMOVAPS: Opcode = float(0x28);
pub const VMOVU: Pair = Pair::floats(float(0x10));
pub const VSTORE: Pair = Pair::floats(float(0x11).stores());
pub const VLOAD_SCALAR: Pair = Pair(float(0x10).float(4, true), float(0x10).float(8, true));
pub const VSTORE_SCALAR: Pair = Pair(VLOAD_SCALAR.0.plus(1).stores(), VLOAD_SCALAR.1.plus(1).stores());
pub const VMOVNT: Opcode = float(0x2b).stores();
pub const VMASKMOV_LOAD: Pair = Pair(packed(2, 0x2c).vex(), packed(2, 0x2d).vex());
pub const VMASKMOV_STORE: Pair = Pair(packed(2, 0x2e).vex().stores(), packed(2, 0x2f).vex().stores());
pub const VMOVD_IN: Opcode = packed(1, 0x6e);
pub const VMOVD_OUT: Opcode = packed(1, 0x7e).writes(Field::Rm).gives(Class::General);
pub const VZERO: Opcode = float(0x57).writes(Field::All);
pub const VBROADCAST: Pair =
    Pair::new(packed(2, 0x58).span(Span::Bytes(4)), packed(2, 0x59).span(Span::Bytes(8)));
pub const VBROADCAST_GENERAL: Pair = Pair::same(packed(2, 0x7c).evex().span(Span::None));
pub const VGATHER: [Pair; 2] = {
    let (dwords, qwords) = (packed(2, 0x90).span(Span::Bytes(4)), packed(2, 0x90).span(Span::Bytes(8)).w());
    [Pair::new(dwords, qwords), Pair::new(dwords.plus(1), qwords.plus(1))]
};
pub const VSCATTER: [Pair; 2] = {
    let Pair(dwords, qwords) = VGATHER[0];
    let (dwords, qwords) = (dwords.plus(0x10).evex().stores(), qwords.plus(0x10).evex().stores());
    [Pair(dwords, qwords), Pair(dwords.plus(1), qwords.plus(1))]
};

// Changes of width.
pub const VPMOVZXBD: Opcode = packed(2, 0x31).span(Span::Quarter).dwords();
pub const VPMOVZXWD: Opcode = packed(2, 0x33).span(Span::Half).dwords();
pub const VPMOVZXDQ: Opcode = Opcode { element: 8, ..packed(2, 0x35).span(Span::Half) };
pub const VPMOVSXBD: Opcode = packed(2, 0x21).span(Span::Quarter).dwords();
pub const VPMOVSXWD: Opcode = packed(2, 0x23).span(Span::Half).dwords();
pub const VPMOVSXDQ: Opcode = Opcode { element: 8, ..packed(2, 0x25).span(Span::Half) };
pub const VPMOVDB_STORE: Opcode = Opcode::vector(PF3, 2, 0x31).evex().span(Span::Quarter).stores();
pub const VPMOVDW_STORE: Opcode = Opcode::vector(PF3, 2, 0x33).evex().span(Span::Half).stores();
pub const VPMOVDW: Opcode = Opcode::vector(PF3, 2, 0x33).evex().writes(Field::Rm);
pub const VPMOVQD: Opcode = Opcode::vector(PF3, 2, 0x35).evex().writes(Field::Rm);

// Shuffles.
/// The first acts on 32 bytes, and the second on 64.
pub const VEXTRACT_HALF: [Opcode; 2] =
    [packed(3, 0x39).writes(Field::Rm), packed(3, 0x3b).evex().writes(Field::Rm)];
/// The first inserts 16 bytes, and the second 32.
pub const VINSERT: [Opcode; 2] =
    [packed(3, 0x38).span(Span::Bytes(16)), packed(3, 0x3a).evex().span(Span::Bytes(32))];
pub const VPERM2: Opcode = packed(3, 0x46).vex();
pub const VPERMD: Pair = Pair::qwords_in_evex(packed(2, 0x36));
pub const VPERMQ_CONSTANT: Opcode = packed(3, 0x00).w();
pub const VPERMT2: Pair = Pair::same(packed(2, 0x7e).evex());
pub const VPERMILPS: Opcode = packed(2, 0x0c);
pub const VPSHUFD: Opcode = packed(1, 0x70);
pub const VPSHUFB: Opcode = packed(2, 0x00);
pub const VSHUFPS: Opcode = float(0xc6);
pub const VUNPACK_LOW: Pair = Pair::floats(float(0x14));
pub const VUNPACK_HIGH: Pair = Pair::floats(float(0x15));
pub const VPEXTR: Opcode = packed(3, 0x16).writes(Field::Rm).gives(Class::General);
pub const VPINSRB: Opcode = packed(3, 0x20).span(Span::Bytes(1));
pub const VPINSRW: Opcode = packed(1, 0xc4).span(Span::Bytes(2));
pub const VPINSR: Opcode = packed(3, 0x22);
pub const VPBLENDD: Opcode = packed(3, 0x02).vex();
pub const VBLENDV: Pair = Pair(packed(3, 0x4a).vex(), packed(3, 0x4b).vex());

// Integer lanes.
pub const VPADD: Pair = Pair::new(packed(1, 0xfe).commutes(), packed(1, 0xd4).commutes());
pub const VPSUB: Pair = Pair::new(packed(1, 0xfa), packed(1, 0xfb));
pub const VPMULL: Pair = Pair::qwords_in_evex(packed(2, 0x40).commutes());
pub const VPMULUDQ: Opcode = packed(1, 0xf4).qwords().commutes();
pub const VPMULDQ: Opcode = packed(2, 0x28).qwords().commutes();
pub const VPAND: Pair = Pair::same(packed(1, 0xdb).commutes());
pub const VPANDN: Pair = Pair::same(packed(1, 0xdf));
pub const VPOR: Pair = Pair::same(packed(1, 0xeb).commutes());
pub const VPXOR: Pair = Pair::same(packed(1, 0xef).commutes());
pub const VPTERNLOG: Pair = Pair::same(packed(3, 0x25).evex().symmetry(Symmetry::Ternary));
pub const VPMINS: Pair = Pair::qwords_in_evex(packed(2, 0x39).commutes());
pub const VPMINU: Pair = Pair::qwords_in_evex(packed(2, 0x3b).commutes());
pub const VPMAXS: Pair = Pair::qwords_in_evex(packed(2, 0x3d).commutes());
pub const VPMAXU: Pair = Pair::qwords_in_evex(packed(2, 0x3f).commutes());
pub const VPABS: Pair = Pair::new(packed(2, 0x1e), packed(2, 0x1f).evex());
pub const VPLZCNT: Pair = Pair::same(packed(2, 0x44).evex());
pub const VPSLL: Pair = Pair::new(shift(0x72, 6), shift(0x73, 6));
pub const VPSRL: Pair = Pair::new(shift(0x72, 2), shift(0x73, 2));
pub const VPSRA: Pair = Pair::qwords_in_evex(shift(0x72, 4));
pub const VPROL: Pair = Pair::same(shift(0x72, 1).reading_memory());
pub const VPSLLV: Pair = Pair::by_w(packed(2, 0x47));
pub const VPSRLV: Pair = Pair::by_w(packed(2, 0x45));
pub const VPSRAV: Pair = Pair::qwords_in_evex(packed(2, 0x46));
pub const VPROLV: Pair = Pair::same(packed(2, 0x15).evex());

// Dense lanes: the forms for bytes and for words.
pub const DENSE_ADD: [Opcode; 2] = [packed(1, 0xfc), packed(1, 0xfd)];
pub const DENSE_SUB: [Opcode; 2] = [packed(1, 0xf8), packed(1, 0xf9)];
pub const DENSE_MINU: [Opcode; 2] = [packed(1, 0xda), packed(2, 0x3a)];
pub const DENSE_MAXU: [Opcode; 2] = [packed(1, 0xde), packed(2, 0x3e)];
pub const DENSE_MINS: [Opcode; 2] = [packed(2, 0x38), packed(1, 0xea)];
pub const DENSE_MAXS: [Opcode; 2] = [packed(2, 0x3c), packed(1, 0xee)];
pub const DENSE_BROADCAST: [Opcode; 2] =
    [packed(2, 0x78).span(Span::Bytes(1)), packed(2, 0x79).span(Span::Bytes(2))];
pub const VPMULLW: Opcode = packed(1, 0xd5);

// Float lanes, as packed singles: see `Opcode::float`.
pub const VSQRT: Opcode = float(0x51);
pub const VADD: Opcode = float(0x58).commutes();
pub const VMUL: Opcode = float(0x59).commutes();
pub const VSUB: Opcode = float(0x5c);
pub const VMIN: Opcode = float(0x5d);
pub const VDIV: Opcode = float(0x5e);
pub const VMAX: Opcode = float(0x5f);
pub const VROUND: Opcode = packed(3, 0x08);
pub const VFMADD213: Opcode = packed(2, 0xa8).symmetry(Symmetry::Fused);
pub const VFMADD231: Opcode = packed(2, 0xb8).symmetry(Symmetry::Fused);
pub const VCMP: Opcode = float(0xc2).vex();
pub const VCMP_TO_MASK: Opcode = float(0xc2).evex().gives(Class::Mask);
pub const VUCOMIS: Pair = Pair::new(
    float(0x2e).span(Span::Bytes(4)).only_sets_flags(),
    packed(1, 0x2e).span(Span::Bytes(8)).only_sets_flags(),
);

// Conversions. In a pair, the element size is that of the float.
pub const VCVT_FROM_I32: Pair =
    Pair(convert(NP, 0x5b, false).dwords(), convert(PF3, 0xe6, false).span(Span::Half));
pub const VCVT_FROM_U32: Pair =
    Pair(convert(PF2, 0x7a, false).evex().dwords(), convert(PF3, 0x7a, false).evex().span(Span::Half));
pub const VCVT_FROM_I64: Pair = Pair(convert(NP, 0x5b, true).evex(), convert(PF3, 0xe6, true).evex());
pub const VCVT_FROM_U64: Pair = Pair(convert(PF2, 0x7a, true).evex(), convert(PF3, 0x7a, true).evex());
pub const VCVTT_TO_I32: Pair = Pair(convert(PF3, 0x5b, false).dwords(), convert(P66, 0xe6, true));
pub const VCVTT_TO_U32: Pair = Pair(convert(NP, 0x78, false).evex().dwords(), convert(NP, 0x78, true).evex());
pub const VCVTPS2DQ: Opcode = convert(P66, 0x5b, false).dwords();
pub const VCVTTPD2QQ: Opcode = convert(P66, 0x7a, true).evex();
pub const VCVTTPD2UQQ: Opcode = convert(P66, 0x78, true).evex();
pub const VCVTPS2PD: Opcode = convert(NP, 0x5a, false).span(Span::Half);
pub const VCVTPD2PS: Opcode = convert(P66, 0x5a, true);
pub const VCVTPH2PS: Opcode = packed(2, 0x13).span(Span::Half);
pub const VCVTPS2PH: Opcode = packed(3, 0x1d).writes(Field::Rm);
/// By the element size of the source.
pub const VCVT_SCALAR: Pair = Pair(float(0x5a).float(4, true), float(0x5a).float(8, true));
pub const VCVTSI2: Pair = Pair(convert(PF3, 0x2a, false), convert(PF2, 0x2a, false));
pub const VCVTUSI2: Pair = Pair(convert(PF3, 0x7b, false).evex(), convert(PF2, 0x7b, false).evex());
pub const VCVTT2SI: Pair = Pair(
    convert(PF3, 0x2c, false).span(Span::Bytes(4)).gives(Class::General),
    convert(PF2, 0x2c, false).span(Span::Bytes(8)).gives(Class::General),
);
pub const VCVTT2USI: Pair = Pair(VCVTT2SI.0.plus(0x4c).evex(), VCVTT2SI.1.plus(0x4c).evex());

// Masks in vector registers.
pub const VPCMPEQ: Pair = Pair(packed(1, 0x76).vex().commutes(), packed(2, 0x29).vex().commutes());
pub const VPCMPGT: Pair = Pair(packed(1, 0x66).vex(), packed(2, 0x37).vex());
pub const VMOVMSK: Pair = Pair::floats(float(0x50).vex().span(Span::None).gives(Class::General));
/// `vpxor` with all ones. It has a name of its own so that the users of a mask can see through it.
pub const VINVERT: Opcode = packed(1, 0xef).vex();

// Masks in their own registers. The operations with two sources have size 32, and the others 16.
pub const VPCMP: Pair = Pair::same(packed(3, 0x1f).evex().gives(Class::Mask));
pub const VPCMPU: Pair = Pair::same(packed(3, 0x1e).evex().gives(Class::Mask));
pub const VPTESTM: Pair = Pair::same(packed(2, 0x27).evex().gives(Class::Mask));
pub const VPTESTNM: Pair = Pair::same(Opcode::vector(PF3, 2, 0x27).evex().gives(Class::Mask));
pub const VPBLENDM: Pair = Pair::same(packed(2, 0x64).evex());
pub const VPMOVM2: Pair = Pair(
    Opcode::vector(PF3, 2, 0x38).evex().span(Span::None),
    Opcode::vector(PF3, 2, 0x38).evex().span(Span::None).w(),
);
pub const KAND: Opcode = mask_op(0x41);
pub const KANDN: Opcode = mask_op(0x42);
pub const KNOT: Opcode = mask_op(0x44);
pub const KOR: Opcode = mask_op(0x45);
pub const KXOR: Opcode = mask_op(0x47);
pub const KZERO: Opcode = KXOR.writes(Field::All);
pub const KONES: Opcode = mask_op(0x46).writes(Field::All);
pub const KUNPCKBW: Opcode = on_bytes(mask_op(0x4b));
pub const KSHIFTRW: Opcode = packed(3, 0x30).vex().w().gives(Class::Mask).span(Span::None);
pub const KMOV: Opcode = mask_op(0x90).span(Span::Bytes(2));
pub const KSTORE: Opcode = mask_op(0x91).stores();
pub const KMOV_IN: Opcode = mask_op(0x92);
pub const KMOV_OUT: Opcode = mask_op(0x93).gives(Class::General);
pub const KORTEST: Opcode = mask_op(0x98).only_sets_flags();

/// The form of an operation on masks that acts on 8 bits and not 16.
pub const fn on_bytes(opcode: Opcode) -> Opcode {
    Opcode { prefix: P66, ..opcode }
}
