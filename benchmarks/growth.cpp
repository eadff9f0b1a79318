// Each kind of object that a program can hold by the thousand, as it is made, run, failed and cancelled.
#include "growth.hpp"

#include <algorithm>
#include <array>
#include <hetero/checked.hpp>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <hetero/hetero.hpp>
#include <stdexcept>
#include <vector>

#include "groups.hpp"

namespace bench::growth_rows {
namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
using hetero::AnyDevice;
using hetero::Counter;
using hetero::Event;

/// What becomes of work that waits for a counter.
enum class Fate { run, failed, cancelled };

template <std::invocable<std::size_t> Make>
auto make_each(std::size_t count, Make make) {
  std::vector<decltype(make(0))> made;
  made.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    made.push_back(make(index));
  }
  return made;
}

std::size_t count_ended(const std::vector<Event>& events, Fate fate = Fate::run) {
  return static_cast<std::size_t>(std::ranges::count_if(events, [&](const Event& event) {
    try {
      event.wait();
    } catch (const hetero::Error&) {
      return fate != Fate::run;
    }
    return fate == Fate::run;
  }));
}

/// Opens `gate`, fails its waiters, or destroys the `owner` of what waits for it.
template <std::default_initializable Owner>
std::size_t settle(Fate fate, Counter& gate, Owner& owner, const std::vector<Event>& events) {
  if (fate == Fate::run) {
    gate.set(1);
  } else if (fate == Fate::failed) {
    gate = {};
  } else {
    owner = Owner{};
  }
  return count_ended(events, fate);
}

template <hetero::Backend B, Fate Ending, bool Chained>
std::size_t lists(const hetero::Device<B>& device, std::size_t count) {
  Counter gate{device};
  auto all = make_each(count, [&](std::size_t) { return device.create_command_list(); });
  Event last = gate.at_least(1);
  const auto events = make_each(count, [&](std::size_t index) {
    hetero::Buffer<char> dropped{device, 64};
    all[index].wait(Chained ? last : gate.at_least(1));
    all[index].fill(dropped, 1);
    return last = all[index].record_event();
  });
  return settle(Ending, gate, all, events);
}

