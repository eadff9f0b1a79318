// What a kernel does through a pointer that it captures, or that is inside a structure. No kernel compiler is involved.
#include <atomic>
#include <hetero/kernel.hpp>

#include "backends/checked/fixture.hpp"

namespace test {

TEST_CASE("a watched pointer: a write conflicts with an unordered copy") {
  check_twins(Errc::hazard, [](Stage& stage) {
    hetero::Buffer<int> values{stage.device, 3000};
    hetero::Buffer<int> copy{stage.device, 1000};
    stage.a.fill(values, 0);
    stage.a.synchronize();
    stage.blame_next();
    stage.a.launch(1500, [cells = values.data()](hetero::Index i) { cells[i] = 1; });
    stage.blame_next();
    stage.b.copy(copy, values.subspan(stage.faulty ? 1024 : 1500, 1000));
    stage.device.synchronize();
  });
}

TEST_CASE("a watched pointer: two kernels may read through it, but neither may write what the other reads") {
  struct Table {
    int* cells;
    bool writes;
  };
  check_twins(Errc::hazard, [](Stage& stage) {
    hetero::Buffer<int> table{stage.device, 10};
    hetero::Buffer<int> out{stage.device, 2};
    const auto use = [](hetero::Index, Table shared, int* to) {
      *to = shared.writes ? ++shared.cells[3] : shared.cells[3];
    };
    stage.a.fill(table, 7);
    stage.a.synchronize();
    stage.blame_next();
    stage.a.launch(1, use, Table{table.data(), false}, out.subspan(0, 1));
    stage.blame_next();
    stage.b.launch(1, use, Table{table.data(), stage.faulty}, out.subspan(1, 1));
    stage.device.synchronize();
  });
}

TEST_CASE("kernels may share a captured counter through atomics") {
  Stage stage{seeded(GENERATE(1U, 2U, 3U))};
  hetero::Buffer<int> total{stage.device, 1};
  stage.a.fill(total, 0);
  stage.a.synchronize();
  for (auto* list : {&stage.a, &stage.b}) {
    list->launch(4, [sum = total.data()](hetero::Index) { hetero::atomic_add(sum, 1); });
    list->launch(4, [sum = total.data()](hetero::Index) { std::atomic_ref{*sum}.fetch_add(1); });
  }
  stage.device.synchronize();
  CHECK(stage.a.read(total, 0) == 16);
}

TEST_CASE("a write beside a captured buffer is found") {
  check_twins(Errc::hazard, [](Stage& stage) {
    hetero::Buffer<int> values{stage.device, 10};
    stage.words = {"wrote outside its buffer"};
    stage.a.launch(stage.faulty ? 11 : 10, [cells = values.data()](hetero::Index i) { cells[i] = 1; });
    stage.a.synchronize();
  });
}

TEST_CASE("a recording keeps alive the buffer that a lambda captures") {
  Stage stage{seeded(1)};
  hetero::Buffer<int> out{stage.device, 1};
  auto kept = hetero::Buffer<int>{stage.device, 1};
  stage.a.fill(kept, 42);
  const auto recording = stage.device.record([&](hetero::Recorder<hetero::Checked>& recorder) {
    recorder.launch(1, [flag = true, from = kept.data()](hetero::Index, int* to) { *to = flag ? *from : 0; }, out);
  });
  kept = {};
  stage.a.synchronize();
  hetero::Buffer<int> next{stage.device, 1};
  stage.a.fill(next, 0);
  stage.a.replay(recording);
  CHECK(stage.a.read(out, 0) == 42);
}

}  // namespace test
