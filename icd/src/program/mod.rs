//! Creating, building, compiling and linking programs.

mod info;

pub use info::{get_build_info, get_info};

use crate::device::find_devices;
use crate::prelude::*;
use gantry_runtime::program::{Binary, Notify, ProgramOrigin};

fn publish_for_all_devices(context: Arc<Context>, origin: ProgramOrigin) -> cl_program {
    let devices = context.devices.clone();
    publish(Program::new(context, devices, origin))
}

fn devices_of(context: &Context, handles: &[cl_device_id]) -> Result<Vec<Arc<Device>>> {
    let devices = find_devices(handles)?;
    devices.iter().try_for_each(|device| context.check_device(device))?;
    Ok(devices)
}

fn check_il_support() -> Result<()> {
    require!(
        !features::SPIRV_VERSIONS.is_empty(),
        InvalidOperation,
        "the device takes no intermediate language"
    );
    Ok(())
}

pub unsafe extern "C" fn create_with_source(
    context: cl_context,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: the application passes `count` strings, each counted or closed, and a place for the code.
    unsafe {
        creating("clCreateProgramWithSource", context, Out::new(code), || {
            let context = find::<Context>(context, "context")?;
            let mut source = Vec::new();
            for (index, &string) in list(strings, count as usize, "strings")?.iter().enumerate() {
                require!(!string.is_null(), InvalidValue, "strings[{index}] is NULL");
                source.extend_from_slice(match if lengths.is_null() { 0 } else { *lengths.add(index) } {
                    0 => c_text(string),
                    length => list(string.cast(), length, "a string")?,
                });
                // Programs often count the closing NUL.
                while source.pop_if(|last| *last == 0).is_some() {}
            }
            Ok(publish_for_all_devices(context, ProgramOrigin::Source(source)))
        })
    }
}

pub unsafe extern "C" fn create_with_il(
    context: cl_context,
    module: *const c_void,
    length: usize,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: the application passes a module of this length, and a place for the code.
    let (module, code) = unsafe { (list(module.cast::<u8>(), length, "il"), Out::new(code)) };
    creating("clCreateProgramWithIL", context, code, || {
        let context = find::<Context>(context, "context")?;
        check_il_support()?;
        Ok(publish_for_all_devices(context, ProgramOrigin::spirv(module?)?))
    })
}

/// Equal bytes give one binary, which is then built once.
fn load_binaries(all_bytes: &[Result<&[u8]>]) -> Vec<Result<Arc<Binary>>> {
    let mut loaded: Vec<Result<Arc<Binary>>> = Vec::new();
    for bytes in all_bytes {
        let binary = bytes.clone().and_then(|bytes| {
            let equal = loaded.iter().flatten().find(|earlier| earlier.program.to_binary() == bytes);
            equal.cloned().map_or_else(|| Binary::load(bytes), Ok)
        });
        loaded.push(binary);
    }
    loaded
}

pub unsafe extern "C" fn create_with_binary(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *mut *const u8,
    statuses: *mut cl_int,
    code: *mut cl_int,
) -> cl_program {
    let count = count as usize;
    // SAFETY: the application passes lists with an entry for each device, and a place for the code.
    unsafe {
        creating("clCreateProgramWithBinary", context, Out::new(code), || {
            let context = find::<Context>(context, "context")?;
            let devices = devices_of(&context, list(devices, count, "device_list")?)?;
            let (lengths, binaries) = (list(lengths, count, "lengths")?, list(binaries, count, "binaries")?);
            let all_bytes: Vec<_> =
                (0..count).map(|index| list(binaries[index], lengths[index], "a binary")).collect();
            let loaded = load_binaries(&all_bytes);
            for (index, binary) in loaded.iter().enumerate().filter(|_| !statuses.is_null()) {
                *statuses.add(index) =
                    binary.as_ref().map_or_else(|error| error.code() as cl_int, |_| CL_SUCCESS);
            }
            let origin = ProgramOrigin::Binaries(loaded.into_iter().collect::<Result<_>>()?);
            Ok(publish(Program::new(context, devices, origin)))
        })
    }
}

pub unsafe extern "C" fn create_with_built_in_kernels(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    _names: *const c_char,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: the application passes a list of this length, and a place for the code.
    let (devices, code) = unsafe { (list(devices, count as usize, "device_list"), Out::new(code)) };
    creating("clCreateProgramWithBuiltInKernels", context, code, || {
        devices_of(&*find::<Context>(context, "context")?, devices?)?;
        refuse!(InvalidValue, "the device has no built-in kernels");
    })
}

pub extern "C" fn retain_program(program: cl_program) -> cl_int {
    retain::<Program>("clRetainProgram", program)
}

pub extern "C" fn release_program(program: cl_program) -> cl_int {
    release::<Program>("clReleaseProgram", program)
}

