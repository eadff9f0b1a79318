// The observer that draws the timeline. It keeps only what is still pending, and streams the rest to a file.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <hetero/detail/backend/launch.hpp>
#include <hetero/detail/base/json.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/detail/observe/trace_file.hpp>
#include <hetero/detail/os/thread.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace hetero::detail {

class Tracer final : public Observer {
 public:
  Tracer(const std::string& path, const Call& call) : file_{std::in_place, path, call} {}

  Ref<ToolData> open_list(ToolData& /*host*/, ListState& /*list*/, std::size_t device, bool internal,
                          const Call& call) override {
    auto list = make_ref<List>();
    list->is_list = true;
    const std::lock_guard lock{mutex_};
    list->track = first_list_track + lists_;
    name_track(list->track, concat("device ", device, internal ? " transfers " : " list ", lists_++, " (",
                                   call.site.file_name(), ":", call.site.line(), ")"));
    return list;
  }

  void label(ToolData& list, std::string_view label) override {
    auto text = label.empty() ? nullptr : std::make_shared<const std::string>(json_string(label));
    const std::lock_guard lock{mutex_};
    as<List>(list).label = std::move(text);
  }

  void name_process(ToolData& /*host*/, std::string_view name) override {
    const std::lock_guard lock{mutex_};
    write_event("M", 0, R"("name":"process_name","args":{"name":)", json_string(name), "}");
  }

  Ref<ToolData> append(ToolData& list, const Command& command, const Edge& awaited) override {
    auto entry = make_ref<Entry>();
    entry->what = describe(command);
    entry->causes[0] = source_of(awaited);
    const std::lock_guard lock{mutex_};
    entry->what.label = as<List>(list).label;
    return as<List>(list).pending.emplace_back(std::move(entry));
  }

