// Random programs, judged by the checker and by a plain table of what is ordered before what.
#include <array>
#include <bitset>
#include <hetero/backends/checked/detail/ranges.hpp>

#include "backends/checked/fixture.hpp"

namespace test {

TEST_CASE("a random program has a finding exactly when two of its commands race", "[checked]") {
  constexpr std::size_t commands = 40;
  using Known = std::bitset<commands>;
  struct Done {
    std::size_t first;
    std::size_t end;
    bool writes;
    hetero::Event event;
    Known known;
  };
  std::size_t racy_programs = 0;
  constexpr std::size_t programs = 300;
  for (std::uint64_t seed = 0; seed < programs; ++seed) {
    std::mt19937_64 random{seed};
    Stage s{seeded(seed)};
    hetero::Buffer<int> x{s.device, 200};
    std::vector<hetero::CommandList<hetero::Checked>> lists(6);
    std::ranges::generate(lists, [&] { return s.device.create_command_list(); });
    std::vector<Known> of_list(lists.size());
    Known of_host;
    std::vector<Done> done;
    bool racy = false;
    bool thrown = false;
    const auto catching = [&](auto wait) {
      try {
        wait();
      } catch (const hetero::Error& error) {
        thrown = thrown || error.code() == Errc::hazard;
      }
    };
    while (done.size() < commands) {
      const std::size_t list = random() % lists.size();
      const std::size_t first = random() % 180;
      Done next{.first = first, .end = first + 1 + random() % 20, .writes = random() % 3 == 0};
      const auto conflicts = [&](const Done& old) {
        return old.first < next.end && next.first < old.end && (old.writes || next.writes);
      };
      for (const Done& old : done) {
        if (const auto chance = random() % 100; conflicts(old) && chance < 85) {
          lists[list].wait(old.event);
          of_list[list] |= old.known;
        } else if (conflicts(old) && chance < 95) {
          catching([&] { old.event.wait(); });
          of_host |= old.known;
        }
      }
      of_list[list] |= of_host;
      for (std::size_t index = 0; index < done.size(); ++index) {
        racy = racy || (conflicts(done[index]) && !of_list[list][index]);
      }
      const auto span = x.subspan(next.first, next.end - next.first);
      next.writes ? lists[list].fill(span, 1) : lists[list].launch(1, [](hetero::Index, const int*) {}, span);
      next.event = lists[list].record_event();
      next.known = of_list[list].set(done.size());
      done.push_back(std::move(next));
      if (random() % 8 == 0) {
        lists[list] = s.device.create_command_list();
        of_host |= std::exchange(of_list[list], {});
      }
    }
    catching([&] { s.manager.synchronize(); });
    CAPTURE(seed);
    REQUIRE(thrown == racy);
    racy_programs += racy ? 1U : 0U;
  }
  CHECK(racy_programs > programs / 10);
  CHECK(racy_programs < programs - programs / 10);
}

TEST_CASE("a range map agrees with an array, and keeps equal neighbours as one part", "[checked]") {
  using hetero::detail::checked::Bytes;
  std::mt19937_64 random{GENERATE(1U, 2U)};
  hetero::detail::checked::RangeMap<int> map;
  std::array<int, 40> model{};
  const auto any_range = [&] {
    const auto [first, end] = std::minmax({random() % (model.size() + 1), random() % (model.size() + 1)});
    return Bytes{first, end};
  };
  std::size_t wrong = 0;
  for (int step = 0; step < 5000; ++step) {
    const auto change = [assigns = random() % 2 == 0](int& value) { value = assigns ? 0 : (value + 1) % 3; };
    const Bytes changed = any_range();
    map.update(changed, change);
    std::ranges::for_each(std::span{model}.subspan(changed.first, changed.size()), change);

    Bytes rest = any_range();
    int previous = -1;
    map.for_each(rest, [&](Bytes part, int value) {
      const auto equal = std::ranges::count(std::span{model}.subspan(part.first, part.size()), value);
      wrong += part.first == rest.first && std::cmp_equal(equal, part.size()) && value != previous ? 0U : 1U;
      rest.first = part.end;
      previous = value;
    });
    wrong += rest.size();
  }
  CHECK(wrong == 0);
}

}  // namespace test
