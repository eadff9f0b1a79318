// The kernels that one device has built from the program's embedded modules.
#pragma once

#include <concepts>
#include <hetero/kernel/embedded.hpp>
#include <map>
#include <memory>
#include <mutex>

namespace hetero::detail::ze {

class EntryPoint;

/// Safe from any thread.
class KernelCache {
 public:
  using Built = std::shared_ptr<const EntryPoint>;

  /// Calls `build` unless an earlier call has succeeded. A build holds up only those who want the same module.
  template <std::invocable Build>
  Built find(const EmbeddedModule& module, const Build& build) {
    Slot& slot = slot_of(module);
    const std::lock_guard lock{slot.mutex};
    if (!slot.built) {
      slot.built = build();
    }
    return slot.built;
  }

  /// No `find` runs now or later.
  void clear() noexcept { slots_.clear(); }

 private:
  struct Slot {
    std::mutex mutex;
    Built built;
  };

  Slot& slot_of(const EmbeddedModule& module) {
    const std::lock_guard lock{mutex_};
    return slots_[&module];
  }

  std::mutex mutex_;
  std::map<const EmbeddedModule*, Slot> slots_;
};

}  // namespace hetero::detail::ze
