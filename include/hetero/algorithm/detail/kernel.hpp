// The form of the algorithms' kernels, and the two plainest. Each is a function object that takes a `Group`, the number
// of elements, and then its own arguments. Its `name` is for messages.
#pragma once

#include <algorithm>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/kernel/group.hpp>
#include <memory>

namespace hetero::detail::algorithm {

/// Hides a value from -ffast-math, under which g++ reorders the sums of a vector loop, and drops an added zero.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) noexcept {
#if (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)) && !defined(HETERO_DETAIL_KERNELC)
  if constexpr (std::is_floating_point_v<T>) {
    asm("" : "+m"(value));
  }
#endif
  return value;
}

using Byte = unsigned char;

/// As `to = from`, also for an array or a type with constant members.
template <class T, class From>
void put(T& to, const From& from) {
  if constexpr (std::is_assignable_v<T&, const T&>) {
    to = static_cast<T>(from);
  } else {
    static_assert(std::same_as<T, From>);
    __builtin_memcpy(static_cast<void*>(std::addressof(to)), std::addressof(from), sizeof to);
  }
}

/// The devices that a kernel is compiled for.
enum class Side { any, host, gpu };

template <Side For, class Local = void>
struct Kernel {
  using Tile = Group<Index, Local>;
  static constexpr Side side = For;
};

template <class F, Side For>
struct Each : Kernel<For> {
  static constexpr const char* name = "each";

  void operator()(const typename Each::Tile& group, Index size, Index groups, const auto&... args) const {
    const Index share = round_up(divide_up(size, groups), on_gpu() ? lane_count : size / groups < 32 ? 1 : 32);
    const Index first = std::min(group.index * share, size);
    const auto item = [&](Index i) { f(first + i, args...); };
#if defined(HETERO_DETAIL_KERNELC)
    if (on_gpu()) {  // with no barrier
      GpuSteps::share(std::min(share, size - first), item);
      return;
    }
#endif
    group.for_each(std::min(share, size - first), item);
  }

  F f;
};

/// Shows a device the memory behind a computed input.
struct Declare : Kernel<Side::host> {
  static constexpr const char* name = "read";

  void operator()(const Tile& /*group*/, Index /*size*/, const Byte* /*memory*/) const noexcept {}
};

}  // namespace hetero::detail::algorithm
