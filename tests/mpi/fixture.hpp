// Every rank runs every test case that its command line selects.
#pragma once

#include <cstdlib>
#include <hetero/mpi.hpp>

#include "support/conformance.hpp"

namespace test {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
namespace mpi = hetero::mpi;

/// Starts MPI once, at the thread level in HETERO_TEST_THREAD_LEVEL, and ends it at exit.
class Job {
 public:
  static const Job& get() {
    static const Job job;
    return job;
  }

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    if (int ended = 0; MPI_Finalized(&ended), ended == 0) {
      MPI_Barrier(MPI_COMM_WORLD);  // so that a farewell which nobody receives arrives while MPI is ending
      MPI_Finalize();
    }
  }

  int level = MPI_THREAD_MULTIPLE;

 private:
  Job() {
    const char* asked = std::getenv("HETERO_TEST_THREAD_LEVEL");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    MPI_Init_thread(nullptr, nullptr, asked != nullptr ? std::stoi(asked) : level, &level);
  }
};

struct Ranks : Bench {
  explicit Ranks(const mpi::CommunicatorOptions& options = {}) : world{device, (Job::get(), MPI_COMM_WORLD), options} {}

  /// Every rank's `own`, by hetero's own exchange.
  template <class T>
  std::vector<T> from_all(const T& own) const {
    std::vector<T> all(size, own);
    world.alltoall(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), sizeof own, MPI_BYTE);
    return all;
  }

  mpi::Communicator world;
  std::size_t rank = world.rank();
  std::size_t size = world.size();
  std::size_t next = (rank + 1) % size;
  std::size_t previous = (rank + size - 1) % size;
};

/// Bytes in ordinary, pinned, device or peer memory.
class Memory {
 public:
  Memory(Ranks& job, const Bytes& content, std::size_t kind)
      : list_{&job.list}, peer_{job.world, content.size()}, kind_{kind} {
    ordinary_ = content;
    std::copy_n(content.data(), content.size(), peer_.data());
    pinned_ = {job.list, content};
    device_ = {job.list, content};
    job.list.synchronize();
  }

  std::uint8_t* data() { return std::array{ordinary_.data(), pinned_.data(), peer_.data(), device_.data()}[kind_]; }
  Bytes content() { return kind_ == 3 ? read(*list_, device_) : Bytes(data(), data() + ordinary_.size()); }

 private:
  hetero::CommandList<>* list_;
  Bytes ordinary_;
  hetero::HostBuffer<std::uint8_t> pinned_;
  mpi::PeerBuffer<std::uint8_t> peer_;
  hetero::Buffer<std::uint8_t> device_;
  std::size_t kind_;
};

/// Waits until every rank has come, and meanwhile lets hetero use MPI, as lower thread levels need.
inline void meet(const hetero::Event& never) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    never.wait_for(1ms);
  }
}

}  // namespace test
