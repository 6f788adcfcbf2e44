//! What the driver sees before a case's source. The oracle knows these names without reading this text.

use crate::case::Addressing;
use crate::setting::Setting;

pub const SAMPLERS: [(&str, Addressing, &str); 3] = [
    ("plain_sampler", Addressing::Undefined, "CLK_ADDRESS_NONE"),
    ("edge_sampler", Addressing::Edge, "CLK_ADDRESS_CLAMP_TO_EDGE"),
    ("border_sampler", Addressing::Border, "CLK_ADDRESS_CLAMP"),
];

const COMMON: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
float contracted(float a, float b, float c) { return a * b + c; }
#pragma OPENCL FP_CONTRACT OFF
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define COARSE(function, x) (rint(function(x) * 64) + 0)
int never(void) { return 0; }
";

/// The driver guesses the length of a launch before it finds that these loops never run.
const LONG_LOOPS: &str = "for (int a = 0; a < never(); a++) for (int b = 0; b < a; b++) for (int c = 0; c < b; c++) \
    { spare[a] += b * c; spare[b] += a * c; spare[c] += a * b; spare[a + b] += c; spare[b + c] += a; }";

pub fn complete(source: &str, setting: &Setting) -> String {
    let mut text = String::from(COMMON);
    for (name, _, mode) in SAMPLERS.into_iter().filter(|(name, ..)| source.contains(name)) {
        text += &format!(
            "constant sampler_t {name} = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST | {mode};\n"
        );
    }
    let (mut warm_up, mut ballast) = (String::from(if setting.hot { LONG_LOOPS } else { "" }), "");
    if setting.calls {
        // Dead code that uses up the budget for inlining.
        text += "uint bulk0(uint x) { return x * x + 1; }\n";
        for level in 1..=6 {
            let inner = format!("bulk{}(", level - 1).repeat(4);
            text += &format!(
                "__attribute__((always_inline)) uint bulk{level}(uint x) {{ return {inner}x)))); }}\n"
            );
        }
        warm_up += " bulk6(bulk6(bulk6(get_global_id(0))))";
        ballast = "if (never()) h = bulk6(h)";
    }
    format!("{text}#define WARM_UP {warm_up}\n#define BALLAST {ballast}\n{source}")
}
