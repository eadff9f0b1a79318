// Making a communicator, and its exchanges.
#pragma once

#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/pageable_block.hpp>
#include <hetero/mpi/detail/arguments.hpp>
#include <hetero/mpi/peer_buffer.hpp>
#include <memory>

namespace hetero {

HETERO_DETAIL_INLINE detail::PeerMemory detail::allocate_peer_memory(const mpi::Communicator& communicator,
                                                                     std::size_t count, std::size_t element_bytes,
                                                                     const Call& call) {
  Session& session = *Access::state(communicator, call);
  PeerMemory memory;
  session.agree(call, [&] {
    const auto segment = session.create_peer_segment(checked_product(count, element_bytes, call), call);
    memory = {{segment, segment->data},
              adopt_pageable(*session.device(), {segment->data, segment->bytes}, segment, call)};
    return true;
  });
  return memory;
}

namespace mpi {

HETERO_DETAIL_INLINE Communicator::Communicator(const AnyDevice& device, MPI_Comm comm,
                                                const CommunicatorOptions& options, detail::Site site) {
  const detail::Call call{"Communicator", site};
  const auto& home = detail::Access::state(device, call);
  detail::require_mpi(call);
  detail::refuse_wait_inside_work(call);
  if (comm == MPI_COMM_NULL || options.timeout.count() < 0) {
    call.fail(Errc::invalid_argument, "the communicator is MPI_COMM_NULL, or the timeout of ", options.timeout.count(),
              " ns is negative");
  }
  session_ = detail::Session::open(home, comm, options, call);
}

HETERO_DETAIL_INLINE const std::shared_ptr<detail::Session>& Communicator::state(const detail::Call& call) const {
  call.require(session_, "communicator");
  session_->check(call);
  return session_;
}

HETERO_DETAIL_INLINE std::size_t Communicator::rank(detail::Site site) const {
  detail::Call{"rank", site}.require(session_, "communicator");
  return session_->fabric->rank;
}

HETERO_DETAIL_INLINE std::size_t Communicator::size(detail::Site site) const {
  detail::Call{"size", site}.require(session_, "communicator");
  return session_->fabric->size();
}

HETERO_DETAIL_INLINE Exchange Communicator::prepare(const detail::BufferArguments& send,
                                                    const detail::BufferArguments& receive,
                                                    const detail::Call& call) const {
  return {session_, detail::pattern_of(*state(call), send, receive, call)};
}

HETERO_DETAIL_INLINE void Communicator::barrier(detail::Site site) const {
  const detail::Call call{"barrier", site};
  detail::refuse_wait_inside_work(call);
  const detail::Session& session = *state(call);
  for (detail::Backoff backoff; session.services.pending(); backoff.pause()) {
    session.runtime().caller_polls.run();
  }
  session.allgather(0, call);
}

HETERO_DETAIL_INLINE void Exchange::run(const detail::Call& call) const { session_->run(pattern_, call); }

HETERO_DETAIL_INLINE Event Exchange::submit(const WorkOptions& options, const detail::Call& call) const {
  call.require(session_, "exchange");
  session_->check(call);
  return detail::Access::make<Event>(session_->exchanges->start(pattern_, detail::Access::state(options.after, call),
                                                                detail::Access::state(options.then, call), call));
}

}  // namespace mpi

}  // namespace hetero
