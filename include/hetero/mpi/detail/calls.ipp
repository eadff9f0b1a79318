// The calls that are passed on to MPI: their checks, and how each starts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/mpi/communicator.hpp>
#include <hetero/mpi/detail/arguments.hpp>
#include <utility>

namespace hetero {
namespace detail {

/// Gathers one call. It frees the types that it has copied unless that is posted.
class CallBuilder : Immovable {
 public:
  enum Use { reads, writes, updates };

  CallBuilder(const mpi::Communicator& communicator, const Call& call)
      : session_{*Access::state(communicator, call)}, call_{call} {
    require_mpi(call);
  }

  ~CallBuilder() {
    for (MPI_Datatype type : what_.types) {
      MPI_Type_free(&type);
    }
  }

  /// Of an intercommunicator, in the other group.
  std::size_t partners() const noexcept { return session_.partners.size(); }

  bool is_inter() const noexcept { return partners() != session_.fabric->size(); }
  bool is_own_rank(int rank) const noexcept { return !is_inter() && std::cmp_equal(rank, session_.fabric->rank()); }

  /// `special` is a value that is no rank, and is allowed too, as `MPI_PROC_NULL` is where `or_nobody`.
  int checked_rank(AnyInteger given, int special, bool or_nobody) const {
    const std::int64_t rank = given.as_rank_or_tag();
    if ((rank < 0 || std::cmp_greater_equal(rank, partners())) && rank != special &&
        (!or_nobody || rank != MPI_PROC_NULL)) {
      call_.fail(Errc::out_of_range, "there is no rank ", rank, " among ", partners());
    }
    return static_cast<int>(rank);
  }

  /// Makes it a message, and returns the rank and the tag as MPI takes them.
  OrderKey address(OrderKey::Kind kind, AnyInteger given_rank, AnyInteger given_tag) {
    const bool receives = kind == OrderKey::Kind::receive;
    const int rank = checked_rank(given_rank, receives ? MPI_ANY_SOURCE : MPI_PROC_NULL, true);
    const std::int64_t tag = given_tag.as_rank_or_tag();
    static constexpr int in_every_mpi = 32767;
    const int* most = &in_every_mpi;
    if (int found = 0; tag < 0 || tag > in_every_mpi) {
      MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&most), &found);
    }
    if (tag < 0 ? !receives || tag != MPI_ANY_TAG : tag > *most) {
      call_.fail(Errc::invalid_argument, "the tag ", tag, " is not from 0 to ", *most);
    }
    what_.key = {kind, rank, static_cast<int>(tag)};
    return what_.key;
  }

  /// Returns the count as MPI takes it.
  int use(const void* buffer, AnyInteger count, MPI_Datatype type, Use how, std::size_t times = 1) {
    constexpr std::array only{0};
    const bool receives = how != reads;
    Side side = side_of(session_, {.buffer = buffer, .type = type, .count = count, .times = times}, only, 1,
                        receives ? "receive" : "send", call_);
    const bool staged = side.on_device() && !session_.fabric->direct().takes(
                                                *side.allocation, what_.key.kind != OrderKey::Kind::collective);
    CallBuffer& own = receives ? what_.receive : what_.send;
    own = {std::move(side), how != writes, receives, staged};
    return what_.count = count.as_count(call_);
  }

  /// A type that lasts until the call has started.
  MPI_Datatype keep(MPI_Datatype type) {
    if (TypeEnvelope{type}.is_derived()) {
      what_.types.reserve(2);
      check_mpi(MPI_Type_dup(type, &type), call_);
      what_.types.push_back(type);
    }
    return type;
  }

  Event post(MpiCall::Start start, const WorkOptions& options, bool of_user = false) {
    if (what_.send.bytes() != 0 && what_.receive.bytes() != 0) {
      check_overlap(what_.accesses(), call_);
    }
    what_.start = std::move(start);
    what_.of_user = of_user;
    return session_.post(std::move(what_), options, call_);
  }

  /// Of an all-gather.
  void check_own_block() const {
    if (const std::size_t sent = what_.send.bytes(); !is_inter() && sent * partners() != what_.receive.bytes()) {
      call_.fail(Errc::size_mismatch, "this rank sends ", sent, " bytes, and expects ",
                 what_.receive.bytes() / partners(), " of each");
    }
  }

  void refuse_in_place_between_groups(const void* send) const {
    if (send == MPI_IN_PLACE && is_inter()) {
      call_.fail(Errc::invalid_argument, "an intercommunicator does not take MPI_IN_PLACE");
    }
  }

 private:
  Session& session_;
  Call call_;
  MpiCall what_;
};

}  // namespace detail

