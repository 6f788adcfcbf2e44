// clang's built-ins for bytes and strings work in every address space, and a move may overlap either way.
// run: global=2 data=[0..8] out=[0; 2] => data=[0, 0, 1, 2, 5, 6, 7, 7] out=[1, 1]
kernel void clang_bytes(global int *data, global int *out) {
    int i = get_global_id(0);
    __builtin_memmove(data + 3 * i + 1, data + 5 * i, 12);
    char text[8] = "abcdef";
    __builtin_memmove(text + i, text + 1 - i, 4);
    __builtin_bzero(text + 5, 1 + i);
    char copy[8];
    __builtin_strcpy(__builtin_mempcpy(copy, text, 2), text + 2);
    out[i] = __builtin_strcmp(copy, i ? "aabcd" : "bcdee") == 0 && __builtin_strlen(text + i) == 5 - i
        && __builtin_memcmp("\xff", text, 1) > 0 && __builtin_strncmp(text, "aab!", 3 * i) == 0
        && __builtin_strchr(text, 'd') == text + 2 + 2 * i && !__builtin_strchr(text, 'z') && !__builtin_memchr(text, 'd', 2);
}
