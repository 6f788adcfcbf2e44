//! Checks the encoder and the table against `iced-x86`'s decoder.

use super::opcode::{Encoding, Span};
use super::table::*;
use super::*;
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, OpKind, Register};

fn decode(inst: Inst<u8>) -> (Instruction, String) {
    let mut out = Assembler::default();
    out.put(inst);
    let decoded = Decoder::new(64, &out.code, DecoderOptions::NONE).decode();
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_use_pseudo_ops(false);
    let mut text = String::new();
    formatter.format(&decoded, &mut text);
    assert!(
        !decoded.is_invalid() && decoded.len() == out.code.len(),
        "{inst:?} is {text}: {:02x?}",
        out.code
    );
    (decoded, text)
}

/// Each row: the opcodes, their operands in Intel's order, and their mnemonics.
///
/// `d` is the result, `r`, `v` and `m` are the fields `reg`, `vvvv` and `rm`, and `i` is a byte.
fn rows() -> Vec<(Vec<Opcode>, &'static str, &'static str)> {
    let both = |pairs: &[Pair]| pairs.iter().flat_map(|pair| [pair.of(4), pair.of(8)]).collect::<Vec<_>>();
    let forms = |opcode: Opcode| {
        [(4, false), (8, false), (4, true), (8, true)]
            .map(|(bytes, scalar)| opcode.float(bytes, scalar))
            .to_vec()
    };
    vec![
        (vec![MOV, ADD, OR, AND, SUB, XOR, IMUL], "dm", "mov add or and sub xor imul"),
        (
            vec![MOVZX_BYTE, MOVZX_WORD, MOVSX_BYTE, MOVSX_WORD, MOVSXD],
            "dm",
            "movzx movzx movsx movsx movsxd",
        ),
        (vec![POPCNT, TZCNT, LZCNT, BLSR, cmov(Condition::LESS)], "dm", "popcnt tzcnt lzcnt blsr cmovl"),
        (vec![STORE, TEST, ADD.in_memory(), CMPXCHG], "mr", "mov test add cmpxchg"),
        (vec![MUL_WIDE, IMUL_WIDE, DIV, IDIV], "m", "mul imul div idiv"),
        (vec![SHL, SHR, SAR], "di", "shl shr sar"),
        (vec![SHLX, SHRX, SARX], "dmv", "shlx shrx sarx"),
        (vec![ANDN], "dvm", "andn"),
        (vec![RORX], "dmi", "rorx"),
        (both(&[VMOVU, VBROADCAST, VPABS]), "dm", "vmovups vmovupd vpbroadcastd vpbroadcastq vpabsd vpabsq"),
        (both(&[VSTORE]), "mr", "vmovups vmovupd"),
        (vec![VPMOVDB_STORE, VPMOVDW_STORE], "mr", "vpmovdb vpmovdw"),
        (vec![VPMOVDW, VPMOVQD], "dr", "vpmovdw vpmovqd"),
        (vec![VPMOVZXBD, VPMOVZXWD, VPMOVZXDQ], "dm", "vpmovzxbd vpmovzxwd vpmovzxdq"),
        (vec![VPMOVSXBD, VPMOVSXWD, VPMOVSXDQ], "dm", "vpmovsxbd vpmovsxwd vpmovsxdq"),
        (both(&[VPADD, VPSUB, VPMULL]), "dvm", "vpaddd vpaddq vpsubd vpsubq vpmulld vpmullq"),
        (both(&[VPAND, VPANDN, VPOR, VPXOR]), "dvm", "vpand vpand vpandn vpandn vpor vpor vpxor vpxor"),
        (both(&[VPMINS, VPMAXU]), "dvm", "vpminsd vpminsq vpmaxud vpmaxuq"),
        (both(&[VPSLLV, VPSRAV, VPROLV]), "dvm", "vpsllvd vpsllvq vpsravd vpsravq vprolvd vprolvq"),
        (both(&[VPSLL, VPSRA, VPROL]), "dmi", "vpslld vpsllq vpsrad vpsraq vprold vprolq"),
        (DENSE_MINU.into_iter().chain(DENSE_MAXS).collect(), "dvm", "vpminub vpminuw vpmaxsb vpmaxsw"),
        (vec![VPSRL.of(8).reading_memory()], "dmi", "vpsrlq"),
        (both(&[VPERMT2, VPBLENDM]), "dvm", "vpermt2d vpermt2q vpblendmd vpblendmq"),
        (both(&[VPTERNLOG, VPCMP, VPCMPU]), "dvmi", "vpternlogd vpternlogq vpcmpd vpcmpq vpcmpud vpcmpuq"),
        (both(&[VPTESTM, VPTESTNM]), "dvm", "vptestmd vptestmq vptestnmd vptestnmq"),
        (both(&[VPCMPEQ, VPCMPGT]), "dvm", "vpcmpeqd vpcmpeqq vpcmpgtd vpcmpgtq"),
        (forms(VADD), "dvm", "vaddps vaddpd vaddss vaddsd"),
        (forms(VFMADD231), "dvm", "vfmadd231ps vfmadd231pd vfmadd231ss vfmadd231sd"),
        (
            forms(VFMADD213.negating(true, false)),
            "dvm",
            "vfnmadd213ps vfnmadd213pd vfnmadd213ss vfnmadd213sd",
        ),
        (forms(VCMP_TO_MASK), "dvmi", "vcmpps vcmppd vcmpss vcmpsd"),
        (both(&[VCVT_FROM_I32, VCVT_FROM_U32]), "dm", "vcvtdq2ps vcvtdq2pd vcvtudq2ps vcvtudq2pd"),
        (both(&[VCVT_FROM_I64, VCVT_FROM_U64]), "dm", "vcvtqq2ps vcvtqq2pd vcvtuqq2ps vcvtuqq2pd"),
        (both(&[VCVTT_TO_I32, VCVTT_TO_U32]), "dm", "vcvttps2dq vcvttpd2dq vcvttps2udq vcvttpd2udq"),
        (vec![VCVTPS2PD, VCVTPD2PS, VCVTPH2PS], "dm", "vcvtps2pd vcvtpd2ps vcvtph2ps"),
    ]
}

