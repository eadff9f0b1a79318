// Each case is a mistake that must not compile; its line gives the words that the compiler must show. With no case
// chosen, the file compiles.
#include <hetero/algorithm.hpp>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>
#include <string>
#include <vector>

struct Opaque {};  // NOLINT(misc-use-internal-linkage): the messages would be longer

HETERO_KERNEL(clear, hetero::Index i, int* values) { values[i] = 0; }

int main() {
  const hetero::Manager<hetero::Cpu> manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer<int> buffer{manager.device(0), 4};
  std::vector<int> host(4);
  list.copy(buffer, host);
#if defined(INDEX_DEVICE_MEMORY)  // the host cannot touch device memory
  buffer[0] = 1;
#elif defined(ITERATE_DEVICE_MEMORY)    // the host cannot touch device memory
  for (int value : buffer.subspan(1)) {
  }
#elif defined(KERNEL_ARGUMENTS)         // the kernel cannot be called
  list.launch(4, [](hetero::Index, auto, auto) {}, buffer);
#elif defined(KERNEL_WRONG_ARGUMENT)    // WrongKernelArgument<1, [a-z:]*Given<int ?.>, [a-z:]*Expected<float ?.
  list.launch({4, 4}, [](hetero::Index2, double, float*) {}, 1, buffer);
#elif defined(KERNEL_ARGUMENT_COUNT)    // WrongNumberOfKernelArguments<1, 2>
  list.launch(4, [](hetero::Index, int*, int*) {}, buffer);
#elif defined(KERNEL_TAKES_HANDLE)      // must be a range of memory or trivially copyable
  list.launch(4, [](hetero::Index, auto) {}, manager);
#elif defined(RANGE_WITH_OTHER_INDEX)   // the range is n for an Index
  list.launch({2, 2}, clear, buffer);
#elif defined(REDUCE_TO_VARIABLE)       // total is a buffer or a span
  hetero::reduce(list, host[0], buffer);
#elif defined(SORT_WITHOUT_ORDER)       // less compares keys
  hetero::sort(list, hetero::Buffer<Opaque>{});
#elif defined(SORT_BY_A_STRUCTURE)      // is a number, or a tuple of numbers
  hetero::sort_by(list, buffer, [](int) { return Opaque{}; });
#elif defined(PREDICATE_OF_OTHER_TYPE)  // out, count, in, predicate
  hetero::copy_if(list, buffer, hetero::Buffer<std::uint64_t>{}, host, [](Opaque) { return true; });
#elif defined(VIEW_WITH_WRONG_RANK)     // a view takes one index for each of its dimensions
  hetero::View{buffer, 2, 2}(1, 1, 1) = 0;
#elif defined(VIEW_OF_TEMPORARY)        // a view does not keep a temporary buffer alive
  hetero::View view{hetero::Buffer<int>{}, 2, 2};
#elif defined(COMPACT_WITH_INT_FLAGS)   // flags holds bytes
  hetero::compact(list, buffer, buffer, host, host);
#elif defined(BUFFER_OF_STRINGS)        // elements of a buffer must be trivially copyable
  hetero::HostBuffer<std::string> strings;
#elif defined(COPY_OF_STRINGS)          // elements must be trivially copyable
  std::vector<std::string> to, from;
  list.copy(to, from);
#elif defined(TEMPORARY_CONTAINER)      // a temporary container would die
  list.copy(std::vector<int>(4), buffer);
#elif defined(CONST_DESTINATION)        // the destination, which comes first, is read-only
  list.copy(std::as_const(host), buffer);
#elif defined(MIXED_TYPES)              // different element types
  std::vector<float> floats(4);
  list.copy(floats, buffer);
#endif
  list.synchronize();
}
