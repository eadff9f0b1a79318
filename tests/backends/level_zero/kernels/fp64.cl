kernel void halve(global double* values) { values[get_global_id(0)] /= 2; }
