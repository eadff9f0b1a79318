// The observer that draws the timeline. It keeps only what is still pending, and streams the rest to a file.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <hetero/base/json.hpp>
#include <hetero/core/command.hpp>
#include <hetero/core/observer.hpp>
#include <hetero/core/trace_file.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

namespace hetero::detail {

class Tracer final : public Observer {
 public:
  Tracer(const std::string& path, const Call& call) : file_{std::in_place, path, call} {}

  Ref<Note> opened(std::size_t device, bool of_layer, const Call& call) override {
    auto list = make_ref<List>();
    const std::lock_guard lock{mutex_};
    list->track = first_list_track + lists_;
    name_track(list->track, concat("device ", device, of_layer ? " transfers " : " list ", lists_++, " (",
                                   call.site.file_name(), ":", call.site.line(), ")"));
    return list;
  }

  void labelled(Note& list, std::string_view label) override {
    auto text = label.empty() ? nullptr : std::make_shared<const std::string>(json_string(label));
    const std::lock_guard lock{mutex_};
    as<List>(list).label = std::move(text);
  }

  Ref<Note> appended(Note& list, const Command& command, Edge awaited) noexcept override {
    auto entry = make_ref<Entry>();
    entry->what = describe(command);
    entry->causes[0] = Ref{awaited.note};
    const std::lock_guard lock{mutex_};
    entry->what.label = as<List>(list).label;
    return as<List>(list).pending.emplace_back(std::move(entry));
  }

  void starting(Note& note) noexcept override {
    const std::lock_guard lock{mutex_};
    List& list = as<List>(note);
    const Ref<Entry>& entry = list.pending[list.started++];
    entry->spot = {list.track, std::max(now(), list.free_from)};
    list.previous = std::exchange(list.current, entry);
  }

  void finished(Note& note, bool failed) noexcept override {
    const std::lock_guard lock{mutex_};
    List& list = as<List>(note);
    const Ref<Entry> entry = std::move(list.pending.front());
    list.pending.pop_front();
    --list.started;
    // A device is given commands ahead of time, and starts each when the one before has ended.
    entry->spot.time = std::max(entry->spot.time, list.free_from);
    list.free_from = draw(*entry, failed);
  }

  void worked(Note& note, Clock::time_point start) noexcept override {
    const std::lock_guard lock{mutex_};
    const List& list = as<List>(note);
    // Another thread may have ended the command meanwhile, and started the next.
    const bool overtaken = list.previous && list.current->spot.time > nanoseconds(start) + 1;
    slice((overtaken ? list.previous : list.current)->what, {this_thread(), nanoseconds(start)}, false);
  }

  void worked_for(const Call& call, Clock::time_point start) noexcept override {
    const std::lock_guard lock{mutex_};
    slice({.call = call}, {this_thread(), nanoseconds(start)}, false);
  }

  Ref<Note> posted(std::span<const Touch> touches, Mover /*mover*/, const std::array<Edge, 2>& after,
                   const Call& call) override {
    auto entry = make_ref<Entry>();
    entry->what = describe(touches, call);
    entry->causes = {Ref{after[0].note}, Ref{after[1].note}};
    return entry;
  }

  void began(Note& work) noexcept override { draw_here(as<Entry>(work), false); }

  void ended(Note& work, bool failed) noexcept override {
    if (failed) {
      draw_here(as<Entry>(work), true);
    }
  }

  Ref<Note> joined(Note& /*earlier*/, Note& later) override { return Ref{&later}; }

  void accessing(std::span<const Touch> touches, const Call& call) override {
    const std::lock_guard lock{mutex_};
    slice(describe(touches, call), {this_thread(), now()}, false);
  }

  Ref<Note> relay() override { return make_ref<Source>(); }

  void updated(Note& counter, Note* author) noexcept override {
    const std::lock_guard lock{mutex_};
    as<Source>(counter).spot = author != nullptr ? as<Source>(*author).origin() : Spot{};
  }

  void met(Note& condition, Note& counter) noexcept override {
    const std::lock_guard lock{mutex_};
    as<Source>(condition).spot = as<Source>(counter).spot;
  }

  /// So that a program which never destroys its Manager still leaves all that it waited for.
  void waited(Note* /*note*/) override {
    const std::lock_guard lock{mutex_};
    if (file_) {
      file_->flush();
    }
  }

  void close() noexcept override {
    const std::lock_guard lock{mutex_};
    file_.reset();
  }

 private:
  static constexpr std::int64_t first_list_track = 5'000'000;  // above every thread's number

  /// A moment, in nanoseconds, on a track. Track 0 is none.
  struct Spot {
    std::int64_t track = 0;
    std::int64_t time = 0;
  };

