// Runs a kernel as a loop that the compiler can vectorise, at a width chosen when the program runs.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/core/launch_arguments.hpp>
#include <hetero/kernel/source_kernel.hpp>
#include <tuple>
#include <utility>

namespace hetero::detail::cpu {

struct HostLaunch : LaunchCommand {
  using LaunchCommand::LaunchCommand;
  virtual Loop plan() const noexcept = 0;
};

template <std::derived_from<HostLaunch> Base, AnyIndex Item, class Kernel, class... Args>
class BasicLaunch : public Base {
 public:
  template <class From>
  BasicLaunch(const LaunchRequest& request, From&& kernel, const Args&... args)
      : Base{request}, size_{request.range}, kernel_(std::forward<From>(kernel)), args_{args...} {}

  Loop plan() const noexcept final {
    return {.body = has_wide_vectors() ? run_wide : run_plain, .context = this, .count = this->items};
  }

  const char* kernel_name() const noexcept final {
    if constexpr (is_source_kernel<Kernel>) {
      return Kernel::name;
    }
    return nullptr;
  }

 protected:
  /// For a checked device, which runs one command at a time.
  std::tuple<Args...>& arguments_to_redirect() const noexcept { return args_; }

 private:
  using Each = std::index_sequence_for<Args...>;

  static void run_plain(const void* self, std::size_t begin, std::size_t end) {
    static_cast<const BasicLaunch*>(self)->unpack(begin, end, Each{});
  }

  // Flattened, as a kernel that is not inlined would keep the narrow vectors that it was compiled with.
  HETERO_DETAIL_WIDE [[gnu::flatten]] static void run_wide(const void* self, std::size_t begin, std::size_t end) {
    static_cast<const BasicLaunch*>(self)->unpack(begin, end, Each{});
  }

  template <std::size_t... N>
  [[gnu::always_inline]] void unpack(std::size_t begin, std::size_t end, std::index_sequence<N...> /*each*/) const {
    if constexpr (std::same_as<Item, Index>) {
      run_row(kernel_, begin, end, 0, 0, std::get<N>(args_)...);
    } else {
      Index x = begin % size_.x;
      Index y = begin / size_.x % size_.y;
      Index z = begin / size_.x / size_.y;
      for (std::size_t left = end - begin; left != 0; x = 0) {
        const std::size_t length = std::min(size_.x - x, left);
        run_row(kernel_, x, x + length, y, z, std::get<N>(args_)...);
        left -= length;
        if (++y == size_.y) {
          y = 0;
          ++z;
        }
      }
    }
  }

  /// The arguments are copies, so that they can stay in registers. At -O2, GCC vectorises only a loop that leaves no
  /// remainder and needs no test for aliasing: hence the two loops, and the pragma, which says that items are
  /// independent. Clang unrolls a vector loop unasked, which keeps more loads in flight.
  [[gnu::always_inline]] static void run_row(const Kernel& __restrict kernel, Index x, Index end, Index y, Index z,
                                             const Args... args) {
    const Index whole_vectors = (end - x) & ~Index{31};
#if !defined(__clang__)
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
    for (Index step = 0; step != whole_vectors; ++step) {
      kernel(index(x + step, y, z), args...);
    }
    for (x += whole_vectors; x < end; ++x) {
      kernel(index(x, y, z), args...);
    }
  }

  static Item index(Index x, [[maybe_unused]] Index y, [[maybe_unused]] Index z) noexcept {
    if constexpr (std::same_as<Item, Index>) {
      return x;
    } else if constexpr (std::same_as<Item, Index2>) {
      return {x, y};
    } else {
      return {x, y, z};
    }
  }

  Index3 size_;
  Kernel kernel_;
  mutable std::tuple<Args...> args_;
};

template <AnyIndex Item, class Kernel, class... Args>
using Launch = BasicLaunch<HostLaunch, Item, Kernel, Args...>;

}  // namespace hetero::detail::cpu
