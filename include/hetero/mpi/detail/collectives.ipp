// Making a communicator, and its exchanges.
#pragma once

#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/pageable_block.hpp>
#include <hetero/mpi/detail/arguments.hpp>
#include <hetero/mpi/peer_buffer.hpp>
#include <memory>
#include <numeric>
#include <vector>

namespace hetero {

namespace detail {

/// The ranks in `own` of those that blocks are for: of an intercommunicator, the other group.
inline std::vector<int> partners_in(MPI_Comm own, MPI_Comm given, bool inter) {
  std::vector<int> numbers(number_of(inter ? MPI_Comm_remote_size : MPI_Comm_size, given));
  std::vector<int> ranks(numbers.size());
  MPI_Group partners = MPI_GROUP_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  (inter ? MPI_Comm_remote_group : MPI_Comm_group)(given, &partners);
  MPI_Comm_group(own, &all);
  std::iota(numbers.begin(), numbers.end(), 0);
  MPI_Group_translate_ranks(partners, static_cast<int>(numbers.size()), numbers.data(), all, ranks.data());
  MPI_Group_free(&partners);
  MPI_Group_free(&all);
  return ranks;
}

inline mpi::Exchange prepare_exchange(const mpi::Communicator& communicator, const Arguments& arguments,
                                      const Call& call) {
  const auto& session = Access::state(communicator, call);
  return Access::make<mpi::Exchange>(session, pattern_of(*session, arguments, call));
}

inline Event start_exchange(const mpi::Communicator& communicator, const Arguments& arguments,
                            const WorkOptions& options, const Call& call) {
  const Session& session = *Access::state(communicator, call);
  return session.start(pattern_of(session, arguments, call), options, call);
}

inline void run_exchange(const mpi::Communicator& communicator, const Arguments& arguments, const Call& call) {
  refuse_wait_inside_work(call);
  const Session& session = *Access::state(communicator, call);
  session.run(pattern_of(session, arguments, call), call);
}

HETERO_DETAIL_INLINE PeerMemory allocate_peer_memory(const mpi::Communicator& communicator, std::size_t count,
                                                     std::size_t element_bytes, const Call& call) {
  Session& session = *Access::state(communicator, call);
  PeerMemory memory;
  session.agree(call, [&] {
    const auto segment = session.create_peer_segment(checked_product(count, element_bytes, call), call);
    memory = {{segment, segment->data},
              adopt_pageable(*session.device, {segment->data, segment->bytes}, segment, call)};
    return true;
  });
  return memory;
}

}  // namespace detail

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
  detail::Session::Setup setup;
  setup.timeout = options.timeout;
  setup.direct_memory = !options.stage_device_memory;
  int inter = 0;
  MPI_Comm_test_inter(comm, &inter);
  detail::check_mpi(inter != 0 ? MPI_Intercomm_merge(comm, 0, &setup.own) : MPI_Comm_dup(comm, &setup.own), call);
  MPI_Comm_set_errhandler(setup.own, MPI_ERRORS_RETURN);
  detail::check_mpi(MPI_Comm_dup(comm, &setup.for_calls), call);
  MPI_Comm_set_errhandler(setup.for_calls, MPI_ERRORS_RETURN);
  detail::on_every_rank(setup.own, call, [&] {
    home->runtime().host.name_process(detail::concat("rank ", detail::number_of(MPI_Comm_rank, MPI_COMM_WORLD)));
    setup.partners = detail::partners_in(setup.own, comm, inter != 0);
  });
  session_ = detail::Session::open(home, setup, call);
}

HETERO_DETAIL_INLINE const std::shared_ptr<detail::Session>& Communicator::state(const detail::Call& call) const {
  call.require(session_, "communicator");
  session_->check(call);
  return session_;
}

HETERO_DETAIL_INLINE std::size_t Communicator::rank(detail::Site site) const {
  detail::Call{"rank", site}.require(session_, "communicator");
  return session_->fabric->rank();
}

HETERO_DETAIL_INLINE std::size_t Communicator::size(detail::Site site) const {
  detail::Call{"size", site}.require(session_, "communicator");
  return session_->fabric->size();
}

HETERO_DETAIL_INLINE void Communicator::alltoall(const void* send, detail::AnyInteger send_count,
                                                 MPI_Datatype send_type, void* receive,
                                                 detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                                 detail::Site site) const {
  detail::run_exchange(*this, {{send, send_type, send_count}, {receive, receive_type, receive_count}},
                       {"alltoall", site});
}

HETERO_DETAIL_INLINE Event Communicator::ialltoall(const void* send, detail::AnyInteger send_count,
                                                   MPI_Datatype send_type, void* receive,
                                                   detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                                   const WorkOptions& options, detail::Site site) const {
  return detail::start_exchange(*this, {{send, send_type, send_count}, {receive, receive_type, receive_count}}, options,
                                {"ialltoall", site});
}

HETERO_DETAIL_INLINE Exchange Communicator::alltoall_init(const void* send, detail::AnyInteger send_count,
                                                          MPI_Datatype send_type, void* receive,
                                                          detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                                          detail::Site site) const {
  return detail::prepare_exchange(*this, {{send, send_type, send_count}, {receive, receive_type, receive_count}},
                                  {"alltoall_init", site});
}

HETERO_DETAIL_INLINE void Communicator::alltoallv(const void* send, const int* send_counts,
                                                  const int* send_displacements, MPI_Datatype send_type, void* receive,
                                                  const int* receive_counts, const int* receive_displacements,
                                                  MPI_Datatype receive_type, detail::Site site) const {
  detail::run_exchange(*this,
                       {{send, send_type, {}, send_counts, send_displacements},
                        {receive, receive_type, {}, receive_counts, receive_displacements}},
                       {"alltoallv", site});
}

HETERO_DETAIL_INLINE Event Communicator::ialltoallv(const void* send, const int* send_counts,
                                                    const int* send_displacements, MPI_Datatype send_type,
                                                    void* receive, const int* receive_counts,
                                                    const int* receive_displacements, MPI_Datatype receive_type,
                                                    const WorkOptions& options, detail::Site site) const {
  return detail::start_exchange(*this,
                                {{send, send_type, {}, send_counts, send_displacements},
                                 {receive, receive_type, {}, receive_counts, receive_displacements}},
                                options, {"ialltoallv", site});
}

HETERO_DETAIL_INLINE Exchange Communicator::alltoallv_init(const void* send, const int* send_counts,
                                                           const int* send_displacements, MPI_Datatype send_type,
                                                           void* receive, const int* receive_counts,
                                                           const int* receive_displacements, MPI_Datatype receive_type,
                                                           detail::Site site) const {
  return detail::prepare_exchange(*this,
                                  {{send, send_type, {}, send_counts, send_displacements},
                                   {receive, receive_type, {}, receive_counts, receive_displacements}},
                                  {"alltoallv_init", site});
}

HETERO_DETAIL_INLINE void Communicator::barrier(detail::Site site) const {
  const detail::Call call{"barrier", site};
  detail::refuse_wait_inside_work(call);
  const detail::Session& session = *state(call);
  for (detail::Backoff backoff; session.services.messenger.pending(); backoff.pause()) {
    session.runtime().caller_polls.run();
  }
  session.allgather(0, call);
}

HETERO_DETAIL_INLINE Event Exchange::start(const WorkOptions& options, detail::Site site) const {
  const detail::Call call{"start", site};
  call.require(session_, "exchange");
  session_->check(call);
  return session_->start(pattern_, options, call);
}

}  // namespace mpi

}  // namespace hetero
