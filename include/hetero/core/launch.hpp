// What goes with `CommandList::launch`.
#pragma once

#include <hetero/detail/launch/arguments.hpp>
#include <type_traits>

namespace hetero {

/// As a kernel's argument, says that it shares `memory` with other work on purpose, so that a checked device looks for
/// no hazard there. The kernel receives the same pointer, on every backend. Throws `invalid_state` for an empty buffer.
template <detail::Memory R>
[[nodiscard]] auto unchecked(R&& memory, detail::Site site = {}) {
  return detail::Unchecked{detail::view_of<R>(memory, {"unchecked", site})};
}

/// As a launch's range, runs `count[0]` items or groups, with no trip to the host:
///
///     list.launch(hetero::counted(count, frontier.size()), visit, frontier);
///
/// `count` is one `std::uint64_t` that the device can reach, and is read when the launch starts. If it is above
/// `capacity`, the launch runs nothing, and fails late with `out_of_range`. Throws `size_mismatch` unless `count` has
/// one element, and `invalid_argument` if `capacity` is negative.
template <detail::CountMemory R>
[[nodiscard]] detail::CountedRange counted(R&& count, std::integral auto capacity, detail::Site site = {}) {
  return {{capacity, site}, detail::count_in<R>(count, {"counted", site})};
}

/// Whether a launch of `Kernel`, with an index of type `Item` and with `Args`, compiles on a `CommandList<B>`.
template <class B, class Kernel, class Item, class... Args>
concept Launchable =
    (std::is_trivially_copyable_v<typename detail::Received<Args>::type> && ...) &&
    (detail::ModuleKernelOf<std::decay_t<Kernel>, B> ||
     detail::runs_with<std::decay_t<Kernel>, detail::FirstOf<Kernel, Item>>(detail::ValuesFor<Kernel, Args...>{}));

}  // namespace hetero
