// Elements of more words than there are lanes keep their fields apart.
// run: global=9 data=[0..144] => data=[1..16, 0, 17..32, -16, 33..48, -32, 49..64, -48, 65..80, -64, 81..96, -80, 97..112, -96, 113..128, -112, 129..144, -128]
kernel void mirror(global int16 *data) {
    int16 element = data[get_global_id(0)];
    element.s0 = -element.s0;
    data[get_global_id(0)] = element.s123456789abcdef0;
}
