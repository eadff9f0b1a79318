// Each rank sends a block of integers to every rank, out of and into device memory, and verifies what it receives.
// Run it with mpirun.
#include <getopt.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdio>
#include <hetero/dispatch.hpp>
#include <hetero/mpi.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr const char* usage =
    "usage: all_to_all [-m|--msgsize BYTES] [-b|--backend cpu|cuda|level_zero|checked] [-d|--device INDEX]\n"
    "BYTES is what one rank sends in all: a multiple of 4 x ranks, which is the default.";

struct Options {
  std::size_t bytes;
  std::string backend = {};
  std::size_t device = 0;
};

std::size_t number(std::string_view text) {
  std::size_t value = 0;
  if (const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
      status != std::errc{} || end != text.end()) {
    throw std::invalid_argument{"'" + std::string{text} + "' is not a whole number"};
  }
  return value;
}

Options parse(int argc, char** argv, std::size_t ranks) {
  const std::array<option, 4> known{{{"msgsize", required_argument, nullptr, 'm'},
                                     {"backend", required_argument, nullptr, 'b'},
                                     {"device", required_argument, nullptr, 'd'},
                                     {}}};
  Options options{.bytes = sizeof(int) * ranks};
  opterr = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread parses flags
  for (int letter = 0; (letter = getopt_long(argc, argv, "m:b:d:", known.data(), nullptr)) != -1;) {
    if (letter == '?') {
      throw std::invalid_argument{usage};
    }
    if (letter == 'b') {
      options.backend = optarg;
    } else {
      (letter == 'm' ? options.bytes : options.device) = number(optarg);
    }
  }
  if (optind != argc || options.bytes % (sizeof(int) * ranks) != 0 || options.bytes / sizeof(int) / ranks > INT_MAX) {
    throw std::invalid_argument{usage};
  }
  return options;
}

int value(std::size_t from, std::size_t index) { return static_cast<int>(from * 1000 + index % 997); }

void print_table(const char* title, const std::vector<int>& row, std::size_t rank, std::size_t ranks) {
  std::vector<int> table(row.size() * ranks);
  MPI_Gather(row.data(), static_cast<int>(row.size()), MPI_INT, table.data(), static_cast<int>(row.size()), MPI_INT, 0,
             MPI_COMM_WORLD);
  for (std::size_t i = 0; i < table.size() && rank == 0; ++i) {
    if (i % row.size() == 0) {
      std::printf("rank %2zu %s:", i / row.size(), title);
    }
    std::printf(" %5d%s", table[i], (i + 1) % row.size() == 0 ? "\n" : "");
  }
}

template <hetero::Backend B>
bool exchange(const hetero::Device<B>& device, const Options& options) {
  hetero::mpi::Communicator world{device, MPI_COMM_WORLD};  // collective
  std::vector<int> sent(options.bytes / sizeof(int));
  std::vector<int> received(sent.size());
  const std::size_t each = sent.size() / world.size();
  const int count = static_cast<int>(each);
  for (std::size_t i = 0; i < sent.size(); ++i) {
    sent[i] = value(world.rank(), i);
  }

  auto list = device.create_command_list();
  hetero::Buffer send{list, sent};  // pack, exchange and unpack, with no wait on the host between them
  hetero::Buffer<int> receive{device, sent.size()};
  list.wait(
      world.ialltoall(send.data(), count, MPI_INT, receive.data(), count, MPI_INT, {.after = list.record_event()}));
  list.copy(received, receive);
  list.synchronize();

  if (sent.size() <= 16) {
    print_table("sent", sent, world.rank(), world.size());
    print_table("received", received, world.rank(), world.size());
  }
  int wrong = 0;
  for (std::size_t i = 0; i < received.size(); ++i) {
    wrong |= received[i] != value(i / each, world.rank() * each + i % each) ? 1 : 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (world.rank() == 0) {
    std::printf("%zu ranks, %zu bytes each: %s\n", world.size(), options.bytes, wrong == 0 ? "verified" : "WRONG");
  }
  return wrong == 0;
}

bool run(const Options& options) {
  return hetero::dispatch({.backend = options.backend},
                          [&](auto& manager) { return exchange(manager.device(options.device), options); });
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const bool verified = run(parse(argc, argv, static_cast<std::size_t>(ranks)));
    MPI_Finalize();
    return verified ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "all_to_all: %s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks may be waiting for this one
  }
}
