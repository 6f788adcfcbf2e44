// A diagnostic gives the place, and speaks of the source's types.
// log: unknown_component.cl:5:
// log: 'float2' has no component 'z'
kernel void run(global float *out, float4 uv) {
    *out = uv.xz.z;
}
