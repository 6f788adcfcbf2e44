// Neighbouring float4 elements load whole; their components are not gathered.
// test: vectorise lanes=8
// check-not: gather
// run: global=3 data=[0..12] scale=[1, 10, 100, 1000] => data=[3, 20, 100, 0, 7, 60, 500, 4000, 11, 100, 900, 8000]
kernel void reverse(global float4 *data, float4 scale) {
    data[get_global_id(0)] = data[get_global_id(0)].wzyx * scale;
}
