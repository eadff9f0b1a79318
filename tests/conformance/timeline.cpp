#include <malloc.h>

#include <filesystem>
#include <fstream>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <iterator>

#include "support/conformance.hpp"
#include "support/environment.hpp"
#include "support/json.hpp"

namespace test {
namespace {

/// A folder of its own, with HETERO_TRACE naming a file in it.
class Trace {
 public:
  Trace() = default;
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { std::filesystem::remove_all(folder_); }

  std::string path(const char* name = "trace.json") const { return folder_ + "/" + name; }

  void load(const char* name = "trace.json") {
    std::ifstream file{path(name)};
    events_ = JsonReader::read({std::istreambuf_iterator<char>{file}, {}})["traceEvents"].items;
  }

  std::vector<Json> all(std::string_view phase, std::string_view name, std::string_view track = "") const {
    std::vector<Json> found;
    std::ranges::copy_if(events_, std::back_inserter(found), [&](const Json& event) {
      return event["ph"].text == phase && event["name"].text == name &&
             track_of(event).find(track) != std::string::npos;
    });
    return found;
  }

  /// The one slice of that name on a list's track.
  Json command(std::string_view name) const {
    const std::vector<Json> found = all("X", name, " list ");
    REQUIRE(found.size() == 1);
    return found[0];
  }

  std::string track_of(const Json& event) const {
    const auto named = std::ranges::find_if(events_, [&](const Json& other) {
      return other["name"].text == "thread_name" && other["tid"].text == event["tid"].text;
    });
    return named != events_.end() ? (*named)["args"]["name"].text : "";
  }

  /// Whether an arrow leads forward in time from inside one slice to inside the other.
  bool has_arrow(const Json& from, const Json& to) const {
    const auto inside = [](const Json& end, const Json& slice) {
      const double after = end["ts"].number() - slice["ts"].number();
      return end["tid"].text == slice["tid"].text && after >= 0 && after <= slice["dur"].number() + 0.001;
    };
    return std::ranges::any_of(all("s", "event"), [&](const Json& start) {
      return inside(start, from) && std::ranges::any_of(all("f", "event"), [&](const Json& end) {
               return end["id"].text == start["id"].text && inside(end, to) &&
                      end["ts"].number() >= start["ts"].number();
             });
    });
  }

 private:
  static std::string new_folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "hetero-trace-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    return pattern;
  }

  std::string folder_ = new_folder();
  ScopedVariable variable_{"HETERO_TRACE", path()};
  std::vector<Json> events_;
};

}  // namespace

TEST_CASE("the timeline has each command on its list's track, and arrows for events", "[timeline]") {
  Trace trace;
  std::string line;
  {
    Bench bench;
    auto other = bench.device.create_command_list();
    auto third = bench.device.create_command_list();
    hetero::Buffer<std::uint32_t> buffer{bench.device, 100};
    hetero::HostBuffer<std::uint32_t> pinned{bench.device, 50};
    line = "timeline.cpp:" + std::to_string(__LINE__ + 1);
    bench.list.fill(buffer, 1);
    bench.list.set_label("scale");
    bench.list.launch(70, kernels.affine, 2U, 0U, buffer);
    bench.list.set_label("");
    other.wait(bench.list.record_event());
    other.copy(pinned, buffer.subspan(50));
    other.signal(hetero::add_to(bench.gate, 1));
    third.set_label("gated");
    bench.hold(third);
    third.set_label("");
    third.call([] { throw Boom{}; });
    CHECK_THROWS_AS(third.synchronize(), Boom);
  }
  trace.load();
  const Json fill = trace.command("fill");
  const Json launch = trace.command("scale");
  const Json copy = trace.command("copy");
  CHECK(fill["args"]["site"].text.ends_with(line));
  CHECK(fill["args"]["bytes"].text == "400");
  CHECK(launch["args"]["items"].text == "70");
  CHECK(launch["args"]["command"].text == "launch");
  CHECK(copy["args"]["bytes"].text == "200");
  CHECK(trace.command("call")["args"]["failed"].text == "true");
  CHECK(trace.track_of(fill) == trace.track_of(launch));
  CHECK(trace.track_of(fill) != trace.track_of(copy));
  CHECK(fill["ts"].number() + fill["dur"].number() <= launch["ts"].number() + 0.001);
  CHECK(trace.has_arrow(trace.command("event"), trace.command("wait")));
  CHECK(trace.has_arrow(trace.command("signal"), trace.command("gated")));
}

