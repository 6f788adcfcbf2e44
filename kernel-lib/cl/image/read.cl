// Reading and sampling images. Every test of the format, the sampler or the shape folds away once those are
// known. No coordinate, however wrong, reads outside the image.
//
// Channels stay in their stored order and unit until after filtering. A pixel of the border reads as zero
// bits, which then becomes the border colour of each channel order.

#include "image/descriptor.h"

#define ADDRESS_MODES (CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT)

static inline bool addresses(int sampler, int mode) {
    return (sampler & ADDRESS_MODES) == mode;
}

static inline uint4 load_words(Image image, int index) {
    global uchar *pixels = descriptor_of(image)->pixels;
    global uint *words = (global uint *)pixels;
    if (pixel_bytes(image) == 1) return (uint4)(pixels[index], 0, 0, 0);
    if (pixel_bytes(image) == 2) return (uint4)(((global ushort *)pixels)[index], 0, 0, 0);
    if (pixel_bytes(image) == 4) return (uint4)(words[index], 0, 0, 0);
    if (pixel_bytes(image) == 8) return (uint4)(vload2(0, words + 2 * index), 0, 0);
    return vload4(0, words + 4 * index);
}

static inline int4 load_channels(Image image, int shape, int3 at, bool known_inside) {
    uint4 words = 0;
    if (known_inside | contains(image, shape, at)) words = load_words(image, pixel_index(image, at));
    int bits = channel_bits(image), type = channel_type(image);
    if (bits == 32) return as_int4(words);
    uint4 at_top = bits == 8 ? words.xxxx << (uint4)(24, 16, 8, 0) : words.xxyy << (uint4)(16, 0, 16, 0);
    bool is_signed = is_signed_normalised(image) | (type == CLK_SIGNED_INT8) | (type == CLK_SIGNED_INT16);
    return is_signed ? as_int4(at_top) >> (32 - bits) : as_int4(at_top >> (32 - bits));
}

static inline bool is_srgb(Image image) {
    return (channel_order(image) == CLK_sRGBA) | (channel_order(image) == CLK_sBGRA);
}

static inline float4 load_floats(Image image, int shape, int3 at, bool known_inside) {
    int4 c = load_channels(image, shape, at, known_inside);
    if (channel_type(image) == CLK_FLOAT) return as_float4(c);
    if (channel_type(image) == CLK_HALF_FLOAT) return __from_half(convert_ushort4(c));
    if (is_srgb(image)) {
        constant float *linear = descriptor_of(image)->linear_from_srgb;
        return (float4)(linear[c.x], linear[c.y], linear[c.z], c.w * (1.0f / 255));
    }
    if (is_signed_normalised(image)) return __greater(convert_float4(c), (float4)(-unit_of(image)));
    return convert_float4(c);
}

static inline int4 in_colour_order(Image image, int4 c, int one) {
    if (is_blue_first(image)) return c.zyxw;
    switch (channel_order(image)) {
    case CLK_R:
    case CLK_DEPTH: return (int4)(c.x, 0, 0, one);
    case CLK_A: return (int4)(0, 0, 0, c.x);
    case CLK_RG: return (int4)(c.xy, 0, one);
    case CLK_ARGB: return c.yzwx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (int4)(c.xxx, one);
    default: return c;
    }
}

static inline float4 float_colour(Image image, float4 stored) {
    if (!is_floating(image) & !is_srgb(image)) stored *= 1 / unit_of(image);
    return as_float4(in_colour_order(image, as_int4(stored), as_int(1.0f)));
}

static inline int3 address_integers(Image image, int sampler, int shape, int3 at) {
    constant Descriptor *d = descriptor_of(image);
    bool to_edge = addresses(sampler, CLK_ADDRESS_CLAMP_TO_EDGE);
    if (to_edge) at.x = min(max(at.x, 0), d->width - 1);
    if (to_edge & (dimensions_of(shape) > 1)) at.y = min(max(at.y, 0), d->height - 1);
    if ((to_edge & (shape == 3)) | (shape > LAYERED)) at.z = min(max(at.z, 0), d->depth - 1);
    return at;
}

float4 __read_image_float(Image image, int sampler, int shape, int3 at) {
    at = address_integers(image, sampler, shape, at);
    return float_colour(image, load_floats(image, shape, at, addresses(sampler, CLK_ADDRESS_CLAMP_TO_EDGE)));
}

int4 __read_image_integer(Image image, int sampler, int shape, int3 at) {
    at = address_integers(image, sampler, shape, at);
    int4 channels = load_channels(image, shape, at, addresses(sampler, CLK_ADDRESS_CLAMP_TO_EDGE));
    return in_colour_order(image, channels, 1);
}

// NaN becomes `low`.
static inline float confine(float x, float low, float high) {
    return __lesser(__greater(x, low), high);
}

static inline float in_pixels(int sampler, float s, int size) {
    if (!(sampler & CLK_NORMALIZED_COORDS_TRUE)) return s;
    if (addresses(sampler, CLK_ADDRESS_REPEAT)) s -= __floor(s);
    if (addresses(sampler, CLK_ADDRESS_MIRRORED_REPEAT)) s = __fabs(s - 2 * __rint(0.5f * s));
    return s * size;
}

