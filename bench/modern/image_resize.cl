// global: 1600 1200
// args: image:u8[1024x768] out:u8[7680000]
// tolerance: 1
constant sampler_t bilinear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void run(read_only image2d_t image, global uchar4 *out) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    float2 at = ((float2)(x, y) + 0.5f) / (float2)(width, get_global_size(1));
    out[y * width + x] = convert_uchar4_sat_rte(255.0f * read_imagef(image, bilinear, at));
}
