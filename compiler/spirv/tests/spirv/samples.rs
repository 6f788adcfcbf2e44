//! Modules that must be accepted, with their results.

use crate::harness::{Sample, module, run, translate};
use gantry_ir::{ImageAccess, ImageShape, Linkage, Op, ParamKind, Scalar, Space};

macro_rules! samples {
    ($($name:ident: $outside:literal, $body:literal => $expected:expr;)*) => {
        pub const ALL: &[Sample] = &[$(Sample { outside: $outside, body: $body, expected: &$expected }),*];
        $(#[test] fn $name() { check(&Sample { outside: $outside, body: $body, expected: &$expected }) })*
    };
}

fn check(sample: &Sample) {
    let module = translate(&module(sample.outside, sample.body), &[]).unwrap();
    assert_eq!(run(module, sample.expected.len()), sample.expected);
}

samples! {
    a_modulus_has_the_sign_of_the_divisor: "",
        "%x = ISub %int %id %2; %a = SMod %int %x %-7; %b = SRem %int %x %-7; %c = IMul %int %a %7
        %result = IAdd %int %c %b" => [-16, -8, 0, -41, -33];
    so_does_that_of_floats: "",
        "%f = ConvertUToF %float %id; %x = FAdd %float %f %-7.5; %m = FMod %float %x %2.5; %t = FAdd %float %m %m
        %result = ConvertFToS %int %t" => [0, 2, 4, 1];
    unordered_comparisons_hold_for_nan: "%nan = Constant %float 2143289344",
        "%first = IEqual %bool %id %0; %f = ConvertUToF %float %id; %x = Select %float %first %nan %f
        %less = FUnordLessThan %bool %x %2.5; %differs = FOrdNotEqual %bool %x %2.5
        %a = Select %int %less %1 %0; %b = Select %int %differs %2 %0; %result = BitwiseOr %int %a %b" => [1, 3, 3, 2];
    conversions_round_and_saturate_as_decorated:
        "Decorate %down Deco.FPRoundingMode 3; Decorate %byte Deco.SaturatedConversion; %big = Constant %float 100.0",
        "%f = ConvertSToF %float %id; %x = FMul %float %f %big; %byte = ConvertFToU %char %x; %wide = UConvert %int %byte
        %down = ConvertFToS %int %-7.5; %result = IAdd %int %wide %down" => [-8, 92, 192, 247];
    halves_round_after_each_operation: "%2048 = Constant %half 26624",
        "%h = ConvertUToF %half %id; %sum = FAdd %half %2048 %h; %negated = FNegate %half %sum
        %result = ConvertFToS %int %negated" => [-2048, -2048, -2050, -2052];
    bit_casts_regroup_components: "",
        "%v = CompositeConstruct %int2 %7 %id; %whole = Bitcast %long %v; %twice = ShiftLeftLogical %long %whole %1
        %back = Bitcast %int2 %twice; %high = CompositeExtract %int %back 1; %bytes = Bitcast %char4 %high
        %moved = VectorShuffle %char4 %bytes %bytes 1 4 2 3; %result = Bitcast %int %moved" => [0, 512, 1024];
    components_are_chosen_at_run_time: "%v = ConstantComposite %int4 %0 %1 %2 %3",
        "%w = VectorInsertDynamic %int4 %v %-7 %id; %result = VectorExtractDynamic %int %w %2" => [2, 2, -7, 2];
    extended_arithmetic_gives_both_halves: "%-2 = Constant %int -2",
        "%sum = IAddCarry %pair %-2 %id; %carry = CompositeExtract %int %sum 1
        %product = SMulExtended %pair %-7 %id; %high = CompositeExtract %int %product 1
        %result = ISub %int %carry %high" => [0, 1, 2];
    packed_dot_products_follow_their_signs: "%bytes = Constant %int 65282",
        "%a = SDot %int %bytes %bytes 0; %b = SUDotAccSat %int %bytes %bytes %id 0; %result = IAdd %int %a %b" => [-246, -245];
    standard_instructions_choose_a_sign: "",
        "%a = ExtInst %int %std Std.s_max %id %-7; %b = ExtInst %int %std Std.u_min %id %-7
        %c = ExtInst %int %std Std.s_abs %-7; %d = IAdd %int %a %b; %result = IAdd %int %c %d" => [7, 9];
    halves_are_stored_with_a_rounding_mode:
        "%half_pointer = TypePointer Class.Function %half; %first = Constant %long 0 0; %odd = Constant %float 2049.0",
        "%h = Variable %half_pointer Class.Function; %stored = ExtInst %void %std Std.vstore_half_r %odd %first %h 2
        %f = ExtInst %float %std Std.vload_half %first %h; %result = ConvertFToS %int %f" => [2050];
    phis_swap_at_once: "",
        "Branch %head
        %head = Label; %a = Phi %int %1 %entry %b %head; %b = Phi %int %2 %entry %a %head
        %n = Phi %int %0 %entry %next %head; %next = IAdd %int %n %1; %more = ULessThan %bool %n %id
        BranchConditional %more %head %done
        %done = Label; %result = CopyObject %int %a" => [1, 2, 1];
    so_do_phis_of_structs: "%x = ConstantComposite %pair %0 %1; %y = ConstantComposite %pair %0 %2",
        "Branch %head
        %head = Label; %a = Phi %pair %x %entry %b %head; %b = Phi %pair %y %entry %a %head
        %n = Phi %int %0 %entry %next %head; %next = IAdd %int %n %1; %more = ULessThan %bool %n %id
        BranchConditional %more %head %done
        %done = Label; %result = CompositeExtract %int %a 1" => [1, 2, 1];
    a_loop_may_have_two_entries_and_blocks_any_order: "",
        "Switch %long_id %done 0 0 %odd 1 0 %even
        %dead = Label; Branch %odd
        %odd = Label; %a = Phi %int %1 %entry %doubled %even %0 %dead; %raised = IAdd %int %a %1
        %small = ULessThan %bool %raised %7; BranchConditional %small %even %done
        %even = Label; %b = Phi %int %3 %entry %raised %odd; %doubled = IMul %int %b %2; Branch %odd
        %done = Label; %result = Phi %int %raised %odd %-7 %entry" => [11, 7, -7];
    structs_are_passed_and_returned_by_value:
        "%swapper = TypeFunction %pair %pair; %swap = Function %pair 0 %swapper; %p = FunctionParameter %pair; %l = Label
        %p0 = CompositeExtract %int %p 0; %p1 = CompositeExtract %int %p 1; %q = CompositeInsert %pair %p0 %p 1
        %r = CompositeInsert %pair %p1 %q 0; ReturnValue %r; FunctionEnd",
        "%s = CompositeConstruct %pair %id %7; %t = FunctionCall %pair %swap %s; %first = IEqual %bool %id %0
        %u = Select %pair %first %s %t; %result = CompositeExtract %int %u 1" => [7, 1, 2];
    a_callee_changes_only_its_copy:
        "Decorate %p Deco.FuncParamAttr Attr.ByVal; %taker = TypeFunction %void %private
        %spoil = Function %void 0 %taker; %p = FunctionParameter %private; %l = Label; Store %p %0; Return; FunctionEnd",
        "%v = Variable %private Class.Function %7; %call = FunctionCall %void %spoil %v; %result = Load %int %v" => [7];
    packed_structs_have_no_padding:
        "%group = DecorationGroup; Decorate %group Deco.CPacked; GroupDecorate %group %tight
        %tight = TypeStruct %char %int; %loose = TypeStruct %char %int; %c = Constant %char 1
        %value = ConstantComposite %loose %c %7; %pointer = TypePointer Class.Function %tight",
        "%v = Variable %pointer Class.Function; %copy = CopyLogical %tight %value; Store %v %copy
        %start = Bitcast %private %v; %result = Load %int %start 2 1" => [0x701];
    long_copies_are_loops:
        "%length = Constant %int 300; %last = Constant %int 299; %array = TypeArray %int %length; %zeros = ConstantNull %array
        %pointer = TypePointer Class.Function %array; %size = Constant %long 1200 0",
        "%a = Variable %pointer Class.Function %zeros; %b = Variable %pointer Class.Function
        %from = AccessChain %private %a %last; Store %from %id; CopyMemorySized %b %a %size 2 4
        %to = AccessChain %private %b %last; %result = Load %int %to" => [0, 1];
    initialisers_hold_addresses:
        "%table_type = TypeArray %int %3; %values = ConstantComposite %table_type %1 %7 %-7
        %table_pointer = TypePointer Class.UniformConstant %table_type; %entry_pointer = TypePointer Class.UniformConstant %int
        %table = Variable %table_pointer Class.UniformConstant %values
        %second = SpecConstantOp %entry_pointer Op.InBoundsPtrAccessChain %table %0 %1
        %holder_pointer = TypePointer Class.CrossWorkgroup %entry_pointer; %holder = Variable %holder_pointer Class.CrossWorkgroup %second",
        "%start = Load %entry_pointer %holder; %at = PtrAccessChain %entry_pointer %start %id; %result = Load %int %at" => [7, -7];
    structs_may_point_to_themselves:
        "TypeForwardPointer %link Class.Function; %node = TypeStruct %int %link; %link = TypePointer Class.Function %node",
        "%n = Variable %link Class.Function; %v = CompositeConstruct %node %id %n; Store %n %v; %w = Load %node %n
        %next = CompositeExtract %link %w 1; %field = AccessChain %private %next %0; %result = Load %int %field" => [0, 1];
    generic_pointers_know_their_space: "%generic = TypePointer Class.Generic %int; %null = ConstantNull %global",
        "%v = Variable %private Class.Function; %a = PtrCastToGeneric %generic %v; %b = PtrCastToGeneric %generic %out
        %first = IEqual %bool %id %0; %p = Select %generic %first %a %b
        %back = GenericCastToPtrExplicit %global %p Class.CrossWorkgroup; %failed = PtrEqual %bool %back %null
        %result = Select %int %failed %0 %1" => [0, 1];
    a_built_in_variable_has_an_address: "%component = TypePointer Class.Input %long",
        "%x = AccessChain %component %ids %0; %again = Load %long %x; %result = UConvert %int %again" => [0, 1, 2];
    atomics_and_barriers_count_in_local_memory:
        "%local = TypePointer Class.Workgroup %int; %count = Variable %local Class.Workgroup",
        "AtomicStore %count %2 %0 %-7; ControlBarrier %2 %2 %0; %old = AtomicSMax %int %count %2 %0 %id; ControlBarrier %2 %1 %2
        %found = AtomicCompareExchange %int %count %2 %0 %0 %7 %2; ControlBarrier %2 %2 %0
        %result = AtomicLoad %int %count %2 %0" => [7, 7, 7];
    a_struct_of_undefined_members_is_no_initialiser:
        "%any = Undef %int; %both = ConstantComposite %pair %any %any; %local = TypePointer Class.Workgroup %pair
        %shared = Variable %local Class.Workgroup %both",
        "%new = CompositeConstruct %pair %1 %7; Store %shared %new; %old = Load %pair %shared
        %result = CompositeExtract %int %old 1" => [7];
    groups_scan_and_broadcast: "",
        "%sum = GroupIAdd %int %2 Group.InclusiveScan %id; %third = GroupBroadcast %int %2 %sum %2
        %result = IAdd %int %sum %third" => [3, 4, 6, 9];
    sub_groups_vote_and_shuffle: "",
        "%late = UGreaterThan %bool %id %1; %votes = GroupNonUniformBallot %int4 %3 %late
        %bits = CompositeExtract %int %votes 0; %any = GroupNonUniformLogicalOr %bool %3 Group.ClusteredReduce %late %2
        %other = GroupNonUniformShuffleXor %int %3 %id %1; %result = Select %int %any %bits %other" => [1, 0, 12, 12];
    imported_built_ins_take_the_signs_in_their_names:
        "Decorate %signed Deco.LinkageAttributes \"_Z3maxii\" Link.Import; %binary = TypeFunction %int %int %int
        Decorate %unsigned Deco.LinkageAttributes \"_Z3maxjj\" Link.Import
        Decorate %mixed Deco.LinkageAttributes \"_Z3dotDv4_hDv4_c\" Link.Import; %dot = TypeFunction %int %char4 %char4
        %signed = Function %int 0 %binary; %p = FunctionParameter %int; %q = FunctionParameter %int; FunctionEnd
        %unsigned = Function %int 0 %binary; %r = FunctionParameter %int; %s = FunctionParameter %int; FunctionEnd
        %mixed = Function %int 0 %dot; %t = FunctionParameter %char4; %u = FunctionParameter %char4; FunctionEnd",
        "%a = FunctionCall %int %signed %id %-7; %b = FunctionCall %int %unsigned %id %-7; %v = Bitcast %char4 %-7
        %w = Bitcast %char4 %1; %c = FunctionCall %int %mixed %v %w; %d = IAdd %int %a %b
        %result = IAdd %int %c %d" => [242, 243];
    imported_atomics_and_barriers_count:
        "Decorate %inc Deco.LinkageAttributes \"_Z10atomic_incPU3AS3Vj\" Link.Import
        Decorate %wait Deco.LinkageAttributes \"_Z7barrierj\" Link.Import; %waiter = TypeFunction %void %int
        %local = TypePointer Class.Workgroup %int; %count = Variable %local Class.Workgroup; %counter = TypeFunction %int %local
        %inc = Function %int 0 %counter; %p = FunctionParameter %local; FunctionEnd
        %wait = Function %void 0 %waiter; %q = FunctionParameter %int; FunctionEnd",
        "Store %count %7; %a = FunctionCall %void %wait %1; %old = FunctionCall %int %inc %count
        %b = FunctionCall %void %wait %1; %result = Load %int %count" => [10, 10, 10];
    imported_functions_of_generic_pointers_know_their_space:
        "Decorate %fence Deco.LinkageAttributes \"_Z9get_fencePU3AS4v\" Link.Import
        Decorate %cast Deco.LinkageAttributes \"__to_global\" Link.Import; %null = ConstantNull %global
        %generic = TypePointer Class.Generic %int; %local = TypePointer Class.Workgroup %int; %v = Variable %local Class.Workgroup
        %asker = TypeFunction %int %generic; %caster = TypeFunction %global %generic
        %fence = Function %int 0 %asker; %q = FunctionParameter %generic; FunctionEnd
        %cast = Function %global 0 %caster; %r = FunctionParameter %generic; FunctionEnd",
        "%a = PtrCastToGeneric %generic %v; %b = PtrCastToGeneric %generic %out; %first = IEqual %bool %id %0
        %p = Select %generic %first %a %b; %flag = FunctionCall %int %fence %p; %back = FunctionCall %global %cast %p
        %failed = PtrEqual %bool %back %null; %extra = Select %int %failed %0 %7; %result = IAdd %int %flag %extra" => [1, 9];
    an_alignment_of_128_may_be_sign_extended: "Decorate %v Deco.Alignment -128; %127 = Constant %int 127",
        "%u = Variable %private Class.Function %7; %v = Variable %private Class.Function %7; %bits = ConvertPtrToU %int %v
        %result = BitwiseAnd %int %bits %127" => [0];
}

#[test]
fn specialisation_reaches_derived_constants_and_lengths() {
    let outside = "Decorate %n Deco.SpecId 5; Decorate %flag Deco.SpecId 9
        %n = SpecConstant %short 2; %flag = SpecConstantTrue %bool; %wide = SpecConstantOp %int Op.SConvert %n
        %product = SpecConstantOp %int Op.IMul %wide %7; %length = SpecConstantOp %int Op.Select %flag %product %1
        %array = TypeArray %int %length; %pointer = TypePointer Class.Function %array";
    let bytes = module(outside, "%v = Variable %pointer Class.Function; %result = SizeOf %int %v");
    assert_eq!(gantry_spirv::specialisation_constants(&bytes), Ok(vec![(5, 2), (9, 1)]));
    for (constants, size) in [(&[][..], 56), (&[(5, 1), (5, 3)], 84), (&[(9, 0)], 4)] {
        assert_eq!(run(translate(&bytes, constants).unwrap(), 1), [size]);
    }
}

#[test]
fn an_import_that_is_no_built_in_is_left_for_the_linker() {
    let cases =
        [("_Z3clzi", "int"), ("_Z3clzl", "int"), ("_Z3clzi", "long"), ("_Z3owni", "int"), ("clz", "int")];
    let linkages = cases.map(|(symbol, result)| {
        let outside = format!(
            "Decorate %f Deco.LinkageAttributes \"{symbol}\" Link.Import; %type = TypeFunction %{result} %int
            %f = Function %{result} 0 %type; %p = FunctionParameter %int; FunctionEnd"
        );
        let body = format!("%x = FunctionCall %{result} %f %id; %result = CopyObject %int %0");
        let module = translate(&module(&outside, &body), &[]).unwrap();
        module.functions.values().find(|function| function.name == symbol).unwrap().linkage
    });
    assert_eq!(linkages, [Linkage::Weak, Linkage::Import, Linkage::Import, Linkage::Import, Linkage::Import]);
}

#[test]
fn only_a_relaxed_atomic_looks_first() {
    for (semantics, looks) in [("%0", true), ("%2", false), ("%id", false)] {
        let body = format!("%result = AtomicSMax %int %out %1 {semantics} %-7");
        let module = translate(&module("", &body), &[]).unwrap();
        let mut values = module.functions.values().flat_map(|function| function.values.values());
        assert_eq!(values.any(|value| matches!(value.op, Op::Load { .. })), looks);
        assert_eq!(run(module, 1), [0]);
    }
}

#[test]
fn either_byte_order_is_read() {
    let mut bytes = module("", "%result = IAdd %int %id %7");
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    assert_eq!(run(translate(&bytes, &[]).unwrap(), 2), [7, 8]);
}

#[test]
fn contraction_can_be_turned_off() {
    let body = "%f = ConvertUToF %float %id; %p = FMul %float %f %f; %s = FSub %float %2.5 %p; %result = ConvertFToS %int %s";
    for (outside, fuses) in [("", true), ("ExecutionMode %test Mode.ContractionOff", false)] {
        let module = translate(&module(outside, body), &[]).unwrap();
        let mut values = module.functions.values().flat_map(|function| function.values.values());
        assert_eq!(values.any(|value| matches!(value.op, Op::MulAdd(..))), fuses);
        assert_eq!(run(module, 3), [2, 1, -1]);
    }
}

#[test]
fn kernels_describe_their_parameters() {
    let outside =
        "EntryPoint 6 %other \"other\"; ExecutionMode %other Mode.LocalSize 8 2 1; Name %a \"input\"
        Decorate %a Deco.FuncParamAttr Attr.NoAlias; Decorate %a Deco.FuncParamAttr Attr.NoWrite
        Decorate %b Deco.FuncParamAttr Attr.ByVal; %spelling = String \"kernel_arg_type.test.uint*,\"
        %copy = TypePointer Class.Function %pair; %image = TypeImage %void 1 0 1 0 0 0 1
        %signature = TypeFunction %void %global %copy %long3 %image; %other = Function %void 0 %signature
        %a = FunctionParameter %global; %b = FunctionParameter %copy; %c = FunctionParameter %long3
        %d = FunctionParameter %image; %l = Label; Return; FunctionEnd";
    let kernels = translate(&module(outside, "%result = CopyObject %int %0"), &[]).unwrap().kernels;
    let described = kernels[1].params.iter().map(|param| (param.type_name.as_str(), param.kind, param.size));
    let expected = [
        ("int*", ParamKind::Pointer(Space::Global), 8),
        ("struct", ParamKind::Aggregate, 8),
        ("long3", ParamKind::Number { scalar: Scalar::I64, components: 3 }, 32),
        ("image2d_array_t", ParamKind::Image(ImageShape::Image2dArray, ImageAccess::WriteOnly), 8),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
    let first = &kernels[1].params[0];
    assert_eq!(
        (first.name.as_str(), first.is_const, first.is_restrict, first.is_volatile),
        ("input", true, true, false)
    );
    assert_eq!(kernels[1].required_group_size, Some([8, 2, 1]));
    assert_eq!(kernels[0].params[0].type_name, "uint*");
}
