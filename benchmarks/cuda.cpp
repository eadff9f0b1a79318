// hetero against the raw calls that do the same on a CUDA device.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "groups.hpp"
#include "harness.hpp"
#include "kernels.hpp"
#include "on_cuda.hpp"
#include "rows.hpp"

namespace bench::cuda_rows {
namespace {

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
  const Both::Raw<void**, std::size_t, Stream> take = both.raw->required("cuMemAllocAsync");
  const Both::Raw<void*, Stream> give = both.raw->required("cuMemFreeAsync");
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
}
