#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>

#include "backends/checked/fixture.hpp"

namespace test {

TEST_CASE("unordered commands are a hazard at a wait on either, whichever ran first", "[checked]") {
  const bool wait_on_first = GENERATE(true, false);
  const bool first_has_run = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    s.words = {"bytes [80, 120)", "Buffer of 400 bytes", "fill", "launch"};
    s.blame_next();
    hetero::Buffer<int> x{s.device, 100};
    s.blame_next();
    s.a.fill(x.subspan(0, 30), 1);
    if (first_has_run) {
      // Looking for something else lets the device run, and tells the host nothing.
      const hetero::Counter other{s.device};
      (void)other.value();
    }
    if (!s.faulty) {
      s.b.wait(s.a.record_event());
    }
    s.blame_next();
    s.b.launch(10, increment, x.subspan(20, 50));
    (wait_on_first ? s.a : s.b).synchronize();
  });
}

TEST_CASE("a write after an unordered read is a hazard, however many have read since", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    hetero::Buffer<int> x{s.device, 10};
    hetero::HostBuffer<int> seen{s.device, 20};
    s.a.fill(x, 1);
    s.a.synchronize();
    s.blame_next();
    s.a.copy(seen.subspan(0, 10), x);
    const hetero::Event read_once = s.a.record_event();
    for (int round = 0; round < 600; ++round) {
      s.b.copy(seen.subspan(10), x);
    }
    if (!s.faulty) {
      read_once.wait();
    }
    s.blame_next();
    s.b.fill(x, 2);
    s.b.record_event().wait();
  });
}

TEST_CASE("an event orders only what came before it", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    std::vector<int> host(8);
    const hetero::Event early = s.a.record_event();
    s.a.fill(host, 1);
    s.b.wait(s.faulty ? early : s.a.record_event());
    s.b.fill(host, 2);
    s.words = {"32 bytes", "host memory"};
    s.manager.synchronize();
  });
}

TEST_CASE("a counter orders only those that have updated it", "[checked]") {
  const bool wait_on_first = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    auto bystander = s.device.create_command_list();
    const hetero::Counter done{s.device};
    hetero::Buffer<int> x{s.device, 10};
    s.b.wait(done.at_least(1));
    s.blame_next();
    s.b.fill(x, 2);
    s.blame_next();
    s.a.fill(x, 1);
    (s.faulty ? bystander : s.a).signal(hetero::add_to(done, 1));
    (wait_on_first ? s.a : s.b).synchronize();
    s.manager.synchronize();
  });
}

TEST_CASE("the host carries order from a wait to a counter", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    const hetero::Counter gate{s.device};
    hetero::Buffer<int> x{s.device, 10};
    s.b.wait(gate.at_least(1));
    s.b.fill(x, 2);
    s.a.fill(x, 1);
    for (const hetero::Event filled = s.a.record_event(); !s.faulty && !filled.ready();) {
    }
    gate.set(1);
    s.b.synchronize();
  });
}

TEST_CASE("a kernel reads what is const, as an argument or as a parameter", "[checked]") {
  const bool generic = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    hetero::Buffer<int> x{s.device, 10};
    const auto use = [&](auto& list) {
      if (generic && s.faulty) {
        list.launch(10, [](hetero::Index /*i*/, auto* /*values*/) {}, x);
      } else if (generic) {
        list.launch(10, [](hetero::Index /*i*/, auto* /*values*/) {}, std::as_const(x));
      } else if (s.faulty) {
        list.launch(10, [](hetero::Index /*i*/, int* /*values*/) {}, x);
      } else {
        list.launch(10, [](hetero::Index /*i*/, const int* /*values*/) {}, x);
      }
    };
    use(s.a);
    use(s.b);
    s.device.synchronize();
  });
}

TEST_CASE("sharing can be declared, in a recording too", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    hetero::Buffer<int> total{s.device, 1};
    const auto count = [](hetero::Index /*i*/, int* sum) { std::atomic_ref{*sum}.fetch_add(1); };
    s.a.fill(total, 0);
    s.a.synchronize();
    const auto step = s.device.record([&](auto& recorder) {
      s.faulty ? recorder.launch(5, count, total) : recorder.launch(5, count, hetero::unchecked(total));
    });
    s.a.replay(step);
    s.b.replay(step);
    s.device.synchronize();
    CHECK(read(s.a, total) == std::vector{10});
  });
}

TEST_CASE("regions conflict only where their rows do", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    const std::vector<char> tile(16);
    hetero::Buffer<char> image{s.device, 32};
    s.a.copy(image, tile, {.width = 4, .height = 4, .destination = {.row_pitch = 8}});
    s.b.copy(image, tile, {.width = 4, .height = 4, .destination = {.offset = s.faulty ? 3U : 4U, .row_pitch = 8}});
    s.words = {"bytes [3, 4)"};
    s.manager.synchronize();
  });
}

TEST_CASE("order that passes through another Manager is not lost", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    auto stranger = hetero::Manager<hetero::Cpu>{{.workers = 1}}.device(0).create_command_list();
    hetero::Buffer<int> x{s.device, 10};
    s.a.fill(x, 1);
    if (!s.faulty) {
      stranger.wait(s.a.record_event());
    }
    s.b.wait(stranger.record_event());
    s.b.fill(x, 2);
    s.b.synchronize();
  });
}

TEST_CASE("transfers are unordered but for a fence, an event or a wait", "[checked]") {
  const int order = GENERATE(0, 1, 2, 3);
  const bool on_device = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    const hetero::dma::Domain domain{s.device, {.store_bytes = 64, .device_stores = on_device}};
    const std::vector values{1, 2};
    std::vector<int> back(2);
    auto endpoint = domain.create_endpoint();
    s.words = {"bytes [8, 16)"};
    s.blame_next();
    const hetero::Event put = endpoint.iput(domain.effective(0, {8}), values);
    if (!s.faulty && order == 0) {
      endpoint.fence();
    }
    if (!s.faulty && order > 1) {
      endpoint.quiet();
    }
    if (order == 3) {
      s.blame_next();
      endpoint.get(back, domain.effective(0, {8}));
    } else {
      s.blame_next();
      endpoint.iget(back, domain.effective(0, {8}), {.after = !s.faulty && order == 1 ? put : hetero::Event{}});
    }
    endpoint.quiet();
    CHECK(back == values);
  });
}

TEST_CASE("a posted copy must wait for the list that writes its source", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    const hetero::dpa::Context context{s.device};
    const hetero::dpa::CompletionQueue completions{context};
    const hetero::dpa::AsyncOps ops{context, {.completions = completions}};
    hetero::Buffer<int> x{s.device, 8};
    const hetero::dma::Mapping mapping = context.domain().map(x);
    s.blame_next();
    s.a.fill(x, 1);
    ops.wait(s.faulty ? hetero::Event{} : s.a.record_event(), hetero::dpa::Submit::optimize_reports);
    s.blame_next();
    ops.copy(mapping.extent(1, 16), mapping.extent(0, 16));
    completions.readable().wait();
    completions.poll().value().rethrow();
  });
}

}  // namespace test
