// The sizes and the format of an image.

#include "image/descriptor.h"

int __get_image_width(Image image) {
    return descriptor_of(image)->width;
}

int __get_image_height(Image image) {
    return descriptor_of(image)->height;
}

int __get_image_depth(Image image) {
    return descriptor_of(image)->depth;
}

size_t __get_image_array_size(Image image) {
    return descriptor_of(image)->depth;
}

int4 __get_image_dim(Image image) {
    return (int4)(__get_image_width(image), __get_image_height(image), __get_image_depth(image), 0);
}

int __get_image_channel_data_type(Image image) {
    return channel_type(image);
}

int __get_image_channel_order(Image image) {
    return channel_order(image);
}
