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

/// Whether a launch of `Kernel`, with an index of type `Item` and with `Args`, compiles on a `CommandList<B>`.
template <class B, class Kernel, class Item, class... Args>
concept Launchable =
    (std::is_trivially_copyable_v<typename detail::Received<Args>::type> && ...) &&
    (detail::ModuleKernelOf<std::decay_t<Kernel>, B> ||
     detail::runs_with<std::decay_t<Kernel>, detail::FirstOf<Kernel, Item>>(detail::ValuesFor<Kernel, Args...>{}));

}  // namespace hetero
