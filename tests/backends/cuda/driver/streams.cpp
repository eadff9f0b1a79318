// Streams and events, and running their work as late as the driver may.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

#include "state.hpp"

namespace soft_cuda {
namespace {

/// Runs the next work of one stream, if any can.
bool step() {
  State& s = state();
  const std::size_t first = s.random();
  for (std::size_t turn = 0; turn < s.busy.size() && !s.pose.held; ++turn) {
    const std::shared_ptr<CUstream_st> stream = s.busy[(first + turn) % s.busy.size()];
    if (const auto& after = stream->pending.front().after; after && !after->passed) {
      continue;
    }
    const Work work = std::move(stream->pending.front());
    stream->pending.pop_front();
    if (stream->pending.empty()) {
      std::erase(s.busy, stream);
    }
    try {
      work.run();
    } catch (const soft_gpu::Fault& fault) {
      std::fprintf(stderr, "software CUDA driver: %s\n", fault.what());
      lose(*stream->context, static_cast<Result>(fault.result));
    }
    s.changed.notify_all();
    return true;
  }
  return false;
}

[[noreturn]] void work_in_background() {
  State& s = state();
  for (std::unique_lock lock{s.mutex};;) {
    s.changed.wait(lock, [&] { return !s.pose.held && !s.busy.empty(); });
    const std::chrono::microseconds delay{50 + (s.random() % 400)};
    lock.unlock();
    std::this_thread::sleep_for(delay);
    lock.lock();
    for (int steps = 0; steps < 1000 && step(); ++steps) {
    }
  }
}

std::shared_ptr<Moment> record(CUstream_st& stream) {
  auto moment = std::make_shared<Moment>(Moment{.context = stream.context});
  submit(stream, {.run = [moment] {
           const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
           moment->passed = true;
           moment->nanoseconds = now.count() + state().skipped_time;
         }});
  return moment;
}

void await_moment(const std::shared_ptr<Moment>& moment) {
  await([moment] { return !moment || moment->passed || moment->context->failure != Result::success; });
}

CUevent_st& event_of(CUevent_st* handle, bool destroys = false) {
  CUevent_st& event = find(state().events, handle);
  require(event.context == &current(destroys), "the event is of another context");
  return event;
}

}  // namespace

CUstream_st& stream_of(CUstream_st* handle) {
  CUstream_st& stream = find(state().streams, handle);
  require(stream.context == &current(), "the stream is of another context");
  return stream;
}

void submit(CUstream_st& stream, Work work) {
  [[maybe_unused]] static const bool started = (std::thread{work_in_background}.detach(), true);
  stream.pending.push_back(std::move(work));
  if (stream.pending.size() == 1) {
    state().busy.push_back(stream.shared_from_this());
    state().changed.notify_all();
  }
}

void await(const std::function<bool()>& done) {
  State& s = state();
  const char* function = s.function;
  ++s.blocked;
  while (!done()) {
    if (!step()) {
      s.changed.wait(s.mutex);
    }
  }
  --s.blocked;
  s.function = function;
}

void await_device(const CUctx_st& context) {
  std::vector<std::shared_ptr<Moment>> ends;
  for (const auto& stream : state().busy) {
    if (stream->context == &context) {
      ends.push_back(record(*stream));
    }
  }
  std::ranges::for_each(ends, await_moment);
}

void lose(CUctx_st& context, Result result) {
  context.failure = result;
  // Whatever waits for this context's events fails with it.
  std::vector<CUctx_st*> waiting;
  std::erase_if(state().busy, [&](const std::shared_ptr<CUstream_st>& stream) {
    if (stream->context == &context) {
      stream->pending.clear();
    } else if (std::ranges::any_of(stream->pending, [&](const Work& work) {
                 return work.after && !work.after->passed && work.after->context == &context;
               })) {
      waiting.push_back(stream->context);
    }
    return stream->context == &context;
  });
  for (CUctx_st* other : waiting) {
    lose(*other, result);
  }
  state().changed.notify_all();
}

Result cuStreamCreate(CUstream_st** stream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == stream_non_blocking, "the stream would wait for the null stream, and hold it up");
    *stream = create(state().streams);
  });
}

Result cuStreamDestroy_v2(CUstream_st* stream) {
  return enter(__func__, [&] {
    require(find(state().streams, stream).context == &current(true), "the stream is of another context");
    state().streams.erase(stream);
  });
}

Result cuStreamGetCtx(CUstream_st* stream, CUctx_st** context) {
  return enter(__func__, [&] { *context = find(state().streams, stream).context; });
}

Result cuStreamSynchronize(CUstream_st* stream) {
  return enter(__func__, [&] {
    await_moment(record(stream_of(stream)));
    current();
  });
}

Result cuStreamWaitEvent(CUstream_st* stream, CUevent_st* event, unsigned flags) {
  return enter(__func__, [&] {
    const std::shared_ptr<Moment> moment = find(state().events, event).moment;
    require(flags == 0 && moment != nullptr, "the event was never recorded, so nothing would wait");
    if (!moment->passed && moment->context->failure != Result::success) {
      throw Refusal{moment->context->failure};
    }
    submit(stream_of(stream), {.run = [] {}, .after = moment});
  });
}

Result cuEventCreate(CUevent_st** event, unsigned flags) {
  return enter(__func__, [&] { (*event = create(state().events))->flags = flags; });
}

Result cuEventDestroy_v2(CUevent_st* event) {
  return enter(__func__, [&] { state().events.erase(&event_of(event, true)); });
}

Result cuEventRecord(CUevent_st* event, CUstream_st* stream) {
  return enter(__func__, [&] {
    CUevent_st& recorded = event_of(event);
    recorded.moment = record(stream_of(stream));
  });
}

Result cuEventQuery(CUevent_st* event) {
  return enter(__func__, [&] {
    for (auto steps = state().random() % 4; steps != 0 && step(); --steps) {
    }
    if (const auto& moment = event_of(event).moment; moment && !moment->passed) {
      throw Refusal{Result::not_ready};
    }
  });
}

Result cuEventSynchronize(CUevent_st* event) {
  return enter(__func__, [&] {
    await_moment(event_of(event).moment);
    current();
  });
}

Result cuEventElapsedTime(float* milliseconds, CUevent_st* from, CUevent_st* to) {
  return enter(__func__, [&] {
    for (const CUevent_st* event : {&event_of(from), &event_of(to)}) {
      require((event->flags & event_disable_timing) == 0 && event->moment && event->moment->passed,
              "an event is not timed, or has not finished");
    }
    *milliseconds = static_cast<float>(static_cast<double>(to->moment->nanoseconds - from->moment->nanoseconds) / 1e6);
  });
}

}  // namespace soft_cuda
