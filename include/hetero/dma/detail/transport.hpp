// How a domain reaches memory in other processes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dma/detail/area.hpp>
#include <memory>

namespace hetero::detail {

class Plan;

struct AtomicOp {
  enum class Kind : std::uint8_t { fetch_add, exchange, compare_exchange };

  Kind kind;
  std::uint64_t operand;
  std::uint64_t expected = 0;

  /// Returns the old value.
  std::uint64_t apply(std::byte* word) const noexcept {
    const std::atomic_ref target{*reinterpret_cast<std::uint64_t*>(word)};
    if (std::uint64_t old = expected; kind == Kind::compare_exchange) {
      target.compare_exchange_strong(old, operand);
      return old;
    }
    return kind == Kind::exchange ? target.exchange(operand) : target.fetch_add(operand);
  }
};

/// An atomic that has been started. `old` is valid once `end` has been reached.
struct StartedAtomic {
  Point end;
  std::shared_ptr<std::uint64_t> old;
};

/// Any thread may call it, and no call blocks.
class Transport : Immovable {
 public:
  virtual ~Transport() = default;

  /// Whether it moves only while a thread of the program waits.
  virtual bool needs_caller() const noexcept = 0;

  /// Carries out a plan of which some moves have one side in another process.
  virtual Point start(const Plan& plan, const Call& call) = 0;

  virtual StartedAtomic start(const AreaOffset& word, const AtomicOp& op, const Call& call) = 0;
};

}  // namespace hetero::detail
