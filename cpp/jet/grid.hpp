#pragma once

#include <vector>

namespace jet {

/// Cells on each side of a slab. WENO5 reads three.
inline constexpr int halo = 3;

/// One stretched axis. Cell i lies between faces i and i + 1.
class Axis {
 public:
  Axis(std::vector<double> faces, bool periodic);

  [[nodiscard]] bool periodic() const { return periodic_; }
  [[nodiscard]] int cells() const { return static_cast<int>(faces_.size()) - 1; }
  [[nodiscard]] double face(int i) const { return faces_[i]; }
  [[nodiscard]] double centre(int i) const { return 0.5 * (faces_[i] + faces_[i + 1]); }
  [[nodiscard]] double length() const { return faces_.back() - faces_.front(); }
  /// Halo cells wrap around, or else repeat the widths at the ends.
  [[nodiscard]] double width(int i) const;
  /// The distance between the centres on either side of face i.
  [[nodiscard]] double gap(int i) const { return 0.5 * (width(i - 1) + width(i)); }

 private:
  std::vector<double> faces_;
  bool periodic_;
};

/// A jet if x is not periodic. Otherwise y is periodic too, or ends in walls. z is periodic, and
/// has one cell for a flow in two dimensions.
struct Grid {
  Axis x, y, z;
};

/// The cells [first, first + cells) along x that one rank owns.
struct Slab {
  int first;
  int cells;
  bool is_first;
  bool is_last;
};

Slab slab_of(const Axis& x, int rank, int ranks);

/// What the kernels need of an axis, indexed from the first local cell, halos included.
template <class Real>
struct Metric {
  const Real* inverse_width;
  const Real* inverse_gap;
};

template <class Real>
class MetricTable {
 public:
  MetricTable(const Axis& axis, int first, int cells) {
    for (int i = first - halo; i < first + cells + halo; ++i) {
      inverse_width_.push_back(static_cast<Real>(1 / axis.width(i)));
      inverse_gap_.push_back(static_cast<Real>(1 / axis.gap(i)));
    }
  }
  [[nodiscard]] Metric<Real> view() const { return {&inverse_width_[halo], &inverse_gap_[halo]}; }

 private:
  std::vector<Real> inverse_width_;
  std::vector<Real> inverse_gap_;
};

}  // namespace jet
