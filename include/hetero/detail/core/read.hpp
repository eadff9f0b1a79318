// Copies memory into a new vector, and waits for that.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/memory/strided.hpp>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Keeps `destination` until the commands so far have ended; for good, if memory is too short for that.
template <class T>
void keep_for_pending(Sink& list, std::unique_ptr<T> destination, const Call& call) noexcept try {
  T* kept = destination.release();
  struct Keep {
    explicit Keep(T* owned) noexcept : memory{owned} {}
    void operator()() const noexcept {}
    std::unique_ptr<T> memory;
  };
  list.append<FunctionCommandOf<Keep>>(call.site, kept);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a leak is better than a write to freed memory
}

template <class T>
std::vector<std::remove_const_t<T>> read(Sink& list, const Strided& from, const Call& call) {
  using Element = std::conditional_t<std::same_as<const T, const bool>, unsigned char, std::remove_const_t<T>>;
  require_free_to_wait(call);
  std::unique_ptr<std::vector<Element>> values;
  if constexpr (std::default_initializable<Element>) {
    values = std::make_unique<std::vector<Element>>(from.size());
  } else {
    values =
        std::make_unique<std::vector<Element>>(from.size(), std::bit_cast<Element>(std::array<std::byte, sizeof(T)>{}));
  }
  copy_strided(list, strided_of(MemorySpan<Element>{values->data(), from.size()}), from, call);
  try {
    synchronize(list, call);
  } catch (const Error& error) {
    if (error.code() == Errc::deadlock) {  // the only wait that ends before the copy has
      keep_for_pending(list, std::move(values), call);
    }
    throw;
  }
  if constexpr (std::same_as<const T, const bool>) {
    return {values->begin(), values->end()};
  } else {
    return std::move(*values);
  }
}

}  // namespace hetero::detail
