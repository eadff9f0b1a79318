// Algorithms that keep some elements, in order. In each, `count` is one `std::uint64_t`, and `out` has room for all of
// `in`. <hetero/algorithm.hpp> says what all algorithms share.
#pragma once

#include <hetero/algorithm/detail/scans.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

/// `flags` is one more input, for `Flagged`, or else nothing.
template <class List, class Out, class Count, class In, class Keep, class... Flags>
void keep_some(List& list, Out&& out, Count&& count, In&& in, const Keep& keep, bool rest_too, const char* name,
               Site site, Flags&&... flags) {
  Launcher launcher{list, name, site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto kept = launcher.take_count("count", std::forward<Count>(count));
  const auto from = launcher.read("in", std::forward<In>(in));
  const auto append = [&](const auto&... more) {
    const Size size = launcher.size_of(from, more...);
    require_room(to, size.most, launcher.call);
    require_apart(launcher.call, to, kept, from, more...);
    require_apart(launcher.call, kept, from, more...);
    if (rest_too) {
      launcher.begin_batch();
    }
    algorithm::select(launcher, size, to, kept, from, keep, more.memory[0]...);
    if (rest_too) {
      algorithm::select(launcher, size, to, kept, from, keep, {}, true);
    }
  };
  append(launcher.read("flags", std::forward<Flags>(flags))...);
  launcher.commit();
}

}  // namespace
}  // namespace hetero::detail::algorithm

#pragma GCC visibility push(hidden)
namespace hetero {

/// Copies the elements of `in` that pass `predicate` to the start of `out`, and writes how many to `count`. The rest of
/// `out` stays as it was.
///
/// Throws `size_mismatch` if `out` has no room for all of `in`, or `count` is not one `std::uint64_t`. Throws `overlap`
/// if a result shares a byte with another operand.
///
///     hetero::copy_if(list, alive, count, particles, [](const Particle& p) { return p.energy > 0; });
template <detail::TakesCommands List, detail::Input In, detail::RoomFor<In> Out, detail::WritableCount Count,
          detail::PredicateOn<In> Predicate>
void copy_if(List& list, Out&& out, Count&& count, In&& in, Predicate predicate, detail::Site site = {}) {
  detail::algorithm::keep_some(list, std::forward<Out>(out), std::forward<Count>(count), std::forward<In>(in),
                               detail::algorithm::Passes<Predicate>{predicate}, false, "copy_if", site);
}

/// Copies the elements of `in` whose byte in `flags` is not 0 to the start of `out`, and writes how many to `count`.
///
/// Throws `size_mismatch` if `out` has no room for all of `in`, or `count` is not one `std::uint64_t`. Throws `overlap`
/// if a result shares a byte with another operand.
///
///     hetero::compact(list, kept, count, values, flags);
template <detail::TakesCommands List, detail::Input In, detail::RoomFor<In> Out, detail::WritableCount Count,
          detail::Input Flags>
  requires(detail::SequenceOf<Flags>::is_stored && sizeof(detail::ValueIn<Flags>) == 1)
void compact(List& list, Out&& out, Count&& count, In&& in, Flags&& flags, detail::Site site = {}) {
  detail::algorithm::keep_some(list, std::forward<Out>(out), std::forward<Count>(count), std::forward<In>(in),
                               detail::algorithm::Flagged{}, false, "compact", site, std::forward<Flags>(flags));
}

/// Copies the elements of `in` that pass `predicate` to `out`, and then the others, each in their order. Writes how
/// many passed to `count`.
///
/// Throws `size_mismatch` if `out` has no room for all of `in`, or `count` is not one `std::uint64_t`. Throws `overlap`
/// if a result shares a byte with another operand.
///
///     hetero::partition(list, split, below, values, [pivot](float x) { return x < pivot; });
template <detail::TakesCommands List, detail::Input In, detail::RoomFor<In> Out, detail::WritableCount Count,
          detail::PredicateOn<In> Predicate>
void partition(List& list, Out&& out, Count&& count, In&& in, Predicate predicate, detail::Site site = {}) {
  detail::algorithm::keep_some(list, std::forward<Out>(out), std::forward<Count>(count), std::forward<In>(in),
                               detail::algorithm::Passes<Predicate>{predicate}, true, "partition", site);
}

/// Copies the first of each run of equal elements of `in` to the start of `out`, and writes how many to `count`.
///
/// Throws `size_mismatch` if `out` has no room for all of `in`, or `count` is not one `std::uint64_t`. Throws `overlap`
/// if a result shares a byte with another operand.
///
///     hetero::sort(list, visitors);
///     hetero::unique(list, distinct, count, visitors);
template <detail::TakesCommands List, detail::Input In, detail::RoomFor<In> Out, detail::WritableCount Count>
  requires detail::PredicateOn<detail::algorithm::Equal, In, In>
void unique(List& list, Out&& out, Count&& count, In&& in, detail::Site site = {}) {
  detail::algorithm::keep_some(list, std::forward<Out>(out), std::forward<Count>(count), std::forward<In>(in),
                               detail::algorithm::StartsRun{}, false, "unique", site);
}

}  // namespace hetero
#pragma GCC visibility pop
