// Several threads append, wait, fail, cancel and destroy at random, in every layer. A graph of the work is the model.
#include <atomic>
#include <deque>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <mutex>

#include "support/conformance.hpp"

namespace test::random_threads {
namespace {

/// A list, an endpoint, a context or a gate. Its work may fail without another cause once it has gone or is poisoned.
struct Owner {
  std::atomic<bool> excused{false};
};

struct Node {
  /// The work itself. Nothing but the library's own ordering guards `runs`.
  void run() {
    early = !std::ranges::all_of(needs, [](const Node* need) { return need->runs == 1 && !need->throws; });
    ++runs;
    if (throws) {
      throw Boom{};
    }
  }

  bool failed() const {
    return test::throws([&] { event.wait(); });
  }

  const Owner* owner = nullptr;
  std::vector<const Node*> needs;
  /// Its failure may have spread to this one.
  const Node* follows = nullptr;
  bool throws = false;
  bool early = false;
  std::uint64_t runs = 0;
  hetero::Event event;
  /// Empty for a gate.
  hetero::Event signalled;
};

/// What the threads share.
class Graph {
 public:
  Owner& new_owner() {
    const std::lock_guard lock{mutex_};
    return owners_.emplace_back();
  }

  /// The node needs one of the latest that have been published.
  Node& new_node(const Owner& owner, std::uint64_t choice) {
    const std::lock_guard lock{mutex_};
    Node& node = nodes_.emplace_back(Node{.owner = &owner});
    node.needs = {published_[published_.size() - 1 - choice % std::min<std::size_t>(published_.size(), 12)]};
    node.needs[0] = choice % 3 == 0 ? &root_ : node.needs[0];
    return node;
  }

  void publish(const Node& node) {
    const std::lock_guard lock{mutex_};
    published_.push_back(&node);
  }

  void new_gate(const hetero::AnyDevice& device) {
    const std::lock_guard lock{mutex_};
    Owner& owner = owners_.emplace_back();
    const hetero::Counter counter{device};
    Node& node = nodes_.emplace_back(Node{.owner = &owner, .event = counter.at_least(1)});
    gates_.push_back({&owner, &node, counter});
    published_.push_back(&node);
  }

  /// Opens or abandons the oldest closed gates.
  void end_gates(std::size_t most, bool open) {
    const std::lock_guard lock{mutex_};
    for (; most != 0 && !gates_.empty(); --most, gates_.pop_front()) {
      const Gate& gate = gates_.front();
      gate.owner->excused = !open;
      gate.node->runs = open ? 1 : 0;
      gate.counter.set(gate.node->runs);
    }
  }

  /// Once all work has ended: the first promise that was broken, or nothing.
  std::string verdict() const {
    for (const Node* node : published_) {
      if (!node->event.ready()) {
        return "work outlived its owner";
      }
      const bool skipped = std::ranges::any_of(node->needs, &Node::failed);
      if (node->early || node->runs > (skipped ? 0U : 1U)) {
        return "work ran too early, twice, or after a failure";
      }
      if (!node->failed() && (node->runs != 1 || node->throws)) {
        return "a failure was lost";
      }
      if (node->failed() && !skipped && !node->throws && !node->owner->excused &&
          (node->follows == nullptr || !node->follows->failed())) {
        return "work failed for no reason";
      }
      if (!node->needs.empty() &&
          (!node->signalled.ready() || throws([&] { node->signalled.wait(); }) != node->failed())) {
        return "a counter and an event disagree";
      }
    }
    return "";
  }

  std::ptrdiff_t count(bool failed) const { return std::ranges::count(published_, failed, &Node::failed); }

 private:
  struct Gate {
    Owner* owner;
    Node* node;
    hetero::Counter counter;
  };

  std::mutex mutex_;
  Owner nobody_;
  Node root_{.owner = &nobody_, .runs = 1};
  std::deque<Owner> owners_;
  std::deque<Node> nodes_;
  std::vector<const Node*> published_{&root_};
  std::deque<Gate> gates_;
};

/// One thread's objects, and what it does with them.
class Actor {
 public:
  Actor(Graph& graph, const hetero::Device<>& device, hetero::dma::Domain domain, std::uint64_t seed)
      : graph_{graph}, device_{device}, domain_{std::move(domain)}, random_{seed} {}

  /// Returns false if a wait told a lie.
  bool play(int moves) {
    for (int kind = 0; kind < 3; ++kind) {
      renew(kind);
    }
    for (int move = 0; move < moves; ++move) {
      const auto choice = random_() % 20;
      if (choice < 11) {
        post(static_cast<int>(choice / 2 % 3));
      } else if (choice < 13) {
        graph_.new_gate(device_);
      } else if (choice < 15) {
        graph_.end_gates(1, random_() % 8 != 0);
      } else if (choice < 17) {
        renew(static_cast<int>(random_() % 3));
      } else {
        synchronize(choice == 17);
      }
    }
    graph_.end_gates(SIZE_MAX, true);
    for (int kind = 0; kind < 3; ++kind) {
      renew(kind);
    }
    return truthful_;
  }

 private:
  enum Kind { list, endpoint, context };

