//! Modules that are malformed or unsupported.

use crate::harness::{module, translate};
use crate::samples;

#[test]
fn an_error_names_the_instruction() {
    let cases = [
        ("Capability Cap.Shader", "", "OpCapability", "Shader is not supported"),
        ("Extension \"SPV_X\"", "", "OpExtension", "'SPV_X' is not supported"),
        ("MemoryModel 1 2", "", "OpMemoryModel", "Physical32"),
        ("%pipe = TypePipe 0", "", "OpTypePipe", "not supported"),
        ("%odd = TypeInt 24 0", "", "OpTypeInt", "24 bits"),
        ("%7 = Constant %int 8", "", "OpConstant", "defined twice"),
        ("%n = Constant %long 0 65536; %huge = TypeArray %int %n", "", "OpTypeArray", "larger than"),
        ("ExecutionMode %test Mode.SubgroupSize 12", "", "OpExecutionMode", "not 12"),
        ("ExecutionMode %test Mode.Initializer", "", "OpEntryPoint", "cannot have parameters"),
        (
            "Capability Cap.Pipes; Capability 99999; Capability Cap.Pipes; Extension \"SPV_X\"",
            "",
            "OpCapability",
            ": the capability Pipes, the capability 99999 and the extension 'SPV_X' are not supported",
        ),
        (
            "%pairs = TypePointer Class.CrossWorkgroup %pair; %v = Variable %pairs Class.CrossWorkgroup
            %bytes = TypePointer Class.CrossWorkgroup %char; %inside = SpecConstantOp %bytes Op.PtrAccessChain %v %3",
            "",
            "OpSpecConstantOp",
            "lead to 'struct', but its result points to 'char'",
        ),
        ("", "%x = PtrAccessChain %input %out %1", "OpPtrAccessChain", "lead to 'int'"),
        ("Decorate %v Deco.Alignment -64", "%v = Variable %private Class.Function", "OpVariable", "power of two"),
        ("", "%x = IAdd %int %id %2.5", "OpIAdd", "is 'float', not 'int'"),
        ("", "%x = IAdd %long %id %id", "OpIAdd", "result of type 'long'"),
        ("", "%x = IAdd %int %id", "OpIAdd", "too few operands"),
        ("", "%x = Not %int %later", "OpNot", "not defined"),
        ("", "%x = DPdx %float %2.5", "OpDPdx", "not supported"),
        ("", "%x = CompositeExtract %long %all_ids 3", "OpCompositeExtract", "no member 3"),
        ("", "%x = ExtInst %int %std Std.clz %2.5", "OpExtInst", "'clz' does not take (float)"),
        ("", "Branch %nowhere; %l = Label", "OpBranch", "not a label"),
        ("", "%l = Label", "OpLabel", "does not end"),
        (
            "",
            "BranchConditional %true %a %b; %a = Label; %x = Not %int %id; Branch %b; %b = Label; %y = SNegate %int %x",
            "OpSNegate",
            "without defining",
        ),
    ];
    for (outside, body, instruction, reason) in cases {
        let error =
            translate(&module(outside, &format!("{body}; %result = CopyObject %int %0")), &[]).err().unwrap();
        assert!(error.starts_with(&format!("{instruction} at byte 0x")) && error.contains(reason), "{error}");
    }
}

#[test]
fn a_module_that_is_cut_anywhere_is_refused() {
    let whole = module("", "%result = CopyObject %int %0");
    let before_entry_point = 4 * 16;
    for length in (0..=20).chain(before_entry_point..whole.len()) {
        assert!(translate(&whole[..length], &[]).is_err(), "{length} bytes");
    }
}

/// `translate` checks that what it accepts is well-formed.
#[test]
fn damage_gives_an_error_or_well_formed_ir() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |limit: usize| random.usize(..limit);
    let (mut accepted, mut refused) = (0, 0);
    for sample in samples::ALL {
        let original = module(sample.outside, sample.body);
        for _ in 0..300 {
            let mut damaged = original.clone();
            let word = damaged.len() / 4 - 1 - below(damaged.len() / 8);
            damaged[4 * word] = [below(64), below(256)][below(2)] as u8;
            *if translate(&damaged, &[]).is_ok() { &mut accepted } else { &mut refused } += 1;
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted and {refused} refused");
}
