//! An executable file whose one segment is the code, at the address where it is mapped.

use crate::{Subject, source_name, without_nulls};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

/// Where the code starts in the file. It can be mapped from there with pages of any size.
pub const CODE_OFFSET: usize = 1 << 16;

pub fn write(subject: Subject<'_>, sections: &[(&'static str, Vec<u8>)]) -> object::write::Result<Vec<u8>> {
    let names: Vec<Vec<u8>> = subject
        .functions
        .iter()
        .map(|function| without_nulls(source_name(&function.name).as_bytes()))
        .collect();
    let (mut bytes, size) = (Vec::new(), subject.code.len() as u64);
    let mut out = Writer::new(Endianness::Little, true, &mut bytes);

    out.reserve_file_header();
    out.reserve_program_headers(1);
    let (text_name, text) = (out.add_section_name(b".text"), out.reserve_section_index());
    out.reserve(subject.code.len(), CODE_OFFSET);
    let reserve = |(name, contents): &(&'static str, Vec<u8>)| {
        out.reserve_section_index();
        (out.add_section_name(name.as_bytes()), out.reserve(contents.len(), 1))
    };
    let places: Vec<_> = sections.iter().map(reserve).collect();
    out.reserve_null_symbol_index();
    let mut symbols = Vec::new();
    for name in &names {
        out.reserve_symbol_index(Some(text));
        symbols.push(out.add_string(name));
    }
    out.reserve_symtab_section_index();
    out.reserve_symtab();
    out.reserve_strtab_section_index();
    out.reserve_strtab();
    out.reserve_shstrtab_section_index();
    out.reserve_shstrtab();
    out.reserve_section_headers();

    let e_machine = if cfg!(target_arch = "x86_64") { elf::EM_X86_64 } else { elf::EM_AARCH64 };
    out.write_file_header(&FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine,
        e_entry: 0,
        e_flags: 0,
    })?;
    out.write_align_program_headers();
    out.write_program_header(&ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset: CODE_OFFSET as u64,
        p_vaddr: subject.address,
        p_paddr: subject.address,
        p_filesz: size,
        p_memsz: size,
        p_align: 1,
    });
    out.pad_until(CODE_OFFSET);
    out.write(subject.code);
    sections.iter().for_each(|(_, contents)| out.write(contents));
    out.write_null_symbol();
    for (function, name) in subject.functions.iter().zip(symbols) {
        out.write_symbol(&Sym {
            name: Some(name),
            section: Some(text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: 0,
            st_shndx: 0,
            st_value: subject.address + u64::from(function.code.start),
            st_size: function.code.len() as u64,
        });
    }
    out.write_strtab();
    out.write_shstrtab();

    let code = SectionHeader {
        name: Some(text_name),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: subject.address,
        sh_offset: CODE_OFFSET as u64,
        sh_size: size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    out.write_null_section_header();
    out.write_section_header(&code);
    for ((name, offset), (_, contents)) in places.into_iter().zip(sections) {
        let (sh_offset, sh_size) = (offset as u64, contents.len() as u64);
        out.write_section_header(&SectionHeader {
            name: Some(name),
            sh_flags: 0,
            sh_addr: 0,
            sh_offset,
            sh_size,
            ..code.clone()
        });
    }
    out.write_symtab_section_header(1);
    out.write_strtab_section_header();
    out.write_shstrtab_section_header();
    Ok(bytes)
}