  void renew(int kind) {
    Owner*& owner = owners_.at(static_cast<std::size_t>(kind));
    if (owner != nullptr) {
      owner->excused = true;
    }
    owner = &graph_.new_owner();
    if (kind == list) {
      list_ = device_.create_command_list();
      last_on_list_ = nullptr;
    } else if (kind == endpoint) {
      endpoint_ = domain_.create_endpoint();
    } else {
      context_ = hetero::dpa::Context{domain_};
    }
  }

  void post(int kind) {
    Node& node = graph_.new_node(*owners_.at(static_cast<std::size_t>(kind)), random_());
    const hetero::Event after = node.needs[0]->event;
    const hetero::Counter done{device_};
    node.signalled = done.at_least(1);
    node.throws = kind != endpoint && random_() % 16 == 0;
    if (kind == list) {
      append(node, after, done);
    } else if (kind == endpoint) {
      // The store holds 1.
      node.event = endpoint_.iget(std::span{&node.runs, 1}, domain_.effective(0, {}),
                                  {.after = after, .then = hetero::add_to(done, 1)});
    } else if (throws([&] { launch(node, after, done); })) {
      truthful_ &= node.owner->excused.load();
      return;
    }
    graph_.publish(node);
  }

  void append(Node& node, const hetero::Event& after, const hetero::Counter& done) {
    if (const Node* previous = std::exchange(last_on_list_, &node); previous != nullptr) {
      std::exchange(maybe_recovered_, false) ? void(node.follows = previous) : node.needs.push_back(previous);
    }
    const auto commands = [&](auto& sink) {
      hetero::Buffer<int> dropped{device_, 100};
      sink.wait(after);
      sink.fill(dropped, 1);
      sink.call([&node] { node.run(); });
      sink.signal(hetero::add_to(done, 1));
    };
    random_() % 3 == 0 ? list_.replay(device_.record(commands)) : commands(list_);
    node.event = list_.record_event();
  }

  void launch(Node& node, const hetero::Event& after, const hetero::Counter& done) {
    const bool awaits = random_() % 3 == 0;
    // An exception that leaves a kernel fails the whole context, and an awaited event may throw.
    if (awaits || node.throws) {
      owners_[context]->excused = true;
    }
    const auto coroutine = [&node, after](hetero::dpa::Self /*self*/) -> hetero::dpa::Task {
      co_await after;
      node.run();
    };
    node.event = awaits ? context_.launch({.then = hetero::add_to(done, 1)}, coroutine)
                        : context_.launch({.after = after, .then = hetero::add_to(done, 1)},
                                          [&node](hetero::dpa::Self /*self*/) { node.run(); });
  }

  void synchronize(bool whole_device) {
    graph_.end_gates(SIZE_MAX, true);
    const bool thrown = throws([&] { whole_device ? device_.synchronize() : list_.synchronize(); });
    if (last_on_list_ != nullptr) {
      const bool failed = last_on_list_->failed();
      truthful_ &= maybe_recovered_ || (whole_device ? thrown || !failed : thrown == failed);
      maybe_recovered_ |= failed;
      last_on_list_ = whole_device ? last_on_list_ : nullptr;
    }
    maybe_recovered_ &= last_on_list_ != nullptr;
  }

  Graph& graph_;
  hetero::Device<> device_;
  hetero::dma::Domain domain_;
  std::mt19937_64 random_;
  std::array<Owner*, 3> owners_{};
  hetero::CommandList<> list_;
  hetero::dma::Endpoint endpoint_;
  hetero::dpa::Context context_;
  const Node* last_on_list_ = nullptr;
  bool maybe_recovered_ = false;  // the device's synchronize has thrown, perhaps for another list
  bool truthful_ = true;
};

}  // namespace

TEST_CASE("random work from several threads keeps the promises", "[random]") {
  constexpr std::size_t threads = 3;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
  const char* asked = std::getenv("HETERO_TEST_SEEDS");
  std::ptrdiff_t failed = 0;
  std::ptrdiff_t finished = 0;
  for (std::uint64_t seed = 0, seeds = asked != nullptr ? std::stoul(asked) : 10; seed < seeds; ++seed) {
    CAPTURE(seed);
    const auto manager = open({.workers = 1 + seed % 3, .on_failure = [](const std::exception_ptr& /*failure*/) {}});
    const auto device = manager.device(0);
    const hetero::dma::Domain domain{device, {.store_bytes = 8}};
    hetero::dma::store<std::uint64_t>(domain, 0, {}, 1)[0] = 1;
    Graph graph;
    std::atomic<std::size_t> truthful{0};
    on_threads(threads, [&](std::size_t index) {
      truthful += Actor{graph, device, domain, seed * threads + index}.play(150) ? 1 : 0;
    });
    REQUIRE(truthful == threads);
    const std::string verdict = graph.verdict();
    CAPTURE(verdict);
    REQUIRE(verdict.empty());
    REQUIRE(device.memory_stats().in_use == 0);
    failed += graph.count(true);
    finished += graph.count(false);
  }
  CHECK(failed > 100);
  CHECK(finished > 100);
}

}  // namespace test::random_threads
