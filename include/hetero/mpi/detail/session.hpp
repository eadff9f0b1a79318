// The state behind a Communicator: how it opens and closes, and the library's own collectives.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <gsl/util>
#include <hetero/mpi/detail/progress.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <vector>

namespace hetero::detail {

/// Merges the groups of `inter` so that one follows the other, which MPI promises only if they agree on which is high.
/// So a first merge chooses. Returns MPI's status.
inline int merge_in_order(MPI_Comm inter, MPI_Comm& merged) {
  if (const int status = MPI_Intercomm_merge(inter, 0, &merged); status != MPI_SUCCESS) {
    return status;
  }
  const int first = number_of(MPI_Comm_rank, merged) == 0 ? 1 : 0;
  MPI_Comm_free(&merged);
  int high = 0;
  const int status = MPI_Allreduce(&first, &high, 1, MPI_INT, MPI_MAX, inter);  // gives the other group's result
  return status != MPI_SUCCESS ? status : MPI_Intercomm_merge(inter, high, &merged);
}

/// Handles, domains, plans, imported counters and connections share it. When the last goes, it cancels what waits for a
/// counter, waits for the rest, and tells the other ranks; it never waits for them to do the same.
class Session final : public Progress, private Closable {
 public:
  /// Collective. If it throws on one rank, it does on all.
  static std::shared_ptr<Session> open(const std::shared_ptr<DeviceState>& device, MPI_Comm given,
                                       const mpi::CommunicatorOptions& options, const Call& call) {
    MPI_Comm own = MPI_COMM_NULL;        // all the ranks, for the library's own messages
    MPI_Comm for_calls = MPI_COMM_NULL;  // the user's groups, for the user's calls
    MPI_Comm for_steps = MPI_COMM_NULL;  // for the calls that are made of messages, which no wildcard may receive
    const auto free_unless_taken_over = gsl::finally([&] {
      free_unless_null(own);
      free_unless_null(for_calls);
      free_unless_null(for_steps);
    });
    int inter = 0;
    MPI_Comm_test_inter(given, &inter);
    check_mpi(MPI_Comm_dup(given, &for_calls), call);
    MPI_Comm_set_errhandler(for_calls, MPI_ERRORS_RETURN);
    check_mpi(inter != 0 ? merge_in_order(for_calls, own) : MPI_Comm_dup(given, &own), call);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    // Below the highest level, nothing would take the next step while the program is in a call of MPI.
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_MIN, own), call);
    if (level == MPI_THREAD_MULTIPLE && inter == 0 && number_of(MPI_Comm_size, given) > 1) {
      check_mpi(MPI_Comm_dup(for_calls, &for_steps), call);
    }
    Ref<Fabric> ranks;
    on_every_rank(own, call, [&] {
      device->runtime().host.name_process(concat("rank ", number_of(MPI_Comm_rank, MPI_COMM_WORLD)));
      ranks = make_ref<Fabric>(device, own, options, call);
    });
    int stages = inter == 0 && ranks->device->stages_collectives() ? 1 : 0;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &stages, 1, MPI_INT, MPI_MAX, own), call);
    ranks->collectives_in_pieces = stages != 0;
    ranks->join(own);
    std::unique_ptr<Session> unstarted;
    try {
      unstarted = std::make_unique<Session>(ranks, for_calls, for_steps);
    } catch (...) {
      ranks->leave(0);  // which the others find in the exchange below
      throw;
    }
    unstarted->start_thread();
    std::shared_ptr<Session> session{unstarted.release(), close};
    session->partners = number_of(inter != 0 ? MPI_Comm_remote_size : MPI_Comm_size, given);
    // This rank has kept its number if its own group comes first.
    session->first_partner = ranks->rank == number_of(MPI_Comm_rank, given) ? ranks->size() - session->partners : 0;
    session->identity = session->allgather(AddressSpace::fresh_serial(), call).front();
    return session;
  }

  Session(const Ref<Fabric>& ranks, MPI_Comm& for_calls, MPI_Comm& for_steps) : Progress{ranks, for_calls, for_steps} {}

  const std::shared_ptr<DeviceState>& device() const noexcept { return fabric->device->state; }

  /// Throws if the communicator cannot be used.
  void check(const Call& call) const {
    runtime().process.check(call);
    if (const Ref<Failure> failure = fabric->failure()) {
      failure->rethrow();
    }
  }

  /// A blocking exchange. If the checked backend gives up the wait, the exchange must first let go of its buffers.
  void run(std::shared_ptr<const Pattern> pattern, const Call& call) const {
    refuse_wait_inside_work(call);
    const Point exchange = exchanges->start(std::move(pattern), {}, {}, call);
    try {
      await(exchange, never, call);
    } catch (...) {
      fabric->fail(WireError::of(std::current_exception()), call);
      exchange.timeline->wait(exchange.position);
    }
    exchange.rethrow_failure();
  }

  /// Collective.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> allgather(const T& own, const Call& call) const {
    std::vector<T> all(fabric->size());
    auto pattern = std::make_shared<Pattern>();
    for (T& theirs : all) {
      pattern->send.push_back({TypeMap{sizeof own, offset_of(&own)}});
      pattern->receive.push_back({TypeMap{sizeof own, offset_of(&theirs)}});
    }
    run(std::move(pattern), call);
    return all;
  }

  /// Collective. If `make` throws on one rank, this throws on all. So does a lack of memory to tell them, which fails
  /// the communicator: this rank may be halfway through a call that the others go on with.
  template <std::invocable Make>
  auto agree(const Call& call, Make make) const try {
    struct Outcome {
      std::invoke_result_t<Make> value;
      std::optional<WireError> problem;
    } own{};
    try {
      own.value = make();
    } catch (...) {
      own.problem = WireError::of(std::current_exception());
    }
    std::vector<decltype(own.value)> values;
    for (const Outcome& outcome : allgather(own, call)) {
      if (outcome.problem) {
        outcome.problem->throw_from(values.size(), call);
      }
      values.push_back(outcome.value);
    }
    return values;
  } catch (const std::bad_alloc&) {
    fabric->fail(WireError::out_of_memory(), call);
    check(call);
    throw;
  }

  /// Memory that the ranks of this host fetch from directly.
  std::shared_ptr<const Segment> create_peer_segment(std::size_t bytes, const Call& call) {
    const auto memory = std::make_shared<PeerSegment>(Segment::create(bytes, call), fabric);
    std::shared_ptr<const Segment> handle{memory, memory->segment.get()};
    const std::lock_guard lock{mutex_};
    std::erase_if(peer_segments_, [](const auto& entry) { return entry.expired(); });
    peer_segments_.push_back(handle);
    return handle;
  }

  /// Null unless `block`, which may be null, is the memory of a `PeerBuffer` of this communicator.
  std::shared_ptr<const Segment> peer_segment_of(const Allocation* block) const {
    const std::lock_guard lock{mutex_};
    for (const auto& entry : peer_segments_) {
      if (auto segment = entry.lock(); segment && block != nullptr && segment->data == block->data) {
        return segment;
      }
    }
    return nullptr;
  }

  /// The ranks that a call can name: all, or of an intercommunicator those of the other group.
  std::size_t first_partner = 0;
  std::size_t partners = 0;
  /// The same on every rank; a descriptor carries it.
  std::uint64_t identity = 0;

 private:
  /// When it goes, the peers that have attached it are told to let go.
  struct PeerSegment : Immovable {
    PeerSegment(std::shared_ptr<Segment> memory, Ref<Fabric> ranks) noexcept
        : segment{std::move(memory)}, fabric{std::move(ranks)} {}

    ~PeerSegment() {
      for (const Peer& peer : fabric->peers) {
        if (peer.control != nullptr && !fabric->runtime().process.forked()) {
          peer.control->buffer_freed.store(true);
          fabric->wake(peer);
        }
      }
    }

    std::shared_ptr<Segment> segment;
    Ref<Fabric> fabric;
  };

  static void close(Session* session) noexcept {
    if (Runtime& runtime = session->runtime(); !runtime.process.forked()) {
      const auto keeps_manager = session->device();
      session->unwinding_ = std::uncaught_exceptions() != 0;
      session->fabric->closing.store(true);
      runtime.finish_or_defer(*session, nullptr, true);
    }
  }

  bool attempt_close(Clock::duration timeout) noexcept override {
    fabric->wake();
    if (!thread_ended.load()) {
      std::this_thread::sleep_for(timeout / 10);
      return false;
    }
    if (const Ref<Failure> failure = fabric->failure(); failure && unwinding_) {
      failure->silence();
    }
    const auto outlasts_shared_objects = device();
    delete this;
    return true;
  }

  bool unwinding_ = false;  // when its last handle went
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Segment>> peer_segments_;
};

}  // namespace hetero::detail
