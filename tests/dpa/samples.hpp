// The scenarios of DOCA's samples and of a MOC rank. Two sides run each one, as threads or as processes. A side has:
//
//   rank                    0 or 1
//   device, list, context   its own
//   exchange(own)           the other side's mapping or counter
//   connect(own)            joins a connection to the other side's
//   barrier()
#pragma once

#include <numeric>

#include "dpa/fixture.hpp"

namespace test::samples {

using Values = std::vector<std::uint64_t>;

inline constexpr std::size_t word = sizeof(std::uint64_t);
inline constexpr Submit quietly = Submit::flush | Submit::optimize_reports;

/// Each handler is woken once, and then polls for every ball.
inline bool ping_pong(auto& side) {
  Values balls(20);
  std::iota(balls.begin(), balls.end(), 100 * side.rank);
  Values seen;
  std::uint64_t arrived = 0;
  const dma::Mapping out = side.context.domain().map(balls);
  const dma::Mapping in = side.context.domain().map(std::span{&arrived, 1});
  const dpa::CompletionQueue queue{side.context};
  const dpa::Connection end{side.context, {.completions = queue}};
  side.connect(end);
  const dpa::Thread player = side.context.create_thread([&](Self /*self*/) {
    while (seen.size() < balls.size()) {
      if (queue.poll()) {
        seen.push_back(arrived);
        end.receive(in.extent(0, word));
        if (const std::size_t next = seen.size() - side.rank; next < balls.size()) {
          end.send(out.extent(next, word), quietly);
        }
        queue.ack();
      }
    }
    return Next::finish;
  });
  queue.attach(player);
  player.run();
  side.context.rpc([&](Self /*self*/) {
    end.receive(in.extent(0, word));
    if (side.rank == 0) {
      end.send(out.extent(0, word), quietly);
    }
  });
  player.finished().wait();
  side.barrier();
  return seen.front() == 100 * (1 - side.rank) && seen.back() == seen.front() + 19 && std::ranges::is_sorted(seen);
}

/// The target's handler reads what has arrived in place, and hands it to its host by a counter.
inline bool basic_initiator_target(auto& side) {
  hetero::HostBuffer<std::uint64_t> memory{side.list, Values{side.rank == 0 ? 10U : 0U}};
  side.list.synchronize();
  const dma::Mapping mapped = side.context.domain().map(memory);
  const hetero::Counter result{side.device};
  const dpa::CompletionQueue queue{side.context};
  const dpa::Connection end{side.context, {.completions = queue}};
  side.connect(end);
  const dpa::Thread target = side.context.create_thread([&](Self /*self*/) {
    result.set(queue.poll() ? memory[0] : 1);
    return Next::finish;
  });
  queue.attach(target);
  target.run();
  side.context.rpc(
      [&](Self /*self*/) { side.rank == 0 ? end.send(mapped.extent(0, word)) : end.receive(mapped.extent(0, word)); });
  result.not_equal(0).wait();
  side.barrier();
  return result.value() == 10;
}

/// Four messages come over two connections, and the target has one receive for them all.
inline bool initiator_target(auto& side) {
  Values values{1, 2, 3, 4};
  std::uint64_t sum = 0;
  const dma::Mapping mapped = side.context.domain().map(values);
  const dpa::CompletionQueue queue{side.context};
  const dpa::ReceiveQueue receives{side.context, {.capacity = 1}};
  const std::array ends{dpa::Connection{side.context, receives, {.completions = queue, .user_data = 1}},
                        dpa::Connection{side.context, receives, {.completions = queue, .user_data = 1000}}};
  side.connect(ends[0]);
  side.connect(ends[1]);
  const dpa::Thread second = side.context.create_thread([](Self /*self*/) { return Next::finish; });
  const dpa::Thread first = side.context.create_thread([&](Self /*self*/) {
    const dpa::Completion arrival = queue.poll().value_or(dpa::Completion{});
    sum += arrival.user_data() * arrival.immediate() * values[0];
    if (arrival.receive_index() == 3) {
      second.notify();
      return Next::finish;
    }
    receives.receive(mapped.extent(0, word));
    queue.ack();
    queue.arm();
    return Next::reschedule;
  });
  if (side.rank == 0) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      side.context.rpc([&](Self /*self*/) { ends[i % 2].send_immediate(mapped.extent(i, word), 2, quietly); });
    }
  } else {
    queue.attach(first);
    first.run();
    second.run();
    side.context.rpc([&](Self /*self*/) { receives.receive(mapped.extent(0, word)); });
    second.finished().wait();
  }
  side.barrier();
  return sum == side.rank * 2 * (1 + 3 + (1000 * (2 + 4)));
}

