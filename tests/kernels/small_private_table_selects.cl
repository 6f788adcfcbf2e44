// A small private array at a varying index needs neither gather nor scatter.
// test: vectorise lanes=8 specialised
// check-not: gather
// check-not: scatter
// run: global=8 out=[0; 8] => out=[22, 11, 22, 11, 50, 11, 22, 11]
kernel void table(global int *out) {
    uint i = get_global_id(0);
    uchar bytes[5] = {11, 11, 22, 11, 22};
    int words[3] = {0, 0, 0};
    if (i == 4) bytes[i] = 50;
    words[i % 3] = bytes[i % 2 ? 3 : i == 4 ? i : 2];
    out[i] = words[0] + words[1] + words[2];
}
