#include "library.hpp"

int one_more(hetero::CommandList<>& list) { return add_number(list, 1); }
