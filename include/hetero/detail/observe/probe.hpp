// How the library tells its tools what it does.
#pragma once

#include <cstddef>
#include <hetero/detail/observe/observer.hpp>
#include <span>
#include <string_view>
#include <utility>

namespace hetero::detail {

/// Stands for a list, a point, a layer's work, a counter or the host. It is empty unless the Manager has a tool, and
/// then each call does nothing. `Observer` says what the calls mean.
class Probe {
 public:
  Probe() = default;

  explicit operator bool() const noexcept { return static_cast<bool>(data_); }

  /// On the host's probe, while the Manager is being made. Tools are asked in the order in which they were added.
  void add(Ref<Observer> observer) noexcept {
    observer->observer = observer.get();
    (data_ ? data_->sibling : data_) = std::move(observer);
  }

  /// Null if the probe is empty, or of another Manager.
  ToolData* data_for(const Observer* observer) const noexcept {
    ToolData* data = data_.get();
    return data == nullptr || data->observer == observer          ? data
           : data->sibling && data->sibling->observer == observer ? data->sibling.get()
                                                                  : nullptr;
  }

  /// Whether the same tools know both, and so can order one after the other.
  bool shares_tools(const Probe& other) const noexcept { return data_ && other.data_for(data_->observer) != nullptr; }

  Probe open_list(ListState& list, std::size_t device, bool internal, const Call& call) const {
    return ask(&Observer::open_list, list, device, internal, call);
  }
  Probe append(const Command& command, const Edge& awaited) const noexcept {
    return ask(&Observer::append, command, awaited);
  }
  Probe post(std::span<const MemoryAccess> accesses, Agent agent, const Edge& first, const Edge& second,
             const Call& call) const {
    return ask(&Observer::post, accesses, agent, first, second, call);
  }
  Probe join(const Edge& later) const { return ask(&Observer::join, later); }
  Probe make_counter() const { return ask(&Observer::make_counter); }

  void label(std::string_view text) const { tell(&Observer::label, text); }
  void name_process(std::string_view name) const { tell(&Observer::name_process, name); }
  void begin() const noexcept { tell(&Observer::begin); }
  void end(bool failed) const noexcept { tell(&Observer::end, failed); }
  void ran(const Call& call, Clock::time_point start) const noexcept { tell(&Observer::ran, call, start); }
  void update(const Edge& author) const noexcept { tell(&Observer::update, author); }
  void access(std::span<const MemoryAccess> accesses, const Call& call) const {
    tell(&Observer::access, accesses, call);
  }
  void seen() const noexcept { tell(&Observer::see, false); }
  void request(std::size_t device, std::size_t bytes, const Call& call) const {
    tell(&Observer::request, device, bytes, call);
  }
  void memory(MemoryEvent event, Box block, const Call& call = {}) const noexcept {
    tell(&Observer::memory, event, block, call);
  }
  void close() const noexcept { tell(&Observer::close); }

  /// On the host's probe: the Manager has ended.
  void shut_down() const noexcept {
    for (ToolData* tool = data_.get(); tool != nullptr; tool = tool->sibling.get()) {
      tool->observer->shut_down();
    }
  }

  /// A wait has ended. The second tool hears first, as the first may throw a finding.
  void waited() const {
    if (data_) [[unlikely]] {
      Probe{data_->sibling}.tell(&Observer::see, true);
      data_->observer->unless_memory_is_short([&] { data_->observer->see(*data_, true); });
    }
  }

 private:
  explicit Probe(Ref<ToolData> data) noexcept : data_{std::move(data)} {}

  template <class Hook, class... Args>
  void tell(Hook hook, const Args&... args) const {
    for (ToolData* data = data_.get(); data != nullptr; data = data->sibling.get()) [[unlikely]] {
      data->observer->unless_memory_is_short([&] { (data->observer->*hook)(*data, args...); });
    }
  }

  template <class Hook, class... Args>
  Probe ask(Hook hook, Args&... args) const {
    Probe result;
    Ref<ToolData>* next = &result.data_;
    for (ToolData* data = data_.get(); data != nullptr; data = data->sibling.get()) [[unlikely]] {
      data->observer->unless_memory_is_short([&] { *next = (data->observer->*hook)(*data, args...); });
      if (!*next) {
        continue;
      }
      if ((*next)->observer == nullptr) {  // else it is shared already
        (*next)->observer = data->observer;
      }
      next = &(*next)->sibling;
    }
    return result;
  }

  Ref<ToolData> data_;
};

/// A point that work follows. No tool knows the point if it is another Manager's, or if its layer acts as the host.
struct Edge {
  Probe probe = {};
  bool reached = true;
};

/// Tells the tools that this thread has spent a scope on a list's command, or as the host on `call`.
class TimeSpent : Immovable {
 public:
  explicit TimeSpent(const Probe& probe, const Call& call = {}) noexcept
      : probe_{probe}, call_{call}, start_{probe ? Clock::now() : Clock::time_point{}} {}
  ~TimeSpent() { probe_.ran(call_, start_); }

 private:
  const Probe& probe_;
  Call call_;
  Clock::time_point start_;
};

}  // namespace hetero::detail
