// Memory that processes on one host share.
#pragma once

#include <sys/ipc.h>
#include <sys/shm.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <system_error>

namespace hetero::detail {

/// System V memory, because Linux lets a peer attach it by number after it has been marked for removal. So it needs
/// no name, no socket and no ptrace permission, only its owner's user can open it, and it goes with its last process.
class Segment : Immovable {
 public:
  /// Filled with zeros.
  static std::shared_ptr<Segment> create(std::size_t bytes, const Call& call) {
    const int id =
        bytes <= physical_memory() ? shmget(IPC_PRIVATE, std::max<std::size_t>(bytes, 1), 0600) : (errno = ENOMEM, -1);
    check(id >= 0, Errc::out_of_memory, concat("cannot make ", bytes, " bytes of shared memory"), call);
    void* memory = shmat(id, nullptr, 0);
    const int status = errno;
    shmctl(id, IPC_RMID, nullptr);
    errno = status;
    return std::make_shared<Segment>(id, memory, bytes, call);
  }

  static std::shared_ptr<Segment> attach(int id, const Call& call) {
    shmid_ds status{};
    shmctl(id, IPC_STAT, &status);
    return std::make_shared<Segment>(id, shmat(id, nullptr, 0), status.shm_segsz, call);
  }

  Segment(int segment_id, void* memory, std::size_t length, const Call& call)
      : id{segment_id}, data{static_cast<std::byte*>(memory)}, bytes{length} {
    check(address_of(memory) != ~std::uintptr_t{0}, Errc::system, "cannot attach shared memory", call);
  }

  ~Segment() { shmdt(data); }

  const int id;
  std::byte* const data;
  const std::size_t bytes;

 private:
  static void check(bool success, Errc code, std::string_view what, const Call& call) {
    if (const int status = errno; !success) {
      throw call.system_error(code, what, status);
    }
  }
};

}  // namespace hetero::detail
