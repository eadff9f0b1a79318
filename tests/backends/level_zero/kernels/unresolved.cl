int defined_nowhere(int);

kernel void call_it(global int* out) { *out = defined_nowhere(*out); }
