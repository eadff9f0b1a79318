// hetero-bench: the rows of one process.
#include "groups.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  bench::parse_flags(argc, argv);
  if (bench::flags().backend == "level_zero") {
    bench::add_level_zero_rows();
  } else if (bench::flags().backend == "cuda") {
    bench::add_cuda_rows();
    bench::add_nvcc_rows();
  } else if (bench::flags().backend == "checked") {
    bench::add_checked_rows();
  }
  bench::add_memory_rows();
  bench::add_launch_rows();
  bench::add_everyday_rows();
  bench::add_stream_rows();
  if (bench::flags().backend == "cpu") {
    bench::add_loop_rows();
    bench::add_compute_rows();
    bench::add_sort_rows();
    bench::add_algorithm_rows();
    bench::add_twin_rows();
    bench::add_example_rows();
  }
  bench::add_dpa_rows();
  bench::add_growth_rows();
  return bench::flags().list ? bench::list_rows() : bench::run_rows();
}
