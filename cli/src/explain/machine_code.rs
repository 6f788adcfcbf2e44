//! Lists machine code.

use gantry_codegen::Object;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};

/// On x86-64 in Intel's syntax, and elsewhere as words.
pub fn list(object: &Object) -> String {
    let lines: Vec<String> = match cfg!(target_arch = "x86_64") {
        true => disassemble(object),
        false => object
            .code
            .as_chunks()
            .0
            .iter()
            .map(|&word| format!("{:08x}", u32::from_le_bytes(word)))
            .collect(),
    };
    lines.join("\n") + "\n"
}

/// Follows the jumps from the entry, so that the constants among the code are left out.
fn disassemble(object: &Object) -> Vec<String> {
    let (mut found, mut pending) = (std::collections::BTreeMap::new(), vec![u64::from(object.entry)]);
    while let Some(start) = pending.pop() {
        let bytes = object.code.get(start as usize..).unwrap_or_default();
        for instruction in Decoder::with_ip(64, bytes, start, DecoderOptions::NONE) {
            if found.insert(instruction.ip(), instruction).is_some() {
                break;
            }
            pending.extend(Some(instruction.near_branch_target()).filter(|&target| target != 0));
            if matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp | Mnemonic::Ud2) {
                break;
            }
        }
    }
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_uppercase_hex(false);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    let line = |(offset, instruction)| {
        let mut text = format!("{offset:#8x}  ");
        formatter.format(&instruction, &mut text);
        text
    };
    found.into_iter().map(line).collect()
}
