//! What the vendor and model of an x86-64 CPU say about the cost of its instructions.

use std::arch::x86_64::__cpuid;
use std::sync::OnceLock;

const HASWELL: [u32; 4] = [0x3c, 0x3f, 0x45, 0x46];
const ZEN_3_FAMILY: u32 = 0x19;
/// The microcode against Downfall makes gathers many times slower, and only the kernel can tell whether it is on.
const DOWNFALL: &str = "/sys/devices/system/cpu/vulnerabilities/gather_data_sampling";

#[derive(Clone, Copy)]
pub struct Model {
    pub is_intel: bool,
    pub has_fast_gather: bool,
}

/// It is asked once, since `cpuid` traps in a virtual machine.
pub fn host() -> Model {
    static HOST: OnceLock<Model> = OnceLock::new();
    *HOST.get_or_init(|| {
        let is_intel = __cpuid(0).ebx.to_le_bytes() == *b"Genu";
        Model::new(is_intel, __cpuid(1).eax, &std::fs::read_to_string(DOWNFALL).unwrap_or_default())
    })
}

impl Model {
    fn new(is_intel: bool, signature: u32, downfall: &str) -> Self {
        let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        let model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
        let is_haswell = family == 6 && HASWELL.contains(&model);
        // A guest that cannot know is likely to be on a mitigated host.
        let is_mitigated = downfall.starts_with("Mitigation") || downfall.starts_with("Unknown");
        let has_fast_gather = if is_intel { !is_haswell && !is_mitigated } else { family >= ZEN_3_FAMILY };
        Self { is_intel, has_fast_gather }
    }
}

#[cfg(test)]
mod tests {
    use super::Model;

    #[test]
    fn signatures_give_the_costs_of_their_cpus() {
        let gathers =
            |is_intel, signature, downfall| Model::new(is_intel, signature, downfall).has_fast_gather;
        assert!(!gathers(true, 0x0003_06c3, "Not affected"), "Haswell");
        assert!(gathers(true, 0x0005_0654, "Vulnerable"), "Skylake");
        assert!(!gathers(true, 0x0006_06a6, "Mitigation: Microcode"), "Ice Lake");
        assert!(!gathers(false, 0x0083_0f10, ""), "Zen 2");
        assert!(gathers(false, 0x00a0_0f11, "Not affected"), "Zen 3");
    }
}