fn sizes(opcode: Opcode) -> &'static [u8] {
    match opcode.encoding {
        Encoding::Legacy => &[4, 8],
        Encoding::Vex if opcode.class == Class::General => &[4, 8],
        Encoding::Vex => &[16, 32],
        _ if opcode.span == Span::Bytes(opcode.element) && opcode != VBROADCAST.of(opcode.element) => &[16],
        _ => &[16, 32, 64],
    }
}

fn number(register: Register) -> Option<u8> {
    use Register::*;
    let firsts = [K0, ZMM0, YMM0, XMM0, RAX, EAX, AX];
    let first = firsts.into_iter().find(|&first| first <= register);
    // The byte registers count ah to bh too.
    let byte = || (register != None).then(|| register as u8 - AL as u8 - if register > BH { 4 } else { 0 });
    first.map(|first| register as u8 - first as u8).or_else(byte)
}

#[test]
fn every_field_decodes_to_what_was_asked() {
    let mut source = fastrand::Rng::with_seed(1);
    let mut random = |limit: u32| source.u32(..limit);
    for (opcodes, operands, mnemonics) in rows() {
        assert_eq!(opcodes.len(), mnemonics.split(' ').count(), "{mnemonics}");
        for (opcode, mnemonic) in opcodes.into_iter().zip(mnemonics.split(' ')) {
            for &size in sizes(opcode).iter().cycle().take(60) {
                let count = if matches!(opcode.encoding, Encoding::Legacy | Encoding::Vex) { 16 } else { 32 };
                let mut inst = Inst::new(opcode, size);
                let mut expected = Vec::new();
                for field in operands.chars() {
                    let register =
                        random(if field == 'd' && opcode.class == Class::Mask { 8 } else { count }) as u8;
                    let memory = Memory {
                        index: Some(random(16) as u8).filter(|&index| index != RSP && index % 3 != 0),
                        displacement: (random(300) as i32 - 150) * [0, 1, 4, 16, 64][random(5) as usize],
                        ..Memory::at(random(16) as u8)
                    };
                    inst = match field {
                        'd' => inst.result(register),
                        'r' => inst.reg(register),
                        'v' => inst.vvvv(register),
                        'm' if opcode.takes_memory() && random(2) == 0 => inst.rm(memory),
                        'm' => inst.rm(register),
                        _ => inst.byte(7),
                    };
                    expected.extend((field != 'i').then_some(if field == 'm' {
                        inst.rm
                    } else {
                        register.into()
                    }));
                }
                let (decoded, text) = decode(inst);
                let actual = (0..decoded.op_count()).filter_map(|operand| match decoded.op_kind(operand) {
                    OpKind::Register => number(decoded.op_register(operand)).map(Rm::Register),
                    OpKind::Memory => Some(Rm::Memory(Memory {
                        index: number(decoded.memory_index()),
                        displacement: decoded.memory_displacement64() as i32,
                        ..Memory::at(number(decoded.memory_base())?)
                    })),
                    _ => None,
                });
                assert!(text.starts_with(mnemonic), "{text} is not {mnemonic}");
                assert_eq!(actual.collect::<Vec<_>>(), expected, "{text}");
            }
        }
    }
}

