// Seeded random programs, compared with a plain sequential model.
#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "support/conformance.hpp"

namespace test {
namespace {

/// Threads take turns to append, so the order of their turns is the model's order. Only events order the lists: a
/// command waits for the last write of what it reads, and for the last write and all reads of what it writes.
class Program {
 public:
  Program(const Bench& bench, std::uint64_t seed) : device_{bench.device}, random_{seed} {
    auto list = device_.create_command_list();
    for (Variable& variable : variables_) {
      renew(list, variable);
    }
  }

  /// Appends one random command. Returns an event that the caller may wait for while others go on.
  hetero::Event step(hetero::CommandList<>& list) {
    const std::lock_guard lock{mutex_};
    const std::size_t target = below(variables_.size());
    Variable& to = variables_[target];
    Variable& from = variables_[(target + 1 + below(variables_.size() - 1)) % variables_.size()];
    const std::size_t count = below(std::min(to.model.size(), from.model.size()) + 1);
    const std::size_t to_offset = below(to.model.size() - count + 1);
    const std::size_t from_offset = below(from.model.size() - count + 1);
    const auto to_span = to.buffer.subspan(to_offset, count);
    const auto from_span = from.buffer.subspan(from_offset, count);
    const auto to_model = std::span{to.model}.subspan(to_offset, count);
    const auto from_model = std::span{from.model}.subspan(from_offset, count);
    const auto value = static_cast<std::uint32_t>(random_());

    switch (below(7)) {
      case 0:
        write(list, to, [&] { list.fill(to_span, value); });
        std::ranges::fill(to_model, value);
        break;
      case 1:
        write(list, to, [&] { list.launch(count, kernels.affine, 5U, value, to_span); });
        std::ranges::transform(to_model, to_model.begin(), [&](std::uint32_t old) { return old * 5 + value; });
        break;
      case 2:
        use(list, from, [&] { write(list, to, [&] { list.copy(to_span, from_span); }); });
        std::ranges::copy(from_model, to_model.begin());
        break;
      case 3:
        use(list, from, [&] { write(list, to, [&] { list.launch(count, kernels.add, to_span, from_span); }); });
        std::ranges::transform(to_model, from_model, to_model.begin(), std::plus{});
        break;
      case 4:
        write(list, to, [&] { list.replay(device_.record([&](auto& recorder) { recorder.fill(to_span, value); })); });
        std::ranges::fill(to_model, value);
        break;
      case 5:
        observe(list, to);
        renew(list, to);
        break;
      default:
        observe(list, to);
    }
    return below(8) == 0 ? to.written : hetero::Event{};
  }

  void observe_all(hetero::CommandList<>& list) {
    for (Variable& variable : variables_) {
      observe(list, variable);
    }
  }

  std::size_t observations() const { return observations_; }
  std::size_t matches() const { return matches_; }

 private:
  struct Variable {
    hetero::Buffer<std::uint32_t> buffer;
    Words model;
    hetero::Event written;
    std::vector<hetero::Event> reads;
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// The end of the list's commands so far, as its own event or through a counter.
  hetero::Event end_of(hetero::CommandList<>& list) {
    if (below(4) != 0) {
      return list.record_event();
    }
    const hetero::Counter counter{device_};
    list.signal(hetero::add_to(counter, 1));
    return counter.at_least(1);
  }

  template <class Append>
  void use(hetero::CommandList<>& list, Variable& variable, Append append) {
    list.wait(variable.written);
    append();
    variable.reads.push_back(end_of(list));
  }

  template <class Append>
  void write(hetero::CommandList<>& list, Variable& variable, Append append) {
    list.wait(variable.written);
    for (const hetero::Event& event : std::exchange(variable.reads, {})) {
      list.wait(event);
    }
    append();
    variable.written = end_of(list);
  }

  /// Frees the buffer while commands still use it. The sizes are few, so that a block freed too early is used again.
  void renew(hetero::CommandList<>& list, Variable& variable) {
    const std::size_t size = std::array<std::size_t, 5>{9, 9, 3000, 3000, 90'000}[below(5)];
    variable = {.buffer = {device_, size}, .model = Words(size, 1)};
    write(list, variable, [&] { list.fill(variable.buffer, 1); });
  }

  void observe(hetero::CommandList<>& list, Variable& variable) {
    hetero::HostBuffer<std::uint32_t> seen{device_, variable.model.size()};
    use(list, variable, [&] { list.copy(seen, variable.buffer); });
    list.call(
        [this, actual = std::move(seen), expected = variable.model] { matches_ += same(actual, expected) ? 1U : 0U; });
    ++observations_;
  }

  hetero::Device<> device_;
  std::mutex mutex_;
  std::mt19937_64 random_;
  std::array<Variable, 6> variables_;
  std::size_t observations_ = 0;
  std::atomic<std::size_t> matches_{0};
};

}  // namespace

TEST_CASE("random programs give the results of a sequential model", "[random]") {
  const std::uint64_t seed = GENERATE(range(0U, sanitized ? 4U : 12U));
  CAPTURE(seed);
  Bench bench{{.workers = std::array<std::size_t, 3>{1, 2, 7}[seed % 3]}};
  Program program{bench, seed};
  const std::size_t threads = 1 + seed % 4;
  std::vector<hetero::CommandList<>> lists(2 * threads);
  std::ranges::generate(lists, [&] { return bench.device.create_command_list(); });
  on_threads(threads, [&](std::size_t thread) {
    std::mt19937_64 random{seed + thread};
    for (std::size_t step = 0; step < 500 / threads; ++step) {
      auto& list = lists[2 * thread + random() % 2];
      program.step(list).wait();
      if (const auto chance = random() % 100; chance < 2) {
        list.synchronize();
      } else if (chance < 3) {
        bench.device.synchronize();
      }
    }
  });
  program.observe_all(bench.list);
  bench.manager.synchronize();
  CHECK(program.observations() > 50);
  CHECK(program.matches() == program.observations());
}

}  // namespace test
