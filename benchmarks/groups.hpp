// Each file of rows adds its own.
#pragma once

namespace bench {

void add_memory_rows();
void add_launch_rows();
void add_stream_rows();
void add_dpa_rows();
void add_growth_rows();
void add_checked_rows();
void add_level_zero_rows();
void add_cuda_rows();
void add_nvcc_rows();
void add_everyday_rows();
void add_loop_rows();
void add_compute_rows();
void add_sort_rows();
void add_algorithm_rows();
void add_twin_rows();
void add_example_rows();

// Every rank of an MPI job runs these.
void add_dma_rows();
void add_alltoall_rows();
void add_call_rows();

}  // namespace bench
