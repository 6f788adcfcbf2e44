//! The child process: an ordinary OpenCL program that runs one case under one setting. It releases nothing.

#[macro_use]
mod api;
mod buffers;
mod mapping;

use crate::case::{Address, Addressing, Argument, Case, Launch, Storage};
use crate::oracle::{Expectation, Footprint};
use crate::setting::{Route, Setting};
use crate::trial::{Failure, Fault};
use buffers::HostBuffer;
use opencl_sys::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

/// Past either limit the process gets a signal, and counts as hung.
const CPU_SECONDS: u64 = 120;
const WALL_SECONDS: u32 = 300;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub case: Case,
    pub setting: Setting,
    pub expectation: Expectation,
    /// Source or SPIR-V, as the setting says.
    pub program: Vec<u8>,
}

struct Device {
    id: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    largest_buffer: u64,
}

impl Device {
    fn open() -> Result<Self, Failure> {
        let (mut platform, mut id, mut largest_buffer) = (null_mut(), null_mut(), 0u64);
        // SAFETY: each pointer is to a variable of the size that the call is told.
        unsafe {
            attempt!(clGetPlatformIDs(1, &mut platform, null_mut()))?;
            attempt!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut id, null_mut()))?;
            attempt!(clGetDeviceInfo(
                id,
                CL_DEVICE_MAX_MEM_ALLOC_SIZE,
                8,
                (&raw mut largest_buffer).cast(),
                null_mut()
            ))?;
            let context = create!(clCreateContext(null(), 1, &id, None, null_mut()))?;
            Ok(Self { id, context, queue: create!(clCreateCommandQueue(context, id, 0))?, largest_buffer })
        }
    }

    fn build(&self, job: &Job) -> Result<cl_kernel, Failure> {
        let (start, length, is_source) =
            (job.program.as_ptr(), job.program.len(), job.setting.route == Route::Source);
        let options = match (job.case.modern, job.case.relaxed) {
            (false, false) => c"-w",
            (false, true) => c"-w -cl-fast-relaxed-math",
            (true, false) => c"-w -cl-std=CL3.0",
            (true, true) => c"-w -cl-std=CL3.0 -cl-unsafe-math-optimizations",
        };
        // SAFETY: the program and the log have the lengths that the calls are told.
        unsafe {
            let program = match is_source {
                true => {
                    create!(clCreateProgramWithSource(self.context, 1, [start.cast()].as_mut_ptr(), &length))?
                }
                false => create!(clCreateProgramWithIL(self.context, start.cast(), length))?,
            };
            if call!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut())) != CL_SUCCESS {
                let mut log = vec![0u8; 1 << 16];
                attempt!(clGetProgramBuildInfo(
                    program,
                    self.id,
                    CL_PROGRAM_BUILD_LOG,
                    log.len(),
                    log.as_mut_ptr().cast(),
                    null_mut()
                ))?;
                let detail =
                    String::from_utf8_lossy(&log).split(['\n', '\0']).next().unwrap_or_default().into();
                return Err(Failure { fault: Fault::Refused, detail });
            }
            create!(clCreateKernel(program, c"test".as_ptr()))
        }
    }
}

struct Run<'a> {
    device: Device,
    kernel: cl_kernel,
    buffers: BTreeMap<&'a str, HostBuffer<'a>>,
}

