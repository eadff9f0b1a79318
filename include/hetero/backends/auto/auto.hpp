// The backend that is made of the others.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/dispatch_options.hpp>
#include <hetero/core/manager.hpp>
#include <vector>

namespace hetero {

/// Every GPU of every vendor, the discrete ones first, and then the CPU. The option `backend`, or else HETERO_BACKEND,
/// narrows it to one backend. A vendor's GPUs come after the CPU if the executable or shared library that makes the
/// Manager launches a kernel without having their code for it. They are left out if `hetero_add_kernels` lacked the
/// tools for them.
///
/// Making a Manager throws `invalid_argument` for an unknown name, `no_device` if the backend named is absent, and the
/// error of a GPU that is there but broken. Its kernels come from `HETERO_KERNEL`.
struct Auto {
  using Options = DispatchOptions;
};

template <>
struct detail::InternalsOf<Auto> {
  static constexpr bool host_kernels = true;
  static constexpr bool gpu_kernels = true;

  [[gnu::visibility("hidden")]] static std::vector<DriverPort> open(const Auto::Options& options, Runtime& runtime,
                                                                    const Call& call);
};

static_assert(Backend<Auto>);

#if defined(HETERO_COMPILED)
extern template Manager<Auto>::Manager(const Options&, detail::Site);
#endif

}  // namespace hetero