#[test]
fn masks_broadcasts_and_odd_forms() {
    let add = Inst::new(VADD.float(4, false), 64).result(17).vvvv(2);
    let gather = Inst::new(VGATHER[0].of(8), 64).reg(1).rm(Memory::at(13).indexed(20, 8).offset(16)).mask(3);
    let cases = [
        (add.rm(3).mask(5), "vaddps zmm17{k5}{z},zmm2,zmm3"),
        (add.rm(3).mask(5).tied(17), "vaddps zmm17{k5},zmm2,zmm3"),
        (add.rm(Memory::frame(8).broadcast()), "vaddps zmm17,zmm2,[rsp+8]{1to16}"),
        (Inst::new(VPBLENDM.of(8), 32).result(1).vvvv(2).rm(3).mask(1), "vpblendmq ymm1{k1},ymm2,ymm3"),
        (Inst::new(VBLENDV.of(4), 32).result(1).vvvv(2).rm(3).mask(12), "vblendvps ymm1,ymm2,ymm3,ymm12"),
        (gather, "vpgatherdq zmm1,k3,[r13+ymm20*8+10h]"),
        (Inst::new(VZERO, 16).result(20), "vxorps xmm20,xmm20,xmm20"),
        (Inst::new(KUNPCKBW, 32).result(1).vvvv(2).rm(3), "kunpckbw k1,k2,k3"),
        (Inst::new(set(Condition::BELOW), 1).result(RSI), "setb sil"),
        (Inst::new(PREFETCH, 4).rm(Memory::at(9).offset(64)), "prefetcht0 [r9+40h]"),
        (Inst::new(PREFETCHW, 4).rm(Memory::at(9).offset(64)), "prefetchw [r9+40h]"),
        (Inst::new(STORE, 2).reg(9).rm(Memory::at(5)), "mov [rbp],r9w"),
        (Inst::with_constant(CMP, 8, -128).rm(RDI), "cmp rdi,0FFFFFFFFFFFFFF80h"),
        (Inst::with_constant(IMUL, 4, 1000).result(RAX).rm(R11), "imul eax,r11d,3E8h"),
        (Inst::new(XADD.locked(true), 4).result(RCX).rm(Memory::at(12)), "lock xadd [r12],ecx"),
    ];
    for (inst, expected) in cases {
        assert_eq!(decode(inst).1, expected);
    }
}

#[test]
fn exchanging_operands_keeps_the_meaning() {
    let evaluate = |inst: Inst<u8>| {
        let (Some(a), Some(b), Rm::Register(c)) = (inst.tied, inst.vvvv, inst.rm) else { panic!("{inst:?}") };
        match (inst.opcode.byte, inst.immediate) {
            (_, Immediate::Byte(table)) => apply_table(table, [a, b, c]),
            (0x98, _) => a * c + b,
            (0xa8, _) => b * a + c,
            _ => b * c + a,
        }
    };
    let ternary = Inst::new(VPTERNLOG.of(4), 64).tied(0xf0).vvvv(0xcc).rm(0xaa).byte(0xd2);
    for mut inst in [Inst::new(VFMADD231, 32).tied(2).vvvv(3).rm(5), ternary] {
        let meaning = evaluate(inst);
        for step in 0..6 {
            if step % 2 == 0 {
                inst.swap_tied()
            } else {
                inst.swap_untied()
            }
            assert_eq!(evaluate(inst), meaning, "{inst:?}");
        }
    }
}
