#include <hetero/compat/basic_manager.hpp>
#include <hetero/dma.hpp>

#include "backends/checked/fixture.hpp"

namespace test {

TEST_CASE("a copy out of device memory that nothing wrote is found", "[checked]") {
  check_twins(Errc::hazard, [](Stage& s) {
    std::vector<int> host(100);
    s.a.fill(hetero::Buffer<int>{s.device, 100}, 1);  // the block that is used again below
    s.a.synchronize();
    s.blame_next();
    hetero::Buffer<int> x{s.device, 100};
    s.a.fill(x.subspan(0, 10), 1);
    s.a.launch(10, increment, x.subspan(s.faulty ? 11 : 10));
    s.blame_next();
    s.a.copy(host, x);
    s.words.emplace_back("bytes [40, 44)");
    s.a.synchronize();
  });
}

TEST_CASE("a kernel may write through a pointer that it holds", "[checked]") {
  Stage s{seeded(0)};
  hetero::Buffer<int> x{s.device, 4};
  hetero::HostBuffer<int> pinned{s.device, 2};
  s.a.launch(2, [values = x.data()](hetero::Index i) { values[i] = 1; });
  s.a.launch(2, [values = pinned.data()](hetero::Index i) { values[i] = 2; });
  s.a.copy(x.subspan(2), pinned);
  s.a.launch(4, increment, x.data());
  CHECK(read(s.a, x) == std::vector{2, 2, 3, 3});
}

TEST_CASE("a source that changes while its copy is pending is found", "[checked]") {
  const bool pinned = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    std::vector<int> pageable(1000);
    hetero::HostBuffer<int> staging{s.device, 1000};
    const std::span<int> source = pinned ? std::span{staging} : std::span{pageable};
    hetero::Buffer<int> x{s.device, 1000};
    s.blame_next();
    s.a.copy(x, source);
    s.words.emplace_back(pinned ? "bytes [0, 4000) of the HostBuffer" : "4000 bytes");
    if (!s.faulty) {
      s.a.synchronize();
    }
    source[777] = 1;
    s.a.synchronize();
  });
}

TEST_CASE("the host may use memory until a counter or a host function lets the command go", "[checked]") {
  Stage s{seeded(0)};
  const hetero::Counter gate{s.device};
  hetero::HostBuffer<int> in{s.device, 1};
  hetero::HostBuffer<int> out{s.device, 1};
  int between = 0;
  s.a.wait(gate.at_least(1));
  s.a.copy(out, in);
  s.a.call([&] { between = std::exchange(out[0], in[0] = 2); });
  s.a.copy(out, in);
  in[0] = out[0] = 1;
  gate.set(1);
  s.a.synchronize();
  CHECK(between == 1);
  CHECK(out[0] == 2);
}

TEST_CASE("a kernel that writes just outside its buffer is found", "[checked]") {
  const int place = GENERATE(-1, 25, 1000);
  check_twins(Errc::hazard, [&](Stage& s) {
    s.blame_next();
    hetero::Buffer<int> x{s.device, 25};
    s.blame_next();
    s.a.launch(1, [](hetero::Index /*i*/, int at, int* values) { values[at] = 0; }, s.faulty ? place : 24, x);
    s.words.push_back(hetero::detail::concat("bytes [", 4 * place, ", ", 4 * place + 4, ")"));
    s.a.synchronize();
  });
  check_twins(Errc::hazard, [](Stage& s) {
    hetero::HostBuffer<int> to{s.device, 1024};
    const hetero::HostBuffer<int> from{s.device, 1024};
    s.a.launch(s.faulty ? 1025 : 1024, assign, to, from);  // one red zone over another
    s.a.synchronize();
  });
}

TEST_CASE("a kernel is not given pageable memory", "[checked]") {
  const bool as_pointer = GENERATE(true, false);
  check_twins(Errc::invalid_argument, [&](Stage& s) {
    std::vector<int> pageable(10);
    hetero::HostBuffer<int> pinned{s.device, 10};
    const std::span<int> values = s.faulty ? std::span{pageable} : std::span{pinned};
    s.words = {"pageable"};
    s.blame_next();
    as_pointer ? s.a.launch(10, increment, values.data()) : s.a.launch(10, increment, values);
    s.a.synchronize();
  });
}

