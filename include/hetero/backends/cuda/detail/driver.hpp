// The driver, opened at run time, and its results as errors.
#pragma once

#include <hetero/backends/cuda/detail/declarations.hpp>
#include <hetero/backends/gpu/driver_function.hpp>
#include <hetero/detail/os/fork_guard.hpp>
#include <string>

template <>
struct hetero::detail::gpu::ResultTraits<hetero::detail::cu::Result> {
  using enum cu::Result;

  static Errc code(cu::Result result) noexcept {
    switch (result) {
      // These end the context for good, and any later call may be the one that tells.
      case deinitialized:
      case ecc_uncorrectable:
      case contained:
      case illegal_address:
      case launch_timeout:
      case context_is_destroyed:
      case assert_failed:
      case tensor_memory_leak:
      case mps_client_terminated:
      case external_device:
        return Errc::device_lost;
      case out_of_memory:
        return Errc::out_of_memory;
      case invalid_value:
      case invalid_image:
      case invalid_ptx:
      case not_found:
        return Errc::invalid_argument;
      case no_binary_for_gpu:
      case jit_compiler_not_found:
      case unsupported_ptx_version:
      case not_supported:
        return Errc::unsupported;
      default:  // a kernel's other faults have consecutive numbers
        return result >= hardware_stack_error && result <= launch_failed ? Errc::device_lost : Errc::system;
    }
  }

  static std::string text(cu::Result result) { return concat(static_cast<unsigned>(result), meaning(result)); }

 private:
  /// The driver's own names are not to be had from its stub.
  static const char* meaning(cu::Result result) noexcept {
    switch (result) {
      case not_initialized:
        return " (not started, or this is a forked child of a process that used CUDA)";
      case stub_library:
        return " (the library is the toolkit's stub)";
      case device_unavailable:
        return " (the GPU is busy, or reserved)";
      case no_device:
        return " (no GPU is visible)";
      case jit_compiler_not_found:
        return " (the driver's PTX compiler is not installed)";
      case unsupported_ptx_version:
        return " (the PTX is newer than the driver)";
      case illegal_address:
      case misaligned_address:
        return " (a kernel used a bad address)";
      case launch_timeout:
        return " (a kernel ran too long)";
      case system_not_ready:
        return " (a service that the driver needs is not running)";
      case system_driver_mismatch:
        return " (the library does not match the kernel's module)";
      default:
        return "";
    }
  }
};

namespace hetero::detail::cu {

class Api {
  // These come first, as the initialisers below use them.
  Call opening_;
  SharedLibrary library_;

 public:
  Api(const std::string& path, const Call& call) : opening_{call}, library_{path, "CUDA driver", call} {}

  /// A forked child must leave its parent's objects alone.
  ForkGuard process;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and types to declare
#define HETERO_DETAIL_REQUIRED(name, ...) \
  gpu::Function<Result(__VA_ARGS__)> name = decltype(name)::required(library_, #name, "CUDA driver", opening_);
#define HETERO_DETAIL_OPTIONAL(name, ...) gpu::Function<Result(__VA_ARGS__)> name = decltype(name)::in(library_, #name);
  // NOLINTEND(bugprone-macro-parentheses)
  HETERO_DETAIL_CUDA_FUNCTIONS(HETERO_DETAIL_REQUIRED)
  HETERO_DETAIL_CUDA_NEWER_FUNCTIONS(HETERO_DETAIL_OPTIONAL)
#undef HETERO_DETAIL_REQUIRED
#undef HETERO_DETAIL_OPTIONAL
};

}  // namespace hetero::detail::cu
