// What every entry point does: take the lock, count the call, inject a fault, and turn a refusal into a result.
#pragma once

#include <level_zero/ze_ddi.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <type_traits>

#include "state.hpp"
#include "tables.hpp"

namespace soft_ze {

template <std::size_t Size>
struct Name {
  constexpr Name(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size]{};
};

/// Notices a second thread in a call on the same handle, before the driver's lock hides it.
class Solitude {
 public:
  Solitude(const void* handle, const char* function) {
    if (handle == nullptr) {
      return;
    }
    static std::array<std::atomic<const void*>, 251> inside{};
    auto& slot = inside[std::hash<const void*>{}(handle) % inside.size()];
    const void* other = nullptr;
    // Relaxed, here and below: the slot publishes nothing, and must not lend the application an ordering.
    if (slot.compare_exchange_strong(other, handle, std::memory_order_relaxed)) {
      slot_ = &slot;
    } else if (other == handle) {
      report(Rule::threads, std::string{function} + ": another thread is in a call on this handle");
    }
  }
  Solitude(const Solitude&) = delete;
  Solitude& operator=(const Solitude&) = delete;
  ~Solitude() {
    if (slot_ != nullptr) {
      slot_->store(nullptr, std::memory_order_relaxed);
    }
  }

 private:
  std::atomic<const void*>* slot_ = nullptr;
};

/// `one` allows one thread at a time for each value of the first argument.
enum class Threads { any, one };

template <Name name, auto body, Threads threads, class... Args>
ze_result_t enter(Args... args) {
  const void* handle = nullptr;
  if constexpr (threads == Threads::one) {
    handle = std::get<0>(std::tie(args...));
  }
  const Solitude solitude{handle, name.text};
  const std::lock_guard lock{state().mutex};
  static Function& function = state().functions[name.text];
  state().function = name.text;
  if (++function.calls - function.failing_call < function.failing_calls) {
    ++state().faults;
    return function.failure;
  }
  try {
    if constexpr (std::is_void_v<decltype(body(args...))>) {
      body(args...);
      return ZE_RESULT_SUCCESS;
    } else {
      return body(args...);
    }
  } catch (const Refusal& refusal) {
    return refusal.result;
  }
}

template <Name name, auto body, Threads threads = Threads::any, class... Args>
void serve(ze_result_t (*&slot)(Args...)) {
  slot = enter<name, body, threads, Args...>;
}

/// The slot at `index` of a table that is longer in the loader than in the headers at hand.
template <class... Args>
auto& later_slot(void* table, std::size_t index) {
  return static_cast<ze_result_t (**)(Args...)>(table)[index];
}

/// The two-call idiom: a count of 0 asks how many there are, and any other count fetches that many.
template <class Item>
void enumerate(std::uint32_t* count, Item* items, std::size_t available, std::invocable<Item&, std::size_t> auto fill) {
  if (*count == 0 || items == nullptr) {
    *count = static_cast<std::uint32_t>(available);
    return;
  }
  require(*count <= available, Rule::structure, "the count is larger than a query gives");
  for (std::size_t i = 0; i < *count; ++i) {
    fill(items[i], i);
  }
}

void install_transfers(ze_command_list_dditable_t& table);
void install_launch(ze_command_list_dditable_t& table);

}  // namespace soft_ze
