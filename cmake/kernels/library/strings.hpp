// The functions of <cstring> that keep no state and need no locale.
#pragma once

namespace hetero::detail::library {

using Size = decltype(sizeof 0);
inline constexpr Size unlimited = ~Size{0};

inline int compare(const void* left, const void* right, Size size, bool as_text) {
  const auto* a = static_cast<const unsigned char*>(left);
  const auto* b = static_cast<const unsigned char*>(right);
  for (Size i = 0; i < size; ++i) {
    if (a[i] != b[i] || (as_text && a[i] == 0)) {
      return a[i] - b[i];
    }
  }
  return 0;
}

inline Size length(const char* text, Size most = unlimited) {
  Size size = 0;
  while (size < most && text[size] != 0) {
    ++size;
  }
  return size;
}

inline char* find(const void* memory, int value, Size size) {
  auto* bytes = static_cast<char*>(const_cast<void*>(memory));
  for (Size i = 0; i < size; ++i) {
    if (bytes[i] == static_cast<char>(value)) {
      return bytes + i;
    }
  }
  return nullptr;
}

/// The length of the run at the start of `text` whose characters are all in `set`, or all outside it.
inline Size run(const char* text, const char* set, bool inside) {
  Size size = 0;
  while (text[size] != 0 && (find(set, text[size], length(set)) != nullptr) == inside) {
    ++size;
  }
  return size;
}

/// Returns the end of what it wrote.
inline char* copy(char* to, const char* from, Size size) {
  for (Size i = 0; i < size; ++i) {
    to[i] = from[i];
  }
  return to + size;
}

extern "C" {

HETERO_DETAIL_EXPORT int memcmp(const void* a, const void* b, Size size) { return compare(a, b, size, false); }
HETERO_DETAIL_EXPORT int strcmp(const char* a, const char* b) { return compare(a, b, unlimited, true); }
HETERO_DETAIL_EXPORT int strncmp(const char* a, const char* b, Size most) { return compare(a, b, most, true); }
HETERO_DETAIL_EXPORT Size strlen(const char* text) { return length(text); }
HETERO_DETAIL_EXPORT void* memchr(const void* memory, int value, Size size) { return find(memory, value, size); }
HETERO_DETAIL_EXPORT char* strchr(const char* text, int value) { return find(text, value, length(text) + 1); }
HETERO_DETAIL_EXPORT Size strspn(const char* text, const char* set) { return run(text, set, true); }
HETERO_DETAIL_EXPORT Size strcspn(const char* text, const char* set) { return run(text, set, false); }

HETERO_DETAIL_EXPORT char* strrchr(const char* text, int value) {
  for (Size end = length(text) + 1; end != 0; --end) {
    if (text[end - 1] == static_cast<char>(value)) {
      return const_cast<char*>(text + end - 1);
    }
  }
  return nullptr;
}

HETERO_DETAIL_EXPORT char* strpbrk(const char* text, const char* set) {
  text += run(text, set, false);
  return *text != 0 ? const_cast<char*>(text) : nullptr;
}

HETERO_DETAIL_EXPORT char* strstr(const char* text, const char* part) {
  for (const Size size = length(part); compare(text, part, size, true) != 0; ++text) {
    if (*text == 0) {
      return nullptr;
    }
  }
  return const_cast<char*>(text);
}

HETERO_DETAIL_EXPORT char* strcpy(char* to, const char* from) {
  copy(to, from, length(from) + 1);
  return to;
}

HETERO_DETAIL_EXPORT char* strncpy(char* to, const char* from, Size size) {
  for (char* end = copy(to, from, length(from, size)); end != to + size; ++end) {
    *end = 0;
  }
  return to;
}

HETERO_DETAIL_EXPORT char* strncat(char* to, const char* from, Size most) {
  *copy(to + length(to), from, length(from, most)) = 0;
  return to;
}

HETERO_DETAIL_EXPORT char* strcat(char* to, const char* from) { return strncat(to, from, unlimited); }
}

}  // namespace hetero::detail::library
