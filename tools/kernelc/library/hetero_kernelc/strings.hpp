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

inline char* copy_padded(char* to, const char* from, Size size) {
  for (char* end = copy(to, from, length(from, size)); end != to + size; ++end) {
    *end = 0;
  }
  return to;
}

inline char* append(char* to, const char* from, Size most) {
  *copy(to + length(to), from, length(from, most)) = 0;
  return to;
}

// With _FORTIFY_SOURCE the C library's headers call the second of each pair, which is also told the room that there is.
#define HETERO_DETAIL_FORTIFIED(name, call, ...)                             \
  [[gnu::used]] inline auto* hetero_gpu_##name(__VA_ARGS__) { return call; } \
  [[gnu::used]] inline auto* hetero_gpu___##name##_chk(__VA_ARGS__, Size /*room*/) { return call; }

extern "C" {

HETERO_DETAIL_FORTIFIED(memcpy, __builtin_memcpy(to, from, size), void* to, const void* from, Size size)
HETERO_DETAIL_FORTIFIED(memmove, __builtin_memmove(to, from, size), void* to, const void* from, Size size)
HETERO_DETAIL_FORTIFIED(memset, __builtin_memset(to, value, size), void* to, int value, Size size)
HETERO_DETAIL_FORTIFIED(strcpy, copy_padded(to, from, length(from) + 1), char* to, const char* from)
HETERO_DETAIL_FORTIFIED(strncpy, copy_padded(to, from, size), char* to, const char* from, Size size)
HETERO_DETAIL_FORTIFIED(strcat, append(to, from, unlimited), char* to, const char* from)
HETERO_DETAIL_FORTIFIED(strncat, append(to, from, most), char* to, const char* from, Size most)

[[gnu::used]] inline int hetero_gpu_memcmp(const void* a, const void* b, Size size) {
  return compare(a, b, size, false);
}
[[gnu::used]] inline int hetero_gpu_strcmp(const char* a, const char* b) { return compare(a, b, unlimited, true); }
[[gnu::used]] inline int hetero_gpu_strncmp(const char* a, const char* b, Size most) {
  return compare(a, b, most, true);
}
[[gnu::used]] inline Size hetero_gpu_strlen(const char* text) { return length(text); }
[[gnu::used]] inline void* hetero_gpu_memchr(const void* memory, int value, Size size) {
  return find(memory, value, size);
}
[[gnu::used]] inline char* hetero_gpu_strchr(const char* text, int value) {
  return find(text, value, length(text) + 1);
}
[[gnu::used]] inline Size hetero_gpu_strspn(const char* text, const char* set) { return run(text, set, true); }
[[gnu::used]] inline Size hetero_gpu_strcspn(const char* text, const char* set) { return run(text, set, false); }

[[gnu::used]] inline char* hetero_gpu_strrchr(const char* text, int value) {
  for (Size end = length(text) + 1; end != 0; --end) {
    if (text[end - 1] == static_cast<char>(value)) {
      return const_cast<char*>(text + end - 1);
    }
  }
  return nullptr;
}

[[gnu::used]] inline char* hetero_gpu_strpbrk(const char* text, const char* set) {
  text += run(text, set, false);
  return *text != 0 ? const_cast<char*>(text) : nullptr;
}

[[gnu::used]] inline char* hetero_gpu_strstr(const char* text, const char* part) {
  for (const Size size = length(part); compare(text, part, size, true) != 0; ++text) {
    if (*text == 0) {
      return nullptr;
    }
  }
  return const_cast<char*>(text);
}
}

}  // namespace hetero::detail::library
