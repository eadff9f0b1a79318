// An MPI communicator of our own: which threads may use it, and its end.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/memory/pool.hpp>
#include <hetero/detail/os/library.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <utility>

namespace hetero::detail {

/// How long a failed communicator gives MPI to let go of buffers. A send or a collective cannot be cancelled.
inline constexpr std::chrono::seconds failure_grace{1};

/// MPI does not say whether a request has come any nearer to its end, but a test that takes long has moved data.
class WorkMeter {
 public:
  /// A test may also have given up its core, so after a long one the dearer clock is asked too.
  template <std::invocable Test>
  bool worked(std::size_t requests, const Test& test) {
    const std::chrono::microseconds least{15 + (2 * requests)};
    const bool metered = was_long_;
    const auto cpu_start = metered ? thread_cpu_time() : std::chrono::nanoseconds{};
    const auto start = Clock::now();
    test();
    was_long_ = Clock::now() - start > least;
    return was_long_ && (!metered || thread_cpu_time() - cpu_start > least);
  }

 private:
  bool was_long_ = false;
};

/// Which device memory MPI is given as it is, and not through pinned memory.
class DirectMemory {
 public:
  /// `pool` is that of the communicator's device.
  DirectMemory(Ref<Pool> pool, bool allowed) : pool_{std::move(pool)}, allowed_{allowed} {
    const char* name = pool_->port().mpi_query;
    const auto query = name != nullptr ? find_in_process<int()>(name) : nullptr;
    gpu_aware_ = allowed && query != nullptr && query() == 1;
  }

  /// MPIs take a GPU's memory in messages, but not in all their non-blocking collectives.
  bool takes(const Allocation& block, bool in_message) const noexcept {
    return block.of_host ? allowed_ && pool_->runtime().scheduler == nullptr
                         : gpu_aware_ && in_message && block.pool == pool_.get();
  }

  /// For the scope of each call that may touch such memory. Empty if memory is short, so that the call has to wait.
  std::optional<std::shared_ptr<void>> enter(const Call& call) const noexcept try {
    return gpu_aware_ ? pool_->port().make_current(call) : nullptr;
  } catch (const Error&) {
    return nullptr;  // the device is lost, as MPI will find
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }

  /// Lets go of the device. From then on it takes no memory.
  void close() noexcept {
    pool_ = {};
    allowed_ = gpu_aware_ = false;
  }

 private:
  Ref<Pool> pool_;
  bool allowed_;
  bool gpu_aware_ = false;
};

/// MPI holds a reference until `MPI_Finalize`, or until `leave_finalize`.
class PrivateComm : public RefCounted, public ListNode {
 public:
  bool fully_threaded() const noexcept { return level_ == MPI_THREAD_MULTIPLE; }
  bool finalized() const noexcept { return finalized_.load(); }

  /// The last step of making it, as MPI then refers to it. Leaves `comm` null.
  void take_over(MPI_Comm& comm, const Call& call) {
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_end, &key_, nullptr), call);
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this), call);
    comm_ = std::exchange(comm, MPI_COMM_NULL);
    retain();
    const std::lock_guard lock{registry.mutex};
    registry.list.push_back(*this);
  }

  /// For `MPI_Finalize`, in which MPICH takes no locks. Ends every communicator of the process, once: all threads stop
  /// calling MPI before this one starts, and it takes leave on all before it waits on any.
  static void finalize_all() noexcept {
    const std::lock_guard lock{registry.mutex};
    if (std::exchange(registry.ended, true)) {
      return;
    }
    const auto for_each = [](const auto& action) {
      for (ListNode* node = registry.list.front(); node != nullptr; node = node->next) {
        action(static_cast<PrivateComm&>(*node));
      }
    };
    for_each([](PrivateComm& one) {
      one.ending_.store(true);
      const std::lock_guard last_call_has_ended{one.mutex};
    });
    for_each([](PrivateComm& one) {
      const std::lock_guard calling{one.mutex};
      one.take_leave();
      one.finalized_.store(true);
    });
    for_each([](PrivateComm& one) { one.hear_out(); });
  }

 protected:
  PrivateComm() noexcept { MPI_Query_thread(&level_); }

  MPI_Comm comm() const noexcept { return comm_; }

  bool may_call() const noexcept {
    return !ending_.load() &&
           (fully_threaded() || (!WorkScope::active() && (level_ == MPI_THREAD_SERIALIZED || on_main_thread())));
  }

  /// Stricter, as a destructor does not know what other threads are doing.
  bool may_free() const noexcept {
    return !ending_.load() && !WorkScope::active() && (fully_threaded() || on_main_thread());
  }

  /// Only if `may_free`, and no message is on its way. MPIs have a few thousand communicators in all.
  void free_early() noexcept { MPI_Comm_free(&comm_); }

  /// After `free_early`. Only the main thread knows that `MPI_Finalize` is not running.
  void leave_finalize() noexcept {
    if (std::this_thread::get_id() == main_thread_) {
      int key = std::exchange(key_, MPI_KEYVAL_INVALID);
      MPI_Comm_delete_attr(MPI_COMM_SELF, key);
      MPI_Comm_free_keyval(&key);
    }
  }

  /// Its last calls of MPI: those that wait for no other rank, and then those that do.
  virtual void take_leave() noexcept {}
  virtual void hear_out() noexcept {}

  /// Held from `may_call` or `may_free` until the calls have returned.
  std::mutex mutex;

 private:
  /// Nothing in it has a destructor, so it serves an `MPI_Finalize` that a static destructor calls.
  struct Registry {
    std::mutex mutex;  // guards the rest
    IntrusiveList<ListNode> list;
    bool ended;
  };

  static bool on_main_thread() noexcept {
    int answer = 0;
    MPI_Is_thread_main(&answer);
    return answer != 0;
  }

  static int at_end(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*extra*/) {
    const auto self = Ref<PrivateComm>::adopt(static_cast<PrivateComm*>(attribute));
    if (self->key_ != MPI_KEYVAL_INVALID) {
      finalize_all();
    }
    const std::lock_guard lock{registry.mutex};
    registry.list.erase(*self);
    return self->comm_ != MPI_COMM_NULL ? MPI_Comm_free(&self->comm_) : MPI_SUCCESS;
  }

  static constinit inline Registry registry{};

  MPI_Comm comm_ = MPI_COMM_NULL;
  const std::thread::id main_thread_ =
      on_main_thread() ? std::this_thread::get_id() : std::thread::id{};  // if that made it
  int key_ = MPI_KEYVAL_INVALID;
  std::atomic<bool> ending_{false};  // its own, as a library with hidden symbols has a registry apart
  int level_ = MPI_THREAD_SINGLE;
  std::atomic<bool> finalized_{false};
};

}  // namespace hetero::detail