pub unsafe extern "C" fn set_specialization_constant(
    program: cl_program,
    id: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    boundary("clSetProgramSpecializationConstant", program, || {
        let program = find::<Program>(program, "program")?;
        check_il_support()?;
        // SAFETY: the application passes a value of this size.
        program.set_constant(id, unsafe { list(value.cast(), size, "spec_value") }.unwrap_or(&[]))
    })
}

/// The arguments that building, compiling and linking share.
struct BuildRequest<'a> {
    devices: &'a [cl_device_id],
    options: &'a [u8],
    notify: Option<HandleCallback>,
    user_data: *mut c_void,
}

impl BuildRequest<'_> {
    /// # Safety
    /// The arguments must be as `clBuildProgram` requires.
    unsafe fn new(
        count: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        notify: Option<HandleCallback>,
        user_data: *mut c_void,
    ) -> Result<Self> {
        check_callback(&notify, user_data)?;
        // SAFETY: the caller promises both.
        let (devices, options) =
            unsafe { (optional_list(devices, count as usize, "device_list")?, c_text(options)) };
        Ok(Self { devices, options, notify, user_data })
    }

    /// What calls the application back when the entry point `call` has done its work in the background.
    fn notify(&self, call: &'static str, program: &Arc<Program>) -> Option<Notify> {
        // The callback keeps its program alive, even if the application has let go of it.
        let (callback, user_data, program) = (self.notify?, Opaque::new(self.user_data), program.clone());
        Some(Arc::new(move |failure| {
            if let Some(error) = failure {
                gantry_runtime::context::report(Some(&program.context), call, error);
            }
            // SAFETY: `new` was promised a valid callback.
            unsafe { callback(handle_of(&program), user_data.get()) };
        }))
    }
}

pub unsafe extern "C" fn build(
    program: cl_program,
    device_count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    notify: Option<HandleCallback>,
    user_data: *mut c_void,
) -> cl_int {
    boundary("clBuildProgram", program, || {
        let program = find::<Program>(program, "program")?;
        // SAFETY: the application passes a list of this length, a string and a callback.
        let step = unsafe { BuildRequest::new(device_count, devices, options, notify, user_data) }?;
        program.build(&find_devices(step.devices)?, step.options, step.notify("clBuildProgram", &program))
    })
}

pub unsafe extern "C" fn compile(
    program: cl_program,
    device_count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    header_count: cl_uint,
    headers: *const cl_program,
    header_names: *mut *const c_char,
    notify: Option<HandleCallback>,
    user_data: *mut c_void,
) -> cl_int {
    // SAFETY: the application passes lists of the stated lengths, strings and a callback.
    boundary("clCompileProgram", program, || unsafe {
        let program = find::<Program>(program, "program")?;
        let step = BuildRequest::new(device_count, devices, options, notify, user_data)?;
        let headers = optional_list(headers, header_count as usize, "input_headers")?;
        let names = optional_list(header_names, header_count as usize, "header_include_names")?;
        let mut named = Vec::new();
        for (&header, &name) in headers.iter().zip(names) {
            require!(!name.is_null(), InvalidValue, "one of header_include_names is NULL");
            let header = find::<Program>(header, "each of input_headers")?;
            program.context.check_owns(&*header, "one of input_headers")?;
            named.push((String::from_utf8_lossy(c_text(name)).into_owned(), header));
        }
        let notify = step.notify("clCompileProgram", &program);
        program.compile(&find_devices(step.devices)?, step.options, &named, notify)
    })
}

pub unsafe extern "C" fn link(
    context: cl_context,
    device_count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    input_count: cl_uint,
    inputs: *const cl_program,
    notify: Option<HandleCallback>,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: the application passes lists of the stated lengths, a string, a callback and a place for the code.
    let (step, handles, code) = unsafe {
        let step = BuildRequest::new(device_count, devices, options, notify, user_data);
        (step, list(inputs, input_count as usize, "input_programs"), Out::new(code))
    };
    // A failed link returns its program too, since that holds the log.
    let mut linked = null_mut();
    code.put(boundary("clLinkProgram", context, || {
        let (context, step) = (find::<Context>(context, "context")?, step?);
        let inputs = handles?.iter().map(|&input| find::<Program>(input, "each of input_programs"));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        inputs.iter().try_for_each(|input| context.check_owns(&**input, "one of input_programs"))?;
        let devices = if step.devices.is_empty() {
            context.devices.clone()
        } else {
            devices_of(&context, step.devices)?
        };
        let program = Program::new(context, devices, ProgramOrigin::Link);
        // The callback needs the handle, and may come before this call returns.
        let handle = publish(program.clone());
        let result = program.link(&inputs, step.options, step.notify("clLinkProgram", &program));
        match &result {
            Err(error) if error.code() != Code::LinkProgramFailure => {
                gantry_runtime::handle::release(program)?
            }
            _ => linked = handle,
        }
        result
    }));
    linked
}
