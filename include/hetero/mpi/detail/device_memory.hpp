// How a communicator reaches the memory of its device: through MPI, or through pinned memory.
#pragma once

#include <cstddef>
#include <hetero/detail/core/handles.hpp>
#include <hetero/detail/os/library.hpp>
#include <hetero/dma/detail/copy_lists.hpp>
#include <memory>
#include <new>
#include <optional>

namespace hetero::detail {

/// Waits for the communicator's own work, and throws only that work's failure. What a tool has found is left for
/// a wait of the program.
inline void await_own(const Point& end) {
  if (end.timeline) {
    if (end.timeline->runtime().scheduler == nullptr) {
      finish_without_workers(end);
    }
    end.timeline->wait(end.position);
    end.acknowledge();
    if (const Ref<Failure> failure = end.failure()) {
      failure->rethrow();
    }
  }
}

/// Safe from any thread.
class DeviceMemory {
 public:
  /// Unless `direct`, MPI is given no device memory.
  DeviceMemory(const std::shared_ptr<DeviceState>& device, bool direct)
      : state{device}, lists_{device}, direct_{direct} {
    const char* name = state->memory->port().mpi_query;
    const auto query = name != nullptr ? find_in_process<int()>(name) : nullptr;
    gpu_aware_ = direct && query != nullptr && query() == 1;
  }

  /// Whether MPI can be given `block` as it is. MPIs take a GPU's memory in messages, but not in all their
  /// non-blocking collectives.
  bool mpi_takes(const Allocation& block, bool in_message) const noexcept {
    return block.of_host ? direct_ && state->runtime().scheduler == nullptr
                         : gpu_aware_ && in_message && block.pool == state->memory.get();
  }

  /// Whether a collective must stage this device's memory.
  bool stages_collectives() const noexcept {
    return !direct_ || state->runtime().scheduler != nullptr ||
           state->memory->port().properties().type != DeviceType::cpu;
  }

  /// Makes the device current while the result lives, for calls of MPI that may touch its memory. Empty if memory is
  /// short, so that those calls have to wait.
  std::optional<std::shared_ptr<void>> enter(const Call& call) const noexcept try {
    return gpu_aware_ ? state->memory->port().make_current(call) : nullptr;
  } catch (const Error&) {
    return nullptr;  // the device is lost, as MPI will find
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }

  OwnedBlock allocate_staging(std::size_t bytes, const Call& call) const {
    const WorkScope never_waits_for_frees;
    return allocate(*state, {MemoryKind::pinned, bytes, 1}, call);
  }

  /// Blocks until the bytes have moved. Either side may be in device memory. The tools have been told of the work that
  /// this is part of.
  void copy(const Location& to, const Location& from, const Call& call) {
    if (const Plan plan{to, from}; plan.host_only()) {
      plan.run_here();
    } else {
      await_own(lists_.start_described(plan, call));
    }
  }

  /// The same, without the wait.
  Point start_copy(const Location& to, const Location& from, const Call& call) {
    return lists_.start_described({to, from}, call);
  }

  const std::shared_ptr<DeviceState> state;

 private:
  CopyLists lists_;
  const bool direct_;
  bool gpu_aware_ = false;
};

}  // namespace hetero::detail