  void begin(ToolData& subject) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      draw_here(as<Entry>(subject), false);
      return;
    }
    List& list = as<List>(subject);
    const Ref<Entry>& entry = list.pending[list.started++];
    entry->moment = {list.track, std::max(now(), list.free_from)};
    list.previous = std::exchange(list.current, entry);
  }

  void end(ToolData& subject, bool failed) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      failed ? draw_here(as<Entry>(subject), true) : void();
      return;
    }
    List& list = as<List>(subject);
    const Ref<Entry> entry = std::move(list.pending.front());
    list.pending.pop_front();
    --list.started;
    // A device is given commands ahead of time, and starts each when the one before has ended.
    entry->moment.time = std::max(entry->moment.time, list.free_from);
    list.free_from = draw(*entry, failed);
  }

  void ran(ToolData& subject, const Call& call, Clock::time_point start) override {
    const std::lock_guard lock{mutex_};
    if (!subject.is_list) {
      slice({.call = call}, {this_thread(), nanoseconds(start)}, false);
      return;
    }
    const List& list = as<List>(subject);
    // Another thread may have ended the command meanwhile, and started the next.
    const bool overtaken = list.previous && list.current->moment.time > nanoseconds(start) + 1;
    slice((overtaken ? list.previous : list.current)->what, {this_thread(), nanoseconds(start)}, false);
  }

  Ref<ToolData> post(ToolData& /*host*/, std::span<const MemoryAccess> accesses, Agent /*agent*/, const Edge& first,
                     const Edge& second, const Call& call) override {
    auto entry = make_ref<Entry>();
    entry->what = describe(accesses, call);
    entry->causes = {source_of(first), source_of(second)};
    return entry;
  }

  Ref<ToolData> join(ToolData& /*earlier*/, const Edge& later) override { return source_of(later); }

  void access(ToolData& /*host*/, std::span<const MemoryAccess> accesses, const Call& call) override {
    const std::lock_guard lock{mutex_};
    slice(describe(accesses, call), {this_thread(), now()}, false);
  }

  Ref<ToolData> make_counter(ToolData& /*host*/) override { return make_ref<Source>(); }

  void update(ToolData& counter, const Edge& author) override {
    const Ref<ToolData> source = source_of(author);
    const std::lock_guard lock{mutex_};
    as<Source>(counter).moment = source ? as<Source>(*source).origin() : Moment{};
  }

  /// So that a program which never destroys its Manager still leaves all that it waited for.
  void see(ToolData& /*subject*/, bool ends_wait) override {
    const std::lock_guard lock{mutex_};
    if (ends_wait && file_) {
      file_->flush();
    }
  }

  void shut_down() noexcept override {
    const std::lock_guard lock{mutex_};
    file_.reset();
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

  struct Description {
    Call call{};
    const char* unit = nullptr;
    std::size_t size = 0;
    std::shared_ptr<const std::string> label = {};  // as JSON
    std::string kernel = {};                        // the same
  };

  /// Where an arrow starts.
  struct Source : ToolData {
    virtual Moment origin() const noexcept { return moment; }
    Moment moment;
  };

  struct Entry final : Source {
    Description what;
    std::array<Ref<ToolData>, 2> causes;
  };

  struct List final : Source {
    Moment origin() const noexcept override { return current->moment; }

    std::int64_t track = 0;
    std::int64_t free_from = 0;
    std::shared_ptr<const std::string> label;
    std::deque<Ref<Entry>> pending;
    std::size_t started = 0;
    Ref<Entry> current;
    Ref<Entry> previous;
  };

  template <std::derived_from<ToolData> Kind>
  static Kind& as(ToolData& subject) noexcept {
    return static_cast<Kind&>(subject);
  }

  Ref<ToolData> source_of(const Edge& edge) const noexcept { return Ref{edge.probe.data_for(this)}; }

  static std::int64_t nanoseconds(Clock::time_point time) noexcept {
    return std::chrono::nanoseconds{time.time_since_epoch()}.count();
  }

  static std::int64_t now() noexcept { return nanoseconds(Clock::now()); }

  static std::string microseconds(std::int64_t time) {
    return concat(time / 1000, ".", std::to_string(1000 + time % 1000).substr(1));
  }

  static Description describe(const Command& command) {
    switch (command.kind) {
      case Command::Kind::copy:
        return {command.call(), "bytes", command.as<CopyCommand>().shape.to.bytes()};
      case Command::Kind::fill:
        return {command.call(), "bytes", command.as<FillCommand>().bytes};
      case Command::Kind::launch: {
        const auto& launch = command.as<LaunchCommand>();
        return {command.call(), "items", launch.items(), nullptr,
                launch.kernel_name() != nullptr ? json_string(launch.kernel_name()) : ""};
      }
      default:
        return {command.call()};
    }
  }

  static Description describe(std::span<const MemoryAccess> accesses, const Call& call) noexcept {
    Description what{call, "bytes"};
    for (const MemoryAccess& access : accesses) {
      what.size += access.writes ? access.bytes() : 0;
    }
    return what;
  }

  template <MessagePart... Parts>
  void write_event(const char* phase, std::int64_t track, const Parts&... fields) {
    if (file_) {
      file_->add(concat(R"({"ph":")", phase, R"(","pid":)", process_, R"(,"tid":)", track, ",", fields..., "}"));
    }
  }

  void name_track(std::int64_t track, std::string_view name) {
    write_event("M", track, R"("name":"thread_name","args":{"name":)", json_string(name), "}");
  }

  std::int64_t this_thread() {
    const std::int64_t track = this_thread_number();
    if (threads_.insert(track).second) {
      name_track(track, this_thread_name());
    }
    return track;
  }

  /// From `start` until now, and long enough to hold the ends of arrows. Returns its end.
  std::int64_t slice(const Description& what, Moment start, bool failed) {
    const std::int64_t end = std::max(now(), start.time + 2);
    const std::string command = json_string(what.call.name);
    write_event("X", start.track, R"("cat":"hetero","name":)",
                what.label             ? *what.label
                : !what.kernel.empty() ? what.kernel
                                       : command,
                R"(,"ts":)", microseconds(start.time), R"(,"dur":)", microseconds(end - start.time),
                R"(,"args":{"command":)", command, R"(,"site":)",
                json_string(concat(what.call.site.file_name(), ":", what.call.site.line())),
                what.unit != nullptr ? concat(",\"", what.unit, "\":", what.size) : "",
                what.kernel.empty() ? "" : R"(,"kernel":)", what.kernel, failed ? R"(,"failed":true})" : "}");
    return end;
  }

  /// Draws it with the arrows that lead to it, and lets go of their sources. Returns its end.
  std::int64_t draw(Entry& entry, bool failed) {
    const std::int64_t end = slice(entry.what, entry.moment, failed);
    for (const Ref<ToolData>& cause : std::exchange(entry.causes, {})) {
      if (const Moment from = cause ? as<Source>(*cause).moment : Moment{}; from.track != 0) {
        const std::string arrow = concat(R"("cat":"event","name":"event","id":)", ++arrows_, R"(,"ts":)");
        write_event("s", from.track, arrow, microseconds(from.time));
        write_event("f", entry.moment.track, R"("bp":"e",)", arrow, microseconds(end - 1));
      }
    }
    return end;
  }

  void draw_here(Entry& entry, bool failed) {
    entry.moment = {this_thread(), now()};
    draw(entry, failed);
  }

  const std::int64_t process_ = process_number();
  std::mutex mutex_;
  std::optional<TraceFile> file_;
  std::unordered_set<std::int64_t> threads_;
  std::int64_t lists_ = 0;
  std::uint64_t arrows_ = 0;
};

}  // namespace hetero::detail
