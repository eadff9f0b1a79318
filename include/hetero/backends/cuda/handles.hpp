// The driver's opaque types, as cuda.h has them, so that a program may include that too, or not.
#pragma once

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)
