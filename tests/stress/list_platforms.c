/* Prints each platform's name and whether it gives a context for a CPU. Then it opens, uses and closes the
 * copy of the loader that argv[1] names, and prints them again.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <assert.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>

static void list(void) {
    cl_platform_id platforms[8];
    cl_uint count;
    assert(clGetPlatformIDs(8, platforms, &count) == CL_SUCCESS);
    for (cl_uint i = 0; i < count; i++) {
        char name[256];
        cl_device_id device;
        cl_context context = NULL;
        assert(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL) == CL_SUCCESS);
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        printf("%s: %s\n", name, context && clReleaseContext(context) == CL_SUCCESS ? "CPU" : "no CPU");
    }
}

int main(int count, char **arguments) {
    assert(count == 2);
    /* A table that has been freed must not go on working by luck. */
    mallopt(M_PERTURB, 0x55);
    list();
    void *copy = dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND);
    assert(copy);
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *) = dlsym(copy, "clGetPlatformIDs");
    cl_uint platforms;
    assert(get_platforms != clGetPlatformIDs && get_platforms(0, NULL, &platforms) == CL_SUCCESS);
    assert(dlclose(copy) == 0);
    list();
}
