/* Heat spreads along a rod that is cut into one piece for each MPI rank. After each step on its own
 * device, a rank swaps edge cells with its neighbours. It checks its piece against a run on the host. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 4096, STEPS = 100 };

static const char *source =
    "kernel void spread(global const float *now, global float *next) {\n"
    "    size_t i = get_global_id(0) + 1;\n"
    "    next[i] = 0.5f * now[i] + 0.25f * (now[i - 1] + now[i + 1]);\n"
    "}\n";

#define REQUIRE(status) require(status, __LINE__)

static void require(cl_int status, int line) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s:%d: OpenCL error %d\n", __FILE__, line, status);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Sends one cell of the piece to a rank, and replaces another with what a second rank sends. */
static void shift(cl_command_queue queue, cl_mem piece, int edge, int to, int halo, int from) {
    float sent, received;
    REQUIRE(clEnqueueReadBuffer(queue, piece, CL_TRUE, edge * sizeof sent, sizeof sent, &sent, 0, NULL, NULL));
    MPI_Sendrecv(&sent, 1, MPI_FLOAT, to, 0, &received, 1, MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (from == MPI_PROC_NULL) return;
    REQUIRE(clEnqueueWriteBuffer(queue, piece, CL_TRUE, halo * sizeof sent, sizeof sent, &received, 0, NULL, NULL));
}

static void spread_on_host(float *rod, int cells) {
    float left = rod[0];
    for (int i = 1; i <= cells; i++) {
        float middle = rod[i];
        rod[i] = 0.5f * middle + 0.25f * (left + rod[i + 1]);
        left = middle;
    }
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

    cl_platform_id platform;
    cl_device_id device;
    cl_uint cores;
    cl_int status;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    REQUIRE(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    REQUIRE(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    REQUIRE(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    REQUIRE(status);
    REQUIRE(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "spread", &status);
    REQUIRE(status);

    /* The rod and each piece have one more cell at either end. */
    float rod[ranks * CELLS + 2], *own = rod + rank * CELLS, result[CELLS + 2];
    for (int i = 0; i < ranks * CELLS + 2; i++) rod[i] = i * 7 % 101;
    cl_mem pieces[2];
    for (int i = 0; i < 2; i++) {
        pieces[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof result, own, &status);
        REQUIRE(status);
    }

    for (int step = 0; step < STEPS; step++) {
        cl_mem now = pieces[step % 2], next = pieces[1 - step % 2];
        REQUIRE(clSetKernelArg(kernel, 0, sizeof now, &now));
        REQUIRE(clSetKernelArg(kernel, 1, sizeof next, &next));
        REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){CELLS}, NULL, 0, NULL, NULL));
        shift(queue, next, CELLS, above, 0, below);
        shift(queue, next, 1, below, CELLS + 1, above);
        spread_on_host(rod, ranks * CELLS);
    }

    REQUIRE(clEnqueueReadBuffer(queue, pieces[STEPS % 2], CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
    int wrong = 0;
    for (int i = 1; i <= CELLS; i++) wrong += !(fabsf(result[i] - own[i]) < 1e-3f);
    printf("rank %d of %d, compute units %u: %s\n", rank, ranks, cores, wrong ? "WRONG" : "right");

    clReleaseMemObject(pieces[0]), clReleaseMemObject(pieces[1]);
    clReleaseKernel(kernel), clReleaseProgram(program);
    clReleaseCommandQueue(queue), clReleaseContext(context);
    MPI_Finalize();
    return wrong != 0;
}