/// Writes and signals, round after round. Nobody reads the signals' completions, so rank 0's queue of them fills up,
/// and holds back its sixth signal.
inline bool all_to_all(auto& side, bool with_queue) {
  Values sent(20);
  std::iota(sent.begin(), sent.end(), 100 * side.rank);
  Values received(sent.size());
  const dma::Mapping source = side.context.domain().map(sent);
  const dma::Mapping own_target = side.context.domain().map(received);
  const dma::Mapping target = side.exchange(own_target);
  const hetero::Counter arrived{side.device};
  const hetero::Counter signalled = side.exchange(arrived);
  const dpa::CompletionQueue unread{side.context, {.capacity = 4, .max_full_time = 40ms}};
  const dpa::Connection end{side.context,
                            {.completions = with_queue && side.rank == 0 ? unread : dpa::CompletionQueue{}}};
  side.connect(end);
  bool right = true;
  try {
    for (std::size_t round = 0; round < (with_queue && side.rank == 1 ? 5 : sent.size()); ++round) {
      const auto kernel = [&](Self /*self*/) -> dpa::Task {
        end.write(target.extent(round, word), source.extent(round, word), quietly);
        end.signal(hetero::set_to(signalled, round + 1));
        co_await arrived.greater_than(round);
      };
      side.context.launch({}, kernel).wait();
      right = right && received[round] == (100 * (1 - side.rank)) + round;
    }
    right = right && (!with_queue || side.rank == 1);
  } catch (const hetero::Error& error) {
    const std::string_view message = error.what();
    const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
    right =
        with_queue && (side.rank == 1 ? error.code() == Errc::peer_lost
                                      : error.code() == Errc::queue_full && says("its 4 slots") && says("samples.hpp"));
  }
  side.barrier();
  return right;
}

/// A kernel reads the other side's device memory with blocking calls.
inline bool blocking_get(auto& side) {
  hetero::Buffer<std::uint64_t> own{side.list, Values(20'000, side.rank + 5)};
  side.list.synchronize();
  const dma::Mapping mapped = side.context.domain().map(own);
  const dma::Mapping other = side.exchange(mapped);
  Values got(own.size());
  const std::uint64_t old = side.context.rpc([&](Self /*self*/) {
    auto endpoint = side.context.domain().create_endpoint();
    endpoint.get(got, other.address());
    return endpoint.fetch_add(other.address(), 1);
  });
  side.barrier();
  return old == 6 - side.rank && all_are(got, old) && read(side.list, own)[0] == side.rank + 6;
}

/// A kernel has its device work on what arrives, and sends the result back.
inline bool drives_a_device(auto& side) {
  hetero::Buffer<std::uint32_t> values{side.list, Words(1000, side.rank == 0 ? 7U : 0U)};
  side.list.synchronize();
  const dma::Mapping mapped = side.context.domain().map(values);
  const dma::Extent all = mapped.extent(0, mapped.size_bytes());
  const dpa::CompletionQueue queue{side.context};
  const dpa::Connection end{side.context, {.completions = queue}};
  side.connect(end);
  const auto kernel = [&](Self /*self*/) -> dpa::Task {
    for (std::size_t turn = 0; turn < 2; ++turn) {
      turn == side.rank ? end.send(all) : end.receive(all);
      co_await queue.readable();
      queue.poll().value_or(dpa::Completion{}).rethrow();
      if (side.rank == 1 && turn == 0) {
        side.list.launch(values.size(), kernels.affine, 3U, 1U, values);
        co_await side.list.record_event();
      }
    }
  };
  side.context.launch({}, kernel).wait();
  side.barrier();
  return all_are(read(side.list, values), 22U);
}

/// The name of the scenario that went wrong on this side, or an empty one.
inline std::string run(auto& side, std::size_t scenario) {
  switch (scenario) {
    case 0:
      return ping_pong(side) ? "" : "ping_pong";
    case 1:
      return basic_initiator_target(side) ? "" : "basic_initiator_target";
    case 2:
      return initiator_target(side) ? "" : "initiator_target";
    case 3:
      return all_to_all(side, false) ? "" : "all_to_all";
    case 4:
      return all_to_all(side, true) ? "" : "all_to_all with a full queue";
    case 5:
      return blocking_get(side) ? "" : "blocking_get";
    default:
      return drives_a_device(side) ? "" : "drives_a_device";
  }
}

}  // namespace test::samples
