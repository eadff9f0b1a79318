// Shared by the programs that hold each release to the first one's API. Never edit them to suit a release.
// No header of hetero is included here, so that each front door has to bring its own names.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <ranges>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#define EXPECT(...) ::released::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT_THROWS(type, errc, ...) \
  EXPECT(::released::thrown<type>([&] { static_cast<void>(__VA_ARGS__); }) == ::hetero::Errc::errc)
#define EXPECT_ERROR(errc, ...) EXPECT_THROWS(::hetero::Error, errc, __VA_ARGS__)

namespace released {

/// A test that takes `auto... at` runs twice: with nothing, and with this as the last argument of its calls.
inline constexpr std::source_location here = std::source_location::current();

inline void expect(bool holds, const char* text, const char* file, int line) {
  if (!holds) {
    std::fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    std::_Exit(EXIT_FAILURE);  // destructors could wait for work that will never end
  }
}

/// The code of what `function` throws, or the code 0.
template <class Exception, class Function>
auto thrown(const Function& function) {
  using Code = decltype(std::declval<Exception>().code());
  try {
    function();
  } catch (const Exception& error) {
    return error.code();
  }
  return Code{};
}

template <class Range>
bool equal(const Range& range, std::initializer_list<std::ranges::range_value_t<Range>> values) {
  return std::equal(range.begin(), range.end(), values.begin(), values.end());
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

template <class... T>
inline constexpr bool copyable = (std::semiregular<T> && ...);
template <class... T>
inline constexpr bool move_only =
    ((std::default_initializable<T> && std::movable<T> && !std::is_copy_constructible_v<T>) && ...);
template <class... T>
inline constexpr bool plain = (std::is_trivially_copyable_v<T> && ...);
template <class... T>
inline constexpr bool aggregates = (std::is_aggregate_v<T> && ...);

template <class... T>
bool start_empty() {
  return (!static_cast<bool>(T{}) && ...);
}

class TemporaryFile {
 public:
  TemporaryFile() {
    const int descriptor = mkstemp(path.data());
    EXPECT(descriptor >= 0 && close(descriptor) == 0);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { std::remove(path.c_str()); }

  std::string path = (std::filesystem::temp_directory_path() / "hetero-released-XXXXXX").string();
};

}  // namespace released
