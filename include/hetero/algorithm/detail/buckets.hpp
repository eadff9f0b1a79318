// How the host's sort maps keys to buckets, in order. A key is given as its distance from the least.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <vector>

namespace hetero::detail::algorithm {

inline constexpr unsigned bucket_bits = 8;
inline constexpr std::size_t buckets = std::size_t{1} << bucket_bits;

/// For keys that their top bits would crowd into a few buckets. A table, made from a sample, joins many small bins into
/// buckets of about one size. The bins are even; or, for keys of all magnitudes, each is in proportion to its keys, as
/// floating-point numbers are.
template <std::unsigned_integral Key>
class BucketTable {
 public:
  /// A copy, for a loop to keep in registers.
  struct Lookup {
    std::size_t bin(Key key) const noexcept {
      const unsigned shift = static_cast<unsigned>(std::bit_width(key | floor)) - digits;
      return (std::size_t{shift - least_shift} << (digits - 1)) + (key >> shift);
    }

    std::size_t operator()(Key key) const noexcept { return table[bin(key)]; }

    unsigned digits;
    unsigned least_shift;
    Key floor = Key{1} << (digits + least_shift - 1);
    const std::uint8_t* table = nullptr;
  };

  /// The keys have so many `bits`, and `key_at(i)` is the `i`th of `samples`. Returns false if their top bits will do.
  bool fit(unsigned bits, const std::invocable<std::size_t> auto& key_at) {
    if (bits <= even_digits) {
      return false;
    }
    std::array<Key, samples> sample;
    for (std::size_t i = 0; i < samples; ++i) {
      sample[i] = key_at(i);
    }
    const auto fullest = [&](const Lookup& bins) {
      counts_.assign(bins.bin(~Key{0} >> ((8 * sizeof(Key)) - bits)) + 1, 0);
      std::uint16_t most = 0;
      for (const Key key : sample) {
        most = std::max(most, ++counts_[bins.bin(key)]);
      }
      return most;
    };
    if (fullest({bucket_bits, bits - bucket_bits}) < samples / 32) {
      return false;
    }
    const Lookup even{even_digits, bits - even_digits};
    const Lookup proportional{8, 0};
    lookup = fullest(proportional) < fullest(even) ? proportional : even;
    fullest(lookup);
    // Any two neighbouring buckets have more than a share, so there are few enough.
    constexpr unsigned share = (2 * samples / (buckets - 2)) + 1;
    table_.resize(counts_.size());
    for (unsigned bin = 0, bucket = 0, held = 0; bin < counts_.size(); held += counts_[bin++]) {
      if (held != 0 && held + counts_[bin] > share) {
        ++bucket;
        held = 0;
      }
      table_[bin] = static_cast<std::uint8_t>(bucket);
    }
    lookup.table = table_.data();
    return true;
  }

  bool is_even() const noexcept { return lookup.digits == even_digits; }

  static constexpr std::size_t samples = 2048;
  Lookup lookup{1, 0};

 private:
  static constexpr unsigned even_digits = 14;

  std::vector<std::uint16_t> counts_;
  std::vector<std::uint8_t> table_;
};

}  // namespace hetero::detail::algorithm