TEST_CASE("the timeline names a kernel, and a recording's labels end with it", "[timeline]") {
  Trace trace;
  {
    Bench bench;
    hetero::Buffer<std::uint32_t> buffer{bench.device, 4};
    const auto inner = bench.device.record([&](auto& recorder) {
      recorder.set_label("inner");
      recorder.fill(buffer, 1);
    });
    const auto outer = bench.device.record([&](auto& recorder) {
      recorder.fill(buffer, 2);
      recorder.set_label("outer");
      recorder.replay(inner);
      recorder.fill(buffer, 3);
    });
    bench.list.launch(4, kernels.affine, 2U, 0U, buffer);
    bench.list.set_label("list");
    bench.list.replay(outer);
    bench.list.fill(buffer, 4);
  }
  trace.load();
  CHECK(trace.all("X", "list", " list ").size() == 2);
  CHECK(trace.command("inner")["ts"].number() < trace.command("outer")["ts"].number());
  const Json named = trace.command("affine");
  CHECK(named["args"]["kernel"].text == "affine");
  CHECK(named["args"]["items"].text == "4");
}

TEST_CASE("the timeline calls a lambda a launch", "[timeline]") {
  Trace trace;
  hetero::Manager<hetero::Cpu>{}.device(0).create_command_list().launch(4, [](hetero::Index /*i*/) {});
  trace.load();
  CHECK(trace.command("launch")["args"]["items"].text == "4");
}

TEST_CASE("the timeline has transfers, and what each execution unit ran", "[timeline]") {
  Trace trace;
  {
    const Bench bench{{.workers = 2}};
    const hetero::dma::Domain domain{bench.device, {.store_bytes = 8}};
    const Words values{1, 2};
    domain.create_endpoint().iput(domain.effective(0, {}), values).wait();
    const hetero::dpa::Context context{bench.device};
    context.launch({.threads = 3}, [](hetero::dpa::Self /*self*/) {}).wait();
  }
  trace.load();
  REQUIRE(trace.all("X", "iput").size() == 1);
  CHECK(trace.all("X", "iput")[0]["args"]["bytes"].text == "8");
  CHECK(trace.all("X", "kernel", "hetero-worker").size() == 3);
}

TEST_CASE("any label stays text", "[timeline]") {
  const std::vector<std::pair<std::string, std::string>> labels{
      {R"("}],\)", R"(\"}],\\)"},
      {std::string{"a\0\n\x7f", 4}, R"(a\u0000\u000a\u007f)"},
      {"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
      {"\xc0\xaf-\xe2\x82", R"(\ufffd\ufffd-\ufffd\ufffd)"},
      {"\xed\xa0\x80", R"(\ufffd\ufffd\ufffd)"},
      {"\xf4\x90\x80\x80", R"(\ufffd\ufffd\ufffd\ufffd)"}};
  Trace trace;
  Bench bench;
  for (const auto& [label, written] : labels) {
    bench.list.set_label(label);
    bench.list.signal(hetero::add_to(bench.gate, 1));
  }
  const std::vector<char> noise = random_values<char>(200'000);
  bench.list.set_label({noise.data(), noise.size()});
  bench.list.signal(hetero::add_to(bench.gate, 1));
  bench.list.synchronize();
  trace.load();  // whole, although the Manager is still open
  for (const auto& [label, written] : labels) {
    CHECK(trace.command(written)["args"]["command"].text == "signal");
  }
}

TEST_CASE("a long trace does not stay in memory", "[timeline][not-sanitized]") {
  const Trace trace;
  Bench bench;
  auto other = bench.device.create_command_list();
  const auto heap_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (int step = 0; step < 100; ++step) {
        other.wait(bench.list.record_event());
        bench.list.wait(other.record_event());
      }
      bench.list.synchronize();
    }
    return mallinfo2().uordblks;
  };
  const std::size_t early = heap_after(5);
  CHECK(heap_after(50) < early + 400 * kib);
  CHECK(std::filesystem::file_size(trace.path()) > 4 * mib);
}

TEST_CASE("each Manager of a process has a trace of its own", "[timeline]") {
  Trace trace;
  std::ofstream{trace.path()} << std::string(100'000, 'x');
  const auto run = [](Bench& bench, const char* label) {
    bench.list.set_label(label);
    bench.list.call([] {});
  };
  for (const char* label : {"first", "second"}) {
    Bench bench;
    Bench meanwhile;
    run(bench, label);
    run(meanwhile, "meanwhile");
  }
  for (const auto& [name, label] :
       {std::pair{"trace.json", "first"}, {"trace.1.json", "meanwhile"}, {"trace.2.json", "second"}}) {
    trace.load(name);
    CHECK(trace.command(label)["args"]["command"].text == "call");
  }
}

TEST_CASE("a trace that cannot be written is an error at once", "[timeline]") {
  const Trace trace;
  for (const std::string& path : {trace.path("missing/trace.json"), trace.path(""), std::string{"/dev/null"}}) {
    const ScopedVariable variable{"HETERO_TRACE", path};
    expect_error(Errc::invalid_argument, {"cannot write the trace", path}, [] { open({}); });
  }
  const hetero::Manager<hetero::Cpu> by_option{{.trace = trace.path("option.json")}};
  CHECK(std::filesystem::exists(trace.path("option.json")));
  CHECK_FALSE(std::filesystem::exists(trace.path()));
}

}  // namespace test
