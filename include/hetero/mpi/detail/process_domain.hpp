// Makes a DMA domain whose ranks are processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/dma/domain.hpp>
#include <hetero/mpi/detail/proxies.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <utility>

namespace hetero::detail {

/// Collective. Stores in host memory are shared memory, which the ranks of one host touch directly.
inline std::shared_ptr<DomainState> make_process_domain(const std::shared_ptr<Session>& session,
                                                        const dma::DomainOptions& options, const Call& call) {
  struct RankInfo {
    std::uint32_t serial;
    std::size_t store_bytes;
    int segment;
  };
  Fabric& fabric = session->fabric;
  std::shared_ptr<Segment> own;
  const auto infos = session->agree(
      [&] {
        if ((options.ranks != 0 && options.ranks != fabric.size()) || fabric.size() > DomainState::max_ranks) {
          call.fail(Errc::invalid_argument, options.ranks, " ranks were asked for; there are ", fabric.size(),
                    " processes, and the most is ", DomainState::max_ranks);
        }
        own = options.device_stores ? nullptr : Segment::create(options.store_bytes, call);
        return RankInfo{AddressSpace::fresh_serial(), options.store_bytes, own ? own->id : -1};
      },
      call);

  const auto domain = make_domain(session->device, infos.front().serial, static_cast<std::uint16_t>(fabric.rank()));
  // No rank goes on until every rank can serve the domain.
  session->agree(
      [&] {
        auto remote = std::make_unique<RemoteMemory>(session, infos.front().serial);
        for (std::size_t rank = 0; rank < infos.size(); ++rank) {
          const RankInfo& own_info = infos[rank];
          const auto process = static_cast<std::uint16_t>(rank);
          if (own_info.store_bytes != options.store_bytes) {
            call.fail(Errc::size_mismatch, "rank ", rank, " has stores of ", own_info.store_bytes, " bytes, not of ",
                      options.store_bytes);
          }
          if (own_info.segment >= 0 && fabric.peer(rank).control != nullptr) {
            const auto& store =
                remote->stores.emplace_back(rank == fabric.rank() ? own : Segment::attach(own_info.segment, call));
            domain->add_store({store->data, own_info.store_bytes}, process);
          } else if (rank == fabric.rank()) {
            domain->add_store(*session->device, own_info.store_bytes, MemoryKind::device, call);
          } else {
            domain->add_store({.bytes = own_info.store_bytes, .transport = remote.get()}, process);
          }
        }
        domain->transport = std::move(remote);
        session->services.add(domain);
        return true;
      },
      call);
  return domain;
}

}  // namespace hetero::detail
