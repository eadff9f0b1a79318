// A library built as C++17 leaves std::string's members undefined, and the linker takes them from the first part of
// this archive that has them. That must be this part: the one for MPI would bring its own undefined symbols.
#include <string>

template class std::basic_string<char>;
