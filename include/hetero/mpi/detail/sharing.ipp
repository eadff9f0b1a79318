// Domains whose ranks are processes, and sharing mappings, counters and connections between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/mpi/communicator.hpp>
#include <hetero/mpi/detail/proxies.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero {

namespace detail {

/// Collective. Stores in host memory are shared memory, which the ranks of one host touch directly.
inline std::shared_ptr<DomainState> make_process_domain(const std::shared_ptr<Session>& session,
                                                        const dma::DomainOptions& options, const Call& call) {
  struct RankInfo {
    std::uint32_t serial;
    std::size_t store_bytes;
    int segment;
  };
  Fabric& fabric = *session->fabric;
  std::shared_ptr<Segment> own;
  const auto infos = session->agree(call, [&] {
    if ((options.ranks != 0 && options.ranks != fabric.size()) || fabric.size() > DomainState::max_ranks) {
      call.fail(Errc::invalid_argument, options.ranks, " ranks were asked for; there are ", fabric.size(),
                " processes, and the most is ", DomainState::max_ranks);
    }
    own = options.device_stores ? nullptr : Segment::create(options.store_bytes, call);
    return RankInfo{AddressSpace::fresh_serial(), options.store_bytes, own ? own->id : -1};
  });

  std::shared_ptr<DomainState> domain;
  // No rank goes on until every rank can serve the domain.
  session->agree(call, [&] {
    domain = make_domain(session->device(), infos.front().serial, static_cast<std::uint16_t>(fabric.rank));
    auto remote = std::make_unique<RemoteMemory>(session, infos.front().serial);
    for (std::size_t rank = 0; rank < infos.size(); ++rank) {
      const RankInfo& info = infos[rank];
      const auto process = static_cast<std::uint16_t>(rank);
      if (info.store_bytes != options.store_bytes) {
        call.fail(Errc::size_mismatch, "rank ", rank, " has stores of ", info.store_bytes, " bytes, not of ",
                  options.store_bytes);
      }
      if (info.segment >= 0 && fabric.peers[rank].control != nullptr) {
        const auto& store =
            remote->stores.emplace_back(rank == fabric.rank ? own : Segment::attach(info.segment, call));
        domain->space.add_store({store->data, info.store_bytes}, process);
      } else if (rank == fabric.rank) {
        domain->add_store(*session->device(), info.store_bytes, MemoryKind::device, call);
      } else {
        domain->space.add_store({.bytes = info.store_bytes, .transport = remote.get()}, process);
      }
    }
    domain->transport = std::move(remote);
    session->services.add(domain);
    return true;
  });
  return domain;
}

inline std::uint64_t own_domain(const Session& session, const DomainState& domain, const Call& call) {
  if (session.services.find_domain(domain.space.serial()).get() != &domain) {
    call.fail(Errc::invalid_argument, "its domain was not made by this communicator's create_domain");
  }
  return domain.space.serial();
}

template <Shareable T>
mpi::Descriptor<T> make_descriptor(const Session& session, DescriptorData data) {
  data.communicator = session.identity;
  data.rank = session.fabric->rank;
  session.fabric->wake();  // its thread now has to watch the other ranks
  return Access::make<mpi::Descriptor<T>>(data);
}

template <Shareable T>
const DescriptorData& read_descriptor(const Session& session, const mpi::Descriptor<T>& descriptor, const Call& call) {
  const DescriptorData& data = Access::state(descriptor);
  if (data.communicator != session.identity || data.rank >= session.fabric->size()) {
    call.fail(Errc::invalid_argument, "the descriptor is empty, or of another communicator");
  }
  return data;
}

}  // namespace detail

