// Writing images. A write outside the image does nothing.

#include "image/descriptor.h"

static inline int4 in_stored_order(Image image, int4 colour) {
    if (is_blue_first(image)) return colour.zyxw;
    return (channel_order(image) == CLK_ARGB) | (channel_order(image) == CLK_A) ? colour.wxyz : colour;
}

static inline void store_pixel(Image image, int shape, int3 at, int4 colour) {
    int bits = channel_bits(image), index = pixel_index(image, at);
    uint4 c = as_uint4(in_stored_order(image, colour)) & (~0u >> (32 - bits));
    if (bits == 8) c.x |= c.y << 8 | c.z << 16 | c.w << 24;
    if (bits == 16) c.xy = c.xz | c.yw << 16;

    global uchar *pixels = descriptor_of(image)->pixels;
    global uint *words = (global uint *)pixels;
    if (!contains(image, shape, at)) return;
    if (pixel_bytes(image) == 1) pixels[index] = c.x;
    else if (pixel_bytes(image) == 2) ((global ushort *)pixels)[index] = c.x;
    else if (pixel_bytes(image) == 4) words[index] = c.x;
    else if (pixel_bytes(image) == 8) vstore2(c.xy, 0, words + 2 * index);
    else vstore4(c, 0, words + 4 * index);
}

static inline int encode(Image image, float x) {
    if (channel_type(image) == CLK_FLOAT) return as_int(x);
    if (channel_type(image) == CLK_HALF_FLOAT) return __to_half(x);
    float raised = __greater(x, 0.0f);
    if (is_signed_normalised(image)) raised = x == x ? __greater(x, -1.0f) : 0;
    return nearest_int(__lesser(raised, 1.0f) * unit_of(image));
}

void __write_image_float(Image image, int shape, int3 at, float4 c) {
    int4 channels = (int4)(encode(image, c.x), encode(image, c.y), encode(image, c.z), encode(image, c.w));
    store_pixel(image, shape, at, channels);
}

void __write_image_int(Image image, int shape, int3 at, int4 colour) {
    int largest = INT_MAX >> (32 - channel_bits(image));
    store_pixel(image, shape, at, min(max(colour, ~largest), largest));
}

void __write_image_uint(Image image, int shape, int3 at, uint4 colour) {
    store_pixel(image, shape, at, as_int4(min(colour, ~0u >> (32 - channel_bits(image)))));
}
