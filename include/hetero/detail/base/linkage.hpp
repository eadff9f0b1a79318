// How the bodies in .ipp files are compiled: inline in every file, or once, into hetero::compiled.
#pragma once

#if defined(HETERO_DETAIL_SOURCE)
#define HETERO_DETAIL_INLINE
#define HETERO_DETAIL_ALWAYS_INLINE
#else
#define HETERO_DETAIL_INLINE inline
#define HETERO_DETAIL_ALWAYS_INLINE [[gnu::always_inline]] inline
#endif
