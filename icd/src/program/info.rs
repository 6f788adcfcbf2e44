//! `clGetProgramInfo` and `clGetProgramBuildInfo`.

use crate::prelude::*;
use gantry_runtime::compiler::ProgramKind;
use gantry_runtime::compiler::Trigger;
use gantry_runtime::program::{BuildStatus, ProgramOrigin};

/// Copies each device's binary to its place in the application's list, and answers with that same list.
///
/// # Safety
/// `places` must be null or hold a pointer for each device, which is null or has room for the binary.
unsafe fn copy_binaries(program: &Program, places: *const *mut u8) -> Answer {
    if places.is_null() {
        return Answer::list(program.devices.iter().map(|_| 0usize));
    }
    // SAFETY: the caller promises the list and the room.
    Answer::list(program.devices.iter().enumerate().map(|(index, device)| unsafe {
        let place = places.add(index).read_unaligned();
        if let Some(binary) = program.binary(device).filter(|_| !place.is_null()) {
            let bytes = binary.program.to_binary();
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), place, bytes.len());
        }
        place.addr()
    }))
}

pub unsafe extern "C" fn get_info(
    program: cl_program,
    key: cl_program_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    let question = unsafe { Question::new(capacity, value, size) };
    question.answer("clGetProgramInfo", program, || {
        let program = find::<Program>(program, "program")?;
        let device_count = program.devices.len();
        Ok(match (key, &*program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => program.handle().references().into(),
            (CL_PROGRAM_CONTEXT, _) => handle_of(&program.context).into(),
            (CL_PROGRAM_NUM_DEVICES, _) => (device_count as cl_uint).into(),
            (CL_PROGRAM_DEVICES, _) => Answer::list(program.devices.iter().map(handle_of)),
            (CL_PROGRAM_SOURCE, ProgramOrigin::Source(text)) => Answer::text(text),
            (CL_PROGRAM_SOURCE, _) => "".into(),
            (CL_PROGRAM_IL, ProgramOrigin::Spirv(module, _)) => Answer::bytes(module),
            (CL_PROGRAM_IL, _) => Answer::default(),
            (CL_PROGRAM_BINARY_SIZES, _) => {
                let binaries = program.devices.iter().map(|device| program.binary(device));
                Answer::list(
                    binaries.map(|binary| binary.map_or(0, |binary| binary.program.to_binary().len())),
                )
            }
            (CL_PROGRAM_BINARIES, _) => {
                if !value.is_null() {
                    question.check_room(device_count * size_of::<*mut u8>())?;
                }
                // SAFETY: the list is long enough, and the application has made the room that it was told to.
                unsafe { copy_binaries(&program, value.cast()) }
            }
            (CL_PROGRAM_NUM_KERNELS, _) => program.kernel_names()?.len().into(),
            (CL_PROGRAM_KERNEL_NAMES, _) => program.kernel_names()?.join(";").into(),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, _) => {
                program.has_kernel_for(Trigger::Initialiser)?.into()
            }
            (CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => program.has_kernel_for(Trigger::Finaliser)?.into(),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub unsafe extern "C" fn get_build_info(
    program: cl_program,
    device: cl_device_id,
    key: cl_program_build_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetProgramBuildInfo", program, || {
        let program = find::<Program>(program, "program")?;
        let device = find::<Device>(device, "device")?;
        program.check_device(&device)?;
        let (build, binary) = (program.latest_build(&device), program.binary(&device));
        Ok(match key {
            CL_PROGRAM_BUILD_STATUS => Answer::from(match build.status {
                BuildStatus::None => CL_BUILD_NONE,
                BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
                BuildStatus::Failed => CL_BUILD_ERROR,
                BuildStatus::Succeeded => CL_BUILD_SUCCESS,
            }),
            CL_PROGRAM_BUILD_OPTIONS => Answer::text(&build.options),
            CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => Answer::from(match binary.map(|binary| binary.program.kind()) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                binary.map_or(0, |binary| binary.program.global_variables_size()).into()
            }
            _ => return Err(unknown_key(key)),
        })
    })
}