static inline bool has_border(int sampler) {
    return addresses(sampler, CLK_ADDRESS_CLAMP);
}

// Keeps a position within the image, or within one pixel of it if the sampler looks beyond the edge.
static inline float confine_position(int sampler, float u, int size) {
    int margin = has_border(sampler) | addresses(sampler, CLK_ADDRESS_REPEAT);
    return confine(u, -margin, size - 1 + margin);
}

static inline int wrap(int sampler, int i, int size) {
    if (!addresses(sampler, CLK_ADDRESS_REPEAT)) return i;
    return i + (i < 0 ? size : 0) - (i >= size ? size : 0);
}

static inline int nearest_pixel(int sampler, float s, int size) {
    float u = confine_position(sampler, in_pixels(sampler, s, size), size);
    return wrap(sampler, nearest_int(__floor(u)), size);
}

static inline int layer_of(Image image, int shape, float z) {
    return shape > LAYERED ? nearest_int(confine(z, 0, descriptor_of(image)->depth - 1)) : 0;
}

static inline int3 address_nearest(Image image, int sampler, int shape, float3 at) {
    constant Descriptor *d = descriptor_of(image);
    return (int3)(nearest_pixel(sampler, at.x, d->width),
                  dimensions_of(shape) > 1 ? nearest_pixel(sampler, at.y, d->height) : 0,
                  shape == 3 ? nearest_pixel(sampler, at.z, d->depth) : layer_of(image, shape, at.z));
}

int4 __sample_image_integer(Image image, int sampler, int shape, float3 at) {
    int3 pixel = address_nearest(image, sampler, shape, at);
    return in_colour_order(image, load_channels(image, shape, pixel, !has_border(sampler)), 1);
}

// Two neighbouring pixels along one axis, and the weight of the second.
typedef struct {
    int first, second;
    float weight;
} Span;

static inline Span span_of(int sampler, float s, int size) {
    float u = confine_position(sampler, in_pixels(sampler, s, size) - 0.5f, size), whole = __floor(u);
    int first = wrap(sampler, nearest_int(whole), size), second = wrap(sampler, first + 1, size);
    return (Span){first, has_border(sampler) ? second : min(second, size - 1), u - whole};
}

static inline float4 blend(Image image, float4 a, float4 b, float weight) {
    // The second form is exact where neighbours are equal, but its difference could overflow for floats.
    if (is_floating(image)) return __mul_add(b, (float4)weight, a * (1 - weight));
    return __mul_add(b - a, (float4)weight, a);
}

static inline float4 filter_row(Image image, int shape, bool inside, Span x, int y, int z) {
    return blend(image, load_floats(image, shape, (int3)(x.first, y, z), inside),
                 load_floats(image, shape, (int3)(x.second, y, z), inside), x.weight);
}

static inline float4 filter_slice(Image image, int shape, bool inside, Span x, Span y, int z) {
    return blend(image, filter_row(image, shape, inside, x, y.first, z),
                 filter_row(image, shape, inside, x, y.second, z), y.weight);
}

// The filters are one function for each number of dimensions, so that a call copies only its own.

static inline bool is_linear(int sampler) {
    return sampler & CLK_FILTER_LINEAR;
}

static inline float4 sample_nearest(Image image, int sampler, int shape, float3 at) {
    return load_floats(image, shape, address_nearest(image, sampler, shape, at), !has_border(sampler));
}

float4 __sample_image_float_1(Image image, int sampler, int shape, float3 at) {
    if (!is_linear(sampler)) return float_colour(image, sample_nearest(image, sampler, shape, at));
    Span x = span_of(sampler, at.x, descriptor_of(image)->width);
    int layer = layer_of(image, shape, at.z);
    return float_colour(image, filter_row(image, shape, !has_border(sampler), x, 0, layer));
}

float4 __sample_image_float_2(Image image, int sampler, int shape, float3 at) {
    if (!is_linear(sampler)) return float_colour(image, sample_nearest(image, sampler, shape, at));
    constant Descriptor *d = descriptor_of(image);
    Span x = span_of(sampler, at.x, d->width), y = span_of(sampler, at.y, d->height);
    int layer = layer_of(image, shape, at.z);
    return float_colour(image, filter_slice(image, shape, !has_border(sampler), x, y, layer));
}

float4 __sample_image_float_3(Image image, int sampler, int shape, float3 at) {
    if (!is_linear(sampler)) return float_colour(image, sample_nearest(image, sampler, shape, at));
    constant Descriptor *d = descriptor_of(image);
    Span x = span_of(sampler, at.x, d->width), y = span_of(sampler, at.y, d->height);
    Span z = span_of(sampler, at.z, d->depth);
    float4 front = filter_slice(image, shape, !has_border(sampler), x, y, z.first);
    float4 back = filter_slice(image, shape, !has_border(sampler), x, y, z.second);
    return float_colour(image, blend(image, front, back, z.weight));
}
