#include "engine.hpp"

#include <algorithm>
#include <thread>

namespace soft_ze {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t max_started = 8;

std::size_t draw(std::size_t bound) { return state().random() % bound; }

void check_wait_scope(const Queue& queue, const Event& event) {
  constexpr ze_event_scope_flags_t wide = ZE_EVENT_SCOPE_FLAG_DEVICE | ZE_EVENT_SCOPE_FLAG_HOST;
  if (event.signaller != nullptr && event.signaller != &queue && (event.desc.signal & wide) == 0) {
    report(Rule::event_scope, "a list waited for another's event, whose signal scope flushes nothing");
  }
}

// Commands start in order, so one that waits holds back all those behind it.
void start_commands(Queue& queue) {
  for (; queue.started < std::min(queue.pending.size(), max_started); ++queue.started) {
    Command& next = queue.pending[queue.started];
    if (queue.started > 0 && (next.awaits_earlier || queue.pending[queue.started - 1].blocks_later)) {
      return;
    }
    if (!std::ranges::all_of(next.waits, &Event::signalled)) {
      return;
    }
    for (const Event* event : next.waits) {
      check_wait_scope(queue, *event);
    }
  }
}

bool conflict(const Command& a, const Command& b) {
  for (const Access& x : a.accesses) {
    for (const Access& y : b.accesses) {
      if ((x.writes || y.writes) && x.overlaps(y)) {
        return true;
      }
    }
  }
  return false;
}

// Commands that have started at the same time have no order between them.
void check_hazards(const Command& command) {
  for (const Queue* queue : state().busy) {
    for (std::size_t i = 0; i < queue->started; ++i) {
      const Command& other = queue->pending[i];
      if (&other != &command && conflict(command, other)) {
        report(Rule::hazard, std::string{command.name} + " and " + other.name + " touch the same bytes, unordered");
      }
    }
  }
}

void release(const Command& command) {
  for (const auto& object : command.used) {
    --object->uses;
  }
}

void finish(Queue& queue, std::size_t index) {
  const auto position = queue.pending.begin() + static_cast<std::ptrdiff_t>(index);
  check_hazards(*position);
  if (position->work) {
    position->work();
  }
  if (Event* event = position->signal) {
    if (event->signalled) {
      report(Rule::event_reuse, std::string{position->name} + " signalled an event that was never reset");
    }
    event->signalled = true;
    event->signaller = &queue;
  }
  release(*position);
  queue.pending.erase(position);
  --queue.started;
  if (queue.pending.empty()) {
    std::erase(state().busy, &queue);
  }
  state().progress.notify_all();
}

/// Finishes one command, if any can.
bool step() {
  if (state().pose.pace == Pace::held) {
    return false;
  }
  std::size_t candidates = 0;
  for (Queue* queue : state().busy) {
    if (queue->target.context->driver->hung) {
      queue->started = 0;
    } else {
      start_commands(*queue);
    }
    candidates += queue->started;
  }
  if (candidates == 0) {
    return false;
  }
  std::size_t index = draw(candidates);
  auto queue = state().busy.begin();
  for (; index >= (*queue)->started; ++queue) {
    index -= (*queue)->started;
  }
  finish(**queue, index);
  return true;
}

[[noreturn]] void run_in_background() {
  State& s = state();
  std::unique_lock lock{s.mutex};
  for (;;) {
    s.submitted.wait(lock, [&] { return s.pose.pace == Pace::late && !s.busy.empty(); });
    const std::chrono::microseconds delay{50 + draw(400)};
    lock.unlock();
    std::this_thread::sleep_for(delay);
    lock.lock();
    // A bounded turn, so that the application gets the lock back.
    const auto end = Clock::now() + std::chrono::milliseconds{2};
    while (s.pose.pace == Pace::late && step() && Clock::now() < end) {
    }
  }
}

Event& find_event(const List& list, ze_event_handle_t handle) {
  auto& event = find<Event>(handle);
  require(event.pool->context == list.target.context, Rule::context, "the event belongs to another context");
  const auto& devices = event.pool->devices;
  require(devices.empty() || std::ranges::count(devices, list.target.device) != 0, Rule::event_scope,
          "the event's pool is not visible to this device");
  return event;
}

void make_room(Queue& queue) {
  while (queue.pending.size() >= state().pose.ring) {
    if (queue.target.context->driver->hung) {
      lose(*queue.target.context->driver);
    } else if (state().pose.pace == Pace::held) {
      state().progress.wait(state().mutex);
    } else {
      require(step(), Rule::blocked_append, "the list is full, and all of it waits for the host");
    }
  }
  require_alive(*queue.target.context);
}

}  // namespace

