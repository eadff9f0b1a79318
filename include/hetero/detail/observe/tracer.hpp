// The observer that draws the timeline. It keeps only what is still pending, and streams the rest to a file.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/detail/backend/launch.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/detail/os/trace_file.hpp>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>

namespace hetero::detail {

class Tracer final : public Observer {
 public:
  Tracer(const std::string& path, const Call& call) : file_{path, call} {}

  Ref<ToolData> open_list(ToolData& /*host*/, ListState& /*list*/, std::size_t device, bool internal,
                          const Call& call) override {
    auto list = make_ref<List>();
    list->is_list = true;
    const std::lock_guard lock{mutex_};
    list->start.track = first_list_track + lists_;
    add_name("thread_name", list->start.track,
             concat("device ", device, internal ? " transfers " : " list ", lists_++, " (", site_of(call), ")"));
    return list;
  }

  void label(ToolData& list, std::string_view label) override { static_cast<List&>(list).label = label; }

  void name_process(ToolData& /*host*/, std::string_view name) override {
    const std::lock_guard lock{mutex_};
    add_name("process_name", 0, name);
  }

  Ref<ToolData> append(ToolData& subject, const Command& command, const Edge& awaited) override {
    List& list = static_cast<List&>(subject);
    auto slice = make_ref<Slice>();
    slice->fields = describe(command, list.label);
    slice->causes[0] = slice_of(awaited);
    const std::lock_guard lock{mutex_};
    return list.waiting.emplace_back(slice);
  }

  Ref<ToolData> post(ToolData& /*host*/, std::span<const MemoryAccess> accesses, Agent /*agent*/, const Edge& first,
                     const Edge& second, const Call& call) override {
    auto slice = make_ref<Slice>();
    slice->fields = describe(accesses, call);
    slice->causes = {slice_of(first), slice_of(second)};
    return slice;
  }

  Ref<ToolData> join(ToolData& /*earlier*/, const Edge& later) override { return slice_of(later); }
  Ref<ToolData> make_counter(ToolData& /*host*/) override { return make_ref<Slice>(); }

