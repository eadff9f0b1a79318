// An MPI communicator of our own: which threads may use it, and its end.
#pragma once

#include <atomic>
#include <chrono>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <mutex>
#include <thread>
#include <utility>

namespace hetero::detail {

/// How long a failed communicator gives MPI to let go of buffers. A send or a collective cannot be cancelled.
inline constexpr std::chrono::seconds failure_grace{1};

/// MPI holds a reference until `MPI_Finalize`, or until `free_early`.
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

  /// Gives the communicator back, as MPIs have only a few thousand, if this thread may call MPI even while others do.
  /// No message is on its way. `lock` holds `mutex`, and may be released.
  void free_early(std::unique_lock<std::mutex>& lock) noexcept {
    if (ending_.load() || WorkScope::active() || (!fully_threaded() && !on_main_thread())) {
      return;
    }
    MPI_Comm_free(&comm_);
    free_unless_null(twin_comm);
    lock.unlock();
    // Only the main thread knows that `MPI_Finalize` is not running.
    if (std::this_thread::get_id() == main_thread_) {
      int key = std::exchange(key_, MPI_KEYVAL_INVALID);
      MPI_Comm_delete_attr(MPI_COMM_SELF, key);
      MPI_Comm_free_keyval(&key);
    }
  }

  /// Its last calls of MPI: those that wait for no other rank, and then those that do.
  virtual void take_leave() noexcept {}
  virtual void hear_out() noexcept {}

  /// Held from `may_call` until the calls have returned.
  std::mutex mutex;
  /// A second one, or null, which is freed with the first.
  MPI_Comm twin_comm = MPI_COMM_NULL;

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
    free_unless_null(self->twin_comm);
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
