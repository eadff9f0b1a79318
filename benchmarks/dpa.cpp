// Waking and switching the DPA layer's threads.
#include <tbb/task_arena.h>

#include <atomic>
#include <hetero/dpa.hpp>
#include <thread>
#include <vector>

#include "groups.hpp"
#include "harness.hpp"
#include "rows.hpp"

namespace bench::dpa_rows {
namespace {

namespace dpa = hetero::dpa;

struct alignas(64) Line {
  std::atomic<std::size_t> value{0};
};

/// Each side answers in the same word, and the caller spins on it.
void wake(benchmark::State& state, const hetero::AnyDevice& device) {
  const dpa::Context context{device};
  Line answers;
  const auto answer = [&] {
    answers.value.store(answers.value.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  };
  const auto asking = [&](const auto& ask) {
    return [&answers, ask] {
      const std::size_t before = answers.value;
      for (ask(); answers.value == before;) {
        hetero::detail::cpu_relax();
      }
    };
  };
  const dpa::Thread thread = context.create_thread([&](dpa::Self /*self*/) { return answer(), dpa::Next::reschedule; });
  thread.run();
  tbb::task_arena arena;
  compare(state, {.target = 1.5,
                  .times = 2000,
                  .reset = [&] { answers.value = 0; },
                  .check = [&](std::size_t times) { return answers.value == times; },
                  .sides = {side("hetero", asking([&] { thread.notify(); })),
                            side("TBB", asking([&] { arena.enqueue(answer); }))}});
}

/// One unit of work is one hop. The peer's threads are started once, outside the timing; ours are launched inside it.
void token_ring(benchmark::State& state, const hetero::AnyDevice& device) {
  constexpr std::size_t threads = 256;
  const dpa::Context context{device};
  std::size_t hops = 0;  // guarded by the token
  const auto ours = [&](std::size_t times) {
    const hetero::Counter turn{device};
    context
        .launch({.threads = threads},
                [&](dpa::Self self) -> dpa::Task {
                  for (std::size_t mine = self.rank(); mine < times; mine += threads) {
                    co_await turn.at_least(mine);
                    ++hops;
                    turn.add(1);
                  }
                })
        .wait();
  };

  struct alignas(64) Door {
    void open() {
      opened = 1;
      opened.notify_one();
    }
    void pass() {
      opened.wait(0);
      opened = 0;
    }
    std::atomic<int> opened{0};
  };
  std::vector<Door> doors(threads + 1);  // the last is the caller's
  std::atomic<std::size_t> last_hop = 0;
  std::vector<std::jthread> peers;
  peers.reserve(threads);
  for (std::size_t rank = 0; rank < threads; ++rank) {
    peers.emplace_back([&, rank] {
      for (doors[rank].pass(); last_hop != 0; doors[rank].pass()) {
        doors[++hops == last_hop ? threads : (rank + 1) % threads].open();
      }
    });
  }
  const auto by_threads = [&](std::size_t times) {
    last_hop = hops + times;
    doors.front().open();
    doors.back().pass();
  };
  compare(state, {.target = 50,
                  .times = 100 * threads,
                  .reset = [&] { hops = 0; },
                  .check = [&](std::size_t times) { return hops == times; },
                  .sides = {{"hetero", ours}, {"std::jthread", by_threads}}});
  last_hop = 0;
  for (Door& door : doors) {
    door.open();
  }
}

}  // namespace
}  // namespace bench::dpa_rows

void bench::add_dpa_rows() {
  using namespace dpa_rows;
  add_row("dpa/wake a thread, and see its answer", wake);
  add_row("dpa/256 threads pass a token, each hop", token_ring);
}
