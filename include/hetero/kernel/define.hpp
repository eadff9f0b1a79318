// The macros that define a kernel.
#pragma once

#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses,misc-anonymous-namespace-in-header): the arguments are things to declare

/// `HETERO_KERNEL(name, hetero::Index i, parameters...) { body }`, in any namespace, defines the kernel `name`.
/// The first parameter is an `Index`, an `Index2`, an `Index3` or a `Group`. The others are pointers, `std::span`s,
/// references to reducers, or trivially copyable values or `const` references to them, of at most 960 bytes in all. The
/// body runs on many threads at once, and must not allocate or recurse. Unlike a lambda, it can be launched on a GPU
/// from a file that any compiler builds, if its own header was given to `hetero_add_kernels`. Each executable and
/// shared library has its own copy of a kernel.
#define HETERO_KERNEL(name, ...)                                                                              \
  HETERO_DETAIL_BODY(, name, __VA_ARGS__)                                                                     \
  [[maybe_unused]] inline constexpr ::hetero::detail::SourceKernel<hetero_kernel_##name::hetero_body> name{}; \
  HETERO_DETAIL_EMIT(name, Listing<hetero_body>)                                                              \
  inline void hetero_kernel_##name::hetero_body::hetero_run(__VA_ARGS__)

/// `HETERO_KERNEL_TEMPLATE(name, T, (int, float), hetero::Index i, T* x) { body }` defines `name<int>` and
/// `name<float>`, each under the rules of `HETERO_KERNEL`. A type that is not listed does not compile.
#define HETERO_KERNEL_TEMPLATE(name, T, types, ...)                                             \
  HETERO_DETAIL_BODY(template <class T>, name, __VA_ARGS__)                                     \
  template <::hetero::detail::OneOfTheListedTypes<HETERO_DETAIL_LIST types> T>                  \
  inline constexpr ::hetero::detail::SourceKernel<hetero_kernel_##name::hetero_body<T>> name{}; \
  HETERO_DETAIL_EMIT(name, TemplateListing<hetero_body, HETERO_DETAIL_LIST types>)              \
  template <class T>                                                                            \
  inline void hetero_kernel_##name::hetero_body<T>::hetero_run(__VA_ARGS__)

#define HETERO_DETAIL_LIST(...) __VA_ARGS__

// The unnamed namespace makes the body, and every template that is given the kernel, unknown to the linker. So no other
// executable or library can stand in for them. Hidden visibility would not do, as GCC does not pass it on to lambdas.
// The names have a prefix, as the body would see them before the names of its own namespace.
#define HETERO_DETAIL_BODY(heading, name, ...)                                                               \
  namespace hetero_kernel_##name {                                                                           \
    namespace {                                                                                              \
    heading struct hetero_body {                                                                             \
      [[maybe_unused]] static constexpr const char* hetero_name = #name;                                     \
      [[maybe_unused]] static constexpr ::std::uint64_t hetero_file = ::hetero::detail::hash(__FILE_NAME__); \
      [[maybe_unused]] static constexpr const char* hetero_source = __FILE__;                                \
      static inline void hetero_run(__VA_ARGS__);                                                            \
      HETERO_DETAIL_HOST_MEMBERS(name)                                                                       \
    };                                                                                                       \
    }                                                                                                        \
  }

// Code that launches the kernel on a GPU calls the first, which leaves its name for `Embedded::covers_launches`.
// The C library's `assert` calls the second by name, and the body finds it here first.
#define HETERO_DETAIL_HOST_MEMBERS(name)                                                                 \
  [[maybe_unused]] static void hetero_note_launch() noexcept {                                           \
    asm(".pushsection hetero_launched, \"aR\"\n.asciz \"" #name "\"\n.popsection");                      \
  }                                                                                                      \
  [[noreturn, maybe_unused]] static void __assert_fail(const char* hetero_text, const char* hetero_path, \
                                                       unsigned hetero_line, const char* /*function*/) { \
    ::hetero::detail::fail_kernel(hetero_text, hetero_path, hetero_line);                                \
  }

// detail/launch/listing.hpp gives it a meaning.
#define HETERO_DETAIL_EMIT(...)

// NOLINTEND(bugprone-macro-parentheses,misc-anonymous-namespace-in-header)
