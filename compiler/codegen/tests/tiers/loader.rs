//! Executable memory.

use crate::harness::Kernel;
use gantry_codegen::{Cpu, Executable, Import, Object, Routine, cranelift};

/// The permissions of each mapping of this process, with its addresses.
fn mappings() -> Vec<(std::ops::Range<usize>, String)> {
    let parse = |line: &str| {
        let mut fields = line.split([' ', '-']).map(|field| usize::from_str_radix(field, 16));
        (
            fields.next().unwrap().unwrap()..fields.next().unwrap().unwrap(),
            line.split(' ').nth(1).unwrap().into(),
        )
    };
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

#[test]
fn code_is_not_writable_and_leaves_nothing_behind() {
    let object = cranelift::compile(&Kernel::new().finish(), &Cpu::host()).unwrap();
    let executable = Executable::load(&object, "empty").unwrap();
    let (_, permissions) =
        mappings().into_iter().find(|(range, _)| range.contains(&(executable.entry() as usize))).unwrap();
    assert_eq!(permissions, "r-xp");

    let code_bytes = || {
        mappings().iter().filter(|(_, flags)| flags == "r-xp").map(|(range, _)| range.len()).sum::<usize>()
    };
    let before = code_bytes();
    for _ in 0..4096 {
        drop(Executable::load(&object, "empty").unwrap());
    }
    // Other tests load code meanwhile, but far less than this would leak.
    assert!(code_bytes() < before + 2048 * 4096);
}

#[test]
fn a_damaged_object_is_refused() {
    let code = vec![0; 16];
    let imports = vec![Import { offset: 9, routine: Routine::FmaF32 }];
    let objects = [
        Object::default(),
        Object { code: code.clone(), entry: 16, ..Object::default() },
        Object { code, imports, ..Object::default() },
    ];
    for object in objects {
        assert!(Executable::load(&object, "damaged").unwrap_err().to_string().contains("is damaged"));
    }
}
