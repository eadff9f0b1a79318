// The kernels that the conformance suite asks of every backend.
kernel void affine(uint a, uint b, global uint* v) { v[get_global_id(0)] = v[get_global_id(0)] * a + b; }

kernel void add(global uint* to, global const uint* from) { to[get_global_id(0)] += from[get_global_id(0)]; }

kernel void number_2d(uint width, global uint* v) {
  size_t x = get_global_id(0), y = get_global_id(1);
  v[y * width + x] += (uint)(x + 1000 * y);
}

kernel void number_3d(uint width, uint height, global uint* v) {
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  v[(z * height + y) * width + x] += (uint)(x + 1000 * y + 1000000 * z);
}