  void begin(ToolData& subject) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      draw(static_cast<Slice&>(subject), here(), false);
      return;
    }
    List& list = static_cast<List&>(subject);
    list.started.splice(list.started.end(), list.waiting, list.waiting.begin());
    list.previous = std::exchange(list.current, list.started.back());
    list.start.time = std::max(now(), list.free_from);
    list.current->start = list.start;
  }

  void end(ToolData& subject, bool failed) override {
    const std::lock_guard lock{mutex_};
    if (subject.is_list) {
      List& list = static_cast<List&>(subject);
      Slice& slice = *list.started.front();
      // A device is given commands ahead of time, and starts each when the one before has ended.
      list.free_from = draw(slice, {slice.start.track, std::max(slice.start.time, list.free_from)}, failed);
      list.started.pop_front();
    } else if (failed) {
      draw(static_cast<Slice&>(subject), here(), true);
    }
  }

  void ran(ToolData& subject, const Call& call, Clock::time_point since) override {
    const std::lock_guard lock{mutex_};
    const Moment start{here().track, nanoseconds(since)};
    if (!subject.is_list) {
      add_slice(describe(call, call.name, ""), start, false);
      return;
    }
    const List& list = static_cast<List&>(subject);
    // Another thread may have ended the command meanwhile, and started the next.
    const bool overtaken = list.previous && list.current->start.time > start.time + 1;
    add_slice((overtaken ? list.previous : list.current)->fields, start, false);
  }

  void access(ToolData& /*host*/, std::span<const MemoryAccess> accesses, const Call& call) override {
    const std::lock_guard lock{mutex_};
    add_slice(describe(accesses, call), here(), false);
  }

  void update(ToolData& counter, const Edge& author) override {
    const Ref<Slice> source = slice_of(author);
    const std::lock_guard lock{mutex_};
    static_cast<Slice&>(counter).start = source ? source->start : Moment{};
  }

  /// So that a program which never destroys its Manager still leaves all that it waited for.
  void see(ToolData& /*subject*/, bool ends_wait) override {
    if (ends_wait) {
      const std::lock_guard lock{mutex_};
      file_.flush();
    }
  }

  void shut_down() noexcept override {
    const std::lock_guard lock{mutex_};
    file_.close();
  }

  void give_up() noexcept override {
    shut_down();
    std::fputs("hetero: the trace ends here, as memory is short\n", stderr);
  }

 private:
  static constexpr std::int64_t first_list_track = 5'000'000;  // above every thread's number

  /// A moment, in nanoseconds, on a track. Track 0 is none.
  struct Moment {
    std::int64_t track = 0;
    std::int64_t time = 0;
  };

  /// A command or a layer's work. A list or a counter has only `start`: that of its latest command, or update.
  struct Slice : ToolData {
    /// Arrows start here too.
    Moment start;
    /// From `describe`.
    std::string fields;
    std::array<Ref<Slice>, 2> causes;
  };

  struct List final : Slice {
    /// Only the thread that appends touches it.
    std::string label;
    std::int64_t free_from = 0;
    std::list<Ref<Slice>> waiting;
    std::list<Ref<Slice>> started;
    /// The last two commands to have started.
    Ref<Slice> current;
    Ref<Slice> previous;
  };

  Ref<Slice> slice_of(const Edge& edge) const noexcept { return Ref{static_cast<Slice*>(edge.probe.data_for(this))}; }

  static std::int64_t nanoseconds(Clock::time_point time) noexcept {
    return time.time_since_epoch() / std::chrono::nanoseconds{1};
  }
  static std::int64_t now() noexcept { return nanoseconds(Clock::now()); }

  static std::string microseconds(std::int64_t time) {
    return concat(time / 1000, ".", time / 100 % 10, time / 10 % 10, time % 10);
  }

  static std::string site_of(const Call& call) { return concat(call.site.file_name(), ":", call.site.line()); }

  /// A slice's JSON fields, but for its times. The object of its arguments, which ends with `more`, is left open.
  static std::string describe(const Call& call, std::string_view name, std::string_view more) {
    return concat(R"("cat":"hetero","name":)", json_string(name), R"(,"args":{"command":)", json_string(call.name),
                  R"(,"site":)", json_string(site_of(call)), more);
  }

  static std::string describe(const Command& command, std::string_view label) {
    const char* name = command.call().name;
    std::string more;
    if (command.kind == Command::Kind::copy) {
      more = concat(R"(,"bytes":)", command.as<CopyCommand>().shape.to.bytes());
    } else if (command.kind == Command::Kind::fill) {
      more = concat(R"(,"bytes":)", command.as<FillCommand>().bytes);
    } else if (command.kind == Command::Kind::launch) {
      more = concat(R"(,"items":)", command.as<LaunchCommand>().items());
      if (const char* kernel = command.as<LaunchCommand>().kernel_name()) {
        more += concat(R"(,"kernel":)", json_string(kernel));
        name = kernel;
      }
    }
    return describe(command.call(), label.empty() ? name : label, more);
  }

  static std::string describe(std::span<const MemoryAccess> accesses, const Call& call) {
    std::size_t written = 0;
    for (const MemoryAccess& access : accesses) {
      written += access.writes ? access.bytes() : 0;
    }
    return describe(call, call.name, concat(R"(,"bytes":)", written));
  }

  /// `what` is `thread_name` or `process_name`.
  void add_name(const char* what, std::int64_t track, std::string_view name) {
    file_.add("M", track, concat(R"("name":")", what, R"(","args":{"name":)", json_string(name), "}"));
  }

  /// Now, on this thread's track.
  Moment here() {
    const std::int64_t track = this_thread_number();
    if (threads_.insert(track).second) {
      add_name("thread_name", track, this_thread_name());
    }
    return {track, now()};
  }

  /// From `start` until now, and long enough to hold the ends of arrows. Returns its end.
  std::int64_t add_slice(std::string_view fields, Moment start, bool failed) {
    const std::int64_t end = std::max(now(), start.time + 2);
    file_.add("X", start.track,
              concat(fields, failed ? R"(,"failed":true)" : "", R"(},"ts":)", microseconds(start.time), R"(,"dur":)",
                     microseconds(end - start.time)));
    return end;
  }

  /// Adds `slice` with the arrows that lead to it, and lets go of their sources. Returns its end.
  std::int64_t draw(Slice& slice, Moment start, bool failed) {
    slice.start = start;
    const std::int64_t end = add_slice(slice.fields, start, failed);
    for (const Ref<Slice>& cause : std::exchange(slice.causes, {})) {
      if (cause && cause->start.track != 0) {
        const std::string arrow = concat(R"("cat":"event","name":"event","id":)", ++arrows_, R"(,"ts":)");
        file_.add("s", cause->start.track, concat(arrow, microseconds(cause->start.time)));
        file_.add("f", start.track, concat(R"("bp":"e",)", arrow, microseconds(end - 1)));
      }
    }
    return end;
  }

  std::mutex mutex_;
  TraceFile file_;
  std::unordered_set<std::int64_t> threads_;
  std::int64_t lists_ = 0;
  std::uint64_t arrows_ = 0;
};

}  // namespace hetero::detail
