// What a Completion holds.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/ref.hpp>
#include <hetero/dpa/completion_type.hpp>
#include <optional>

namespace hetero::detail {

class Failure;

inline constexpr std::size_t max_message_bytes = 32;

struct CompletionRecord {
  dpa::CompletionType type = dpa::CompletionType::send;
  std::uint64_t user_data = 0;
  std::size_t bytes = 0;
  std::size_t operations = 1;
  std::optional<std::uint32_t> immediate = std::nullopt;
  std::array<std::byte, max_message_bytes> message = {};
  std::size_t message_bytes = 0;
  Ref<Failure> failure = {};
};

}  // namespace hetero::detail
