// Each case is a mistake that must not compile; its line gives the words that the compiler must show.
#include <hetero/auto.hpp>
#include <hetero/cuda.hpp>

namespace {

[[maybe_unused]] void launch_lambdas([[maybe_unused]] hetero::CommandList<>& list,
                                     [[maybe_unused]] hetero::CommandList<hetero::Cuda>& cuda) {
#if defined(LAMBDA_ON_AUTO)  // a kernel comes from HETERO_KERNEL
  list.launch(1, [](hetero::Index) {});
#elif defined(LAMBDA_ON_CUDA)  // a kernel comes from HETERO_KERNEL
  cuda.launch(1, [](hetero::Index) {});
#endif
}

}  // namespace
