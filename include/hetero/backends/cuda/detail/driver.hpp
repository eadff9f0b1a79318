// The driver, opened at run time, and its results as errors.
#pragma once

#include <hetero/backends/cuda/detail/declarations.hpp>
#include <hetero/backends/gpu/driver_function.hpp>
#include <string>
#include <utility>

template <>
struct hetero::detail::gpu::ResultTraits<hetero::detail::cu::Result> {
  using enum cu::Result;

  static Errc code(cu::Result result) noexcept {
    const auto among = [&](auto... listed) { return ((result == listed) || ...); };
    // These end the context for good, and any later call may be the one that reports them. The range is a kernel's
    // other faults.
    if (among(deinitialized, ecc_uncorrectable, contained, illegal_address, launch_timeout, context_is_destroyed,
              assert_failed, tensor_memory_leak, mps_client_terminated, external_device) ||
        (result >= hardware_stack_error && result <= launch_failed)) {
      return Errc::device_lost;
    }
    if (among(invalid_value, invalid_image, invalid_ptx, not_found)) {
      return Errc::invalid_argument;
    }
    if (among(no_binary_for_gpu, jit_compiler_not_found, unsupported_ptx_version, not_supported)) {
      return Errc::unsupported;
    }
    return result == out_of_memory ? Errc::out_of_memory : Errc::system;
  }

  /// The driver's own names for its results are not to be had from its stub.
  static std::string text(cu::Result result) {
    static constexpr std::pair<cu::Result, const char*> meanings[]{
        {not_initialized, "not started, or this is a forked child of a process that used CUDA"},
        {stub_library, "the library is the toolkit's stub"},
        {device_unavailable, "the GPU is busy, or reserved"},
        {no_device, "no GPU is visible"},
        {jit_compiler_not_found, "the driver's PTX compiler is not installed"},
        {unsupported_ptx_version, "the PTX is newer than the driver"},
        {illegal_address, "a kernel used a bad address"},
        {misaligned_address, "a kernel used a bad address"},
        {launch_timeout, "a kernel ran too long"},
        {system_not_ready, "a service that the driver needs is not running"},
        {system_driver_mismatch, "the library does not match the kernel's module"}};
    for (const auto& [known, meaning] : meanings) {
      if (known == result) {
        return concat(static_cast<unsigned>(result), " (", meaning, ")");
      }
    }
    return concat(static_cast<unsigned>(result));
  }
};

namespace hetero::detail::cu {

struct Api : gpu::DriverLibrary {
  Api(const std::string& path, const Call& call) : DriverLibrary{path, "CUDA driver", call} {}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and types to declare
#define HETERO_DETAIL_REQUIRED(name, ...) gpu::Function<Result(__VA_ARGS__)> name = required(#name);
#define HETERO_DETAIL_OPTIONAL(name, ...) gpu::Function<Result(__VA_ARGS__)> name = optional(#name);
  // NOLINTEND(bugprone-macro-parentheses)
  HETERO_DETAIL_CUDA_FUNCTIONS(HETERO_DETAIL_REQUIRED)
  HETERO_DETAIL_CUDA_NEWER_FUNCTIONS(HETERO_DETAIL_OPTIONAL)
#undef HETERO_DETAIL_REQUIRED
#undef HETERO_DETAIL_OPTIONAL
};

}  // namespace hetero::detail::cu
