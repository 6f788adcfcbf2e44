/* An ordinary OpenCL program: it multiplies two matrices on the first device, and checks the product. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 512, LAUNCHES = 20 };

static const char *source =
    "kernel void multiply(global const float *a, global const float *b, global float *c, int n) {\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];\n"
    "    c[row * n + column] = sum;\n"
    "}\n";

static float a[SIZE][SIZE], b[SIZE][SIZE], c[SIZE][SIZE];

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "cannot %s: OpenCL error %d\n", step, status);
    exit(1);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

static double time_launch(cl_command_queue queue, cl_kernel kernel) {
    double start = milliseconds();
    size_t range[] = {SIZE, SIZE};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, range, NULL, 0, NULL, NULL), "launch the kernel");
    check(clFinish(queue), "finish the queue");
    return milliseconds() - start;
}

/* The inputs are small integers, so the sums are exact. */
static int count_wrong_values(void) {
    int wrong = 0;
    for (int row = 0; row < SIZE; row++) {
        float sums[SIZE] = {0};
        for (int k = 0; k < SIZE; k++)
            for (int column = 0; column < SIZE; column++) sums[column] += a[row][k] * b[k][column];
        for (int column = 0; column < SIZE; column++) wrong += c[row][column] != sums[column];
    }
    return wrong;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), "name the platform");
    printf("platform      %s\n", name);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    printf("device        %s\n", name);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");

    double start = milliseconds();
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "multiply", &status);
    check(status, "create the kernel");
    printf("build         %.2f ms\n", milliseconds() - start);

    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++) a[row][column] = rand() % 9, b[row][column] = rand() % 9;
    void *matrices[] = {a, b, c};
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, matrices[i], &status);
        check(status, "create a buffer");
        check(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]), "pass a buffer");
    }
    check(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){SIZE}), "pass the size");

    double best = time_launch(queue, kernel);
    printf("first run     %.2f ms, with any compiling that the driver put off\n", best);
    for (int i = 0; i < LAUNCHES; i++) {
        double time = time_launch(queue, kernel);
        if (time < best) best = time;
    }
    printf("fastest run   %.2f ms, %.0f GFLOPS\n", best, 2e-6 * SIZE * SIZE * SIZE / best);

    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof c, c, 0, NULL, NULL), "read the product");
    int wrong = count_wrong_values();
    printf("result        %s: %d of %d values differ\n", wrong ? "WRONG" : "right", wrong, SIZE * SIZE);

    for (int i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong != 0;
}
