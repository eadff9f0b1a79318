// Ranks that are MPI processes.
#pragma once

#include <chrono>
#include <cstddef>
#include <hetero/core/any_device.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/dma/domain.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/mpi/detail/arguments.hpp>
#include <hetero/mpi/descriptor.hpp>
#include <hetero/mpi/exchange.hpp>
#include <hetero/mpi/detail/process_domain.hpp>
#include <hetero/mpi/detail/proxies.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

namespace hetero::mpi {

struct CommunicatorOptions {
  /// The longest that a rank waits for another that makes no progress. 0 means for ever.
  std::chrono::nanoseconds timeout{0};
};

/// A copyable handle. As in MPI, every rank makes its collective calls in the same order, and exchanges run in that
/// order. A failure of one fails the communicator for good, on every rank. It may outlive `MPI_Finalize`.
class Communicator {
 public:
  Communicator() = default;

  /// Collective.
  Communicator(const AnyDevice& device, MPI_Comm comm, const CommunicatorOptions& options = {},
               detail::Site site = {}) {
    const detail::Call call{"Communicator", site};
    const auto& home = detail::Access::state(device, call);
    detail::require_mpi(call);
    detail::refuse_wait_inside_work(call);
    if (comm == MPI_COMM_NULL || options.timeout.count() < 0) {
      call.fail(Errc::invalid_argument, "the communicator is MPI_COMM_NULL, or the timeout of ",
                options.timeout.count(), " ns is negative");
    }
    int inter = 0;
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm_test_inter(comm, &inter);
    detail::check_mpi(inter != 0 ? MPI_Intercomm_merge(comm, 0, &own) : MPI_Comm_dup(comm, &own), call);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    partners_ = std::make_shared<const std::vector<std::size_t>>(partners_in(own, comm, inter != 0));
    session_ = detail::Session::open(home, own, options.timeout, call);
    session_->identity = session_->allgather(detail::AddressSpace::fresh_serial(), call).front();
  }

  explicit operator bool() const noexcept { return session_ != nullptr; }

  /// Of an intercommunicator, in the union of its groups.
  std::size_t rank(detail::Site site = {}) const { return handle({"rank", site})->fabric.rank(); }
  std::size_t size(detail::Site site = {}) const { return handle({"size", site})->fabric.size(); }

  /// These six take the arguments of `MPI_Alltoall` or `MPI_Alltoallv`, less the communicator, and read the arrays and
  /// types at the call. The buffers are in host memory, or in buffers of the device's Manager.
  void alltoall(const void* send, int send_count, MPI_Datatype send_type, void* receive, int receive_count,
                MPI_Datatype receive_type, detail::Site site = {}) const {
    run({send, send_type, send_count}, {receive, receive_type, receive_count}, {"alltoall", site});
  }

  Event ialltoall(const void* send, int send_count, MPI_Datatype send_type, void* receive, int receive_count,
                  MPI_Datatype receive_type, const WorkOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"ialltoall", site};
    return prepare({send, send_type, send_count}, {receive, receive_type, receive_count}, call).launch(options, call);
  }

  [[nodiscard]] Exchange alltoall_init(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                                       int receive_count, MPI_Datatype receive_type, detail::Site site = {}) const {
    return prepare({send, send_type, send_count}, {receive, receive_type, receive_count}, {"alltoall_init", site});
  }

  void alltoallv(const void* send, const int* send_counts, const int* send_displacements, MPI_Datatype send_type,
                 void* receive, const int* receive_counts, const int* receive_displacements, MPI_Datatype receive_type,
                 detail::Site site = {}) const {
    run({send, send_type, 0, send_counts, send_displacements, true},
        {receive, receive_type, 0, receive_counts, receive_displacements, true}, {"alltoallv", site});
  }

