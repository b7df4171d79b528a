// Linked after kernels.cl, to make a file with two metadata notes. The table gives it data and a relocation.
global int table[4] = {1, 2, 3, 4};
global int *global cursor = table;

kernel void lookup(global int *out) { *out = cursor[__builtin_amdgcn_workitem_id_x() & 3]; }
