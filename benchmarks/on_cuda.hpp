// A list on a CUDA device, and a stream for its peers.
#pragma once

#include <hetero/backends/cuda/detail/context.hpp>
#include <hetero/cuda.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <vector>

#include "flags.hpp"
#include "harness.hpp"

namespace bench::cuda_rows {

namespace cu = hetero::detail::cu;
using hetero::Buffer;
using hetero::HostBuffer;
using hetero::detail::Call;
using hetero::detail::gpu::DriverLibrary;
using hetero::detail::gpu::Function;
using Stream = CUstream_st*;

/// A list of ours, and a stream as an expert would use it, with the context current throughout.
struct Both {
  template <class... Params>
  using Raw = Function<cu::Result(Params...)>;

  void synchronize_raw() const { synchronize_stream(call, stream); }

  /// `batch` calls of `once` go between two waits.
  template <std::invocable Ours, std::invocable Theirs>
  std::vector<Side> sides(const char* peer, std::size_t batch, Ours ours, Theirs theirs) {
    const auto in_batches = [batch](auto once, auto wait) {
      return [=](std::size_t times) {
        for (std::size_t done = 1; done <= times; ++done) {
          once();
          done % batch == 0 || done == times ? wait() : void();
        }
      };
    };
    return {{"hetero", in_batches(ours, [this] { list.synchronize(); })},
            {peer, in_batches(theirs, [this] { synchronize_raw(); })}};
  }

  template <class Memory, class T>
  void set(Memory& memory, T value) {
    list.fill(memory, value);
    list.synchronize();
  }

  const Call call{"a raw call", std::source_location::current()};
  hetero::Device<hetero::Cuda> device = hetero::Manager<hetero::Cuda>{}.device(flags().device);
  hetero::CommandList<hetero::Cuda> list = device.create_command_list();
  hetero::CommandList<hetero::Cuda> lender = device.create_command_list();
  Stream stream = hetero::cuda::native(lender);
  const cu::Context context{std::make_shared<const cu::Api>("libcuda.so.1", call), hetero::cuda::native(device).device};
  const cu::Current raw{context, call};
  const Raw<Stream> synchronize_stream = raw->required("cuStreamSynchronize");
};

}  // namespace bench::cuda_rows
