#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "grid.hpp"

namespace jet {

/// Several variables on a slab, in the memory order [x][variable][z][y]. Rows along y vectorise
/// at any span, and the planes that a neighbouring rank needs are one contiguous message.
template <class Real>
struct PlanesView {
  Real* origin;
  std::ptrdiff_t x_stride;
  std::ptrdiff_t variable_stride;
  std::ptrdiff_t z_stride;

  /// The row at (i, k), to be indexed by j. Halos have negative indices.
  [[nodiscard, gnu::always_inline]] Real* row(int variable, int i, int k = 0) const {
    return origin + i * x_stride + variable * variable_stride + k * z_stride;
  }
};

template <class Real>
class Planes {
 public:
  /// A span of one cell is a two-dimensional flow, which needs no halo in z.
  Planes(int variables, int nx, int ny, int nz) {
    const int z_halo = nz > 1 ? halo : 0;
    // Rows start on a cache line. The padding after one row is also the halo before the next.
    view_.z_stride = (ny + 2 * halo + line) / line * line;
    view_.variable_stride = view_.z_stride * (nz + 2 * z_halo);
    view_.x_stride = view_.variable_stride * variables;
    storage_.resize(view_.x_stride * (nx + 2 * halo) + 2 * line);
    void* start = storage_.data();
    std::size_t room = storage_.size() * sizeof(Real);
    first_plane_ =
        static_cast<Real*>(std::align(line * sizeof(Real), 1, start, room)) + line - halo;
    view_.origin = first_plane_ + halo * view_.x_stride + z_halo * view_.z_stride + halo;
  }
  Planes(const Planes&) = delete;
  Planes& operator=(const Planes&) = delete;

  [[nodiscard]] const PlanesView<Real>& view() const { return view_; }
  [[nodiscard]] Real* row(int variable, int i) const { return view_.row(variable, i); }
  /// All of plane i, halos in y and z included: x_stride values.
  [[nodiscard]] Real* plane(int i) const { return first_plane_ + (i + halo) * view_.x_stride; }

 private:
  static constexpr std::ptrdiff_t line = 64 / sizeof(Real);
  std::vector<Real> storage_;
  Real* first_plane_;
  PlanesView<Real> view_;
};

}  // namespace jet
