// The pixels of a picture, for which a palette is wanted, and the check of that.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace k_means {

inline constexpr unsigned colours = 16;
inline constexpr unsigned channels = 3;
inline constexpr int rounds = 10;

/// A byte for each channel.
using Pixel = std::uint32_t;

inline unsigned level(Pixel pixel, unsigned channel) { return pixel >> (8 * channel) & 255; }

/// `palette` has the channels of each colour in turn. Each colour's number goes into the low bits of its distance, so
/// the search has no branch, and vectorises over pixels.
inline unsigned nearest(Pixel pixel, const float* palette) {
  int least = std::numeric_limits<int>::max();
#pragma GCC unroll 16
  for (unsigned colour = 0; colour < colours; ++colour, palette += channels) {
    const auto off = [&](unsigned channel) {
      return static_cast<float>(static_cast<int>(level(pixel, channel))) - palette[channel];
    };
    const int distance = static_cast<int>(off(0) * off(0) + off(1) * off(1) + off(2) * off(2));
    const int ranked = distance * static_cast<int>(colours) + static_cast<int>(colour);
    least = ranked < least ? ranked : least;
  }
  return static_cast<unsigned>(least) % colours;
}

/// Noise around 16 colours. The first pixels are one of each, and are the first guess.
struct Problem {
  explicit Problem(std::size_t count) : pixels(count) {
    std::minstd_rand random;
    for (std::size_t i = 0; i < count; ++i) {
      const auto colour = static_cast<unsigned>(i < colours ? i : random() % colours);
      for (unsigned channel = 0; channel < channels; ++channel) {
        pixels[i] |= static_cast<Pixel>(truth(colour, channel) + random() % 41 - 20) << (8 * channel);
        if (i < colours) {
          guess.push_back(static_cast<float>(level(pixels[i], channel)));
        }
      }
    }
  }

  static unsigned truth(unsigned colour, unsigned channel) {
    return 30 + (channel == 0 ? colour % 4 : channel == 1 ? colour / 4 : (colour + colour / 4) % 4) * 60;
  }

  static bool solved_by(std::span<const float> palette) {
    bool solved = true;
    for (unsigned i = 0; i < colours * channels; ++i) {
      solved = solved && std::abs(palette[i] - static_cast<float>(truth(i / channels, i % channels))) < 2.5F;
    }
    return solved;
  }

  /// The exit status.
  int report(std::span<const float> palette) const {
    std::printf("%zu pixels; the first colour's red is %a\n", pixels.size(), static_cast<double>(palette[0]));
    return solved_by(palette) ? 0 : 1;
  }

  std::vector<Pixel> pixels;
  std::vector<float> guess;
};

}  // namespace k_means
