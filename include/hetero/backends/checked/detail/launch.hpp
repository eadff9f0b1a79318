// A launch that knows which bytes its kernel may read and write.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/checked/detail/footprint.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/backends/cpu/detail/launch.hpp>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

namespace hetero::detail::checked {

template <class T>
concept DataPointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

/// Its parameters have fixed types. Trying others on a generic lambda would compile its body with them.
template <class Kernel>
concept FixedSignature = std::is_pointer_v<Kernel> || requires { &Kernel::operator(); };

template <AnyIndex I, class Kernel, class... Args>
class Launch : public cpu::Launch<I, Kernel, Args...>, public Described {
 public:
  using Extents = std::array<ArgumentExtent, sizeof...(Args)>;

  template <class From>
  Launch(std::source_location where, const Index3& size, From&& kernel, const Extents& extents, const Args&... args)
      : cpu::Launch<I, Kernel, Args...>{where, size, std::forward<From>(kernel), args...} {
    describe(extents, std::index_sequence_for<Args...>{}, args...);
  }

  /// A GPU cannot reach pageable memory, whether it comes as a range or as a pointer.
  static void check(const DeviceState& device, const Call& call, const Kernel& /*kernel*/, const Extents& extents,
                    const Args&... args) {
    [[maybe_unused]] std::size_t index = 0;
    (check_argument(device, call, extents[index++], args), ...);
  }

  Footprint footprint() const noexcept final {
    return {touches_, unchecked_, std::is_class_v<Kernel> && !std::is_empty_v<Kernel>};
  }

 private:
  template <DataPointer Pointer>
  static std::byte* bytes_of(Pointer pointer) noexcept {
    return static_cast<std::byte*>(const_cast<void*>(static_cast<const volatile void*>(pointer)));
  }

  template <class Arg>
  static void check_argument(const DeviceState& device, const Call& call, ArgumentExtent extent, const Arg& argument) {
    if constexpr (DataPointer<Arg>) {
      AddressMap& ours = device.memory->addresses();
      const std::uintptr_t address = address_of(bytes_of(argument));
      if (extent.range && extent.bytes != 0 && !ours.covers(bytes_of(argument))) {
        call.fail(Errc::invalid_argument, "a kernel on a GPU cannot use the ", extent.bytes,
                  " bytes of pageable memory at ", Hex{address}, "; use a HostBuffer");
      }
      // A pointer may be the end of a buffer.
      if (!extent.range && address != 0 && !ours.covers(bytes_of(argument)) && !ours.covers(bytes_of(argument) - 1)) {
        call.fail(Errc::invalid_argument, "a kernel on a GPU cannot use the pointer ", Hex{address},
                  " to pageable memory; use a HostBuffer");
      }
    }
  }

  template <std::size_t... N>
  void describe([[maybe_unused]] const Extents& extents, std::index_sequence<N...> /*each*/, const Args&... args) {
    (describe<N>(extents[N], args), ...);
  }

  template <std::size_t N, class Arg>
  void describe(ArgumentExtent extent, const Arg& argument) {
    if constexpr (DataPointer<Arg>) {
      const bool writes = !only_reads<N, std::remove_pointer_t<Arg>>(std::index_sequence_for<Args...>{});
      touches_[N] = {.data = bytes_of(argument), .width = extent.bytes, .writes = writes};
      unchecked_[N] = extent.unchecked || !extent.range;
    }
  }

  /// Whether argument `Which` is const, or the kernel takes it as const.
  template <std::size_t Which, class Element, std::size_t... N>
  static constexpr bool only_reads(std::index_sequence<N...> /*each*/) noexcept {
    if constexpr (FixedSignature<Kernel>) {
      return std::invocable<const Kernel&, I, std::conditional_t<N == Which, const Element* const&, const Args&>...>;
    } else {
      return std::is_const_v<Element>;
    }
  }

  std::array<MemoryAccess, sizeof...(Args)> touches_{};
  std::array<bool, sizeof...(Args)> unchecked_{};
};

}  // namespace hetero::detail::checked
