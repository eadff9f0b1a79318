// What a running kernel and its thread share.
#pragma once

#include <coroutine>
#include <cstddef>
#include <hetero/detail/list/point.hpp>

namespace hetero::detail {

class ContextState;

struct ThreadInfo {
  ContextState* context;
  std::size_t rank;
  std::size_t size;
  bool launched;
  void* local_storage = nullptr;
  std::size_t unit = 0;
};

struct [[nodiscard("hetero: this does nothing without co_await")]] Yield {};

/// What a suspended coroutine asks of its thread, which acts on it only once the coroutine has stopped.
struct Suspension {
  enum class Reason { none, event, yield };

  /// The innermost coroutine; null once the outermost has ended.
  std::coroutine_handle<> next;
  Reason reason = Reason::none;
  /// In the frame of the coroutine. The thread takes it while it is parked, and then puts it back.
  Point* awaited = nullptr;
};

}  // namespace hetero::detail