TEST_CASE("new and freed memory is poisoned", "[checked]") {
  Stage s{seeded(0)};
  constexpr auto poison = static_cast<int>(0xFBFB'FBFB);
  for (int round = 0; round < 2; ++round) {
    hetero::Buffer<int> x{s.device, 100};
    hetero::HostBuffer<int> pinned{s.device, 100};
    const std::span<const int> after_the_free{pinned};
    CHECK(all_are(pinned, poison));
    std::ranges::fill(pinned, 0);
    s.a.launch(100, assign, pinned, x);
    s.a.fill(x, 1);
    s.a.synchronize();
    CHECK(all_are(pinned, poison));
    std::ranges::fill(pinned, 0);
    pinned = {};
    CHECK(all_are(after_the_free, poison));
  }
}

TEST_CASE("the host cannot touch device memory", "[checked]") {
  const bool in_function = GENERATE(true, false);
  check_fatal_twins(SIGABRT, {"the host touched byte 12 of the Buffer of 40 bytes", "memory.cpp"}, [&](Stage& s) {
    hetero::Buffer<int> x{s.device, 10};
    hetero::SharedBuffer<int> shared{s.device, 10};
    const auto touch = [&] { (void)*static_cast<volatile int*>((s.faulty ? x.data() : shared.data()) + 3); };
    s.a.fill(x, 1);
    if (in_function) {
      s.a.call(touch);
    }
    s.a.synchronize();
    touch();
  });
}

TEST_CASE("the host cannot touch pinned memory that a pending command writes", "[checked]") {
  const bool by_transfer = GENERATE(true, false);
  check_fatal_twins(SIGABRT, {"byte 65536 of the HostBuffer", "[65536, 65576), is pending"}, [&](Stage& s) {
    const hetero::dma::Domain domain{s.device, {.store_bytes = 64}};
    auto endpoint = domain.create_endpoint();
    hetero::HostBuffer<char> result{s.device, 64 * kib + 40};
    hetero::Event done;
    if (by_transfer) {
      done = endpoint.iget(result.subspan(64 * kib), domain.effective(0, {}));
    } else {
      s.a.fill(result.subspan(64 * kib), 1);
      done = s.a.record_event();
    }
    result[64 * kib - 1] = 2;
    if (!s.faulty) {
      done.wait();
    }
    (void)*static_cast<volatile char*>(&result[64 * kib]);
  });
}

TEST_CASE("a page stays closed to the host until the last of its pending writers has run", "[checked]") {
  check_fatal_twins(SIGABRT, {"byte 65536 of the HostBuffer", "[65536, 131072), is pending"}, [](Stage& s) {
    hetero::HostBuffer<char> result{s.device, 192 * kib};
    s.a.fill(result, 1);
    const hetero::Event first = s.a.record_event();
    s.a.fill(result.subspan(64 * kib, 64 * kib), 2);
    first.wait();
    result[64 * kib - 1] = result[128 * kib];
    if (!s.faulty) {
      s.a.synchronize();
    }
    (void)*static_cast<volatile char*>(&result[64 * kib]);
  });
}

TEST_CASE("a kernel cannot use a buffer that has been freed", "[checked]") {
  check_fatal_twins(SIGABRT, {"a kernel touched byte 0 of the freed Buffer", "launched at"}, [](Stage& s) {
    hetero::Buffer<int> x{s.device, 10};
    const auto store = [values = x.data()](hetero::Index i) { values[i] = 1; };
    if (s.faulty) {
      x = {};
    }
    s.a.launch(1, store);
    x = {};
    s.a.synchronize();
  });
}

TEST_CASE("a fault that is not the checker's goes to the handler that was there", "[checked]") {
  const ChildResult result = as_process([] {
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(42); });
    const Stage s{seeded(0)};
    *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
  });
  CHECK(result.status == 42);
}

TEST_CASE("a raw allocation that is never freed fails the process", "[checked]") {
  check_fatal_twins(EXIT_FAILURE, {"allocated 123 bytes, which were never freed", "memory.cpp"}, [](Stage& s) {
    hetero::PinnedResource resource{s.device};
    if (void* memory = resource.allocate(123); !s.faulty) {
      resource.deallocate(memory, 123);
    }
  });
  check_fatal_twins(EXIT_FAILURE, {"allocated 45 bytes, which were never freed", "memory.cpp"}, [](Stage& s) {
    l0::BasicManager<hetero::Checked> manager;
    if (std::int8_t* memory = manager.allocateDeviceMem(45, 0); !s.faulty) {
      manager.freeDeviceMem(memory);
    }
  });
}

TEST_CASE("a finding fails the process unless it is caught", "[checked]") {
  const bool exit_early = GENERATE(true, false);
  check_fatal_twins(EXIT_FAILURE, {"nothing orders the two", "nobody caught this"}, [&](Stage& s) {
    hetero::Buffer<int> x{s.device, 10};
    s.a.fill(x, 1);
    s.b.fill(x, 2);
    try {
      if (!s.faulty) {
        s.a.synchronize();
        _exit(3);
      }
    } catch (const hetero::Error&) {  // NOLINT(bugprone-empty-catch): catching it is all that is asked
    }
    if (exit_early) {
      std::exit(0);  // NOLINT(concurrency-mt-unsafe): the Manager is still alive, and that is under test
    }
  });
}

}  // namespace test
