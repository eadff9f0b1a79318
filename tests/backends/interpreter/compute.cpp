#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "module.hpp"

namespace soft_gpu {
namespace {

__extension__ using Wide = __int128;

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, Bits>;

template <class Real>
Real real(Bits bits) {
  return std::bit_cast<Real>(static_cast<BitsOf<Real>>(bits));
}

template <class Real>
Bits bits_of(Real value) {
  return std::bit_cast<BitsOf<Real>>(value);
}

Wide number(Type type, Bits value) {
  return type.kind == 's' ? Wide{static_cast<std::int64_t>(as(type, value))} : Wide{as(type, value)};
}

template <class Number>
Bits compare(const Instruction& instruction, Number a, Number b) {
  return (instruction.outcomes & (a < b ? 1U : a == b ? 2U : a > b ? 4U : 8U)) != 0 ? 1 : 0;
}

[[noreturn]] void illegal() { throw Fault{715, "an instruction does not take its type"}; }

template <class Real>
Bits compute_real(const Instruction& instruction, Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::add:
      return bits_of(a + b);
    case Op::sub:
      return bits_of(a - b);
    case Op::mul:
      return bits_of(a * b);
    case Op::div:
      return bits_of(a / b);
    case Op::fma:
      return bits_of(std::fma(a, b, c));
    case Op::rcp:
      return bits_of(1 / a);
    case Op::sqrt:
      return bits_of(std::sqrt(a));
    case Op::abs:
      return bits_of(std::abs(a));
    case Op::neg:
      return bits_of(-a);
    case Op::min:
      return bits_of(std::fmin(a, b));
    case Op::max:
      return bits_of(std::fmax(a, b));
    case Op::copysign:
      return bits_of(std::copysign(b, a));
    case Op::setp:
      return compare(instruction, a, b);
    default:
      illegal();
  }
}

Bits convert(const Instruction& instruction, Bits source) {
  const Type to = instruction.type;
  const Type from = instruction.from;
  if (from.kind != 'f') {
    const Wide value = number(from, source);
    return to.kind != 'f'  ? as(to, static_cast<Bits>(value))
           : to.bits == 32 ? bits_of(static_cast<float>(value))
                           : bits_of(static_cast<double>(value));
  }
  double value = from.bits == 32 ? static_cast<double>(real<float>(source)) : real<double>(source);
  if (const char way = instruction.rounding; way != 0) {
    value = way == 'n'   ? std::nearbyint(value)
            : way == 'z' ? std::trunc(value)
            : way == 'a' ? std::round(value)
            : way == 'm' ? std::floor(value)
                         : std::ceil(value);
  }
  if (to.kind == 'f') {
    return to.bits == 32 ? bits_of(static_cast<float>(value)) : bits_of(value);
  }
  const Wide span = Wide{1} << (to.bits - (to.kind == 's' ? 1 : 0));
  const auto whole = static_cast<Wide>(std::isnan(value) ? 0 : std::clamp(value, -0x1p64, 0x1p64));
  return static_cast<Bits>(std::clamp(whole, to.kind == 's' ? -span : 0, span - 1));
}

Bits multiply(const Instruction& instruction, Wide a, Wide b) {
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Bits>(static_cast<Unsigned>(a) * static_cast<Unsigned>(b) >>
                           (instruction.high ? instruction.type.bits : 0));
}

Bits permute(Bits a, Bits b, Bits selectors) {
  const Bits bytes = (b << 32U) | (a & UINT32_MAX);
  Bits result = 0;
  for (unsigned place = 0; place < 4; ++place, selectors >>= 4U) {
    const Bits byte = bytes >> ((selectors & 7U) * 8) & 0xFFU;
    result |= ((selectors & 8U) == 0 ? byte : (byte >> 7U) * 0xFF) << (place * 8);
  }
  return result;
}

Bits compute_bits(const Instruction& instruction, Op op, Bits a, Bits b, Bits c, Bits d) {
  const Type type = instruction.type;
  const auto at_most_width = [&](Bits amount) {
    return static_cast<unsigned>(std::min<Bits>(amount & UINT32_MAX, type.bits));
  };
  const auto ones = [](unsigned count) { return static_cast<Bits>((Wide{1} << count) - 1); };
  switch (op) {
    case Op::shl:
      return at_most_width(b) < 64 ? a << at_most_width(b) : 0;
    case Op::shr:
      return static_cast<Bits>(number(type, a) >> at_most_width(b));
    case Op::shf: {
      const Bits both = (b << 32U) | (a & UINT32_MAX);
      const unsigned amount = instruction.clamp ? at_most_width(c) : static_cast<unsigned>(c & 31U);
      return instruction.left ? both << amount >> 32U : both >> amount;
    }
    case Op::popc:
      return static_cast<Bits>(std::popcount(as(type, a)));
    case Op::clz:
      return type.bits - static_cast<unsigned>(std::bit_width(as(type, a)));
    case Op::brev: {
      Bits reversed = 0;
      for (unsigned bit = 0; bit < type.bits; ++bit) {
        reversed = reversed << 1U | (a >> bit & 1U);
      }
      return reversed;
    }
    case Op::bfe: {
      const unsigned length = at_most_width(c & 0xFFU);
      return length != 0 ? as({type.kind, length}, static_cast<Bits>(number(type, a) >> at_most_width(b & 0xFFU))) : 0;
    }
    case Op::bfi: {
      const unsigned start = at_most_width(c & 0xFFU);
      const Bits mask = start < 64 ? ones(at_most_width(d & 0xFFU)) << start : 0;
      return (b & ~mask) | (a << (start % 64) & mask);
    }
    case Op::prmt:
      return permute(a, b, c);
    default:
      illegal();
  }
}

}  // namespace

Bits compute(const Instruction& instruction, Op op, Bits a, Bits b, Bits c, Bits d) {
  const Type type = instruction.type;
  switch (op) {
    case Op::mov:
      return a;
    case Op::selp:
      return (c & 1U) != 0 ? a : b;
    case Op::cvt:
      return convert(instruction, a);
    case Op::exch:
      return b;
    case Op::cas:
      return as(type, a) == as(type, b) ? c : a;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::bit_not:
      return ~a;
    default:
      break;
  }
  if (type.kind == 'f') {
    return type.bits == 32 ? compute_real(instruction, op, real<float>(a), real<float>(b), real<float>(c))
                           : compute_real(instruction, op, real<double>(a), real<double>(b), real<double>(c));
  }
  const Wide x = number(type, a);
  const Wide y = number(type, b);
  switch (op) {
    case Op::add:
      return a + b;
    case Op::sub:
      return a - b;
    case Op::mul:
      return multiply(instruction, x, y);
    case Op::mad:
      return multiply(instruction, x, y) + c;
    case Op::div:
      return y != 0 ? static_cast<Bits>(x / y) : ~Bits{0};
    case Op::rem:
      return y != 0 ? static_cast<Bits>(x % y) : ~Bits{0};
    case Op::abs:
      return x < 0 ? -a : a;
    case Op::neg:
      return -a;
    case Op::min:
      return x < y ? a : b;
    case Op::max:
      return x > y ? a : b;
    case Op::setp:
      return compare(instruction, x, y);
    default:
      return compute_bits(instruction, op, a, b, c, d);
  }
}

}  // namespace soft_gpu
