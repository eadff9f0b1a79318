// The calls that are passed on to MPI: their checks, and what a receipt tells.
#pragma once

#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/mpi/communicator.hpp>
#include <hetero/mpi/detail/arguments.hpp>
#include <utility>

namespace hetero {
namespace detail {

/// Checks the arguments of one call, and gathers them. The rank, if there is one, comes before the buffers.
class CallBuilder {
 public:
  using Kind = MpiCall::Kind;

  CallBuilder(const mpi::Communicator& communicator, Kind kind, const Call& origin)
      : call{origin}, session_{*Access::state(communicator, origin)} {
    require_mpi(call);
    what.kind = kind;
  }

  /// Of an intercommunicator, the ranks of the other group.
  std::size_t partners() const noexcept { return session_.partners; }
  bool is_inter() const noexcept { return partners() != session_.fabric->size(); }

  /// `special` and `other_special` are constants of MPI that are allowed too.
  void set_rank(AnyInteger given, int special, int other_special) {
    const std::int64_t rank = given.as_rank_or_tag();
    if (rank >= 0 && std::cmp_less(rank, partners())) {
      what.peer = what.is_message() ? static_cast<int>(session_.first_partner) + static_cast<int>(rank) : -1;
    } else if (rank != special && rank != other_special) {
      call.fail(Errc::out_of_range, "there is no rank ", rank, " among ", partners());
    }
    what.rank = static_cast<int>(rank);
  }

  void set_tag(AnyInteger given) {
    const std::int64_t tag = given.as_rank_or_tag();
    const int most = tag < 0 || tag > portable_tag_limit ? greatest_tag() : portable_tag_limit;
    if (tag < 0 ? what.kind != Kind::receive || tag != MPI_ANY_TAG : tag > most) {
      call.fail(Errc::invalid_argument, "the tag ", tag, " is not from 0 to ", most);
    }
    what.tag = static_cast<int>(tag);
  }

  /// `own` is one of the buffers of `what`, and has `times` as many elements as `count`.
  void set_buffer(CallBuffer& own, const void* buffer, AnyInteger count, MPI_Datatype type, std::size_t times = 1) {
    const char* name = &own == &what.send ? "send" : "receive";
    own = {const_cast<void*>(buffer), count.as_count(call), type};
    own.block =
        blocks_of(session_, {buffer, type, count}, 1, what.rank == MPI_PROC_NULL ? 0 : times, name, call).front();
    own.staged = own.block.on_device() && !session_.fabric->device->mpi_takes(*own.block.allocation, what.is_message());
  }

  /// Sets the send buffer of a collective, which may be `MPI_IN_PLACE`.
  void set_source(const void* buffer, AnyInteger count, MPI_Datatype type) {
    if (buffer != MPI_IN_PLACE) {
      set_buffer(what.send, buffer, count, type);
    } else if (is_inter()) {
      call.fail(Errc::invalid_argument, "an intercommunicator does not take MPI_IN_PLACE");
    } else {
      what.send.address = MPI_IN_PLACE;
    }
  }

  Event post(const WorkOptions& options) try {
    if (what.send.block.bytes() != 0 && what.receive.block.bytes() != 0) {
      check_overlap(what.accesses(), call);
    }
    for (CallBuffer* buffer : {&what.send, &what.receive}) {
      // The type of a reduction is not copied, as the user's operation is told which type it is.
      if (what.kind != Kind::allreduce && buffer->type != MPI_DATATYPE_NULL &&
          TypeEnvelope{buffer->type}.is_derived()) {
        check_mpi(MPI_Type_dup(buffer->type, &buffer->type), call);
        buffer->owns_type = true;
      }
    }
    return Access::make<Event>(session_.operations->post(std::move(what), Access::state(options.after, call),
                                                         Access::state(options.then, call), call));
  } catch (...) {
    what.free_types();  // moving has left them here too
    throw;
  }

  const Call call;
  MpiCall what;

 private:
  Session& session_;
};

}  // namespace detail

namespace mpi {

HETERO_DETAIL_INLINE Event Communicator::iallreduce(const void* send, void* receive, detail::AnyInteger count,
                                                    MPI_Datatype type, MPI_Op op, const WorkOptions& options,
                                                    detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::allreduce, {"iallreduce", site}};
  if (op == MPI_OP_NULL) {
    builder.call.fail(Errc::invalid_argument, "the operation is MPI_OP_NULL");
  }
  builder.what.op = op;
  builder.set_source(send, count, type);
  builder.set_buffer(builder.what.receive, receive, count, type);
  return builder.post(options);
}

HETERO_DETAIL_INLINE Event Communicator::ibcast(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                                detail::AnyInteger root, const WorkOptions& options,
                                                detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::bcast, {"ibcast", site}};
  const bool inter = builder.is_inter();
  builder.set_rank(root, inter ? MPI_ROOT : 0, inter ? MPI_PROC_NULL : 0);
  const bool sends = inter ? builder.what.rank < 0 : std::cmp_equal(builder.what.rank, rank());
  builder.set_buffer(sends ? builder.what.send : builder.what.receive, buffer, count, type);
  return builder.post(options);
}

HETERO_DETAIL_INLINE Event Communicator::iallgather(const void* send, detail::AnyInteger send_count,
                                                    MPI_Datatype send_type, void* receive,
                                                    detail::AnyInteger receive_count, MPI_Datatype receive_type,
                                                    const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::allgather, {"iallgather", site}};
  builder.set_source(send, send_count, send_type);
  builder.set_buffer(builder.what.receive, receive, receive_count, receive_type, builder.partners());
  const std::size_t sent = builder.what.send.block.bytes();
  const std::size_t expected = builder.what.receive.block.bytes() / builder.partners();
  if (send != MPI_IN_PLACE && !builder.is_inter() && sent != expected) {
    builder.call.fail(Errc::size_mismatch, "this rank sends ", sent, " bytes, and expects ", expected, " of each");
  }
  return builder.post(options);
}

HETERO_DETAIL_INLINE Event Communicator::isend(const void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger destination, detail::AnyInteger tag,
                                               const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::send, {"isend", site}};
  builder.set_rank(destination, MPI_PROC_NULL, MPI_PROC_NULL);
  builder.set_tag(tag);
  builder.set_buffer(builder.what.send, buffer, count, type);
  return builder.post(options);
}

HETERO_DETAIL_INLINE Event Communicator::irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger source, detail::AnyInteger tag,
                                               const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::receive, {"irecv", site}};
  builder.set_rank(source, MPI_PROC_NULL, MPI_ANY_SOURCE);
  builder.set_tag(tag);
  builder.set_buffer(builder.what.receive, buffer, count, type);
  return builder.post(options);
}

HETERO_DETAIL_INLINE Event Communicator::irecv(void* buffer, detail::AnyInteger count, MPI_Datatype type,
                                               detail::AnyInteger source, detail::AnyInteger tag, Receipt& receipt,
                                               const WorkOptions& options, detail::Site site) const {
  Event end = irecv(buffer, count, type, source, tag, options, site);
  receipt = detail::Access::make<Receipt>(detail::Access::state(end, detail::Call{"irecv", site}));
  return end;
}

HETERO_DETAIL_INLINE Event Communicator::post(std::function<int(MPI_Comm, MPI_Request*)> start,
                                              const WorkOptions& options, detail::Site site) const {
  detail::CallBuilder builder{*this, detail::MpiCall::Kind::function, {"post", site}};
  if (!start) {
    builder.call.fail(Errc::invalid_argument, "the function is empty");
  }
  builder.what.function = std::move(start);
  return builder.post(options);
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
