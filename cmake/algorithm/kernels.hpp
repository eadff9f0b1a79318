// The source of hetero::algorithm, wherever the headers are installed.
#pragma once

#include <hetero/algorithm/detail/prebuilt.hpp>
