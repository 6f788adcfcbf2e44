//! Samplers.

use super::{decode, encode};
use crate::prelude::*;
use gantry_runtime::image::{Addressing, Filter, Sampler};
use gantry_runtime::kernel::Argument;

const TRUTHS: [(cl_bool, bool); 2] = [(CL_FALSE, false), (CL_TRUE, true)];
const ADDRESSING_MODES: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];
const FILTER_MODES: [(cl_filter_mode, Filter); 2] =
    [(CL_FILTER_NEAREST, Filter::Nearest), (CL_FILTER_LINEAR, Filter::Linear)];

fn choose<T: Copy>(table: &[(cl_uint, T)], number: u64, name: &str) -> Result<T> {
    decode(table, number)
        .ok_or_else(|| Code::InvalidValue.because(format!("{name} {number:#x} is not valid")))
}

fn new_sampler(context: cl_context, settings: &[[cl_sampler_properties; 2]]) -> Result<Sampler> {
    let mut sampler = Sampler::new(find(context, "context")?);
    for &[name, value] in settings {
        match cl_uint::try_from(name) {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => {
                sampler.is_normalised = choose(&TRUTHS, value, "normalized_coords")?
            }
            Ok(CL_SAMPLER_ADDRESSING_MODE) => {
                sampler.addressing = choose(&ADDRESSING_MODES, value, "addressing_mode")?
            }
            Ok(CL_SAMPLER_FILTER_MODE) => sampler.filter = choose(&FILTER_MODES, value, "filter_mode")?,
            _ => refuse!(InvalidValue, "the sampler property {name:#x} is not supported"),
        }
    }
    Ok(sampler)
}

pub unsafe extern "C" fn create(
    context: cl_context,
    is_normalised: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: *mut cl_int,
) -> cl_sampler {
    let settings = [
        [CL_SAMPLER_NORMALIZED_COORDS, (is_normalised != CL_FALSE).into()],
        [CL_SAMPLER_ADDRESSING_MODE, addressing],
        [CL_SAMPLER_FILTER_MODE, filter],
    ];
    // SAFETY: the application passes a place for the code.
    creating("clCreateSampler", context, unsafe { Out::new(code) }, || {
        Ok(publish(Arc::new(new_sampler(context, &settings.map(|pair| pair.map(u64::from)))?)))
    })
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    properties: *const cl_sampler_properties,
    code: *mut cl_int,
) -> cl_sampler {
    // SAFETY: the application passes a closed list, and a place for the code.
    let (properties, code) = unsafe { (property_list(properties), Out::new(code)) };
    creating("clCreateSamplerWithProperties", context, code, || {
        let mut sampler = new_sampler(context, property_pairs(&properties, Code::InvalidValue)?)?;
        sampler.properties = properties;
        Ok(publish(Arc::new(sampler)))
    })
}

pub extern "C" fn retain_sampler(sampler: cl_sampler) -> cl_int {
    retain::<Sampler>("clRetainSampler", sampler)
}

pub extern "C" fn release_sampler(sampler: cl_sampler) -> cl_int {
    release::<Sampler>("clReleaseSampler", sampler)
}

pub unsafe extern "C" fn get_info(
    sampler: cl_sampler,
    key: cl_sampler_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the application passes places for the reply.
    unsafe { Question::new(capacity, value, size) }.answer("clGetSamplerInfo", sampler, || {
        let sampler = find::<Sampler>(sampler, "sampler")?;
        Ok(match key {
            CL_SAMPLER_REFERENCE_COUNT => sampler.handle().references().into(),
            CL_SAMPLER_CONTEXT => handle_of(&sampler.context).into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.is_normalised.into(),
            CL_SAMPLER_ADDRESSING_MODE => encode(&ADDRESSING_MODES, sampler.addressing).into(),
            CL_SAMPLER_FILTER_MODE => encode(&FILTER_MODES, sampler.filter).into(),
            CL_SAMPLER_PROPERTIES => Answer::list(sampler.properties.iter().copied()),
            _ => return Err(unknown_key(key)),
        })
    })
}

pub fn set_argument(kernel: &Kernel, index: usize, sampler: cl_sampler) -> Result<()> {
    let sampler = find::<Sampler>(sampler, "the object at arg_value")?;
    kernel.program.context.check_owns(&*sampler, "the sampler")?;
    kernel.set_argument(index, Argument::Bytes(&sampler.argument().to_ne_bytes()))
}
