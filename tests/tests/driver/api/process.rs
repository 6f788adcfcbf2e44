//! The driver as a guest: its messages, its threads, its trace and `fork`.

use super::*;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

#[test]
fn an_error_is_explained_to_the_context_and_the_log() {
    static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());
    unsafe extern "C" fn listen(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the driver passes a string.
        HEARD.lock().unwrap().push(unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned());
    }
    const MESSAGE: &str = "clCreateBuffer: CL_INVALID_BUFFER_SIZE: size is zero";
    let output = in_own_process(&[("GANTRY_LOG", "errors")], || {
        let rig = Rig::new();
        let context = create!(clCreateContext(null(), 1, &rig.device, Some(listen), null_mut())).unwrap();
        assert!(create!(clCreateBuffer(context, 0, 0, null_mut())).is_err());
        assert_eq!(*HEARD.lock().unwrap(), [MESSAGE]);
    });
    assert_eq!(String::from_utf8_lossy(&output.stderr), format!("gantry: {MESSAGE}\n"));
}

#[test]
fn small_work_starts_no_thread() {
    in_own_process(&[], || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        let rig = Rig::new();
        let data = rig.buffer(&[1; 64]);
        rig.kernel(ADD).run(&[64], &[&data, &1]);
        assert_eq!((data.read(), threads()), (vec![2; 64], before));
    });
}

#[test]
fn a_forked_child_uses_inherited_objects_and_is_not_stuck_behind_the_parent_s_commands() {
    in_own_process(&[], || {
        const ITEMS: usize = 1 << 20;
        let rig = Rig::new();
        let (kernel, data, gate) = (rig.kernel(ADD), rig.zeroed::<i32>(ITEMS), rig.user_event());
        kernel.run(&[ITEMS], &[&data, &1]);
        let parent_s = launch(&rig.queue, &kernel, ITEMS, &[&gate]);
        // SAFETY: the child uses only the driver and the allocator, and leaves without unwinding.
        let outcome = unsafe {
            let (child, mut outcome) = (libc::fork(), -1);
            if child == 0 {
                libc::alarm(60);
                let ran = kernel.try_run(&[], &[ITEMS], &[]) == CL_COMPLETE;
                libc::_exit(i32::from(!(ran && status(&parent_s) < 0 && data.read() == vec![2; ITEMS])));
            }
            libc::waitpid(child, &mut outcome, 0);
            outcome
        };
        ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
        assert!(outcome == 0 && data.read() == vec![2; ITEMS], "the child ended with {outcome}");
    });
}

#[test]
fn the_trace_is_json_with_builds_commands_waits_and_workers() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/trace.json");
    in_own_process(&[("GANTRY_TRACE", path)], || {
        let rig = Rig::new();
        let (kernel, flags) = (rig.kernel(AWAIT_HOST), rig.buffer(&[1, 0]));
        kernel.run(&[1], &[&flags]);
        let gate = rig.user_event();
        launch(&rig.queue, &kernel, 1, &[&gate]);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let gate = &gate;
                std::thread::sleep(Duration::from_millis(50));
                ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
            });
            assert_eq!(flags.read(), [1, 1]);
        });
    });
    let records: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for (category, name) in
        [("build", "build"), ("command", "await"), ("command", "read"), ("work", "await"), ("wait", "wait")]
    {
        let found = records
            .iter()
            .any(|record| record["cat"] == category && record["name"] == name && record["ts"].is_f64());
        assert!(found, "no {category} record named {name}");
    }
}

#[test]
fn the_pages_of_released_temporaries_go_back_to_the_system() {
    in_own_process(&[], || {
        const BYTES: usize = 48 << 20;
        let resident_bytes = || {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1);
            kibibytes.unwrap().parse::<usize>().unwrap() << 10
        };
        let (rig, contents) = (Rig::new(), vec![1u8; BYTES]);
        let before = resident_bytes();
        for _ in 0..3 {
            let _temporary = rig.buffer(&contents);
            assert!(resident_bytes() >= before + BYTES / 2);
        }
        eventually("the return of the pages", || resident_bytes() < before + BYTES / 2);
    });
}
