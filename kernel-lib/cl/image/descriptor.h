// What a kernel knows of an image. The runtime's image module writes both the handle and the descriptor.

// The high 16 bits are the format, on which kernels are specialised. The rest addresses a Descriptor.
typedef ulong Image;

typedef struct {
    global uchar *pixels;
    constant float *linear_from_srgb;
    // The depth of an array is its number of layers. Unused dimensions have size one.
    int width, height, depth;
    // In pixels. An image is small enough for an int to count its pixels, and its 32-bit words.
    int row_pitch, slice_pitch;
} Descriptor;

// A shape word is the number of dimensions, plus this for an array.
#define LAYERED 4

static inline int dimensions_of(int shape) {
    return shape & 3;
}

static inline constant Descriptor *descriptor_of(Image image) {
    return (constant Descriptor *)(image & 0xffffffffffffUL);
}

static inline int format_field(Image image, int position, int width) {
    return (int)(image >> 48) >> position & ((1 << width) - 1);
}

static inline int channel_type(Image image) {
    return CLK_SNORM_INT8 + format_field(image, 0, 5);
}

static inline int channel_order(Image image) {
    return CLK_R + format_field(image, 5, 5);
}

static inline int channel_bits(Image image) {
    return 8 << format_field(image, 10, 2);
}

static inline int pixel_bytes(Image image) {
    return 1 << format_field(image, 12, 3);
}

static inline bool is_signed_normalised(Image image) {
    return (channel_type(image) == CLK_SNORM_INT8) | (channel_type(image) == CLK_SNORM_INT16);
}

static inline bool is_floating(Image image) {
    return (channel_type(image) == CLK_FLOAT) | (channel_type(image) == CLK_HALF_FLOAT);
}

static inline bool is_blue_first(Image image) {
    return (channel_order(image) == CLK_BGRA) | (channel_order(image) == CLK_sBGRA);
}

// The stored integer that stands for 1.0 in a normalised format.
static inline float unit_of(Image image) {
    return (int)(~0u >> (32 - channel_bits(image) + is_signed_normalised(image)));
}

static inline bool contains(Image image, int shape, int3 at) {
    constant Descriptor *d = descriptor_of(image);
    return ((uint)at.x < (uint)d->width) & ((dimensions_of(shape) < 2) | ((uint)at.y < (uint)d->height)) &
           ((shape < 3) | ((uint)at.z < (uint)d->depth));
}

static inline int pixel_index(Image image, int3 at) {
    return at.x + at.y * descriptor_of(image)->row_pitch + at.z * descriptor_of(image)->slice_pitch;
}

// Rounds a number below 2^22 to the nearest integer. A cast would also have to saturate.
static inline int nearest_int(float x) {
    return as_int(x + 0x1.8p23f) - as_int(0x1.8p23f);
}
