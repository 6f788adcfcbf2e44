/* A driver with one GPU that can do nothing. Loaders sort it before any driver of CPUs. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <string.h>

static cl_icd_dispatch table;
static struct { cl_icd_dispatch *table; } platform = {&table}, device = {&table};

cl_int clGetPlatformInfo(cl_platform_id self, cl_platform_info key, size_t room, void *value, size_t *size) {
    (void)self;
    const char *text = key == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "Mock";
    if (value) strncpy(value, text, room);
    if (size) *size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int devices(cl_platform_id self, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *count) {
    (void)self;
    if (!(type & CL_DEVICE_TYPE_GPU)) return CL_DEVICE_NOT_FOUND;
    if (ids && room) *ids = (cl_device_id)&device;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int platforms(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    table.clGetPlatformInfo = clGetPlatformInfo;
    table.clGetDeviceIDs = devices;
    if (ids && room) *ids = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : (void *)platforms;
}
