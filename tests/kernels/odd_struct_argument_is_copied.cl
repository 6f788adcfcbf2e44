// A struct argument that the kernel changes is copied without reading past the argument block.
// run: global=4 out=[0; 4] pad=1 text=[0] => out=[1, 2, 3, 4]
typedef struct { char letters[7]; } Text;

kernel void change(global int *out, char pad, Text text) {
    int i = get_global_id(0);
    text.letters[i] = pad + i;
    out[i] = text.letters[i * pad];
}