namespace mpi {

HETERO_DETAIL_INLINE dma::Domain Communicator::create_domain(const dma::DomainOptions& options,
                                                             detail::Site site) const {
  const detail::Call call{"create_domain", site};
  return detail::Access::make<dma::Domain>(detail::make_process_domain(state(call), options, call));
}

HETERO_DETAIL_INLINE Descriptor<dma::Mapping> Communicator::share(const dma::Mapping& mapping,
                                                                  detail::Site site) const {
  const detail::Call call{"share", site};
  const detail::MappingState& mapped = detail::Access::state(mapping, call);
  const std::uint64_t domain = detail::own_domain(*state(call), *mapped.domain, call);
  return detail::make_descriptor<dma::Mapping>(
      *session_, {.domain = domain, .area = mapped.id, .bytes = mapped.bytes, .allowed = mapped.allowed});
}

HETERO_DETAIL_INLINE Descriptor<Counter> Communicator::share(const Counter& counter, detail::Site site) const {
  const detail::Call call{"share", site};
  const auto& owner = detail::Access::state(counter, call);
  if (owner->counter().imported()) {
    call.fail(Errc::invalid_argument, "the counter was imported; pass its descriptor on instead");
  }
  detail::Session& session = *state(call);
  return detail::make_descriptor<Counter>(session, {.object = session.services.add({.counter = owner})});
}

HETERO_DETAIL_INLINE Descriptor<dpa::Connection> Communicator::share(const dpa::Connection& connection,
                                                                     detail::Site site) const {
  const detail::Call call{"share", site};
  detail::ConnectionEnd& end = detail::Access::state(connection, call);
  const std::uint64_t domain = detail::own_domain(*state(call), *end.home.domain, call);
  const std::lock_guard lock{end.connecting};
  if (!end.arrivals) {
    end.arrivals = detail::make_handle<detail::WorkQueue>(end.home, dpa::QueueOptions{}, call);
  }
  const detail::SharedObject receiver{
      {}, detail::Ref{&end.inbox.get(call)}, detail::Ref{&end.arrivals.get(call)}, domain};
  return detail::make_descriptor<dpa::Connection>(*session_,
                                                  {.object = session_->services.add(receiver), .domain = domain});
}

HETERO_DETAIL_INLINE dma::Mapping Communicator::import(const Descriptor<dma::Mapping>& descriptor,
                                                       detail::Site site) const {
  const detail::Call call{"import", site};
  const detail::DescriptorData& remote = detail::read_descriptor(*state(call), descriptor, call);
  const auto domain = session_->services.domain(remote.domain, call);
  const detail::Location place{.bytes = remote.bytes, .transport = domain->transport.get(), .remote = {remote.area}};
  return detail::Access::make<dma::Mapping>(domain, place, remote.allowed, call);
}

HETERO_DETAIL_INLINE Counter Communicator::import(const Descriptor<Counter>& descriptor, detail::Site site) const {
  const detail::Call call{"import", site};
  const detail::DescriptorData& remote = detail::read_descriptor(*state(call), descriptor, call);
  auto proxy =
      detail::make_ref<detail::RemoteCounter>(detail::RemoteObject{session_, remote.rank, remote.object}, call);
  return detail::Access::make<Counter>(detail::make_ref<detail::CounterOwner>(std::move(proxy)));
}

HETERO_DETAIL_INLINE void Communicator::connect(const dpa::Connection& connection,
                                                const Descriptor<dpa::Connection>& other, detail::Site site) const {
  const detail::Call call{"connect", site};
  const detail::DescriptorData& remote = detail::read_descriptor(*state(call), other, call);
  detail::ConnectionEnd& end = detail::Access::state(connection, call);
  if (detail::own_domain(*session_, *end.home.domain, call) != remote.domain) {
    call.fail(Errc::invalid_argument, "the two ends' contexts were made from different domains");
  }
  const std::lock_guard lock{end.connecting};
  if (end.connected.load()) {
    call.fail(Errc::invalid_state, "the end is already connected");
  }
  end.remote = std::make_shared<detail::RemoteConnection>(detail::RemoteObject{session_, remote.rank, remote.object});
  end.peer_domain = end.home.domain;
  end.connected.store(true);
}

}  // namespace mpi

}  // namespace hetero
