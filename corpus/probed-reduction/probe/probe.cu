__global__ void probe(int *value) { *value = __reduce_add_sync(~0u, *value); }
