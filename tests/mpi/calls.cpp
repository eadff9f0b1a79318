// The calls that are passed on to MPI.
#include <atomic>
#include <cstddef>
#include <cstring>
#include <numeric>

#include "mpi/fixture.hpp"

namespace test::calls {

TEST_CASE("seeded collectives and messages equal MPI's, in every kind of memory", "[.mpi]") {
  Ranks job{{.stage_device_memory = GENERATE(false, true)}};
  const int ranks = static_cast<int>(job.size);
  for (std::uint64_t seed = 0; seed < (job.size > 4 ? 8U : 40U); ++seed) {
    CAPTURE(seed, job.rank);
    std::mt19937_64 shared{seed};
    std::mt19937_64 own{(seed * 1000) + job.rank + 1};
    const int count = std::array{0, 1, 333, 100'000 / ranks}[shared() % 4];
    const bool in_place = shared() % 3 == 0;
    const int root = static_cast<int>(shared() % job.size);
    const std::size_t bytes = 4 * static_cast<std::size_t>(count);
    const Bytes sent = random_values<std::uint8_t>(bytes + 4, own());
    Bytes expected = random_values<std::uint8_t>((bytes * job.size) + 8, own());
    Memory send{job, sent, own() % 4};
    Memory receive{job, expected, own() % 4};
    const void* source = in_place ? MPI_IN_PLACE : send.data();
    const void* reference = in_place ? MPI_IN_PLACE : sent.data();
    if (seed % 4 == 0) {
      job.world.iallreduce(source, receive.data(), count, MPI_UNSIGNED, MPI_SUM).wait();
      MPI_Allreduce(reference, expected.data(), count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    } else if (seed % 4 == 1) {
      job.world.ibcast(receive.data(), count, MPI_INT, root).wait_for(patience);
      MPI_Bcast(expected.data(), count, MPI_INT, root, MPI_COMM_WORLD);
    } else if (seed % 4 == 2) {
      job.world.iallgather(source, count, MPI_INT, receive.data(), 4 * count, MPI_BYTE).wait();
      MPI_Allgather(reference, count, MPI_INT, expected.data(), 4 * count, MPI_BYTE, MPI_COMM_WORLD);
    } else {
      const int next = static_cast<int>(job.next);
      const int from = in_place ? MPI_ANY_SOURCE : static_cast<int>(job.previous);
      hetero::wait_all(std::array{job.world.isend(send.data(), count, MPI_INT, next, 7),
                                  job.world.irecv(receive.data(), count + 1, MPI_INT, from, 7)});
      MPI_Sendrecv(sent.data(), count, MPI_INT, next, 7, expected.data(), count + 1, MPI_INT, from, 7, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    }
    CHECK(same(receive.content(), expected));
    job.world.barrier();
  }
}

TEST_CASE("an all-reduce gives every rank the same bits, in one piece and in several", "[.mpi]") {
  Ranks job{{.stage_device_memory = true}};
  const std::size_t count = GENERATE(7U, 70'001U, 600'001U);
  const bool in_place = GENERATE(false, true);
  // The greatest of two zeros is whichever comes first, and the sums are exact.
  std::vector<double> values(count, job.rank % 2 == 0 ? 0.0 : -0.0);
  std::iota(values.begin() + 4, values.end(), static_cast<double>(job.rank));
  const auto bytes = hetero::span_cast<const std::uint8_t>(values);
  for (MPI_Op op : {MPI_SUM, MPI_MAX}) {
    Memory send{job, {bytes.begin(), bytes.end()}, job.rank % 3 == 0 ? 3U : 0U};
    Memory receive{job, in_place ? send.content() : Bytes(bytes.size()), job.rank % 2 == 0 ? 3U : 0U};
    job.world.iallreduce(in_place ? MPI_IN_PLACE : send.data(), receive.data(), count, MPI_DOUBLE, op).wait();
    const Bytes result = receive.content();
    std::vector<double> expected(count);
    MPI_Allreduce(values.data(), expected.data(), static_cast<int>(count), MPI_DOUBLE, op, MPI_COMM_WORLD);
    CHECK(std::ranges::equal(hetero::span_cast<const double>(result), expected));
    std::array<std::uint8_t, 32> zeros{};
    std::copy_n(result.begin(), zeros.size(), zeros.begin());
    // Below the highest level the all-reduce is MPI's, and MPICH gives each rank a zero of its own.
    CHECK((all_are(job.from_all(zeros), zeros) || Job::get().level != MPI_THREAD_MULTIPLE));
  }
}

TEST_CASE("a long broadcast or all-gather is right, whatever memory and datatype each rank has", "[.mpi]") {
  MPI_Comm few = MPI_COMM_NULL;
  Ranks job;
  MPI_Comm_split(MPI_COMM_WORLD, static_cast<int>(job.rank / 3), 0, &few);
  // Only one rank stages, and the others must cut their buffers as it does.
  const mpi::Communicator group{job.device, few, {.stage_device_memory = job.rank % 3 == 0}};
  constexpr int count = 530'001;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 8, &spaced);
  MPI_Type_commit(&spaced);
  const Bytes sent = random_values<std::uint8_t>(std::size_t{8} * count, job.rank);
  const Bytes before = random_values<std::uint8_t>(sent.size() * group.size(), job.rank + 100);
  for (std::size_t round = 0; round < 3; ++round) {
    CAPTURE(round, job.rank);
    const std::size_t form = (job.rank + round) % 3;  // in device memory, with gaps, or as MPI takes it
    MPI_Datatype type = form == 1 ? spaced : MPI_INT;
    Memory send{job, sent, form == 0 ? 3U : 0U};
    Memory receive{job, before, form == 0 ? 3U : 0U};
    Bytes expected = before;
    Bytes expected_send = sent;
    const int root = static_cast<int>(group.size() - 1);
    group.iallgather(round == 1 ? MPI_IN_PLACE : send.data(), count, type, receive.data(), count, type).wait();
    group.ibcast(send.data(), count, type, root).wait();
    group.barrier();
    MPI_Allgather(round == 1 ? MPI_IN_PLACE : sent.data(), count, type, expected.data(), count, type, few);
    MPI_Bcast(expected_send.data(), count, type, root, few);
    CHECK(same(receive.content(), expected));
    CHECK(same(send.content(), expected_send));
  }
  // A pair's padding stays as it was.
  Memory pairs{job, sent, 3};
  Bytes expected = sent;
  group.ibcast(pairs.data(), count, MPI_SHORT_INT, 0).wait();
  group.barrier();
  MPI_Bcast(expected.data(), count, MPI_SHORT_INT, 0, few);
  CHECK(same(pairs.content(), expected));
  MPI_Type_free(&spaced);
  MPI_Comm_free(&few);
}

TEST_CASE("hundreds of receives end in any order", "[.mpi]") {
  const Ranks job;
  std::vector<int> tags(300);
  std::iota(tags.begin(), tags.end(), 0);
  std::vector<int> got(tags.size(), -1);
  std::vector<hetero::Event> events(tags.size());
  for (std::size_t tag = 0; tag < tags.size(); ++tag) {
    events[tag] = job.world.irecv(&got[tag], 1, MPI_INT, job.previous, tag);
  }
  std::vector<int> order = tags;
  std::shuffle(order.begin() + 100, order.end(), std::mt19937{1});
  for (const int& tag : order) {
    job.world.isend(&tag, 1, MPI_INT, job.next, tag).wait();
    if (tag % 10 == 0) {
      events[static_cast<std::size_t>(tag)].wait();
    }
  }
  hetero::wait_all(events);
  CHECK(got == tags);
}

TEST_CASE("held receives with wildcards match in the order of their calls", "[.mpi]") {
  const Ranks job;
  const int previous = static_cast<int>(job.previous);
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  std::vector<int> sent(24);
  std::iota(sent.begin(), sent.end(), 0);
  std::vector<int> got(sent.size(), -1);
  std::vector<hetero::Event> sends;
  std::vector<hetero::Event> events;
  for (const int& value : sent) {
    const int tag = static_cast<int>(random() % 3);
    sends.push_back(job.world.isend(&value, 1, MPI_INT, job.next, tag));
    const int source = random() % 2 == 0 ? MPI_ANY_SOURCE : previous;
    const int wanted = random() % 2 == 0 ? MPI_ANY_TAG : tag;
    events.push_back(job.world.irecv(&got[events.size()], 1, MPI_INT, source, wanted,
                                     {.after = job.gate.at_least(1 + (random() % 6))}));
  }
  for (int step = 0; step < 6; ++step) {
    job.gate.add(1);
    job.world.barrier();
  }
  hetero::wait_all(sends);
  hetero::wait_all(events);
  CHECK(got == sent);
}

TEST_CASE("collectives keep their order whatever their events do, and messages pass them", "[.mpi]") {
  const Ranks job;
  const int next = static_cast<int>(job.next);
  const int previous = static_cast<int>(job.previous);
  std::array<int, 2> sums{1, 100};
  const hetero::Counter other_gate{job.device};
  const hetero::Counter done{job.device};
  const hetero::Event first =
      job.world.iallreduce(MPI_IN_PLACE, sums.data(), 1, MPI_INT, MPI_SUM, {.after = job.gate.at_least(1)});
  const hetero::Event second =
      job.world.iallreduce(MPI_IN_PLACE, &sums[1], 1, MPI_INT, MPI_SUM, {.after = other_gate.at_least(1)});
  const hetero::Event third =
      job.world.post([](MPI_Comm comm, MPI_Request* request) { return MPI_Ibarrier(comm, request); },
                     {.then = hetero::add_to(done, 1)});
  (job.rank % 2 == 0 ? other_gate : job.gate).set(1);

  // Of these, only the two of one tag keep their order. The type is freed before they start.
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  const std::array values{1, 2, 3, 4, 5};
  std::array<int, 4> received{};
  const hetero::Counter late{job.device};
  const std::array sends{job.world.isend(values.data(), 1, every_other, next, 0, {.after = late.at_least(1)}),
                         job.world.isend(&values[3], 1, MPI_INT, next, 0),
                         job.world.isend(&values[4], 1, MPI_INT, next, 1)};
  MPI_Type_free(&every_other);
  job.world.irecv(&received[3], 1, MPI_INT, previous, 1).wait();
  const std::array receives{
      job.world.irecv(received.data(), 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, {.after = late.at_least(2)}),
      job.world.irecv(&received[2], 1, MPI_INT, previous, 0)};
  late.set(1);
  CHECK(!receives[1].wait_for(20ms));
  late.set(2);
  hetero::wait_all(receives);
  hetero::wait_all(sends);
  CHECK(received == std::array{1, 3, 4, 5});

  CHECK((!second.ready() && !third.ready()));
  job.gate.set(1);
  other_gate.set(1);
  hetero::wait_all(std::array{first, second, third});
  CHECK((sums == std::array{static_cast<int>(job.size), 100 * static_cast<int>(job.size)} && done.value() == 1));
}

TEST_CASE("staging leaves messages in the order of their calls", "[.mpi]") {
  Ranks job{{.stage_device_memory = true}};
  const std::array tags{7, 7, 9, 7, 9};
  const std::vector sent{0, 1, 2, 3, 4};
  const hetero::Buffer source{job.list, sent};
  hetero::Buffer<int> target{job.device, sent.size()};
  job.list.synchronize();
  for (unsigned staged = 0; staged < 32; ++staged) {  // a bit for each message
    const auto is_staged = [&](std::size_t index) { return (staged >> index & 1U) != 0; };
    std::vector<int> received(sent.size(), -1);
    std::vector<hetero::Event> events;
    events.reserve(2 * sent.size());
    for (std::size_t i = 0; i < sent.size(); ++i) {
      events.push_back(job.world.isend((is_staged(i) ? source.data() : sent.data()) + i, 1, MPI_INT,
                                       static_cast<int>(job.next), tags[i]));
    }
    for (std::size_t i = 0; i < sent.size(); ++i) {
      events.push_back(job.world.irecv((is_staged(i) ? target.data() : received.data()) + i, 1, MPI_INT,
                                       static_cast<int>(job.previous), MPI_ANY_TAG));
    }
    hetero::wait_all(events);
    for (std::size_t i = 0; i < sent.size(); ++i) {
      received[i] = is_staged(i) ? job.list.read(target, i) : received[i];
    }
    CAPTURE(staged);
    CHECK(received == sent);
  }
}

namespace {

/// Each call gives, in device memory, the bytes that MPI gives in a vector. `Value` is the first member of `type`.
template <class Value>
void check_pairs(Ranks& job, MPI_Datatype type, std::size_t count) {
  struct Pair {
    Value value;
    int index;
  };
  const int length = static_cast<int>(count);
  const Bytes untouched(count * job.size * sizeof(Pair), 0xAB);
  Bytes sent = untouched;
  for (std::size_t i = 0; i < count * job.size; ++i) {
    const auto value = static_cast<Value>((i + job.rank) % 5);
    const auto index = static_cast<int>((i * job.size) + job.rank);
    std::memcpy(&sent[i * sizeof(Pair)], &value, sizeof value);
    std::memcpy(&sent[(i * sizeof(Pair)) + offsetof(Pair, index)], &index, sizeof index);
  }
  const hetero::Buffer send{job.list, sent};
  Bytes expected = untouched;
  hetero::Buffer receive{job.list, untouched};
  job.list.synchronize();

  // Longer than its message, so the rest stays.
  hetero::wait_all({job.world.isend(send.data(), count - 1, type, job.next, 0),
                    job.world.irecv(receive.data(), count, type, job.previous, 0)});
  MPI_Sendrecv(sent.data(), length - 1, type, static_cast<int>(job.next), 0, expected.data(), length, type,
               static_cast<int>(job.previous), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(same(read(job.list, receive), expected));

  job.world.alltoall(send.data(), count, type, receive.data(), count, type);
  MPI_Alltoall(sent.data(), length, type, expected.data(), length, type, MPI_COMM_WORLD);
  CHECK(same(read(job.list, receive), expected));

  job.world.alltoall(MPI_IN_PLACE, 0, type, receive.data(), count, type);
  CHECK(same(read(job.list, receive), sent));

  expected = sent;
  job.world.iallreduce(MPI_IN_PLACE, receive.data(), count, type, MPI_MAXLOC).wait();
  MPI_Allreduce(MPI_IN_PLACE, expected.data(), length, type, MPI_MAXLOC, MPI_COMM_WORLD);
  CHECK(same(read(job.list, receive), expected));
}

}  // namespace

TEST_CASE("MPI's pair types work in device memory", "[.mpi]") {
  Ranks job{{.stage_device_memory = GENERATE(false, true)}};
  const std::size_t count = GENERATE(false, true) ? 30'000 / job.size : 2;
  check_pairs<double>(job, MPI_DOUBLE_INT, count);
  check_pairs<short>(job, MPI_SHORT_INT, count);
  check_pairs<long>(job, MPI_LONG_INT, count);
}

TEST_CASE("a receipt tells the source, tag and count of its message", "[.mpi]") {
  Ranks job{{.stage_device_memory = true}};
  const auto& world = job.world;
  const std::array sent{1, 2, 3};
  Memory room{job, Bytes(40), GENERATE(0U, 3U)};
  mpi::Receipt receipt;
  CHECK(!receipt);
  expect_error(Errc::invalid_state, {"default-constructed"}, [&] { receipt.source(); });

  const hetero::Event end =
      world.irecv(room.data(), 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, receipt, {.after = job.gate.at_least(1)});
  expect_error(Errc::invalid_state, {"count", "not finished"}, [&] { receipt.count(); });
  const mpi::Receipt first = std::exchange(receipt, {});
  job.release();
  hetero::wait_all({world.isend(sent.data(), 3, MPI_INT, job.next, 40 + job.rank), end});

  hetero::wait_all({world.isend(sent.data(), 0, MPI_INT, job.next, 1),
                    world.irecv(nullptr, 0, MPI_INT, job.previous, MPI_ANY_TAG, receipt)});
  CHECK((receipt.tag() == 1 && receipt.count() == 0));

  // Whoever sees the counter move may ask, though the event finishes a moment later.
  const hetero::Counter arrived{job.device};
  for (int tag = 1; tag <= (job.size <= 2 ? 200 : 5); ++tag) {
    world.irecv(room.data(), 10, MPI_INT, job.previous, tag, receipt, {.then = hetero::add_to(arrived, 1)});
    const hetero::Event left = world.isend(sent.data(), 1, MPI_INT, job.next, tag);
    arrived.at_least(static_cast<std::uint64_t>(tag)).wait();
    REQUIRE(receipt.tag() == tag);
    left.wait();
  }

  world.irecv(room.data(), 10, MPI_INT, MPI_PROC_NULL, 3, receipt).wait();
  CHECK((receipt.source() == MPI_PROC_NULL && receipt.tag() == MPI_ANY_TAG && receipt.count() == 0));

  MPI_Datatype two = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &two);
  MPI_Type_commit(&two);
  hetero::wait_all(
      {world.isend(sent.data(), 2, MPI_INT, job.next, 2), world.irecv(room.data(), 5, two, job.previous, 2, receipt)});
  CHECK(receipt.count() == 1);
  hetero::wait_all(
      {world.isend(sent.data(), 3, MPI_INT, job.next, 2), world.irecv(room.data(), 5, two, job.previous, 2, receipt)});
  MPI_Type_free(&two);
  expect_error(Errc::size_mismatch, {"12 bytes", "of 8"}, [&] { receipt.count(); });

  world.irecv(room.data(), 10, MPI_INT, MPI_ANY_SOURCE, 3, receipt);
  job.world = {};
  expect_error(Errc::cancelled, {"before a message came"}, [&] { receipt.tag(); });
  CHECK((std::cmp_equal(first.source(), job.previous) && first.tag() == 40 + first.source() && first.count() == 3));
}

TEST_CASE("calls chain on a list, keep its buffers, and finish while the caller sleeps", "[.mpi]") {
  Ranks job;
  constexpr int count = 50'000;
  const hetero::Counter done{job.device};
  Words result(count);
  job.hold(job.list);
  {
    hetero::Buffer<std::uint32_t> own{job.device, count};
    hetero::Buffer<std::uint32_t> sum{job.device, count};
    job.list.fill(own, 2);
    job.list.wait(
        job.world.iallreduce(own.data(), sum.data(), count, MPI_UINT32_T, MPI_SUM, {.after = job.list.record_event()}));
    job.list.copy(result, sum);
  }
  job.list.signal(hetero::add_to(done, 1));
  job.release();
  if (Job::get().level == MPI_THREAD_MULTIPLE) {
    CHECK(eventually([&] { return done.value() == 1; }));  // makes no call that could help
  }
  job.list.synchronize();
  CHECK(all_are(result, 2 * job.size));
}

TEST_CASE("calls work between two groups, and thousands may be pending", "[.mpi]") {
  const Ranks job;
  std::vector<int> numbers(job.size > 4 ? 200 : 2000);
  std::vector<int> received(numbers.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<hetero::Event> events;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    events.push_back(job.world.isend(&numbers[i], 1, MPI_INT, static_cast<int>(job.next), 0,
                                     {.after = job.gate.at_least(numbers.size() - i)}));
    events.push_back(job.world.irecv(&received[i], 1, MPI_INT, static_cast<int>(job.previous), 0));
  }
  job.gate.set(numbers.size());
  hetero::wait_all(events);
  CHECK(received == numbers);
  job.world.barrier();

  if (job.size > 1) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank == 0 ? 0 : 1, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, job.rank == 0 ? 1 : 0, 0, &both);
    const mpi::Communicator groups{job.device, both};
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
    int value = static_cast<int>(job.rank) + 10;
    groups.ibcast(&value, 1, MPI_INT, job.rank == 0 ? 0 : job.rank == 1 ? MPI_ROOT : MPI_PROC_NULL).wait();
    CHECK(std::cmp_equal(value, std::max<std::size_t>(job.rank, 1) + 10));
  }
}

TEST_CASE("a call's mistakes are refused, and a long message fails only its receive", "[.mpi]") {
  const Ranks job;
  const auto& world = job.world;
  const int ranks = static_cast<int>(job.size);
  Words a(2 * job.size + 2);
  hetero::Buffer<int> small{job.device, 1};
  expect_error(Errc::out_of_range, {"isend", "no rank"}, [&] { world.isend(a.data(), 1, MPI_INT, ranks, 0); });
  expect_error(Errc::out_of_range, {"ibcast", "no rank"}, [&] { world.ibcast(a.data(), 1, MPI_INT, MPI_PROC_NULL); });
  expect_error(Errc::invalid_argument, {"the tag"}, [&] { world.isend(a.data(), 1, MPI_INT, 0, MPI_ANY_TAG); });
  expect_error(Errc::invalid_argument, {"count -1"}, [&] { world.irecv(a.data(), -1, MPI_INT, 0, 0); });
  expect_error(Errc::out_of_range, {"8 bytes", "of 4"}, [&] { world.irecv(small.data(), 2, MPI_INT, 0, 0); });
  expect_error(Errc::invalid_argument, {"MPI_OP_NULL"},
               [&] { world.iallreduce(a.data(), small.data(), 1, MPI_INT, MPI_OP_NULL); });
  expect_error(Errc::overlap, {}, [&] { world.iallreduce(a.data(), &a[1], 2, MPI_INT, MPI_SUM); });
  expect_error(Errc::size_mismatch, {"sends 4", "expects 8"},
               [&] { world.iallgather(small.data(), 1, MPI_INT, a.data(), 2, MPI_INT); });
  expect_error(Errc::invalid_argument, {"empty"}, [&] { world.post({}); });
  world.isend(nullptr, 1, MPI_INT, MPI_PROC_NULL, 0).wait();

#if defined(MPICH_VERSION)
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);  // which it asks, whatever the request's communicator
#endif
  const hetero::Event sent = world.isend(a.data(), 2, MPI_INT, static_cast<int>(job.next), 0);
  expect_error(Errc::size_mismatch, {"longer than the 4 bytes"},
               [&] { world.irecv(&a[2], 1, MPI_INT, static_cast<int>(job.previous), 0).wait(); });
  sent.wait();
  CHECK(job.from_all(job.rank).back() == job.size - 1);
}

TEST_CASE("no count, rank or tag is narrowed", "[.mpi]") {
  const Ranks job;
  const auto& world = job.world;
  constexpr std::size_t wraps = std::size_t{1} << 32U;  // to 0
  Words sent(job.size);
  Words received(job.size);
  void* const from = sent.data();
  void* const to = received.data();
  const auto refused = [](auto call) { expect_error(Errc::invalid_argument, {"count 4294967297"}, call); };
  refused([&] { world.alltoall(from, wraps + 1, MPI_INT, to, 1, MPI_INT); });
  refused([&] { world.ialltoall(from, 1, MPI_INT, to, wraps + 1, MPI_INT); });
  refused([&] { (void)world.alltoall_init(from, wraps + 1, MPI_INT, to, wraps + 1, MPI_INT); });
  refused([&] { world.iallreduce(from, to, wraps + 1, MPI_INT, MPI_SUM); });
  refused([&] { world.ibcast(to, wraps + 1, MPI_INT, 0); });
  refused([&] { world.iallgather(from, wraps + 1, MPI_INT, to, 1, MPI_INT); });
  refused([&] { world.iallgather(from, 1, MPI_INT, to, wraps + 1, MPI_INT); });
  refused([&] { world.isend(from, wraps + 1, MPI_INT, 0, 0); });
  refused([&] { world.irecv(to, std::atomic{wraps + 1}, MPI_INT, 0, 0); });
  expect_error(Errc::invalid_argument, {"count 2147483648"}, [&] { world.ibcast(to, 1U << 31U, MPI_CHAR, 0); });
  expect_error(Errc::out_of_range, {"rank 4294967296"}, [&] { world.ibcast(to, 1, MPI_INT, wraps); });
  expect_error(Errc::out_of_range, {"rank 4294967296"}, [&] { world.isend(from, 1, MPI_INT, wraps, 0); });
  expect_error(Errc::out_of_range, {"rank 4294967296"}, [&] { world.irecv(to, 1, MPI_INT, wraps, 0); });
  expect_error(Errc::invalid_argument, {"tag 4294967296"}, [&] { world.isend(from, 1, MPI_INT, 0, wraps); });
  expect_error(Errc::invalid_argument, {"tag 4294967296"}, [&] { world.irecv(to, 1, MPI_INT, 0, wraps); });

  enum { some_tag = 5 };
  sent[0] = 7;
  hetero::wait_all({world.isend(from, 1, MPI_INT, static_cast<unsigned>(MPI_PROC_NULL), {}),
                    world.isend(from, std::integral_constant<int, 1>{}, MPI_INT, job.next, some_tag),
                    world.irecv(to, received.size(), MPI_INT, static_cast<std::size_t>(MPI_ANY_SOURCE), 5L)});
  CHECK(received[0] == 7);
}

TEST_CASE("a rank that is late, skips, throws or leaves ends the others' calls", "[.mpi]") {
  const Errc fault = GENERATE(Errc::timeout, Errc::cancelled, Errc::peer_lost);
  const bool collective = GENERATE(false, true);
  Ranks job;
  if (fault == Errc::timeout) {
    job.world = {job.device, MPI_COMM_WORLD, {.timeout = 200ms}};
  }
  hetero::HostBuffer<int> value{job.device, 1};
  meet(job.gate.at_least(1));
  if (job.rank != 0) {
    expect_error(
        fault,
        {fault == Errc::timeout                   ? "in time"
         : fault == Errc::cancelled && collective ? "boom"
                                                  : "rank 0"},
        [&] {
          (collective ? job.world.ibcast(value.data(), 1, MPI_INT, 0) : job.world.irecv(value.data(), 1, MPI_INT, 0, 0))
              .wait();
        });
  } else if (fault == Errc::cancelled && collective) {
    CHECK_THROWS_AS(job.world.post([](MPI_Comm, MPI_Request*) -> int { throw Boom{}; }).wait(), Boom);
  } else if (fault == Errc::cancelled) {
    job.list.call([] { throw Boom{}; });
    CHECK_THROWS_AS(job.world.isend(value.data(), 1, MPI_INT, 0, 0, {.after = job.list.record_event()}).wait(), Boom);
  } else if (fault == Errc::peer_lost) {
    job.world = {};
  }
  meet(job.gate.at_least(1));
}

TEST_CASE("destroying a communicator cancels an unmatched receive, and a call that a counter holds", "[.mpi]") {
  Ranks job;
  std::array<int, 2> values{};
  const hetero::Event unmatched = job.world.irecv(values.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0);
  job.world = {job.device, MPI_COMM_WORLD};
  expect_error(Errc::cancelled, {"before a message came"}, [&] { unmatched.wait(); });
  const Words long_one(100'000, 7);
  Words room(long_one.size());
  job.list.call([] { std::this_thread::sleep_for(20ms); });
  const int self = static_cast<int>(job.world.rank());
  const hetero::Event matched = job.world.irecv(room.data(), 100'000, MPI_INT, self, 0);
  job.world.isend(long_one.data(), 100'000, MPI_INT, self, 0, {.after = job.list.record_event()});
  job.world = {job.device, MPI_COMM_WORLD};  // which does not cancel that receive while its own send waits
  matched.wait();
  CHECK(room == long_one);
  const hetero::Event held = job.world.ibcast(&values[1], 1, MPI_INT, 0, {.after = job.gate.at_least(1)});
  meet(job.gate.at_least(1));
  job.world = {};
  expect_error(Errc::cancelled, {"waited for a counter"}, [&] { held.wait(); });
}

TEST_CASE("destroying a communicator also ends what waits for an unmatched receive", "[.mpi]") {
  Ranks job;
  std::array<int, 2> values{};
  mpi::Communicator alone{job.device, MPI_COMM_SELF};
  const hetero::Event unmatched = alone.irecv(values.data(), 1, MPI_INT, MPI_ANY_SOURCE, 0);
  const hetero::Event answer = alone.isend(&values[1], 1, MPI_INT, 0, 1, {.after = unmatched});
  alone = {};
  expect_error(Errc::cancelled, {"before a message came"}, [&] { answer.wait(); });
}

TEST_CASE("a list is cancelled if a counter holds any receive ahead of the one that it waits for", "[.mpi]") {
  Ranks job;
  std::array<int, 3> values{};
  const mpi::Communicator alone{job.device, MPI_COMM_SELF};
  const hetero::Counter soon{job.device};
  const std::array receives{alone.irecv(values.data(), 1, MPI_INT, 0, 0, {.after = job.gate.at_least(1)}),
                            alone.irecv(&values[1], 1, MPI_INT, 0, 1, {.after = soon.at_least(1)}),
                            alone.irecv(&values[2], 1, MPI_INT, 0, MPI_ANY_TAG)};
  const std::array sent{10, 11, 12};
  soon.set(1);
  hetero::wait_all({alone.isend(&sent[1], 1, MPI_INT, 0, 1), receives[1]});
  auto list = job.device.create_command_list();
  list.wait(receives[2]);
  const hetero::Event end = list.record_event();
  list = {};
  expect_error(Errc::cancelled, {}, [&] { end.wait(); });
  job.gate.set(1);
  hetero::wait_all(
      {alone.isend(sent.data(), 1, MPI_INT, 0, 0), alone.isend(&sent[2], 1, MPI_INT, 0, 2), receives[0], receives[2]});
  CHECK(values == sent);
}

TEST_CASE("a timeout counts from the start of its call", "[.mpi]") {
  const Ranks job;
  const mpi::Communicator alone{job.device, MPI_COMM_SELF, {.timeout = 90ms}};
  std::this_thread::sleep_for(120ms);
  int value = 0;
  const auto start = std::chrono::steady_clock::now();
  expect_error(Errc::timeout, {}, [&] { alone.irecv(&value, 1, MPI_INT, 0, 0).wait(); });
  CHECK(std::chrono::steady_clock::now() - start >= 90ms);
}

TEST_CASE("a producer that is far ahead of a message does not wait for ever", "[.mpi]") {
  const bool sent_first = GENERATE(true, false);
  const bool by_allocating = GENERATE(true, false);
  Ranks job;
  // Elsewhere it would be slow, and show nothing more.
  const bool far = !job.device.properties().name.starts_with("Checked") && job.size <= 2;
  const mpi::Communicator alone{job.device, MPI_COMM_SELF};
  const int sent = 7;
  int received = 0;
  const auto send = [&] { alone.isend(&sent, 1, MPI_INT, 0, 0); };
  job.list.wait(alone.irecv(&received, 1, MPI_INT, 0, 0));
  if (sent_first) {
    send();
  }
  hetero::Buffer<char> kept{job.device, 1};
  for (int round = 0; round < (!far ? 1 : by_allocating ? 6 : 270'000); ++round) {
    if (by_allocating) {
      job.list.fill(hetero::Buffer<char>{job.device, far ? 128 * mib : 1}.subspan(0, 1), 1);
    } else {
      job.list.fill(kept, 1);
    }
  }
  if (!sent_first) {
    send();
  }
  job.list.synchronize();
  CHECK(received == sent);
}

TEST_CASE("a wait for a rank keeps the program's own MPI calls moving", "[.mpi]") {
  const Ranks job;
  const bool on_counter = GENERATE(false, true);
  const hetero::Counter arrived = on_counter ? hetero::Counter{job.device} : hetero::Counter{};
  const hetero::Counter at_first =
      on_counter ? job.world.import(job.from_all(job.world.share(arrived))[0]) : hetero::Counter{};
  const int last = static_cast<int>(job.size) - 1;
  const Words sent(100'000, 7);
  Words received(sent.size());
  MPI_Request receipt = MPI_REQUEST_NULL;
  if (job.rank == 0) {
    MPI_Irecv(received.data(), static_cast<int>(received.size()), MPI_UINT32_T, last, 0, MPI_COMM_WORLD, &receipt);
  }
  job.world.barrier();
  if (job.rank == job.size - 1) {
    // It returns only once MPI has run on rank 0.
    MPI_Ssend(sent.data(), static_cast<int>(sent.size()), MPI_UINT32_T, 0, 0, MPI_COMM_WORLD);
  }
  Words ranks(job.size);
  if (on_counter) {
    at_first.add(1);
  }
  const hetero::Event all_came = on_counter
                                     ? arrived.at_least(job.rank == 0 ? job.size : 0)
                                     : job.world.ialltoall(MPI_IN_PLACE, 0, MPI_BYTE, ranks.data(), 1, MPI_UINT32_T);
  CHECK(all_came.wait_for(patience));
  MPI_Wait(&receipt, MPI_STATUS_IGNORE);
  CHECK(all_are(received, job.rank == 0 ? 7U : 0U));
  job.world.barrier();
}

TEST_CASE("a buffer's constructor reads in order what MPI has yet to write", "[.mpi]") {
  Ranks job;
  const Words sevens(job.size, 7);
  Words exchanged(job.size);
  Words received(job.size);
  const hetero::WorkOptions later{.after = job.gate.at_least(1)};
  job.list.wait(job.world.ialltoall(sevens.data(), 1, MPI_UINT32_T, exchanged.data(), 1, MPI_UINT32_T, later));
  job.list.wait(job.world.irecv(received.data(), job.size, MPI_UINT32_T, job.previous, 0));
  const hetero::Event sent = job.world.isend(sevens.data(), job.size, MPI_UINT32_T, job.next, 0, later);
  const hetero::Buffer of_exchange{job.list, std::span{exchanged}.last(1)};
  const hetero::Buffer of_message{job.list, received};
  job.release();
  CHECK(read(job.list, of_exchange) == Words{7});
  CHECK(read(job.list, of_message) == sevens);
  sent.wait();
  job.world.barrier();
}

TEST_CASE("a call that is dropped unrun is reported, unless an exception unwinds", "[.mpi]") {
  Job::get();
  const bool unwinds = GENERATE(false, true);
  const bool exchanges = GENERATE(false, true);
  std::atomic<int> reports{0};
  const bool threw = throws([&] {
    const Bench bench{{.on_failure = [&](const std::exception_ptr& /*failure*/) { ++reports; }}};
    int value = 0;
    const mpi::Communicator alone{bench.device, MPI_COMM_SELF};
    if (exchanges) {
      alone.ialltoall(MPI_IN_PLACE, 0, MPI_INT, &value, 1, MPI_INT, {.after = bench.gate.at_least(1)});
    } else {
      alone.ibcast(&value, 1, MPI_INT, 0, {.after = bench.gate.at_least(1)});
    }
    if (unwinds) {
      throw Boom{};
    }
  });
  CHECK(threw == unwinds);
  CHECK(reports == (unwinds ? 0 : 1));
}

TEST_CASE("communicators of one host give MPI's back", "[.mpi]") {
  const Ranks job;
  std::size_t sum = 0;
  for (std::size_t round = 0; round < (job.size == 1 ? 2100U : 3U); ++round) {  // MPICH has 2,048
    std::size_t one = 1;
    mpi::Communicator{job.device, MPI_COMM_SELF}.iallreduce(MPI_IN_PLACE, &one, 1, MPI_UINT64_T, MPI_SUM).wait();
    sum += one;
  }
  CHECK(sum == (job.size == 1 ? 2100U : 3U));
}

}  // namespace test::calls
