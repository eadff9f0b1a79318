// Ranks that are MPI processes.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <hetero/core/any_device.hpp>
#include <hetero/dma/domain.hpp>
#include <hetero/mpi/descriptor.hpp>
#include <hetero/mpi/detail/any_integer.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <hetero/mpi/exchange.hpp>
#include <hetero/mpi/receipt.hpp>
#include <memory>
#include <optional>

namespace hetero::detail {

/// One buffer of an exchange. With a `count`, every block has that many elements and follows the last; otherwise the
/// arrays say.
struct BufferArguments {
  const void* buffer;
  MPI_Datatype type;
  std::optional<AnyInteger> count;
  const int* counts = nullptr;
  const int* displacements = nullptr;
};

}  // namespace hetero::detail

namespace hetero::mpi {

/// For the constructor of `Communicator`.
struct CommunicatorOptions {
  /// The longest that a rank waits for another that makes no progress. 0 means for ever.
  std::chrono::nanoseconds timeout{0};
  /// Whether device memory goes through pinned memory even where the MPI says that it can take it.
  bool stage_device_memory = false;
};

/// A copyable handle, which may outlive `MPI_Finalize`. As in MPI, every rank makes its collective calls in the same
/// order, and exchanges run in that order. The constructor and the calls that take a datatype call MPI, so they need a
/// thread that may; the others are safe from any thread. A count, rank or tag may have any integer type.
///
/// Every call throws `invalid_state` on an empty handle, and one that blocks does so inside a kernel, handler or host
/// function too. A late failure (`size_mismatch`, `peer_lost`, `timeout`, `deadlock`, `cancelled` or `out_of_memory`)
/// fails the communicator for good, on every rank; all calls but `rank` and `size` then rethrow it.
class Communicator {
 public:
  Communicator() = default;

  /// Collective, and blocks. `comm` may be an intercommunicator, and may be freed afterwards. Throws `invalid_state`
  /// unless MPI is running, `invalid_argument` for `MPI_COMM_NULL` or a negative timeout, and `system`, `out_of_memory`
  /// or `unsupported` if MPI fails or the ranks of a host cannot share memory. If one rank runs out of memory, all
  /// throw.
  Communicator(const AnyDevice& device, MPI_Comm comm, const CommunicatorOptions& options = {}, detail::Site site = {});

  /// False if it is default-constructed or has been moved from.
  explicit operator bool() const noexcept { return session_ != nullptr; }

  /// This process's number. Of an intercommunicator, in the union of its groups.
  std::size_t rank(detail::Site site = {}) const;
  /// How many ranks there are. Of an intercommunicator, in both groups.
  std::size_t size(detail::Site site = {}) const;

  /// Collective, and blocks. Takes the arguments of `MPI_Alltoall`, less the communicator, and reads the types at the
  /// call. The buffers are in host memory, or in buffers of the device's Manager, which are kept alive.
  /// Throws `invalid_argument` for a count that is negative or above `INT_MAX`, or a null buffer or type,
  /// `out_of_range` for a block outside its buffer, `overlap` if a received block overlaps another, `unsupported` for a
  /// type with gaps in device memory, and `invalid_state` after `MPI_Finalize`.
  void alltoall(const void* send, detail::AnyInteger send_count, MPI_Datatype send_type, void* receive,
                detail::AnyInteger receive_count, MPI_Datatype receive_type, detail::Site site = {}) const {
    const detail::Call call{"alltoall", site};
    prepare({send, send_type, send_count}, {receive, receive_type, receive_count}, call).run(call);
  }

  /// As `alltoall`, but does not block. Borrowed buffers must last until the event has finished.
  Event ialltoall(const void* send, detail::AnyInteger send_count, MPI_Datatype send_type, void* receive,
                  detail::AnyInteger receive_count, MPI_Datatype receive_type, const WorkOptions& options = {},
                  detail::Site site = {}) const {
    const detail::Call call{"ialltoall", site};
    return prepare({send, send_type, send_count}, {receive, receive_type, receive_count}, call).submit(options, call);
  }

  /// Checks its arguments as `alltoall` does, and moves nothing until the result is started.
  [[nodiscard]] Exchange alltoall_init(const void* send, detail::AnyInteger send_count, MPI_Datatype send_type,
                                       void* receive, detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                       detail::Site site = {}) const {
    return prepare({send, send_type, send_count}, {receive, receive_type, receive_count}, {"alltoall_init", site});
  }

  /// As `alltoall`, with the arguments of `MPI_Alltoallv`. Reads the arrays at the call, and throws `invalid_argument`
  /// if one is null.
  void alltoallv(const void* send, const int* send_counts, const int* send_displacements, MPI_Datatype send_type,
                 void* receive, const int* receive_counts, const int* receive_displacements, MPI_Datatype receive_type,
                 detail::Site site = {}) const {
    const detail::Call call{"alltoallv", site};
    prepare({send, send_type, {}, send_counts, send_displacements},
            {receive, receive_type, {}, receive_counts, receive_displacements}, call)
        .run(call);
  }

  /// As `ialltoall`, with the arguments of `alltoallv`.
  Event ialltoallv(const void* send, const int* send_counts, const int* send_displacements, MPI_Datatype send_type,
                   void* receive, const int* receive_counts, const int* receive_displacements,
                   MPI_Datatype receive_type, const WorkOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"ialltoallv", site};
    return prepare({send, send_type, {}, send_counts, send_displacements},
                   {receive, receive_type, {}, receive_counts, receive_displacements}, call)
        .submit(options, call);
  }

