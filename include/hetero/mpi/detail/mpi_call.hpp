// One of MPI's own non-blocking calls, with its buffers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <hetero/mpi/detail/block.hpp>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Device memory that MPI cannot take goes through pinned memory.
struct CallBuffer {
  /// What MPI is given for the buffer. Nothing is copied there yet.
  std::byte* place(DeviceMemory& device, const Call& call) {
    if (!staged) {
      return static_cast<std::byte*>(address);
    }
    staging = device.allocate_staging(block.map.reach(), call);
    return staging->data - (block.start() - static_cast<std::byte*>(address));
  }

  /// The same, with the whole buffer copied: another rank may give MPI its own memory, and in another type. Padding is
  /// staged too, and so comes back as it was.
  void* open(bool is_read, DeviceMemory& device, const Call& call) {
    std::byte* given = place(device, call);
    if (staged && (is_read || !block.map.contiguous())) {
      device.copy({staging->data, block.map.reach()}, block.range_of(0, block.bytes()), call);
    }
    return given;
  }

  /// Starts to copy a part of a staged buffer that has no padding: `out` of the device, or else back into it.
  Point start_copy(bool out, std::size_t first, std::size_t bytes, DeviceMemory& device, const Call& call) const {
    const Location pinned{staging->data + first, bytes, Ref{staging.get()}};
    const Location own = block.range_of(first, bytes);
    return device.start_copy(out ? pinned : own, out ? own : pinned, call);
  }

  /// MPI has written `written` bytes, padding aside.
  void close(std::size_t written, DeviceMemory& device, const Call& call) const {
    if (staging && written != 0) {
      const Location own = block.range_of(0, std::min(written, block.bytes()));
      device.copy(own, {staging->data, own.bytes}, call);
    }
  }

  /// Keeps the memory for good, as MPI has not let go of it.
  void leak() const noexcept { leave_to_mpi(staging ? staging.get() : block.allocation.get()); }

  // MPI's arguments.
  void* address = nullptr;
  int count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;

  Block block = {};
  bool staged = false;
  /// Whether `type` is our copy, as the user may free a derived type once the call has returned.
  bool owns_type = false;
  OwnedBlock staging = {};
};

struct MpiCall {
  enum class Kind { function, allreduce, bcast, allgather, send, receive };

  /// A collective of this size may be cut into pieces.
  static constexpr std::size_t long_bytes = 2 * mib;

  bool is_message() const noexcept { return kind == Kind::send || kind == Kind::receive; }

  /// Whether starting it may run the user's function, copy device memory or pack a long buffer, which the call that
  /// posts it must not.
  bool is_slow() const noexcept {
    const auto copies = [this](const CallBuffer& buffer) {
      return buffer.staged || (!is_message() && !buffer.block.map.contiguous() && buffer.block.bytes() >= long_bytes);
    };
    return kind == Kind::function || copies(send) || copies(receive);
  }

  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    send.block.add_access(false, all);
    receive.block.add_access(true, all);
    return all;
  }

  /// Returns MPI's status. It leaves `request` null if there is nothing to wait for.
  int start(MPI_Comm comm, MPI_Request* request, DeviceMemory& device, const Call& call) {
    if (is_message() && rank == MPI_PROC_NULL) {
      return MPI_SUCCESS;
    }
    void* from = send.open(true, device, call);
    void* to = receive.open(from == MPI_IN_PLACE, device, call);
    switch (kind) {
      case Kind::allreduce:
        return MPI_Iallreduce(from, to, receive.count, receive.type, op, comm, request);
      case Kind::bcast:
        return send.type != MPI_DATATYPE_NULL ? MPI_Ibcast(from, send.count, send.type, rank, comm, request)
                                              : MPI_Ibcast(to, receive.count, receive.type, rank, comm, request);
      case Kind::allgather:
        return MPI_Iallgather(from, send.count, send.type, to, receive.count, receive.type, comm, request);
      case Kind::send:
        return MPI_Isend(from, send.count, send.type, rank, tag, comm, request);
      case Kind::receive:
        return MPI_Irecv(to, receive.count, receive.type, rank, tag, comm, request);
      default:
        return function(comm, request);
    }
  }

  void free_types() noexcept {
    for (CallBuffer* buffer : {&send, &receive}) {
      if (std::exchange(buffer->owns_type, false)) {
        MPI_Type_free(&buffer->type);
      }
    }
  }

  Kind kind = Kind::function;
  CallBuffer send;
  CallBuffer receive;
  /// As MPI takes it: the root, the destination or the source.
  int rank = 0;
  /// That rank's number in the fabric, or a negative number if it stands for no single rank.
  int peer = -1;
  int tag = 0;
  MPI_Op op = MPI_OP_NULL;
  std::function<int(MPI_Comm, MPI_Request*)> function;
};

/// A call that takes several of MPI's requests, one after another.
class Steps : Immovable {
 public:
  virtual ~Steps() = default;

  /// Goes on, at first and whenever the last request has ended. Returns the next one, or null once it has finished.
  virtual MPI_Request resume() = 0;

  /// What MPI is given besides the call's buffers, if anything.
  OwnedBlock scratch;
};

}  // namespace hetero::detail
