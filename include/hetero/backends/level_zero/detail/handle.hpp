// Owning a driver's objects, and asking a driver for a list of things.
#pragma once

#include <cstdint>
#include <hetero/backends/level_zero/detail/loader.hpp>
#include <memory>
#include <type_traits>
#include <vector>

namespace hetero::detail::ze {

template <class Handle>
struct Destroy {
  const Api* api = nullptr;
  ze_result_t (*function)(Handle) = nullptr;

  void operator()(Handle handle) const noexcept {
    if (api->may_destroy()) {
      function(handle);
    }
  }
};

/// Must not outlive its `Api`, nor the object that it was created from.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

/// Calls `function(args..., &handle)`.
template <class Handle, class Signature, class... Args>
Owned<Handle> create(const Api& api, const Function<Signature>& function, const Function<ze_result_t(Handle)>& destroy,
                     const Call& call, Args... args) {
  Handle handle = nullptr;
  function(call, args..., &handle);
  return {handle, {&api, destroy.raw}};
}

/// Calls `function(args..., &count, items)` for the count, and again for that many copies of `blank`.
template <class Item, class Signature, class... Args>
std::vector<Item> enumerate(const Function<Signature>& function, const Item& blank, const Call& call, Args... args) {
  std::uint32_t count = 0;
  function(call, args..., &count, nullptr);
  std::vector<Item> items(count, blank);
  if (count != 0) {
    function(call, args..., &count, items.data());
    items.resize(count);
  }
  return items;
}

/// A zeroed descriptor or output structure.
template <class Structure>
Structure blank(ze_structure_type_t type) noexcept {
  Structure structure{};
  structure.stype = type;
  return structure;
}

}  // namespace hetero::detail::ze
