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

  /// The row at (i, k), to be indexed by j. Halos in x and y have negative indices.
  [[nodiscard, gnu::always_inline]] Real* row(int variable, int i, int k) const {
    return origin + i * x_stride + variable * variable_stride + k * z_stride;
  }
};

template <class Real>
class Planes {
 public:
  /// There is no halo in z: the kernels wrap the index of a row around.
  Planes(int variables, int nx, int ny, int nz) {
    // Rows start on a cache line. The padding after one row is also the halo before the next.
    view_.z_stride = (ny + 2 * halo + line) / line * line;
    view_.variable_stride = view_.z_stride * nz;
    view_.x_stride = view_.variable_stride * variables;
    storage_.resize(view_.x_stride * (nx + 2 * halo) + 2 * line);
    void* start = storage_.data();
    std::size_t room = storage_.size() * sizeof(Real);
    first_plane_ =
        static_cast<Real*>(std::align(line * sizeof(Real), 1, start, room)) + line - halo;
    view_.origin = first_plane_ + halo * view_.x_stride + halo;
  }
  Planes(const Planes&) = delete;
  Planes& operator=(const Planes&) = delete;

  [[nodiscard]] const PlanesView<Real>& view() const { return view_; }
  [[nodiscard]] Real* row(int variable, int i, int k) const { return view_.row(variable, i, k); }
  /// All of plane i, halos included: x_stride values.
  [[nodiscard]] Real* plane(int i) const { return first_plane_ + (i + halo) * view_.x_stride; }

 private:
  static constexpr std::ptrdiff_t line = 64 / sizeof(Real);
  std::vector<Real> storage_;
  Real* first_plane_;
  PlanesView<Real> view_;
};

}  // namespace jet
