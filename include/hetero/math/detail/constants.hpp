// Written by tools/maths/fit.py.
#pragma once

#include <hetero/math/detail/pair.hpp>

// clang-format off
// NOLINTBEGIN(modernize-use-std-numbers)
namespace hetero::detail::maths {

template <Real T> inline constexpr auto ln2 = either<T>(Pair<float>{0.6931472F, -1.9046542e-09F},
    Pair<double>{0.6931471805599453, 2.3190468138462996e-17});
template <Real T> inline constexpr auto ln10 = either<T>(Pair<float>{2.3025851F, -3.1975436e-08F},
    Pair<double>{2.302585092994046, -2.1707562233822494e-16});
template <Real T> inline constexpr auto log2e = either<T>(Pair<float>{1.442695F, 1.925963e-08F},
    Pair<double>{1.4426950408889634, 2.0355273740931033e-17});
template <Real T> inline constexpr auto log10e = either<T>(Pair<float>{0.4342945F, -1.010305e-08F},
    Pair<double>{0.4342944819032518, 1.098319650216765e-17});
template <Real T> inline constexpr auto pi = either<T>(Pair<float>{3.1415927F, -8.742278e-08F},
    Pair<double>{3.141592653589793, 1.2246467991473532e-16});
template <Real T> inline constexpr auto third = either<T>(Pair<float>{0.33333334F, -9.934108e-09F},
    Pair<double>{0.3333333333333333, 1.850371707708594e-17});
template <Real T> inline constexpr auto fifth = either<T>(Pair<float>{0.2F, -2.9802323e-09F}, Pair<double>{0.2,
    -1.1102230246251566e-17});
template <Real T> inline constexpr auto one_less_euler = either<T>(Pair<float>{0.42278433F, 6.637774e-09F},
    Pair<double>{0.42278433509846713, 4.942915152430645e-18});
template <Real T> inline constexpr auto half_log_two_pi = either<T>(Pair<float>{0.9189385F, 1.5634177e-08F},
    Pair<double>{0.9189385332046728, -3.8782941580672414e-17});
template <Real T> inline constexpr auto short_ln2 = either<T>(Pair<float>{0.69314575F, 1.4286068e-06F},
    Pair<double>{0.6931471805601177, -1.7239444525614835e-13});
template <Real T> inline constexpr auto half_pi = either<T>(Parts<float>{1.5708008F, -4.4703484e-06F, 1.5890691e-08F,
    2.563344e-12F}, Parts<double>{1.5707963267341256, 6.077105485502443e-11, -4.9789962502207207e-17,
    -2.940788670387328e-27});

/// The bits of 1 / (2 pi), with the point after the first word.
inline constexpr std::uint64_t turns_per_radian[]{0x0, 0x28BE60DB9391054A, 0x7F09D5F47D4D3770, 0x36D8A5664F10E410,
    0x7F9458EAF7AEF158, 0x6DC91B8E909374B8, 0x1924BBA82746487, 0x3F877AC72C4A69CF, 0xBA208D7D4BAED121,
    0x3A671C09AD17DF90, 0x4E64758E60D4CE7D, 0x272117E2EF7E4A0E, 0xC7FE25FFF7816603, 0xFBCBC462D6829B47,
    0xDB4D9FB3C9F2C26D, 0xD3D18FD9A797FA8B, 0x5D49EEB1FAF97C5E, 0xCF41CE7DE294A4BA, 0x9AFED7EC47E35742,
    0x1580CC11BF1EDAEA};

/// (exp(x) - 1 - x - x^2/2) / x^3, from -0.347 to 0.347.
inline float exp_tail(float x) noexcept { return horner(x, 0.00019958447F, 0.0013933715F, 0.008333192F, 0.041666478F,
    0.16666667F); }
inline double exp_tail(double x) noexcept { return horner(x, 2.0919536841426014e-09, 2.510923149436572e-08,
    2.7557259117012546e-07, 2.7557243661925588e-06, 2.4801587340687264e-05, 0.0001984126988666152,
    0.0013888888888877427, 0.008333333333321421, 0.04166666666666668, 0.16666666666666677); }

/// (log(1 + x) - x + x^2/2) / x^3, from -0.293 to 0.4143.
inline float log_tail(float x) noexcept { return horner(x, -0.076676644F, 0.12790747F, -0.13160923F, 0.14197144F,
    -0.16622762F, 0.20001452F, -0.25000846F, 0.33333328F); }

/// (2 atanh(s) - 2s) / s^3, for x = s^2, from 0 to 0.02945.
inline double atanh_tail(double x) noexcept { return horner(x, 0.14797840067142343, 0.1531385313789698,
    0.18183572504150583, 0.22222198403083, 0.2857142874423165, 0.39999999999405034, 0.6666666666666736); }

/// (2 atanh(s) - 2s - 2s^3/3 - 2s^5/5) / s^7, for x = s^2, from 0 to 0.02945.
inline float atanh_far_tail(float x) noexcept { return horner(x, 0.1927491F, 0.22197783F, 0.28571603F); }
inline double atanh_far_tail(double x) noexcept { return horner(x, 0.11917251129251674, 0.11684273711137486,
    0.1333580127619506, 0.15384571917691153, 0.1818181861914634, 0.22222222219914495, 0.2857142857143344); }

/// (sin(s) - s) / s^3, for x = s^2, from 0 to 0.62.
inline float sin_tail(float x) noexcept { return horner(x, -0.00019510568F, 0.008332119F, -0.16666654F); }
inline double sin_tail(double x) noexcept { return horner(x, 1.5895664943617217e-10, -2.5050738337308127e-08,
    2.755731356256736e-06, -0.00019841269829419753, 0.008333333333321894, -0.1666666666666663); }

/// (cos(s) - 1 + s^2/2) / s^4, for x = s^2, from 0 to 0.62.
inline float cos_tail(float x) noexcept { return horner(x, 2.4432498e-05F, -0.0013887311F, 0.041666646F); }
inline double cos_tail(double x) noexcept { return horner(x, -1.1358798905706606e-11, 2.087570669777651e-09,
    -2.755731422829501e-07, 2.4801587289041504e-05, -0.001388888888887339, 0.041666666666666595); }

/// (atan(s) - s) / s^3, for x = s^2, from 0 to 0.1716.
inline float atan_tail(float x) noexcept { return horner(x, -0.060593873F, 0.105854906F, -0.1424224F, 0.1999839F,
    -0.33333313F); }
inline double atan_tail(double x) noexcept { return horner(x, -0.017880217137586814, 0.03803835907480119,
    -0.050382036226465775, 0.05847627010038334, -0.06663065101485637, 0.07692056482223208, -0.09090897526694505,
    0.11111110774487824, -0.1428571427999201, 0.19999999999951196, -0.33333333333333187); }

/// erf(s) / s - 1 + s^2/4, for x = s^2, from 0 to 1.
inline float erf_tail(float x) noexcept { return horner(x, 7.885589e-05F, -0.00080199644F, 0.005189467F, -0.026854435F,
    0.11283601F, -0.12612627F, 0.12837917F); }
inline double erf_tail(double x) noexcept { return horner(x, 6.802623038491894e-11, -1.190119423456955e-09,
    1.4805052262361374e-08, -1.637342174930936e-07, 1.6463352287932378e-06, -1.4925755161061874e-05,
    0.00012055338473683773, -0.0008548327208651812, 0.005223977629423308, -0.026866170645652252, 0.11283791670958905,
    -0.1261263890318388, 0.1283791670955126); }

/// erfc(s) exp(s^2) (s + 3), for x = 1 / (s + 3) - 3/16, from -0.155 to 0.0625.
inline float erfc_factor(float x) noexcept { return horner(x, -1158.233F, -1015.65314F, -186.43578F, 193.95155F,
    175.99963F, 80.85819F, 25.861534F, 6.278826F, 1.1942899F); }
inline double erfc_factor(double x) noexcept { return horner(x, 9741591.285271505, 7076150.146602775, 549070.4739443134,
    -631564.4893964657, 30781.54438399547, 99773.05058936214, -14869.627604509835, -17857.552912798586,
    3082.144154754704, 3815.1727063826524, -290.5702881166539, -952.9890703132218, -189.2679353633546,
    193.40218969281054, 175.99030812500155, 80.85933422756361, 25.86156621786627, 6.2788256947074235,
    1.1942899073675213); }

/// (lgamma(2 + x) - (1 - euler) x) / x^2, from -0.5 to 0.5.
inline float lgamma_tail(float x) noexcept { return horner(x, 9.865069e-05F, -0.00025291886F, 0.00051565294F,
    -0.0011863576F, 0.0028888471F, -0.0073860832F, 0.020580964F, -0.06735229F, 0.32246703F); }
inline double lgamma_tail(double x) noexcept { return horner(x, -1.3406125516282122e-07, 2.8051021617198687e-07,
    -4.304394270108832e-07, 9.180785435386399e-07, -2.0448759677899593e-06, 4.3856203684731824e-06,
    -9.438471590921736e-06, 2.0505362264521255e-05, -4.492634885147224e-05, 9.94577066263653e-05,
    -0.00022315475098665176, 0.0005096695126216898, -0.0011927539119855142, 0.0028905103311645873, -0.00738555102866871,
    0.02058080842777743, -0.06735230105319813, 0.32246703342411326); }

/// s (lgamma(s) - (s - 1/2) log(s) + s - log(2 pi) / 2), for x = 1 / s^2, from 0 to 0.015625.
inline float stirling_tail(float x) noexcept { return horner(x, 0.00080329354F, -0.0027782125F, 0.083333336F); }
inline double stirling_tail(double x) noexcept { return horner(x, -0.0016328737007392574, 0.0008364338008728182,
    -0.0005951892774798045, 0.0007936505735051146, -0.002777777777349336, 0.08333333333333309); }

}  // namespace hetero::detail::maths
// NOLINTEND(modernize-use-std-numbers)
// clang-format on
