// hetero against the raw calls that do the same on a CUDA device, and against kernels from NVIDIA's compiler.
#include <hetero/backends/cuda/detail/context.hpp>
#include <hetero/cuda.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "groups.hpp"
#include "harness.hpp"
#include "kernels.hpp"
#include "rows.hpp"

namespace bench::cuda_rows {
namespace {

namespace cu = hetero::detail::cu;
using hetero::Buffer;
using hetero::HostBuffer;
using hetero::detail::Call;
using hetero::detail::SharedLibrary;
using hetero::detail::gpu::Function;
using Stream = CUstream_st*;

constexpr const char* counting_kernel = R"(.version 6.0
.target sm_60
.address_size 64
.visible .entry count(.param .u64 runs) {
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [runs];
  ld.global.u64 %rd1, [%rd0];
  add.u64 %rd1, %rd1, 1;
  st.global.u64 [%rd0], %rd1;
  ret;
})";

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
  const SharedLibrary driver{"libcuda.so.1", "CUDA driver", call};
  const Raw<Stream> synchronize_stream = Raw<Stream>::required(driver, "cuStreamSynchronize", "peer", call);
};

/// The target is 150 ns more than the raw call, as a ratio. A wrong result leaves no counters.
void allow_150_ns(benchmark::State& state) {
  if (const auto raw = state.counters.find("raw calls ns"); raw != state.counters.end()) {
    state.counters["target"] = raw->second.value / (raw->second.value + 150);
  }
}

template <class Memory>
Memory make(const Both& both, std::size_t bytes) {
  if constexpr (std::same_as<Memory, std::vector<std::uint8_t>>) {
    return Memory(bytes);
  } else {
    return {both.device, bytes};
  }
}

template <class To, class From>
void copy(benchmark::State& state, double target, std::size_t bytes = 256 * mib, std::size_t times = 2) {
  Both both;
  auto to = make<To>(both, bytes);
  auto from = make<From>(both, bytes);
  both.set(from, std::uint8_t{7});
  compare(
      state,
      {.target = target,
       .backend = "cuda",
       .times = times,
       .reset = [&] { both.set(to, std::uint8_t{0}); },
       .check = [&](std::size_t /*times*/) { return std::cmp_equal(std::ranges::count(both.list.read(to), 7), bytes); },
       .sides = both.sides(
           "raw calls", 500, [&] { both.list.copy(to, from); },
           [&] { both.raw->cuMemcpyAsync(both.call, to.data(), from.data(), bytes, both.stream); })});
}

void fill(benchmark::State& state) {
  Both both;
  Buffer<std::uint32_t> to{both.device, 64 * mib};
  compare(state, {.target = 0.98,
                  .backend = "cuda",
                  .times = 2,
                  .reset = [&] { both.set(to, 0U); },
                  .check =
                      [&](std::size_t /*times*/) {
                        return std::cmp_equal(std::ranges::count(both.list.read(to), 7U), to.size());
                      },
                  .sides = both.sides(
                      "raw calls", 2, [&] { both.list.fill(to, 7); },
                      [&] { both.raw->cuMemsetD32Async(both.call, to.data(), 7, to.size(), both.stream); })});
}

/// Each round of ours is one launch, or a recording of several.
void launches(benchmark::State& state, double target, std::size_t each, std::size_t batch) {
  Both both;
  Buffer<std::size_t> runs{both.device, 1};
  const hetero::cuda::Module module{both.device, std::as_bytes(std::span{std::string_view{counting_kernel}})};
  const hetero::cuda::Kernel kernel = module.kernel("count");
  CUfunc_st* function = native(kernel);
  void* pointer = runs.data();
  void* argument = static_cast<void*>(&pointer);
  const auto recording = both.device.record([&](auto& recorder) {
    for (std::size_t launch = 0; launch < each; ++launch) {
      recorder.launch(1, kernels::count, runs);
    }
  });
  const auto ours = [&] { each == 1 ? both.list.launch(1, kernels::count, runs) : both.list.replay(recording); };
  const auto theirs = [&] {
    for (std::size_t launch = 0; launch < each; ++launch) {
      both.raw->cuLaunchKernel(both.call, function, 1, 1, 1, 1, 1, 1, 0, both.stream, &argument, nullptr);
    }
  };
  compare(state, {.target = target,
                  .backend = "cuda",
                  .times = 1000 / each,
                  .reset = [&] { both.set(runs, 0UL); },
                  .check = [&](std::size_t times) { return both.list.read(runs, 0) == times * each; },
                  .sides = both.sides("raw calls", batch, ours, theirs)});
}

