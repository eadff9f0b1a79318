#include <sys/resource.h>

#include <functional>
#include <numeric>

#include "mpi/fixture.hpp"

namespace test {
namespace {

/// Types of twelve ints each, by every constructor. None reaches below its start.
class Types {
 public:
  Types() {
    const auto add = [&](auto make) {
      make(&all.emplace_back());
      MPI_Type_commit(&all.back());
    };
    const std::array lengths{5, 3, 4};
    const std::array places{9, 0, 4};
    const std::array<MPI_Aint, 3> addresses{64, 0, 24};
    const std::array sizes{5, 7};
    const std::array part{3, 4};
    const std::array corner{1, 2};
    const std::array spread{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const std::array blocks{MPI_DISTRIBUTE_DFLT_DARG, 3};
    const std::array whole{7, 10};
    const std::array grid{2, 2};
    const std::array members{MPI_INT, MPI_INT, MPI_INT};
    all.reserve(32);
    add([&](auto* type) { MPI_Type_contiguous(12, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_vector(4, 3, 5, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_hvector(12, 1, 12, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_indexed(3, lengths.data(), places.data(), MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_hindexed(3, lengths.data(), addresses.data(), MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_indexed_block(3, 4, places.data(), MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_hindexed_block(3, 4, addresses.data(), MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_struct(3, lengths.data(), addresses.data(), members.data(), type); });
    for (const int order : {MPI_ORDER_C, MPI_ORDER_FORTRAN}) {
      add([&](auto* type) {
        MPI_Type_create_subarray(2, sizes.data(), part.data(), corner.data(), order, MPI_INT, type);
      });
      add([&](auto* type) {
        MPI_Type_create_darray(4, 3, 2, whole.data(), spread.data(), blocks.data(), grid.data(), order, MPI_INT, type);
      });
    }
    add([&](auto* type) { MPI_Type_create_resized(all[1], 0, 100, type); });
    add([&](auto* type) { MPI_Type_dup(all[7], type); });
#if MPI_VERSION >= 4
    using Counts = std::array<MPI_Count, 3>;
    const Counts long_lengths{5, 3, 4};
    const Counts long_places{9, 0, 4};
    const Counts long_addresses{64, 0, 24};
    add([&](auto* type) { MPI_Type_contiguous_c(12, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_vector_c(4, 3, 5, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_hvector_c(12, 1, 12, MPI_INT, type); });
    add([&](auto* type) { MPI_Type_indexed_c(3, long_lengths.data(), long_places.data(), MPI_INT, type); });
    add([&](auto* type) { MPI_Type_create_hindexed_block_c(3, 4, long_addresses.data(), MPI_INT, type); });
    add([&](auto* type) {
      MPI_Type_create_struct_c(3, long_lengths.data(), long_addresses.data(), members.data(), type);
    });
    add([&](auto* type) {
      MPI_Type_create_subarray_c(2, Counts{5, 7}.data(), Counts{3, 4}.data(), Counts{1, 2}.data(), MPI_ORDER_C, MPI_INT,
                                 type);
    });
    add([&](auto* type) {
      MPI_Type_create_darray_c(4, 3, 2, Counts{7, 10}.data(), spread.data(), blocks.data(), grid.data(), MPI_ORDER_C,
                               MPI_INT, type);
    });
    add([&](auto* type) { MPI_Type_create_resized_c(all[1], 0, 100, type); });
#endif
  }

  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;
  ~Types() {
    std::ranges::for_each(all, [](MPI_Datatype& type) { MPI_Type_free(&type); });
  }

  std::vector<MPI_Datatype> all;
};

struct Layout {
  /// Blocks of `counts` elements, from the last rank's to the first's, with a gap after each if `gaps`.
  Layout(MPI_Datatype element, std::vector<int> lengths, bool gaps)
      : type{element}, counts{std::move(lengths)}, displacements(counts.size()) {
    int end = 0;
    for (std::size_t index = counts.size(); index-- != 0; end += counts[index] + (gaps ? 1 : 0)) {
      displacements[index] = end;
    }
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    bytes = static_cast<std::size_t>((end + 1) * extent);
  }

  MPI_Datatype type;
  std::vector<int> counts;
  std::vector<int> displacements;
  std::size_t bytes;
};

}  // namespace

TEST_CASE("seeded random exchanges equal MPI's, byte for byte", "[.mpi]") {
  Ranks job;
  const Types types;
  for (std::uint64_t seed = 0; seed < (job.size > 4 || sanitized ? 24U : 120U); ++seed) {
    CAPTURE(seed, job.rank);
    std::mt19937_64 shared{seed};
    std::mt19937_64 own{seed * 1000 + job.rank + 1};
    const bool varying = shared() % 2 == 0;
    const bool in_place = shared() % 4 == 0;
    // The first few have blocks of several pieces.
    const std::uint64_t most =
        seed < 4 && job.size <= 4 ? 70'000 : std::array<std::uint64_t, 4>{1, 3, 100, 24'000 / job.size}[shared() % 4];
    const std::uint64_t salt = shared();
    const auto count = [&](std::size_t from, std::size_t to) {
      const std::size_t pair = !varying ? 0 : in_place ? from * to + from + to : from * job.size + to;
      return static_cast<int>(std::mt19937_64{salt + pair}() % most);
    };
    const auto layout = [&](std::size_t kind, bool sending) {
      std::vector<int> counts(job.size);
      for (std::size_t other = 0; other < job.size; ++other) {
        counts[other] = sending ? count(job.rank, other) : count(other, job.rank);
      }
      return Layout{types.all[kind == 3 || own() % 2 == 0 ? 0 : own() % types.all.size()], counts, varying};
    };
    const std::size_t send_kind = own() % 4;
    const std::size_t receive_kind = own() % 4;
    const Layout out = layout(send_kind, true);
    const Layout in = layout(receive_kind, false);
    const Bytes sent = random_values<std::uint8_t>(out.bytes, own());
    Bytes expected = random_values<std::uint8_t>(in.bytes, own());
    Memory send{job, sent, send_kind};
    Memory receive{job, expected, receive_kind};

    // Open MPI's own exchange in place is not relied on: a copy of the buffer stands in for it.
    const Bytes reference = in_place ? expected : sent;
    const Layout& from = in_place ? in : out;
    if (varying) {
      MPI_Alltoallv(reference.data(), from.counts.data(), from.displacements.data(), from.type, expected.data(),
                    in.counts.data(), in.displacements.data(), in.type, MPI_COMM_WORLD);
    } else {
      MPI_Alltoall(reference.data(), from.counts[0], from.type, expected.data(), in.counts[0], in.type, MPI_COMM_WORLD);
    }

    const void* source = in_place ? MPI_IN_PLACE : send.data();
    const auto plain = std::tuple{source, out.counts[0], out.type, receive.data(), in.counts[0], in.type};
    const auto v = std::tuple{source,         out.counts.data(), out.displacements.data(), out.type,
                              receive.data(), in.counts.data(),  in.displacements.data(),  in.type};
    const std::array<std::function<void()>, 6> forms{
        [&] { std::apply([&](auto... a) { job.world.alltoall(a...); }, plain); },
        [&] { std::apply([&](auto... a) { job.world.ialltoall(a...).wait(); }, plain); },
        [&] { std::apply([&](auto... a) { job.world.alltoall_init(a...).start().wait_for(patience); }, plain); },
        [&] { std::apply([&](auto... a) { job.world.alltoallv(a...); }, v); },
        [&] { std::apply([&](auto... a) { job.world.ialltoallv(a...).wait_for(patience); }, v); },
        [&] { std::apply([&](auto... a) { job.world.alltoallv_init(a...).start().wait(); }, v); }};
    forms[(varying ? 3 : 0) + own() % 3]();
    CHECK(same(receive.content(), expected));
    job.world.barrier();
  }
}

TEST_CASE("predefined pairs, split communicators and intercommunicators work", "[.mpi]") {
  const Ranks job;
  MPI_Comm half = MPI_COMM_NULL;
  const int colour = job.rank % 3 == 0 ? 0 : 1;
  MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &half);
  std::vector comms{half, MPI_COMM_SELF};
  if (job.size > 1) {
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - colour, 0, &comms.emplace_back());
  }
  for (MPI_Comm comm : comms) {
    for (MPI_Datatype type : {MPI_SHORT_INT, MPI_DOUBLE_INT}) {
      const Bytes sent = random_values<std::uint8_t>(48 * job.size, job.rank);
      Bytes ours(sent.size());
      Bytes theirs(sent.size());
      MPI_Alltoall(sent.data(), 3, type, theirs.data(), 3, type, comm);
      mpi::Communicator{job.device, comm}.alltoall(sent.data(), 3, type, ours.data(), 3, type);
      CHECK(ours == theirs);
    }
  }
}

TEST_CASE("a plan is reused thousands of times, with ranks delayed at random", "[.mpi]") {
  const Ranks job;
  const bool large = GENERATE(false, true);
  const std::size_t count = large ? 33'000 : 1;
  mpi::PeerBuffer<std::uint32_t> send{job.world, count * job.size};
  Words receive(send.size());
  const mpi::Exchange plan = job.world.alltoall_init(send.data(), static_cast<int>(count), MPI_UINT32_T, receive.data(),
                                                     static_cast<int>(count), MPI_UINT32_T);
  std::mt19937_64 random{job.rank};
  const auto dawdle = [&] { std::this_thread::sleep_for(random() % 50 == 0 ? 300us : 0us); };
  std::size_t wrong = 0;
  for (std::size_t round = 0; round < (large ? 400 / job.size / job.size + 1 : 2000); ++round) {
    std::ranges::fill(send, round * 100 + job.rank);
    const hetero::Event done = plan.start();
    dawdle();
    done.wait();
    std::ranges::fill(send, 0);  // the send buffer is free again
    dawdle();                    // and no fast rank can spoil the result
    for (std::size_t from = 0; from < job.size; ++from) {
      wrong += all_are(std::span{receive}.subspan(from * count, count), round * 100 + from) ? 0U : 1U;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("exchanges in flight chain on a list, and finish while the caller sleeps", "[.mpi]") {
  Ranks job;
  const hetero::Counter done{job.device};
  constexpr int count = 20'000;
  hetero::Buffer<std::uint32_t> packed{job.device, count * job.size};
  std::vector<Words> results(3, Words(packed.size()));
  job.hold(job.list);
  job.list.fill(packed, static_cast<std::uint32_t>(job.rank));
  for (Words& result : results) {
    hetero::HostBuffer<std::uint32_t> arrived{job.device, packed.size()};
    job.list.launch(packed.size(), kernels.affine, 1U, 100U, packed);
    job.list.wait(job.world.ialltoall(packed.data(), count, MPI_UINT32_T, arrived.data(), count, MPI_UINT32_T,
                                      {.after = job.list.record_event()}));
    job.list.copy(result, arrived);
  }
  job.list.signal(hetero::add_to(done, 1));
  job.release();
  if (Job::get().level == MPI_THREAD_MULTIPLE) {
    CHECK(eventually([&] { return done.value() == 1; }));  // makes no call that could help
  }
  job.list.synchronize();
  for (std::size_t round = 0; round < results.size(); ++round) {
    CHECK(all_are(std::span{results[round]}.subspan(job.next * count, count), 100 * (round + 1) + job.next));
  }
}

TEST_CASE("commands and transfers keep a PeerBuffer alive", "[.mpi]") {
  Ranks job;
  const dma::Domain domain = job.world.create_domain();
  auto endpoint = domain.create_endpoint();
  Words result(5000);
  job.hold(job.list);
  {
    mpi::PeerBuffer<std::uint32_t> listed{job.world, result.size()};
    mpi::PeerBuffer<std::uint32_t> posted{job.world, 10};
    job.list.fill(listed, 3);
    job.list.copy(result, listed);
    posted[9] = 4;
    endpoint.iput(domain.effective(job.rank, {}), posted.subspan(9), {.after = job.gate.at_least(1)});
    expect_error(Errc::out_of_range, {"offset 11"}, [&] { posted.subspan(11); });
  }
  job.release();
  job.list.synchronize();
  endpoint.quiet();
  CHECK(all_are(result, 3U));
  CHECK(dma::store<std::uint32_t>(domain, job.rank, {}, 1)[0] == 4);
}

TEST_CASE("bad arguments are refused at the call, and the communicator still works", "[.mpi]") {
  const Ranks job;
  const Types types;
  Words a(12 * job.size);
  hetero::Buffer<int> small{job.device, 1};
  const auto& world = job.world;
  expect_error(Errc::invalid_argument, {"count -1"},
               [&] { world.alltoall(a.data(), -1, MPI_INT, small.data(), 0, MPI_INT); });
  expect_error(Errc::invalid_argument, {"null"}, [&] { world.alltoall(nullptr, 1, MPI_INT, a.data(), 1, MPI_INT); });
  expect_error(Errc::invalid_argument, {"MPI_DATATYPE_NULL"},
               [&] { world.alltoall(a.data(), 1, MPI_DATATYPE_NULL, a.data(), 1, MPI_INT); });
  expect_error(Errc::overlap, {}, [&] { world.alltoall(a.data(), 2, MPI_INT, a.data() + 1, 2, MPI_INT); });
  expect_error(Errc::out_of_range, {"8 bytes", "of 4"},
               [&] { world.alltoall(a.data(), 2, MPI_INT, small.data(), 2, MPI_INT); });
  hetero::HostBuffer<int> tight{job.device, a.size()};
  expect_error(Errc::out_of_range, {"72 bytes"},
               [&] { world.alltoall(a.data(), 12, MPI_INT, tight.data(), 1, types.all[1]); });
  expect_error(Errc::unsupported, {"gaps"},
               [&] { world.alltoall(a.data(), 12, MPI_INT, small.data(), 1, types.all[1]); });
  expect_error(Errc::out_of_memory, {"rank 0 says"},
               [&] { mpi::PeerBuffer<char>{world, job.rank == 0 ? gib * gib : 1}; });
  expect_error(Errc::invalid_argument, {"MPI_COMM_NULL"}, [&] { mpi::Communicator{job.device, MPI_COMM_NULL}; });
  expect_error(Errc::invalid_argument, {"descriptor"}, [&] { (void)world.import(mpi::Descriptor<hetero::Counter>{}); });
  CHECK(job.from_all(job.rank).back() == job.size - 1);
}

TEST_CASE("a total above 2 GiB needs no memory of its own", "[.][mpi-huge]") {
  const Ranks job;
  const std::size_t count = 2 * gib / 8 / job.size + 1000;
  hetero::HostBuffer<std::uint64_t> values{job.device, count * job.size};
  std::iota(values.begin(), values.end(), job.rank << 40U);
  const auto resident = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const long before = resident();
  job.world.alltoall(MPI_IN_PLACE, 0, MPI_BYTE, values.data(), static_cast<int>(count), MPI_UINT64_T);
  CHECK(resident() - before < 16 * 1024L);  // KiB
  for (std::size_t from = 0; from < job.size; ++from) {
    const std::uint64_t first = (from << 40U) + job.rank * count;
    CHECK(std::ranges::equal(values.subspan(from * count, count), std::views::iota(first, first + count)));
  }
}

}  // namespace test