  /// As `alltoall_init`, with the arguments of `alltoallv`.
  [[nodiscard]] Exchange alltoallv_init(const void* send, const int* send_counts, const int* send_displacements,
                                        MPI_Datatype send_type, void* receive, const int* receive_counts,
                                        const int* receive_displacements, MPI_Datatype receive_type,
                                        detail::Site site = {}) const {
    return prepare({send, send_type, {}, send_counts, send_displacements},
                   {receive, receive_type, {}, receive_counts, receive_displacements}, {"alltoallv_init", site});
  }

  // Up to `post`, these are MPI's own non-blocking calls, less the communicator and the request. They start in the
  // order of their calls; one that waits for `.after` holds back only those that it could be mistaken for. Below
  // `MPI_THREAD_MULTIPLE` they advance only inside hetero's waits. They take buffers and throw as `ialltoall` does, and
  // throw `out_of_range` for a rank.

  /// Collective. A derived `type` and a user's `op` must last until the event has finished.
  Event iallreduce(const void* send, void* receive, detail::AnyInteger count, MPI_Datatype type, MPI_Op op,
                   const WorkOptions& options = {}, detail::Site site = {}) const;

  /// Collective.
  Event ibcast(void* buffer, detail::AnyInteger count, MPI_Datatype type, detail::AnyInteger root,
               const WorkOptions& options = {}, detail::Site site = {}) const;

  /// Collective. Throws `size_mismatch` if this rank would not receive what it sends.
  Event iallgather(const void* send, detail::AnyInteger send_count, MPI_Datatype send_type, void* receive,
                   detail::AnyInteger receive_count, MPI_Datatype receive_type, const WorkOptions& options = {},
                   detail::Site site = {}) const;

  /// To an `irecv` of this communicator. Throws `invalid_argument` for a tag that MPI does not have.
  Event isend(const void* buffer, detail::AnyInteger count, MPI_Datatype type, detail::AnyInteger destination,
              detail::AnyInteger tag, const WorkOptions& options = {}, detail::Site site = {}) const;

  /// A shorter message leaves the rest of the buffer as it was. A longer one fails this event alone, with
  /// `size_mismatch`. Destroying the communicator cancels it, unless a message has matched.
  Event irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type, detail::AnyInteger source,
              detail::AnyInteger tag, const WorkOptions& options = {}, detail::Site site = {}) const;

  /// Receives as the other `irecv` does, and sets `receipt`, which tells the message's source, tag and count once the
  /// event has finished.
  Event irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type, detail::AnyInteger source,
              detail::AnyInteger tag, Receipt& receipt, const WorkOptions& options = {}, detail::Site site = {}) const;

  /// Any other call, on host memory, in the order of the collectives. `start(comm, request)` begins it and returns
  /// MPI's status. It runs later, perhaps on another thread, and must not block. Its exception fails the communicator.
  Event post(std::function<int(MPI_Comm, MPI_Request*)> start, const WorkOptions& options = {},
             detail::Site site = {}) const;

  /// Collective. Blocks until every rank has come, and the counter updates that it made before have arrived.
  void barrier(detail::Site site = {}) const;

  /// Collective, and blocks. Rank r of the domain is process r, and its store is on that process's device. All ranks
  /// throw if one does: `invalid_argument` if `options.ranks` is neither 0 nor `size()`, `size_mismatch` if the ranks'
  /// stores differ in size, or `out_of_memory`.
  [[nodiscard]] dma::Domain create_domain(const dma::DomainOptions& options = {}, detail::Site site = {}) const;

  /// Throws `invalid_argument` unless the mapping is in a domain that `create_domain` made.
  Descriptor<dma::Mapping> share(const dma::Mapping& mapping, detail::Site site = {}) const;

  /// The counter then lives as long as the communicator, and fails if that does. Throws `invalid_argument` if it was
  /// imported.
  Descriptor<Counter> share(const Counter& counter, detail::Site site = {}) const;

  /// Throws `invalid_argument` unless the connection's context is of a domain that `create_domain` made.
  Descriptor<dpa::Connection> share(const dpa::Connection& connection, detail::Site site = {}) const;

  /// While the result lives, this rank can use the mapping's addresses. Throws `invalid_argument` if the descriptor is
  /// not of this communicator, and `invalid_state` if this rank has destroyed the mapping's domain.
  [[nodiscard]] dma::Mapping import(const Descriptor<dma::Mapping>& descriptor, detail::Site site = {}) const;

  /// Updates of the result arrive in order, a little later, and its `value` blocks. Throws `invalid_argument` if the
  /// descriptor is not of this communicator.
  [[nodiscard]] Counter import(const Descriptor<Counter>& descriptor, detail::Site site = {}) const;

  /// Each of the two ranks calls it, with the other's descriptor. Throws `invalid_argument` unless both ends are of one
  /// domain of this communicator, and `invalid_state` if `connection` is already connected.
  void connect(const dpa::Connection& connection, const Descriptor<dpa::Connection>& other,
               detail::Site site = {}) const;

 private:
  friend detail::Access;

  /// Throws if the communicator cannot be used.
  const std::shared_ptr<detail::Session>& state(const detail::Call& call) const;

  /// Checks the arguments of an exchange.
  Exchange prepare(const detail::BufferArguments& send, const detail::BufferArguments& receive,
                   const detail::Call& call) const;

  std::shared_ptr<detail::Session> session_;
};

}  // namespace hetero::mpi
