// The driver's handles behind our objects, which stay ours; and a list on a stream of the user's.
// Each call throws `invalid_state` for an empty object, and is for the threads that may use that object.
#pragma once

#include <hetero/backends/cuda/module.hpp>
#include <hetero/core/command_list.hpp>

namespace hetero::cuda {

/// What `native(device)` gives. The handles stay the library's.
struct NativeDevice {
  /// A `CUdevice`.
  int device;
  /// Its primary context, which the runtime API uses too.
  CUctx_st* context;
};

/// Retains the context, if that has not been done. Throws the driver's error.
NativeDevice native(const Device<Cuda>& device, detail::Site site = {});

/// Use it only between `synchronize` and the next use of `list`. `CommandList::native` needs no such care.
CUstream_st* native(const CommandList<Cuda>& list, detail::Site site = {});

/// Valid while the module, or a kernel of it, lives.
CUmod_st* native(const Module& module, detail::Site site = {});

/// Valid while the kernel lives.
CUfunc_st* native(const Kernel& kernel, detail::Site site = {});

/// A list whose commands go to `stream`, which stays the user's and must outlive it. They follow what the stream has
/// been given so far. Throws `invalid_argument` for the per-thread stream, or one that is not of the device's primary
/// context.
[[nodiscard]] CommandList<Cuda> adopt(const Device<Cuda>& device, CUstream_st* stream, detail::Site site = {});

}  // namespace hetero::cuda
