kernel void saxpy(float a, global const float* x, global float* y) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
}

// Writes each item's coordinates, as decimal digits.
kernel void coordinates(global int* out) {
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = (int)(z * 10000 + y * 100 + x);
}

kernel void sum_groups(global const int* in, local int* scratch, global int* total) {
  size_t i = get_local_id(0);
  scratch[i] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) {
    int sum = 0;
    for (size_t j = 0; j < get_local_size(0); ++j) {
      sum += scratch[j];
    }
    atomic_add(total, sum);
  }
}

typedef struct {
  char scale;
  long offset;
  short extra[3];
} Affine;

kernel void affine(Affine f, global long* values) {
  size_t i = get_global_id(0);
  values[i] = values[i] * f.scale + f.offset + f.extra[2];
}

kernel void store_at(ulong address, int value) { ((global int*)address)[get_global_id(0)] = value; }

kernel void is_null(global const int* pointer, global int* out) { *out = pointer == 0; }

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void in_fours(global int* out) {
  out[get_global_id(0)] = (int)get_local_id(0);
}

kernel void wait_for_host(volatile global int* flag) {
  while (*flag == 0) {
  }
}
