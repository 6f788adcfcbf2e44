use gantry_ir::{parse, verify};

const WORK_ITEM: &str = r#"internal variable "table" constant size 16 align 8 bytes 01ff address 8 g0 -4  ; g0
kernel "k" f0("out": global restrict, "v": f32, "s": aggregate 12 4, "i": image2d readonly) size 4 1 1 uniform

; f0
export function "k" {
    slot "a" size 16 align 4  ; s0
b0(v0: ptr, v1: f32, v2: ptr, v3: i64):
    v4: i64 = globalid.1
    v5 = call.f1 v1  ; helper
    v6: f32 = result.0 v5
    v7: f32 = subgroup.reduce.fadd.4 v6, -0.0:f32
    v8: f32 = muladd v7, 1e-7:f32, 0x7fc00001:f32
    v9: bool = ult v4, -3:i64
    branch v9, b1(v8), b1(undef:f32)
b1(v10: f32) cold nounroll:
    v11: ptr = address.s0
    store.volatile.private.align4 v11, v10
    v13: i32 = atomic.umax.global v0, 0x12345678:i32
    barrier
    return
}

; f1
import function "helper" cold returns (f32) {
b0(v0: f32):
}
"#;

const WORK_GROUP: &str = r#"
; f0
export function "k" {
b0(v0: ptr):
    v1: i32x8 = laneindex
    v2: boolx8 = slt v1, 3:i32x8
    v3: f32x8 = gather.masked.global.align4.scale4 v0, v1, v2
    v4: f32x8 = zip.high v3, v3
    store.masked.global.align4 v0, v4, v2
    return
}
"#;

#[test]
fn printing_undoes_parsing() {
    for text in [WORK_ITEM, WORK_GROUP] {
        let module = parse::module(text).unwrap();
        verify::module(&module).unwrap();
        assert_eq!(module.to_string(), text);
    }
}

#[test]
fn an_error_names_its_line() {
    let error = parse::module("function f {\nb0:\n  x: i32 = add y, 1:i32\n}").unwrap_err();
    assert!(error.to_string().starts_with("line 3: y is not defined"), "{error}");
}

#[test]
fn a_text_cut_short_never_panics() {
    let refused = (0..WORK_ITEM.len()).filter(|&end| parse::module(&WORK_ITEM[..end]).is_err()).count();
    assert!(refused > WORK_ITEM.len() / 2);
}
