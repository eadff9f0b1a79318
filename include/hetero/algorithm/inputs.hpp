// Inputs that take no memory, and sizes that live on the device. None of these keeps a buffer alive; an algorithm that
// is given one does.
#pragma once

#include <hetero/algorithm/detail/sequence.hpp>

namespace hetero {

/// The numbers from 0 to `count - 1`, as `Index`es. Throws `invalid_argument` if `count` is negative.
///
///     hetero::copy_if(list, primes, count, hetero::indices(n), is_prime);
[[nodiscard]] auto indices(std::integral auto count, detail::Site site = {}) {
  using namespace detail::algorithm;
  detail::Range<Index> range{count, site};
  return Sequence<Computed<Position>, 0>{{}, {range.size.x}, {}};
}

/// `f(inputs[i]...)`, computed when it is read. It is written as a call, and is a class only so as to learn its line.
///
///     hetero::reduce(list, dot, hetero::transformed(std::multiplies<>{}, x, y));
template <class F, detail::Input... Inputs>
  requires detail::FunctionOn<F, Inputs...>
struct transformed : detail::algorithm::Mapped<F, Inputs...> {  // NOLINT(readability-identifier-naming)
  /// Throws `size_mismatch` unless the inputs have one size.
  transformed(F f, Inputs&&... inputs, detail::Site site = {})
      : detail::algorithm::Mapped<F, Inputs...>{detail::algorithm::mapped(
            {"transformed", site}, f, detail::sequence_of<Inputs>(inputs, {"transformed", site})...)} {}
};

/// It takes the types of its arguments.
template <class F, class... Inputs>
transformed(F, Inputs&&...) -> transformed<F, Inputs...>;

/// The first `count[0]` elements of `input`, where `count` is one `std::uint64_t` on the device. An algorithm reads the
/// count when it starts, and fails late with `out_of_range` if it is above the size of `input`. The algorithm's other
/// operands have that whole size. Throws `size_mismatch` unless `count` has one element, and if `input` has another
/// count already.
///
///     hetero::copy_if(list, kept, count, values, wanted);
///     hetero::sort(list, hetero::first(kept, count));
template <detail::Input In, detail::CountMemory Count>
[[nodiscard]] auto first(In&& input, Count&& count, detail::Site site = {}) {
  const detail::Call call{"first", site};
  auto part = detail::sequence_of<In>(input, call);
  part.size.join({part.size.most, detail::algorithm::Column::of(detail::count_in<Count>(count, call))}, "the result",
                 call);
  return part;
}

}  // namespace hetero
