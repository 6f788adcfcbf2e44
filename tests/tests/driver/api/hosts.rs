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

#[test]
fn a_launch_that_is_refused_its_memory_fails_the_next_finish() {
    in_own_process(&[], || {
        let rig = Rig::new();
        let (data, gate) = (rig.buffer(&[1]), rig.user_event());
        let kernel = rig.kernel(
            "kernel void k(global int *p) { volatile int large[1 << 28]; large[*p] = 7; *p = large[1]; }",
        );
        kernel.run(&[1], &[&data]);
        let (queue, raw) = (rig.queue.raw, kernel.handle.raw);
        ok!(clEnqueueNDRangeKernel(queue, raw, 1, null(), &1, null(), 1, &gate.raw, null_mut()));
        let limit = libc::rlimit { rlim_cur: 1 << 29, rlim_max: 1 << 29 };
        // SAFETY: the limit outlives the call.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
        ok!(clSetUserEventStatus(gate.raw, CL_COMPLETE));
        assert_eq!([cl!(clFinish(queue)), cl!(clFinish(queue))], [CL_OUT_OF_RESOURCES, CL_SUCCESS]);
    });
}

#[test]
fn several_teams_run_launches_of_the_device_and_of_sub_devices() {
    in_own_process(&[("GANTRY_THREADS", "40")], || {
        const ITEMS: usize = 1 << 20;
        let rig = Rig::new();
        let (kernel, data) = (rig.kernel(ADD), rig.buffer(&vec![0; ITEMS]));
        (0..20).for_each(|_| kernel.run(&[ITEMS], &[&data, &1]));
        assert!(data.read() == vec![20; ITEMS]);

        let (halves, mut parts) = ([CL_DEVICE_PARTITION_EQUALLY, 20, 0], [null_mut(); 2]);
        ok!(clCreateSubDevices(rig.device, halves.as_ptr(), 2, parts.as_mut_ptr(), null_mut()));
        for part in parts {
            let queue = create!(clCreateCommandQueueWithProperties(rig.context.raw, part, null())).unwrap();
            let queue = Owned::new(queue, api().clReleaseCommandQueue);
            launch(&queue, &kernel, ITEMS, &[]);
            ok!(clFinish(queue.raw));
        }
        assert!(data.read() == vec![22; ITEMS]);
    });
}