  Event ialltoallv(const void* send, const int* send_counts, const int* send_displacements, MPI_Datatype send_type,
                   void* receive, const int* receive_counts, const int* receive_displacements,
                   MPI_Datatype receive_type, const WorkOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"ialltoallv", site};
    return prepare({send, send_type, 0, send_counts, send_displacements, true},
                   {receive, receive_type, 0, receive_counts, receive_displacements, true}, call)
        .launch(options, call);
  }

  [[nodiscard]] Exchange alltoallv_init(const void* send, const int* send_counts, const int* send_displacements,
                                        MPI_Datatype send_type, void* receive, const int* receive_counts,
                                        const int* receive_displacements, MPI_Datatype receive_type,
                                        detail::Site site = {}) const {
    return prepare({send, send_type, 0, send_counts, send_displacements, true},
                   {receive, receive_type, 0, receive_counts, receive_displacements, true}, {"alltoallv_init", site});
  }

  /// Collective. Returns when every rank has come, and the counter updates that it made before have arrived.
  void barrier(detail::Site site = {}) const {
    const detail::Call call{"barrier", site};
    detail::refuse_wait_inside_work(call);
    detail::Session& session = *state(call);
    for (detail::Backoff backoff; session.services.messenger.pending(); backoff.pause()) {
      session.fabric.runtime().caller_polls.run();
    }
    session.allgather(0, call);
  }

  /// Collective. Rank r of the domain is process r, and its store is on that process's device.
  [[nodiscard]] dma::Domain create_domain(const dma::DomainOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"create_domain", site};
    return detail::Access::make<dma::Domain>(detail::make_process_domain(state(call), options, call));
  }

  /// The mapping is in a domain of this communicator.
  Descriptor<dma::Mapping> share(const dma::Mapping& mapping, detail::Site site = {}) const {
    const detail::Call call{"share", site};
    const auto& mapped = detail::Access::state(mapping, call);
    return describe<dma::Mapping>({.domain = own_domain(*mapped.domain, call),
                                   .area = mapped.id,
                                   .bytes = mapped.bytes,
                                   .allowed = mapped.allowed});
  }

  /// The counter then lives as long as the communicator, and fails if that does.
  Descriptor<Counter> share(const Counter& counter, detail::Site site = {}) const {
    const detail::Call call{"share", site};
    const auto& owner = detail::Access::state(counter, call);
    if (dynamic_cast<detail::RemoteCounter*>(&owner->counter()) != nullptr) {
      call.fail(Errc::invalid_argument, "the counter was imported; pass its descriptor on instead");
    }
    return describe<Counter>({.object = state(call)->services.add(owner)});
  }

  /// The connection's context was made from a domain of this communicator.
  Descriptor<dpa::Connection> share(const dpa::Connection& connection, detail::Site site = {}) const {
    const detail::Call call{"share", site};
    detail::ConnectionEnd& end = detail::Access::state(connection, call);
    const std::uint64_t domain = own_domain(*end.home.domain, call);
    const std::lock_guard lock{end.connecting};
    if (!end.arrivals) {
      end.arrivals = detail::Handle{detail::make_ref<detail::WorkQueue>(end.home, dpa::QueueOptions{}, call)};
    }
    return describe<dpa::Connection>({.object = session_->services.add(end, call), .domain = domain});
  }

  /// While the result lives, this rank can use the mapping's addresses.
  [[nodiscard]] dma::Mapping import(const Descriptor<dma::Mapping>& descriptor, detail::Site site = {}) const {
    const detail::Call call{"import", site};
    const detail::DescriptorData& remote = checked(descriptor, call);
    const auto domain = session_->services.domain(remote.domain, call);
    const detail::Location place{.bytes = remote.bytes, .transport = domain->transport.get(), .remote = {remote.area}};
    return detail::Access::make<dma::Mapping>(domain, place, remote.allowed, call);
  }

  /// Updates of the result arrive in order, a little later. Its `value` blocks.
  [[nodiscard]] Counter import(const Descriptor<Counter>& descriptor, detail::Site site = {}) const {
    const detail::Call call{"import", site};
    const detail::DescriptorData& remote = checked(descriptor, call);
    return detail::Access::make<Counter>(detail::make_ref<detail::CounterOwner>(
        detail::make_ref<detail::RemoteCounter>(session_, remote.rank, remote.object, call)));
  }

  /// Each of the two ranks calls it, with the other's descriptor.
  void connect(const dpa::Connection& connection, const Descriptor<dpa::Connection>& other,
               detail::Site site = {}) const {
    const detail::Call call{"connect", site};
    const detail::DescriptorData& remote = checked(other, call);
    detail::ConnectionEnd& end = detail::Access::state(connection, call);
    if (own_domain(*end.home.domain, call) != remote.domain) {
      call.fail(Errc::invalid_argument, "the two ends' contexts were made from different domains");
    }
    const std::lock_guard lock{end.connecting};
    if (end.connected.load()) {
      call.fail(Errc::invalid_state, "the end is already connected");
    }
    end.peer_domain = end.home.domain;
    end.remote = std::make_shared<detail::RemoteConnection>(session_, remote.rank, remote.object);
    end.connected.store(true);
  }

 private:
  friend detail::Access;

  /// The ranks in `own` of those that blocks are for: of an intercommunicator, the other group.
  static std::vector<std::size_t> partners_in(MPI_Comm own, MPI_Comm given, bool inter) {
    MPI_Group partners = MPI_GROUP_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    inter ? MPI_Comm_remote_group(given, &partners) : MPI_Comm_group(given, &partners);
    MPI_Comm_group(own, &all);
    int count = 0;
    MPI_Group_size(partners, &count);
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::vector<int> ranks(numbers.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    MPI_Group_translate_ranks(partners, count, numbers.data(), all, ranks.data());
    MPI_Group_free(&partners);
    MPI_Group_free(&all);
    return {ranks.begin(), ranks.end()};
  }

  const std::shared_ptr<detail::Session>& handle(const detail::Call& call) const {
    call.require(session_, "communicator");
    return session_;
  }

  const std::shared_ptr<detail::Session>& state(const detail::Call& call) const {
    handle(call)->check(call);
    return session_;
  }

  Exchange prepare(const detail::BufferArguments& send, const detail::BufferArguments& receive,
                   const detail::Call& call) const {
    const auto& session = state(call);
    return {session, detail::pattern_of(*session, *partners_, send, receive, call)};
  }

  void run(const detail::BufferArguments& send, const detail::BufferArguments& receive,
           const detail::Call& call) const {
    detail::refuse_wait_inside_work(call);
    const Event done = prepare(send, receive, call).launch({}, call);
    session_->complete(detail::Access::state(done, call), call);
  }

  std::uint64_t own_domain(const detail::DomainState& domain, const detail::Call& call) const {
    const auto* remote = dynamic_cast<const detail::RemoteMemory*>(domain.transport.get());
    if (const detail::Session* session = state(call).get(); remote == nullptr || &remote->session() != session) {
      call.fail(Errc::invalid_argument, "its domain was not made by this communicator's create_domain");
    }
    return domain.space.serial();
  }

  template <detail::Shareable T>
  Descriptor<T> describe(detail::DescriptorData data) const {
    data.communicator = session_->identity;
    data.rank = session_->fabric.rank();
    session_->fabric.wake();  // its thread now has to watch the other ranks
    return detail::Access::make<Descriptor<T>>(data);
  }

  template <detail::Shareable T>
  const detail::DescriptorData& checked(const Descriptor<T>& descriptor, const detail::Call& call) const {
    const detail::DescriptorData& data = detail::Access::state(descriptor);
    if (data.communicator != state(call)->identity || data.rank >= session_->fabric.size()) {
      call.fail(Errc::invalid_argument, "the descriptor is empty, or of another communicator");
    }
    return data;
  }

  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<const std::vector<std::size_t>> partners_;
};

}  // namespace hetero::mpi