  struct Description {
    Call call{};
    const char* unit = nullptr;
    std::size_t size = 0;
    std::shared_ptr<const std::string> label = {};  // as JSON
  };

  /// Where an arrow starts.
  struct Source : Note {
    virtual Spot origin() const noexcept { return spot; }
    Spot spot;
  };

  struct Entry final : Source {
    Description what;
    std::array<Ref<Note>, 2> causes;
  };

  struct List final : Source {
    Spot origin() const noexcept override { return current->spot; }

    std::int64_t track = 0;
    std::int64_t free_from = 0;
    std::shared_ptr<const std::string> label;
    std::deque<Ref<Entry>> pending;
    std::size_t started = 0;
    Ref<Entry> current;
    Ref<Entry> previous;
  };

  template <std::derived_from<Note> Kind>
  static Kind& as(Note& note) noexcept {
    return static_cast<Kind&>(note);
  }

  static std::int64_t nanoseconds(Clock::time_point time) noexcept {
    return std::chrono::nanoseconds{time.time_since_epoch()}.count();
  }

  static std::int64_t now() noexcept { return nanoseconds(Clock::now()); }

  static std::string microseconds(std::int64_t time) {
    return concat(time / 1000, ".", std::to_string(1000 + time % 1000).substr(1));
  }

  static Description describe(const Command& command) noexcept {
    switch (command.kind) {
      case Command::Kind::copy:
        return {command.call(), "bytes", command.as<CopyCommand>().shape.bytes()};
      case Command::Kind::fill:
        return {command.call(), "bytes", command.as<FillCommand>().bytes};
      case Command::Kind::launch:
        return {command.call(), "items", command.items()};
      default:
        return {command.call()};
    }
  }

  static Description describe(std::span<const Touch> touches, const Call& call) noexcept {
    Description what{call, "bytes"};
    for (const Touch& touch : touches) {
      what.size += touch.writes ? touch.bytes() : 0;
    }
    return what;
  }

  template <MessagePart... Parts>
  void emit(const char* phase, std::int64_t track, const Parts&... fields) {
    if (file_) {
      file_->add(concat(R"({"ph":")", phase, R"(","pid":)", process_, R"(,"tid":)", track, ",", fields..., "}"));
    }
  }

  void name_track(std::int64_t track, std::string_view name) {
    emit("M", track, R"("name":"thread_name","args":{"name":)", json_string(name), "}");
  }

  std::int64_t this_thread() {
    const std::int64_t track = gettid();
    if (threads_.insert(track).second) {
      std::array<char, 16> name{};
      pthread_getname_np(pthread_self(), name.data(), name.size());
      name_track(track, name.data());
    }
    return track;
  }

  /// From `start` until now, and long enough to hold the ends of arrows. Returns its end.
  std::int64_t slice(const Description& what, Spot start, bool failed) {
    const std::int64_t end = std::max(now(), start.time + 2);
    const std::string command = json_string(what.call.name);
    emit("X", start.track, R"("cat":"hetero","name":)", what.label ? *what.label : command, R"(,"ts":)",
         microseconds(start.time), R"(,"dur":)", microseconds(end - start.time), R"(,"args":{"command":)", command,
         R"(,"site":)", json_string(concat(what.call.site.file_name(), ":", what.call.site.line())),
         what.unit != nullptr ? concat(",\"", what.unit, "\":", what.size) : "", failed ? R"(,"failed":true})" : "}");
    return end;
  }

  /// Draws it with the arrows that lead to it, and lets go of their sources. Returns its end.
  std::int64_t draw(Entry& entry, bool failed) {
    const std::int64_t end = slice(entry.what, entry.spot, failed);
    for (const Ref<Note>& cause : std::exchange(entry.causes, {})) {
      if (const Spot from = cause ? as<Source>(*cause).spot : Spot{}; from.track != 0) {
        const std::string arrow = concat(R"("cat":"event","name":"event","id":)", ++arrows_, R"(,"ts":)");
        emit("s", from.track, arrow, microseconds(from.time));
        emit("f", entry.spot.track, R"("bp":"e",)", arrow, microseconds(end - 1));
      }
    }
    return end;
  }

  void draw_here(Entry& entry, bool failed) {
    const std::lock_guard lock{mutex_};
    entry.spot = {this_thread(), now()};
    draw(entry, failed);
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::optional<TraceFile> file_;
  std::unordered_set<std::int64_t> threads_;
  std::int64_t lists_ = 0;
  std::uint64_t arrows_ = 0;
};

}  // namespace hetero::detail
