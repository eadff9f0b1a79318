// Each case is a mistake that must not compile; its line gives the words that the compiler must show.
#include <hetero/kernel.hpp>

#if defined(KERNEL_WITHOUT_INDEX)  // first parameter is an Index
HETERO_KERNEL(wrong, int i, float* x) {}
#elif defined(KERNEL_TAKES_REFERENCE)  // trivially copyable value that is its own copy
HETERO_KERNEL(wrong, hetero::Index i, float& x) {}
#elif defined(KERNEL_TAKES_OWNER)      // trivially copyable value
struct Owner {
  ~Owner();
};
HETERO_KERNEL(wrong, hetero::Index i, Owner owner) {}
#elif defined(KERNEL_TAKES_FUNCTION)   // pointer to data
HETERO_KERNEL(wrong, hetero::Index i, void (*function)()) {}
#elif defined(KERNEL_TAKES_TOO_MUCH)   // at most 960 bytes
struct Large {
  char bytes[961];
};
HETERO_KERNEL(wrong, hetero::Index i, Large large) {}
#elif defined(REDUCER_BY_VALUE)        // a reference to a reducer
HETERO_KERNEL(wrong, hetero::Index i, hetero::Sum<int> total) {}
#elif defined(STEP_WITH_OTHER_INDEX)   // an Index2 for
HETERO_KERNEL(wrong, hetero::Group<hetero::Index> group) {
  group.for_each({2, 2}, [](hetero::Index) {});
}
#elif defined(TOO_MUCH_LOCAL_MEMORY)   // FitsLocalMemory|constraint
HETERO_KERNEL(wrong, hetero::Group<hetero::Index, char[49'153]> group) {}
#endif