void allocate(benchmark::State& state) {
  Both both;
  const auto take = Both::Raw<void**, std::size_t, Stream>::required(both.driver, "cuMemAllocAsync", "peer", both.call);
  const auto give = Both::Raw<void*, Stream>::required(both.driver, "cuMemFreeAsync", "peer", both.call);
  std::size_t given = 0;
  const auto ours = [&] { given += Buffer<char>{both.device, mib}.data() != nullptr ? 1U : 0U; };
  const auto theirs = [&] {
    void* memory = nullptr;
    take(both.call, &memory, mib, both.stream);
    given += memory != nullptr ? 1U : 0U;
    give(both.call, memory, both.stream);
  };
  compare(state, {.target = 2,
                  .backend = "cuda",
                  .times = 1000,
                  .reset = [&] { given = 0; },
                  .check = [&](std::size_t times) { return given == times; },
                  .sides = both.sides("raw calls", 1000, ours, theirs)});
}

/// A function of nvcc_peers.cu.
template <class... Params>
Function<cu::Result(Params...)> peer(const char* name) {
  const Call call{"a peer", std::source_location::current()};
  return Function<cu::Result(Params...)>::required({"libnvcc_peers.so", "peers from nvcc", call}, name, "peer", call);
}

void saxpy(benchmark::State& state) {
  Both both;
  const auto theirs = peer<std::size_t, float, const float*, float*, Stream>("peer_saxpy");
  Buffer<float> x{both.device, 64 * mib};
  Buffer<float> y{both.device, x.size()};
  both.set(x, 1.5F);
  compare(state, {.target = 0.95,
                  .backend = "cuda",
                  .times = 10,
                  .reset = [&] { both.set(y, 0.F); },
                  .check =
                      [&](std::size_t times) {
                        return std::cmp_equal(std::ranges::count(both.list.read(y), 3 * static_cast<float>(times)),
                                              y.size());
                      },
                  .sides = both.sides(
                      "nvcc", 10, [&] { both.list.launch(x.size(), kernels::saxpy, 2.F, x, y); },
                      [&] { theirs(both.call, x.size(), 2.F, x.data(), y.data(), both.stream); })});
}

void transpose(benchmark::State& state) {
  constexpr std::size_t side = 4096;
  Both both;
  const auto theirs = peer<std::size_t, const float*, float*, Stream>("peer_transpose");
  std::vector<float> values(side * side);
  std::iota(values.begin(), values.end(), 0.F);
  const Buffer in{both.list, values};
  Buffer<float> out{both.device, in.size()};
  const auto check = [&](std::size_t /*times*/) {
    return std::ranges::all_of(both.list.read(out), [&, i = std::size_t{0}](float value) mutable {
      const std::size_t place = i++;
      return value == values[(place % side * side) + (place / side)];
    });
  };
  compare(state, {.target = 0.95,
                  .backend = "cuda",
                  .times = 10,
                  .reset = [&] { both.set(out, -1.F); },
                  .check = check,
                  .sides = both.sides(
                      "nvcc", 10, [&] { both.list.launch({side, side}, kernels::transpose, side, in, out); },
                      [&] { theirs(both.call, side, in.data(), out.data(), both.stream); })});
}

bool has_nvcc_peers() try {
  peer<>("peer_saxpy");
  return true;
} catch (const hetero::Error&) {
  return false;
}

}  // namespace
}  // namespace bench::cuda_rows

void bench::add_cuda_rows() {
  using namespace cuda_rows;
  using OnDevice = Buffer<std::uint8_t>;
  using Pinned = HostBuffer<std::uint8_t>;
  using Pageable = std::vector<std::uint8_t>;
  const auto add = [](const std::string& name, const auto& body) { add_plain_row("cuda/" + name, body, usual_rounds); };
  add("copy 256 MiB from pinned memory", [](auto& state) { copy<OnDevice, Pinned>(state, 0.98); });
  add("copy 256 MiB to pinned memory", [](auto& state) { copy<Pinned, OnDevice>(state, 0.98); });
  add("copy 256 MiB on the device", [](auto& state) { copy<OnDevice, OnDevice>(state, 0.98); });
  add("copy 256 MiB from pageable memory", [](auto& state) { copy<OnDevice, Pageable>(state, 1.3); });
  add("copy 256 MiB to pageable memory", [](auto& state) { copy<Pageable, OnDevice>(state, 1.3); });
  add("fill 256 MiB", fill);
  add("append a copy", [](auto& state) { copy<OnDevice, OnDevice>(state, 0, 64, 5000), allow_150_ns(state); });
  add("append a launch", [](auto& state) { launches(state, 0, 1, 500), allow_150_ns(state); });
  add("empty kernel, awaited", [](auto& state) { launches(state, 0.9, 1, 1); });
  add("replay 100 small kernels", [](auto& state) { launches(state, 1.5, 100, 1); });
  add("allocate and free 1 MiB", allocate);
  if (has_nvcc_peers()) {
    add("saxpy, 64 Mi floats", saxpy);
    add("transpose 4096 x 4096", transpose);
  }
}
