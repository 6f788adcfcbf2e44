//! Gives a case's buffers to the driver, fills them, and compares what the kernel left.

use super::Device;
use super::mapping::Mapping;
use crate::case::{Image, Storage};
use crate::number::Scalar;
use crate::oracle::Footprint;
use crate::setting::Guard;
use crate::trial::{Failure, Fault};
use opencl_sys::*;
use std::ptr::{null, null_mut};

pub struct HostBuffer<'a> {
    pub storage: Storage,
    pub footprint: &'a Footprint,
    pub start: *mut u8,
    /// Null unless it is a buffer object or an image.
    pub object: cl_mem,
    mapping: Mapping,
}

fn describe(image: Image) -> (cl_image_format, cl_image_desc) {
    let image_channel_data_type = match image.channel {
        Scalar::Char => CL_SIGNED_INT8,
        Scalar::Uchar => CL_UNSIGNED_INT8,
        Scalar::Short => CL_SIGNED_INT16,
        Scalar::Ushort => CL_UNSIGNED_INT16,
        Scalar::Int => CL_SIGNED_INT32,
        Scalar::Uint => CL_UNSIGNED_INT32,
        Scalar::Half => CL_HALF_FLOAT,
        _ => CL_FLOAT,
    };
    let image_channel_order = [CL_R, CL_RG, CL_RGBA][image.channels.ilog2() as usize];
    // SAFETY: the description holds only integers and a pointer.
    let mut description: cl_image_desc = unsafe { std::mem::zeroed() };
    description.image_type =
        [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D][image.dimensions - 1];
    [description.image_width, description.image_height, description.image_depth] =
        image.extent.map(|extent| extent as usize);
    (cl_image_format { image_channel_order, image_channel_data_type }, description)
}

impl<'a> HostBuffer<'a> {
    pub fn new(
        device: &Device,
        storage: Storage,
        footprint: &'a Footprint,
        guard: Guard,
    ) -> Result<Self, Failure> {
        let size = footprint.size as usize;
        if !matches!(storage, Storage::System | Storage::Value) && footprint.size > device.largest_buffer {
            return Err(Failure {
                fault: Fault::Untestable,
                detail: "a buffer is too large for the device".into(),
            });
        }
        let mapping = Mapping::new(size, guard);
        let (mut start, mut object) = (mapping.start, null_mut());
        // SAFETY: the mapping has this size, and outlives the object.
        unsafe {
            match storage {
                Storage::Object => {
                    object = create!(clCreateBuffer(device.context, CL_MEM_USE_HOST_PTR, size, start.cast()))?
                }
                Storage::Image(image) => {
                    let (format, description) = describe(image);
                    object = create!(clCreateImage(
                        device.context,
                        CL_MEM_USE_HOST_PTR,
                        &format,
                        &description,
                        start.cast()
                    ))?;
                }
                Storage::Svm => {
                    start = call!(clSVMAlloc(
                        device.context,
                        CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                        size,
                        0
                    ))
                    .cast();
                    super::api::check(start.is_null().into(), "clSVMAlloc")?;
                }
                Storage::System | Storage::Value => {}
            }
        }
        Ok(Self { storage, footprint, start, object, mapping })
    }

    /// Lends the bytes to the host. Mapping an object with `CL_MEM_USE_HOST_PTR` brings them up to date in place.
    fn with_bytes<T>(&self, device: &Device, action: impl FnOnce(&mut [u8]) -> T) -> Result<T, Failure> {
        let (queue, size, flags) = (device.queue, self.footprint.size as usize, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: `start` has `size` bytes, which no kernel is using.
        unsafe {
            let mapped = match self.storage {
                Storage::Object => create!(clEnqueueMapBuffer(
                    queue,
                    self.object,
                    CL_TRUE,
                    flags,
                    0,
                    size,
                    0,
                    null(),
                    null_mut()
                ))?,
                Storage::Image(image) => {
                    let (origin, region, [mut row, mut slice]) =
                        ([0; 3], image.extent.map(|extent| extent as usize), [0; 2]);
                    create!(clEnqueueMapImage(
                        queue,
                        self.object,
                        CL_TRUE,
                        flags,
                        origin.as_ptr(),
                        region.as_ptr(),
                        &mut row,
                        &mut slice,
                        0,
                        null(),
                        null_mut()
                    ))?
                }
                _ => null_mut(),
            };
            let result = action(std::slice::from_raw_parts_mut(self.start, size));
            if !mapped.is_null() {
                attempt!(clEnqueueUnmapMemObject(queue, self.object, mapped, 0, null(), null_mut()))?;
            }
            Ok(result)
        }
    }

    /// `pointers` are offsets with the addresses to put there.
    pub fn fill(&self, device: &Device, pointers: &[(u64, usize)]) -> Result<(), Failure> {
        self.with_bytes(device, |bytes| {
            for page in &self.footprint.pages {
                bytes[page.offset as usize..][..page.before.len()].copy_from_slice(&page.before);
            }
            for (offset, address) in pointers {
                bytes[*offset as usize..][..8].copy_from_slice(&address.to_ne_bytes());
            }
        })
    }

    pub fn compare(&self, device: &Device, name: &str) -> Result<(), Failure> {
        let difference = self.with_bytes(device, |bytes| {
            let mut expected =
                self.footprint.pages.iter().flat_map(|page| (page.offset as usize..).zip(&page.after));
            expected.find_map(|(at, wanted)| {
                wanted
                    .filter(|wanted| *wanted != bytes[at])
                    .map(|wanted| format!("byte {at} of `{name}` is {}, not {wanted}", bytes[at]))
            })
        })?;
        let stray = || self.mapping.has_stray_stores().then(|| format!("a store landed beside `{name}`"));
        difference.or_else(stray).map_or(Ok(()), |detail| Err(Failure { fault: Fault::Wrong, detail }))
    }
}
