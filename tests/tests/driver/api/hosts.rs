//! The driver on hosts that bind, limit or harden their processes.

use super::devices::units;
use super::*;

fn cpus_here() -> cl_uint {
    std::thread::available_parallelism().unwrap().get() as cl_uint
}

#[test]
fn kernels_run_where_written_memory_may_not_become_executable() {
    in_own_process(&[], || {
        // SAFETY: the call takes no pointer. Before Linux 6.3 it fails, and the usual way is tested.
        unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as u64, 0u64, 0u64, 0u64) };
        let rig = Rig::new();
        let data = rig.buffer(&[1; 64]);
        rig.kernel(ADD).run(&[64], &[&data, &2]);
        assert_eq!(data.read(), [3; 64]);
    });
}

#[test]
fn slurm_s_count_is_that_of_this_node() {
    let step = [
        ("SLURM_STEP_TASKS_PER_NODE", "1(x2),4096(x3),1"),
        ("SLURM_NODEID", "3"),
        ("SLURM_LOCALID", "7"),
        ("GANTRY_THREADS", ""),
    ];
    in_own_process(&step, || assert_eq!(units(Rig::new().device), 1));
}

#[test]
fn the_cpus_of_a_main_thread_that_openmp_has_bound_are_those_of_its_places() {
    let (expected, bound) = (cpus_here().to_string(), ("OMP_PROC_BIND", "true"));
    in_own_process(
        &[bound, ("LD_PRELOAD", "libgomp.so.1"), ("GANTRY_THREADS", ""), ("CPUS", &expected)],
        || {
            assert_eq!(cpus_here(), 1);
            assert!(units(Rig::new().device) >= std::env::var("CPUS").unwrap().parse().unwrap());
        },
    );
}

#[test]
fn as_many_groups_as_compute_units_can_wait_for_each_other() {
    in_own_process(&[("GANTRY_THREADS", "3")], || {
        // SAFETY: the call takes no pointer. It ends a process that hangs.
        unsafe { libc::alarm(120) };
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void k(volatile global int *arrived, int size) {
                if (get_global_id(0) % size == 0) {
                    atomic_inc(arrived);
                    while (*arrived < 3) {}
                }
            }",
        );
        for size in [1, 16, 64] {
            let arrived = rig.buffer(&[0]);
            kernel.run_in_groups(&[3 * size], &[size], &[&arrived, &(size as i32)]);
            assert_eq!(arrived.read(), [3]);
        }
    });
}

#[test]
fn buffers_that_are_barely_touched_share_their_mappings() {
    in_own_process(&[], || {
        let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        let (rig, before) = (Rig::new(), mappings());
        let touched = |_| {
            let buffer = create!(clCreateBuffer(rig.context.raw, 0, 2 << 20, null_mut())).unwrap();
            let word = std::ptr::from_ref(&7i32).cast();
            ok!(clEnqueueWriteBuffer(rig.queue.raw, buffer, CL_TRUE, 0, 4, word, 0, null(), null_mut()));
            rig.adopt_buffer::<i32>(buffer)
        };
        let buffers: Vec<_> = (0..100).map(touched).collect();
        assert!(mappings() < before + buffers.len() / 2);
    });
}
