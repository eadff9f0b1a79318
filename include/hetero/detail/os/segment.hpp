// Memory that processes on one host share.
#pragma once

#include <sys/ipc.h>
#include <sys/shm.h>
#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <gsl/util>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/machine.hpp>
#include <memory>

namespace hetero::detail {

/// System V memory, because Linux lets a peer attach it by number after it has been marked for removal. So it needs
/// no name, no socket and no ptrace permission, only its owner's user can open it, and it goes with its last process.
class Segment : Immovable {
 public:
  /// Filled with zeros.
  static std::shared_ptr<Segment> create(std::size_t bytes, const Call& call) {
    const bool fits = bytes <= physical_memory();
    const int id = fits ? shmget(IPC_PRIVATE, std::max<std::size_t>(bytes, 1), 0600) : -1;
    if (const int status = fits ? errno : ENOMEM; id < 0) {
      throw call.system_error(Errc::out_of_memory, concat("cannot make ", bytes, " bytes of shared memory"), status);
    }
    const auto remove = gsl::finally([id] { shmctl(id, IPC_RMID, nullptr); });
    return std::make_shared<Segment>(id, bytes, call);
  }

  static std::shared_ptr<Segment> attach(int id, const Call& call) {
    shmid_ds status{};
    shmctl(id, IPC_STAT, &status);
    return std::make_shared<Segment>(id, status.shm_segsz, call);
  }

  Segment(int segment_id, std::size_t length, const Call& call)
      : id{segment_id}, data{static_cast<std::byte*>(shmat(id, nullptr, 0))}, bytes{length} {
    if (address_of(data) == ~std::uintptr_t{0}) {
      throw call.system_error(Errc::system, "cannot attach shared memory", errno);
    }
  }

  ~Segment() { shmdt(data); }

  const int id;
  std::byte* const data;
  const std::size_t bytes;
};

}  // namespace hetero::detail