impl Run<'_> {
    fn address(&self, Address(name, offset): &Address) -> *mut c_void {
        self.buffers[name.as_str()].start.wrapping_add(*offset as usize).cast()
    }

    fn set_argument(&self, index: u32, size: usize, argument: &Argument) -> Result<(), Failure> {
        // SAFETY: each pointer is null or leads to as many bytes as the call is told.
        unsafe {
            let set =
                |size: usize, value: *const c_void| attempt!(clSetKernelArg(self.kernel, index, size, value));
            match argument {
                Argument::Integer(value) => set(size, value.to_le_bytes().as_ptr().cast()),
                Argument::Local(size) => set(*size as usize, null()),
                Argument::Sampler(addressing) => {
                    let mode = match addressing {
                        Addressing::Undefined => CL_ADDRESS_NONE,
                        Addressing::Edge => CL_ADDRESS_CLAMP_TO_EDGE,
                        Addressing::Border => CL_ADDRESS_CLAMP,
                    };
                    let sampler =
                        create!(clCreateSampler(self.device.context, CL_FALSE, mode, CL_FILTER_NEAREST))?;
                    set(size, from_ref(&sampler).cast())
                }
                Argument::Memory(address @ Address(name, offset)) => match &self.buffers[name.as_str()] {
                    HostBuffer { storage: Storage::Value, .. } => set(size, self.address(address)),
                    HostBuffer { storage: Storage::Svm | Storage::System, .. } => {
                        attempt!(clSetKernelArgSVMPointer(self.kernel, index, self.address(address)))
                    }
                    HostBuffer { object, .. } if *offset == 0 => set(size, from_ref(object).cast()),
                    HostBuffer { object, footprint, .. } => {
                        let region = cl_buffer_region {
                            origin: *offset as usize,
                            size: (footprint.size - offset) as usize,
                        };
                        let part = create!(clCreateSubBuffer(
                            *object,
                            0,
                            CL_BUFFER_CREATE_TYPE_REGION,
                            from_ref(&region).cast()
                        ))?;
                        set(size, from_ref(&part).cast())
                    }
                },
            }
        }
    }

    /// Tells the driver of the memory that the kernel reaches through stored pointers.
    fn declare_indirect_memory(&self, case: &Case) -> Result<(), Failure> {
        let targets = Vec::from_iter(
            case.buffers.values().flat_map(|buffer| &buffer.pointers).map(|(_, target)| target),
        );
        let within =
            |storage| targets.iter().filter(move |target| case.buffers[&target.0].storage == storage);
        let svm = Vec::from_iter(within(Storage::Svm).map(|target| self.address(target)));
        // SAFETY: the values have the sizes that the calls are told.
        unsafe {
            if !svm.is_empty() {
                attempt!(clSetKernelExecInfo(
                    self.kernel,
                    CL_KERNEL_EXEC_INFO_SVM_PTRS,
                    size_of_val(&svm[..]),
                    svm.as_ptr().cast()
                ))?;
            }
            if within(Storage::System).next().is_some() {
                attempt!(clSetKernelExecInfo(
                    self.kernel,
                    CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
                    4,
                    from_ref(&CL_TRUE).cast()
                ))?;
            }
        }
        Ok(())
    }

    fn launch(&self, launch: &Launch, parameters: &[(String, u64)]) -> Result<(), Failure> {
        let spare = Argument::Memory(Address("spare".into(), 0));
        for (index, (name, size)) in (0..).zip(parameters) {
            self.set_argument(index, *size as usize, launch.arguments.get(name).unwrap_or(&spare))?;
        }
        let (queue, local) =
            (self.device.queue, launch.local.as_ref().map_or(null(), |local| local.as_ptr().cast()));
        let (dimensions, offset, global) =
            (launch.dimensions as u32, launch.offset.as_ptr().cast(), launch.global.as_ptr().cast());
        // SAFETY: each array has three elements, and `size_t` has 64 bits.
        unsafe {
            attempt!(clEnqueueNDRangeKernel(
                queue,
                self.kernel,
                dimensions,
                offset,
                global,
                local,
                0,
                null(),
                null_mut()
            ))?;
            attempt!(clFinish(queue))
        }
    }
}

pub fn run(job: &Job) -> Result<(), Failure> {
    // SAFETY: these only limit this process.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::setrlimit(libc::RLIMIT_CPU, &libc::rlimit { rlim_cur: CPU_SECONDS, rlim_max: CPU_SECONDS + 1 });
        libc::alarm(WALL_SECONDS);
    }
    let Job { case, setting, expectation, .. } = job;
    let spare = Footprint { size: (setting.spare_mb << 20).max(4), pages: Vec::new() };
    let device = Device::open()?;
    let mut run = Run { kernel: device.build(job)?, device, buffers: BTreeMap::new() };
    let wanted =
        case.buffers.iter().map(|(name, buffer)| (name.as_str(), buffer.storage, &expectation.buffers[name]));
    for (name, storage, footprint) in wanted.chain([("spare", Storage::Object, &spare)]) {
        run.buffers.insert(name, HostBuffer::new(&run.device, storage, footprint, setting.guard)?);
    }
    run.declare_indirect_memory(case)?;
    for _ in 0..=setting.repeats {
        for (name, buffer) in &case.buffers {
            let pointers = Vec::from_iter(
                buffer.pointers.iter().map(|(offset, target)| (*offset, run.address(target) as usize)),
            );
            run.buffers[name.as_str()].fill(&run.device, &pointers)?;
        }
        case.launches.iter().try_for_each(|launch| run.launch(launch, &expectation.parameters))?;
        run.buffers.iter().try_for_each(|(name, buffer)| buffer.compare(&run.device, name))?;
    }
    Ok(())
}