/// Together these buffers are large enough to make allocation look for frees to wait for.
template <hetero::Backend B>
std::size_t held_buffers(const hetero::Device<B>& device, std::size_t count) {
  Counter gate{device};
  auto all = make_each(count, [&](std::size_t) { return device.create_command_list(); });
  const auto events = make_each(count, [&](std::size_t index) {
    hetero::Buffer<char> dropped{device, 300'000};
    all[index].wait(gate.at_least(1));
    all[index].fill(dropped.subspan(0, 1), 1);
    return all[index].record_event();
  });
  return settle(Fate::cancelled, gate, all, events);
}

template <hetero::Backend B>
std::size_t recordings(const hetero::Device<B>& device, std::size_t count) {
  const Counter replays{device};
  auto list = device.create_command_list();
  const auto record = [&](auto& recorder) { recorder.signal(hetero::add_to(replays, 1)); };
  for (const auto& recording : make_each(count, [&](std::size_t) { return device.record(record); })) {
    list.replay(recording);
  }
  list.synchronize();
  return replays.value();
}

template <hetero::Backend B>
std::size_t failures(const hetero::Device<B>& device, std::size_t count) {
  auto list = device.create_command_list();
  const auto fail_once = [&](std::size_t) {
    list.wait(Counter{device}.at_least(1));
    Event event = list.record_event();
    try {
      list.synchronize();
    } catch (const hetero::Error&) {
      return event;
    }
    return Event{};
  };
  return count_ended(make_each(count, fail_once), Fate::failed);
}

std::size_t buffers(const AnyDevice& device, std::size_t count) {
  const auto all = make_each(count, [&](std::size_t index) { return hetero::Buffer<char>{device, 1 + index % 100}; });
  return device.memory_stats().in_use * 2 / 101;
}

template <std::uint64_t Mask>
std::size_t waiters(const AnyDevice& device, std::size_t count) {
  const Counter counter{device};
  const auto events = make_each(count, [&](std::size_t i) { return counter.greater_than(i * 7919 % count, Mask); });
  for (std::size_t step = 0; step < count; ++step) {
    counter.add(1);
  }
  return count_ended(events);
}

template <Fate Ending, bool Fenced>
std::size_t transfers(const AnyDevice& device, std::size_t count) {
  std::vector<char> bytes(count);
  const dma::Domain domain{device, {.store_bytes = 1}};
  Counter gate{device};
  auto endpoint = domain.create_endpoint();
  const auto events = make_each(count, [&](std::size_t index) {
    Fenced ? endpoint.fence() : void();
    return endpoint.iget(std::span{bytes}.subspan(index, 1), domain.effective(0, {}), {.after = gate.at_least(1)});
  });
  return settle(Ending, gate, endpoint, events);
}

std::size_t endpoints(const AnyDevice& device, std::size_t count) {
  std::vector<char> bytes(count);
  const dma::Domain domain{device, {.store_bytes = 1}};
  Counter gate{device};
  const auto mappings = make_each(count, [&](std::size_t i) { return domain.map(std::span{bytes}.subspan(i, 1)); });
  auto all = make_each(count, [&](std::size_t) { return domain.create_endpoint(); });
  const auto events = make_each(count, [&](std::size_t index) {
    return all[index].iput(mappings[index].address(), std::string_view{"x"}, {.after = gate.at_least(1)});
  });
  return settle(Fate::cancelled, gate, all, events);
}

template <Fate Ending, bool Chained>
std::size_t launches(const AnyDevice& device, std::size_t count) {
  Counter gate{device};
  dpa::Context context{device};
  Event last = gate.at_least(1);
  const auto events = make_each(count, [&](std::size_t) {
    return last = context.launch({.after = Chained ? last : gate.at_least(1)}, [](dpa::Self) {});
  });
  return settle(Ending, gate, context, events);
}

std::size_t handlers(const AnyDevice& device, std::size_t count) {
  const dpa::Context context{device};
  const auto threads = context.create_thread_group(count, [](dpa::Self) { return dpa::Next::finish; });
  return count_ended(make_each(count, [&](std::size_t index) {
    threads[index].run();
    threads[index].notify();
    return threads[index].finished();
  }));
}

std::size_t contexts(const AnyDevice& device, std::size_t count) {
  const dma::Domain domain{device};
  const auto all = make_each(count, [&](std::size_t) { return dpa::Context{domain}; });
  return count_ended(make_each(count, [&](std::size_t index) { return all[index].launch({}, [](dpa::Self) {}); }));
}

/// Makes `count` things that each `send` one completion to a short queue.
template <std::invocable<const dpa::Context&, const dpa::CompletionQueue&> Send>
std::size_t to_one_queue(const AnyDevice& device, std::size_t count, Send send) {
  const dpa::Context context{device};
  const dpa::CompletionQueue queue{context, {.capacity = 16}};
  const auto senders = make_each(count, [&](std::size_t) { return send(context, queue); });
  std::size_t right = 0;
  for (std::size_t read = 0; read < count;) {
    if (const auto completion = queue.poll()) {
      right += completion->type() != dpa::CompletionType::send_error ? 1U : 0U;
      queue.ack();
      ++read;
    }
  }
  return right;
}

std::size_t producers(const AnyDevice& device, std::size_t count) {
  return to_one_queue(device, count, [](const dpa::Context& context, const dpa::CompletionQueue& queue) {
    const dpa::Consumer consumer{context, queue};
    consumer.grant(1);
    const dpa::Producer producer{context, consumer};
    producer.send(std::string_view{"message"});
    return std::pair{consumer, producer};
  });
}

std::size_t connections(const AnyDevice& device, std::size_t count) {
  return to_one_queue(device, count, [](const dpa::Context& context, const dpa::CompletionQueue& queue) {
    std::array ends{dpa::Connection{context}, dpa::Connection{context, {.completions = queue}}};
    ends[0].connect(ends[1]);
    ends[1].receive();
    ends[0].send({});
    return ends;
  });
}

std::size_t doorbells(const AnyDevice& device, std::size_t count) {
  return to_one_queue(device, count, [](const dpa::Context& context, const dpa::CompletionQueue& queue) {
    const dpa::Doorbell bell{context, queue};
    bell.ring(1);
    return bell;
  });
}

std::size_t held_queues(const AnyDevice& device, std::size_t count) {
  const Counter gate{device};
  return to_one_queue(device, count, [&, made = std::size_t{0}](const auto& context, const auto& queue) mutable {
    dpa::AsyncOps ops{context, {.completions = queue}};
    ops.wait(gate.at_least(count));
    gate.set(++made);
    return ops;
  });
}

template <hetero::Backend B>
void add_rows(const std::string& group, const char* backend) {
  const auto add = [&](const std::string& name, const Scalable<B>& program, std::size_t count) {
    add_growth_row<B>(group + name, backend, program, std::same_as<B, hetero::Checked> ? count / 5 : count);
  };
  const auto add_fates = [&]<Fate Ending>(const std::string& fate) {
    add("held lists, " + fate, lists<B, Ending, false>, 10'000);
    add("a chain of lists, " + fate, lists<B, Ending, true>, 10'000);
    add("held transfers, " + fate, transfers<Ending, false>, 60'000);
    add("fences, " + fate, transfers<Ending, true>, 40'000);
    add("held launches, " + fate, launches<Ending, false>, 20'000);
    add("a chain of launches, " + fate, launches<Ending, true>, 20'000);
  };
  add_fates.template operator()<Fate::run>("run");
  add_fates.template operator()<Fate::failed>("failed");
  add_fates.template operator()<Fate::cancelled>("cancelled");
  add("buffers", buffers, 20'000);
  add("dropped buffers on held lists", held_buffers<B>, 10'000);
  add("recordings", recordings<B>, 20'000);
  add("failures of one list", failures<B>, 10'000);
  add("waiters on a counter", waiters<~std::uint64_t{0}>, 50'000);
  add("masked waiters", waiters<0xFFFF'FFFF>, 50'000);
  add("endpoints and mappings", endpoints, 20'000);
  add("handlers", handlers, 20'000);
  add("contexts", contexts, 10'000);
  add("producers", producers, 10'000);
  add("connections", connections, 10'000);
  add("doorbells", doorbells, 20'000);
  add("held queues", held_queues, 10'000);
}

}  // namespace
}  // namespace bench::growth_rows

void bench::add_growth_rows() {
  if (flags().backend == "checked") {
    growth_rows::add_rows<hetero::Checked>("checked/", "checked");
  } else if (flags().backend == "cpu") {
    growth_rows::add_rows<hetero::Cpu>("growth/", "cpu");
  }
}