namespace mpi {

HETERO_DETAIL_INLINE Event Communicator::iallreduce(const void* send, void* receive, detail::AnyInteger count,
                                                    MPI_Datatype type, MPI_Op op, const WorkOptions& options,
                                                    detail::Site site) const {
  const detail::Call name{"iallreduce", site};
  detail::CallBuilder call{*this, name};
  if (op == MPI_OP_NULL) {
    name.fail(Errc::invalid_argument, "the operation is MPI_OP_NULL");
  }
  const bool in_place = send == MPI_IN_PLACE;
  call.refuse_in_place_between_groups(send);
  if (!in_place) {
    call.use(send, count, type, detail::CallBuilder::reads);
  }
  const int length =
      call.use(receive, count, type, in_place ? detail::CallBuilder::updates : detail::CallBuilder::writes);
  // The type is not copied, as the user's operation is told which it is.
  return call.post(
      [=](void* from, void* to, MPI_Comm comm, MPI_Request* request) {
        return MPI_Iallreduce(in_place ? MPI_IN_PLACE : from, to, length, type, op, comm, request);
      },
      options);
}

HETERO_DETAIL_INLINE Event Communicator::ibcast(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                                detail::AnyInteger root, const WorkOptions& options,
                                                detail::Site site) const {
  detail::CallBuilder call{*this, {"ibcast", site}};
  const int rank = call.checked_rank(root, call.is_inter() ? MPI_ROOT : 0, call.is_inter());
  const bool sends = call.is_own_rank(rank) || rank == MPI_ROOT || rank == MPI_PROC_NULL;
  const int length = call.use(buffer, count, type, sends ? detail::CallBuilder::reads : detail::CallBuilder::writes,
                              rank == MPI_PROC_NULL ? 0 : 1);
  return call.post(
      [=, kept = call.keep(type)](void* from, void* to, MPI_Comm comm, MPI_Request* request) {
        return MPI_Ibcast(sends ? from : to, length, kept, rank, comm, request);
      },
      options);
}

HETERO_DETAIL_INLINE Event Communicator::iallgather(const void* send, detail::AnyInteger send_count,
                                                    MPI_Datatype send_type, void* receive,
                                                    detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                                    const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder call{*this, {"iallgather", site}};
  const bool in_place = send == MPI_IN_PLACE;
  call.refuse_in_place_between_groups(send);
  const int from_count = in_place ? 0 : call.use(send, send_count, send_type, detail::CallBuilder::reads);
  const int to_count = call.use(receive, receive_count, receive_type,
                                in_place ? detail::CallBuilder::updates : detail::CallBuilder::writes, call.partners());
  if (!in_place) {
    call.check_own_block();
  }
  MPI_Datatype from_type = in_place ? MPI_DATATYPE_NULL : call.keep(send_type);
  return call.post(
      [=, to_type = call.keep(receive_type)](void* from, void* to, MPI_Comm comm, MPI_Request* request) {
        return MPI_Iallgather(in_place ? MPI_IN_PLACE : from, from_count, from_type, to, to_count, to_type, comm,
                              request);
      },
      options);
}

HETERO_DETAIL_INLINE Event Communicator::isend(const void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger destination, detail::AnyInteger tag,
                                               const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder call{*this, {"isend", site}};
  const detail::OrderKey key = call.address(detail::OrderKey::Kind::send, destination, tag);
  const int length = call.use(buffer, count, type, detail::CallBuilder::reads, key.rank == MPI_PROC_NULL ? 0 : 1);
  return call.post(
      [=, kept = call.keep(type)](void* from, void* /*to*/, MPI_Comm comm, MPI_Request* request) {
        return MPI_Isend(from, key.rank == MPI_PROC_NULL ? 0 : length, kept, key.rank, key.tag, comm, request);
      },
      options);
}

HETERO_DETAIL_INLINE Event Communicator::irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger source, detail::AnyInteger tag,
                                               const WorkOptions& options, detail::Site site) const {
  Receipt unused;
  return irecv(buffer, count, type, source, tag, unused, options, site);
}

HETERO_DETAIL_INLINE Event Communicator::irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger source, detail::AnyInteger tag, Receipt& receipt,
                                               const WorkOptions& options, detail::Site site) const {
  const detail::Call name{"irecv", site};
  detail::CallBuilder call{*this, name};
  const detail::OrderKey key = call.address(detail::OrderKey::Kind::receive, source, tag);
  const int length = call.use(buffer, count, type, detail::CallBuilder::writes, key.rank == MPI_PROC_NULL ? 0 : 1);
  Event end = call.post(
      [=, kept = call.keep(type)](void* /*from*/, void* to, MPI_Comm comm, MPI_Request* request) {
        return MPI_Irecv(to, key.rank == MPI_PROC_NULL ? 0 : length, kept, key.rank, key.tag, comm, request);
      },
      options);
  receipt = detail::Access::make<Receipt>(detail::Access::state(end, name));
  return end;
}

HETERO_DETAIL_INLINE Event Communicator::post(std::function<int(MPI_Comm, MPI_Request*)> start,
                                              const WorkOptions& options, detail::Site site) const {
  const detail::Call name{"post", site};
  detail::CallBuilder call{*this, name};
  if (!start) {
    name.fail(Errc::invalid_argument, "the function is empty");
  }
  return call.post([start = std::move(start)](void* /*from*/, void* /*to*/, MPI_Comm comm,
                                              MPI_Request* request) { return start(comm, request); },
                   options, true);
}

HETERO_DETAIL_INLINE const detail::ReceiptData& Receipt::state(const detail::Call& call) const {
  call.require(end_.timeline, "receipt");
  const auto& receive = static_cast<const detail::Operation&>(*end_.timeline);
  if (end_.poll()) {
    end_.rethrow_failure();
  } else if (!receive.succeeded.load()) {
    call.fail(Errc::invalid_state, "the receive has not finished");
  }
  return receive.received;
}

HETERO_DETAIL_INLINE int Receipt::source(detail::Site site) const { return state({"source", site}).source; }

HETERO_DETAIL_INLINE int Receipt::tag(detail::Site site) const { return state({"tag", site}).tag; }

HETERO_DETAIL_INLINE std::size_t Receipt::count(detail::Site site) const {
  const detail::Call call{"count", site};
  const detail::ReceiptData& received = state(call);
  if (received.bytes % received.element_bytes != 0) {
    call.fail(Errc::size_mismatch, "the message's ", received.bytes, " bytes are not a whole number of elements of ",
              received.element_bytes);
  }
  return received.bytes / received.element_bytes;
}

}  // namespace mpi
}  // namespace hetero
