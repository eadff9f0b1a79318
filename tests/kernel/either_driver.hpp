// The two software drivers behind one face, for tests of what both backends must do.
#pragma once

#include <concepts>

#include "backends/cuda/posed.hpp"
#include "backends/level_zero/posed.hpp"

namespace test {

/// Adds `costs_of` to a posed device, whose driver counts from `Start` to `Take`.
template <class Base, void (&Start)(), soft_gpu::Costs (&Take)()>
struct WithCosts : Base {
  using Base::Base;

  template <std::invocable Work>
  soft_gpu::Costs costs_of(const Work& work) {
    this->list.synchronize();
    Start();
    work();
    this->list.synchronize();
    return Take();
  }
};

struct OnCuda : WithCosts<on_cuda::Posed, soft_cuda::count_costs, soft_cuda::take_costs> {
  static constexpr bool nvidia = true;
  static constexpr auto calls = soft_cuda::calls;
  static constexpr auto hold = soft_cuda::hold;
  static constexpr auto fail_graphs = [] {
    soft_cuda::fail("cuGraphInstantiateWithFlags", soft_cuda::Result::out_of_memory);
  };
  static std::size_t launches() { return calls("cuLaunchKernel"); }
  static std::size_t commands() { return launches() + calls("cuMemcpy") + calls("cuMemset"); }
  static std::size_t replays() { return calls("cuGraphLaunch"); }
};

struct OnLevelZero : WithCosts<Posed, soft_ze::count_costs, soft_ze::take_costs> {
  OnLevelZero() : WithCosts{{.machine = "1.13 bmg", .ring = 100'000}} {}

  static constexpr bool nvidia = false;
  static constexpr auto calls = soft_ze::calls;
  static constexpr auto fail_graphs = [] { soft_ze::fail("zeCommandListClose", ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY); };
  static void hold(bool held) { soft_ze::set_pace(held ? soft_ze::Pace::held : soft_ze::Pace::late); }
  static std::size_t launches() { return calls("AppendLaunchKernel"); }
  static std::size_t commands() { return launches() + calls("AppendMemory"); }
  static std::size_t replays() { return calls("ExecuteCommandLists"); }
};

}  // namespace test
