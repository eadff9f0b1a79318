// Two event-driven threads hit a number back and forth over RDMA send and receive.
#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/dpa.hpp>
#include <vector>

namespace dpa = hetero::dpa;

int main() {
  constexpr std::uint64_t last = 10'000;
  const hetero::Manager<hetero::Cpu> manager;
  std::array<std::uint64_t, 2> balls{};  // each player receives into its own, and sends from it
  const dpa::Context context{manager.device(0)};
  const hetero::dma::Mapping court = context.domain().map(balls);

  const std::array queues{dpa::CompletionQueue{context}, dpa::CompletionQueue{context}};
  const std::array ends{dpa::Connection{context, {.completions = queues[0]}},
                        dpa::Connection{context, {.completions = queues[1]}}};
  ends[0].connect(ends[1]);
  // Only receives give completions, and wake a player.
  constexpr dpa::Submit quietly = dpa::Submit::flush | dpa::Submit::optimize_reports;

  const std::vector<dpa::Thread> players = context.create_thread_group(2, [=, &balls](dpa::Self self) {
    const std::size_t me = self.rank();
    queues[me].poll().value().rethrow();  // NOLINT(bugprone-unchecked-optional-access): each wake-up has its element
    queues[me].ack();
    const std::uint64_t ball = ++balls[me];
    if (ball < last) {
      ends[me].receive(court.extent(me, sizeof ball));
      ends[me].send(court.extent(me, sizeof ball), quietly);
      queues[me].arm();
    }
    return ball < last - 1 ? dpa::Next::reschedule : dpa::Next::finish;
  });
  for (std::size_t player = 0; player < players.size(); ++player) {
    ends[player].receive(court.extent(player, sizeof last));
    queues[player].attach(players[player]);
    players[player].run();
  }

  ends[0].send(court.extent(0, sizeof last), quietly);
  hetero::wait_all({players[0].finished(), players[1].finished()});
  std::printf("the ball was hit %ju times\n", std::uintmax_t{balls[0]});
  return balls[0] == last && balls[1] == last - 1 ? 0 : 1;
}
