// A work-item's share of a sub-group's block of an image: raw bytes, from byte x of row y.
// A read outside the image gives the bytes of the nearest pixel, and a write there does nothing.

#include "image/descriptor.h"

static inline global uchar *byte_at(Image image, int x, int y) {
    constant Descriptor *d = descriptor_of(image);
    return d->pixels + (long)(y * d->row_pitch) * pixel_bytes(image) + x;
}

static inline bool has_bytes(Image image, int x, int y, int count) {
    constant Descriptor *d = descriptor_of(image);
    return (x >= 0) & (x <= d->width * pixel_bytes(image) - count) & ((uint)y < (uint)d->height);
}

static inline bool is_one_access(Image image, int x, int y, int count) {
    return has_bytes(image, x, y, count) & ((size_t)byte_at(image, x, y) % count == 0);
}

static inline ulong read_bytes(Image image, int x, int y, int count) {
    int within = pixel_bytes(image) - 1, last = (descriptor_of(image)->width - 1) * pixel_bytes(image);
    ulong bytes = 0;
    for (int i = 0; i < count; i++) {
        int nearest = clamp((x + i) & ~within, 0, last) + ((x + i) & within);
        bytes |= (ulong)*byte_at(image, nearest, y) << 8 * i;
    }
    return bytes;
}

static inline void write_bytes(Image image, int x, int y, int count, ulong bytes) {
    for (int i = 0; i < count; i++) {
        if (has_bytes(image, x + i, y, 1)) *byte_at(image, x + i, y) = bytes >> 8 * i;
    }
}

#define BLOCKS_OF(T)                                                                          \
    T __read_block_##T(Image image, int x, int y) {                                           \
        y = clamp(y, 0, descriptor_of(image)->height - 1);                                    \
        if (is_one_access(image, x, y, sizeof(T))) return *(global T *)byte_at(image, x, y);  \
        return read_bytes(image, x, y, sizeof(T));                                            \
    }                                                                                         \
    void __write_block_##T(Image image, int x, int y, T value) {                              \
        if (is_one_access(image, x, y, sizeof(T))) *(global T *)byte_at(image, x, y) = value; \
        else write_bytes(image, x, y, sizeof(T), value);                                      \
    }

BLOCKS_OF(uchar)
BLOCKS_OF(ushort)
BLOCKS_OF(uint)
BLOCKS_OF(ulong)
