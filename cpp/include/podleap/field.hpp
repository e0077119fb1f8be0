#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace podleap {

using Index = std::int64_t;

enum class Scalar : std::uint8_t { float32, float64 };

template <class Real>
inline constexpr Scalar scalar_of = std::is_same_v<Real, float> ? Scalar::float32 : Scalar::float64;

/// The host's own memory for one field on one rank, without halos. It owns nothing.
struct FieldView {
  /// `first` points at the first interior value. Strides count values, not bytes; without them
  /// the last axis is contiguous. There are one to three axes.
  template <class Real>
  FieldView(Real* first, std::vector<Index> local_extents, std::vector<Index> value_strides = {})
      : data(first),
        scalar(scalar_of<Real>),
        extents(std::move(local_extents)),
        strides(std::move(value_strides)) {
    static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>,
                  "a field is a writable array of float or double");
  }

  void* data;
  Scalar scalar;
  std::vector<Index> extents;
  std::vector<Index> strides;
  /// From one snapshot to the next, for a Model that projects or reconstructs several at once.
  Index snapshot_stride = 0;
};

/// Where a rank's view lies in the whole field, and how its points count.
struct Placement {
  /// The global index of the view's first value along each axis. Zero if left out.
  std::vector<Index> offset{};
  /// In place of `offset`, for unstructured points: the global index of each value of a view
  /// with one axis, in any order.
  std::optional<std::vector<Index>> indices{};
  /// Fields of one group share a scale factor. By default there is one group for the polymer
  /// and one for everything else.
  std::string group{};
  /// Quadrature weights with the view's extents. They are copied.
  std::optional<FieldView> weights{};
};

/// What the host stores in place of the conformation tensor C.
enum class PolymerVariable : std::uint8_t {
  conformation,
  log,
  root,             ///< The symmetric B with B B = C.
  cholesky,         ///< The lower triangular L with L L^T = C: xy is L21, xz is L31, yz is L32.
  log_cholesky,     ///< The same, with the logarithm of the diagonal.
  stress,           ///< modulus (C - rest I)
  peterlin_stress,  ///< modulus (C / (1 - tr C / extensibility) - rest I)
  // As the first five, but of the tensor modulus C / (1 - tr C / extensibility).
  peterlin_conformation,
  peterlin_log,
  peterlin_root,
  peterlin_cholesky,
  peterlin_log_cholesky,
};

struct PolymerForm {
  // NOLINTNEXTLINE(misc-explicit-constructor): most hosts have only a variable to give.
  PolymerForm(PolymerVariable held) : variable(held) {}

  PolymerVariable variable;
  /// L^2, the bound on tr C of a FENE-P fluid. Zero if there is none.
  double extensibility = 0;
  double modulus = 1;
  double rest = 1;
};

/// The variable of that name. Throws, naming the choices, if there is none.
PolymerVariable polymer_variable_named(const std::string& name);
const char* name_of(PolymerVariable variable);

/// A symmetric tensor: xx, xy and yy, then optionally zz, then optionally both xz and yz.
struct PolymerViews {
  FieldView xx;
  FieldView xy;
  FieldView yy;
  std::optional<FieldView> zz{};
  std::optional<FieldView> xz{};
  std::optional<FieldView> yz{};
};

}  // namespace podleap