std::uint64_t device_ticks() {
  const std::int64_t since_wrap = std::chrono::nanoseconds{Clock::now() - state().timer_wrap}.count();
  return static_cast<std::uint64_t>(since_wrap * ticks_per_microsecond / 1000) & ((1ULL << timestamp_bits) - 1);
}

void submit(Queue& queue, Command command) {
  [[maybe_unused]] static const bool started = (std::thread{run_in_background}.detach(), true);
  for (const auto& object : command.used) {
    ++object->uses;
  }
  command.awaits_earlier |= queue.in_order;
  state().in_order_commands += queue.in_order ? 1U : 0U;
  state().copy_engine_commands += queue.target.group().computes() ? 0U : 1U;
  queue.pending.push_back(std::move(command));
  if (queue.pending.size() == 1) {
    state().busy.push_back(&queue);
    wake_all();
  }
  while (state().pose.pace == Pace::eager && step()) {
  }
}

void append(List& list, Command command, ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  require_alive(*list.target.context);
  require(!list.closed, Rule::list_state, "the list is closed");
  require(wait_count == 0 || waits != nullptr, Rule::structure, "no events to wait for");
  command.name = state().function;
  command.awaits_earlier |= list.in_order;
  for (ze_event_handle_t handle : std::span{waits, wait_count}) {
    command.waits.push_back(&find_event(list, handle));
    command.used.push_back(share(*command.waits.back()));
  }
  if (signal != nullptr) {
    command.signal = &find_event(list, signal);
    command.used.push_back(share(*command.signal));
  }
  if (!list.immediate) {
    list.recorded.push_back(std::move(command));
    return;
  }
  Queue& queue = *list.immediate;
  make_room(queue);
  command.used.push_back(share(list));
  submit(queue, std::move(command));
  if (queue.synchronous) {
    await(*list.target.context, UINT64_MAX, [&] { return queue.pending.empty(); });
  }
}

ze_result_t await(const Context& context, std::uint64_t timeout, const std::function<bool()>& done) {
  require(timeout != UINT32_MAX, Rule::timeout, "a timeout of UINT32_MAX is 4.3 seconds, not for ever");
  require_alive(context);
  if (timeout == 0) {
    for (std::size_t steps = draw(4); steps > 0 && !done() && step(); --steps) {
    }
    return done() && !context.driver->capture ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
  }
  const auto deadline = Clock::now() + std::chrono::nanoseconds{std::min<std::uint64_t>(timeout, INT64_MAX / 2)};
  while (!done()) {
    if (Clock::now() >= deadline) {
      return ZE_RESULT_NOT_READY;
    }
    if (context.driver->hung && timeout >= 500'000'000) {
      lose(*context.driver);
    } else if (!step()) {
      state().progress.wait_until(state().mutex, deadline);
    }
    require_alive(context);
  }
  return ZE_RESULT_SUCCESS;
}

void wake_all() {
  state().progress.notify_all();
  if (state().pose.pace == Pace::late) {
    state().submitted.notify_all();
  }
}

void lose(const Driver& driver) {
  for (const auto& [handle, object] : state().objects) {
    if (auto* context = dynamic_cast<Context*>(object.get())) {
      context->lost |= context->driver == &driver;
    }
  }
  std::erase_if(state().busy, [](Queue* queue) {
    if (queue->target.context->lost) {
      std::ranges::for_each(queue->pending, release);
      queue->pending.clear();
      queue->started = 0;
    }
    return queue->target.context->lost;
  });
  wake_all();
}

}  // namespace soft_ze
