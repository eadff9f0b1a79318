// Two observers as one, for a backend that has its own and is also traced.
#pragma once

#include <array>
#include <cstddef>
#include <hetero/core/observer.hpp>
#include <span>
#include <utility>

namespace hetero::detail {

/// The first is asked first, so the second never hears of what that has refused.
class ObserverPair final : public Observer {
 public:
  ObserverPair(Ref<Observer> first, Ref<Observer> second) noexcept
      : sides_{{{std::move(first), 0}, {std::move(second), 1}}} {}

  Ref<Note> opened(std::size_t device, bool of_layer, const Call& call) override {
    return pair([&](const Side& side) { return side->opened(device, of_layer, call); });
  }
  void labelled(Note& list, std::string_view label) override { tell(&Observer::labelled, list, label); }
  Ref<Note> appended(Note& list, const Command& command, Edge awaited) noexcept override {
    return pair([&](const Side& side) { return side->appended(side.own(list), command, side.own(awaited)); });
  }
  void starting(Note& list) noexcept override { tell(&Observer::starting, list); }
  void finished(Note& list, bool failed) noexcept override { tell(&Observer::finished, list, failed); }
  void closed(Note& list) noexcept override { tell(&Observer::closed, list); }

  void worked(Note& list, Clock::time_point start) noexcept override { tell(&Observer::worked, list, start); }
  void worked_for(const Call& call, Clock::time_point start) noexcept override {
    tell(&Observer::worked_for, call, start);
  }

  Ref<Note> posted(std::span<const Touch> touches, Mover mover, const std::array<Edge, 2>& after,
                   const Call& call) override {
    return pair(
        [&](const Side& side) { return side->posted(touches, mover, {side.own(after[0]), side.own(after[1])}, call); });
  }
  void began(Note& work) noexcept override { tell(&Observer::began, work); }
  void ended(Note& work, bool failed) noexcept override { tell(&Observer::ended, work, failed); }
  Ref<Note> joined(Note& earlier, Note& later) override {
    return pair([&](const Side& side) { return side->joined(side.own(earlier), side.own(later)); });
  }
  void accessing(std::span<const Touch> touches, const Call& call) override {
    tell(&Observer::accessing, touches, call);
  }

  Ref<Note> relay() override {
    return pair([](const Side& side) { return side->relay(); });
  }
  void updated(Note& counter, Note* author) noexcept override { tell(&Observer::updated, counter, author); }
  void met(Note& condition, Note& counter) noexcept override { tell(&Observer::met, condition, counter); }

  void seen(Note& note) noexcept override { tell(&Observer::seen, note); }
  void waited(Note* note) override {
    for (const Side& side : {sides_[1], sides_[0]}) {  // the wait has happened, even if the first fails it
      side->waited(side.own(note));
    }
  }

  void allocating(std::size_t device, std::size_t bytes, const Call& call) override {
    tell(&Observer::allocating, device, bytes, call);
  }
  void allocated(const Allocation& block, const Call& call) noexcept override {
    tell(&Observer::allocated, block, call);
  }
  void freed(const Allocation& block) noexcept override { tell(&Observer::freed, block); }
  void lent(const void* memory) noexcept override { tell(&Observer::lent, memory); }
  void returned(const void* memory) noexcept override { tell(&Observer::returned, memory); }

  void close() noexcept override { tell(&Observer::close); }

 private:
  struct Notes final : Note {
    std::array<Ref<Note>, 2> of_side;
  };

  struct Side {
    Observer* operator->() const noexcept { return observer.get(); }

    Note& own(Note& note) const noexcept { return *static_cast<Notes&>(note).of_side[index]; }
    Note* own(Note* note) const noexcept { return note != nullptr ? &own(*note) : nullptr; }
    Edge own(Edge edge) const noexcept { return {own(edge.note), edge.reached}; }

    template <class Other>
    const Other& own(const Other& other) const noexcept {
      return other;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the same expression
    }

    Ref<Observer> observer;
    std::size_t index;
  };

  template <class Hook, class... Args>
  void tell(Hook Observer::* hook, Args&... args) {
    for (const Side& side : sides_) {
      (*side.observer.*hook)(side.own(args)...);
    }
  }

  template <std::invocable<const Side&> Make>
  Ref<Note> pair(Make make) {
    auto notes = make_ref<Notes>();
    notes->of_side = {make(sides_[0]), make(sides_[1])};
    return notes;
  }

  const std::array<Side, 2> sides_;
};

}  // namespace hetero::detail
