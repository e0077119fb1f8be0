#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "mpi/slab.hpp"
#include "podleap/field.hpp"
#include "simd/field_kernels.hpp"

namespace podleap {

/// Sums of such values still fit in float32.
inline constexpr double largest_value = 1e30;

/// An order in which to count a binding's points. By default, that of their global indices.
struct Walk {
  /// Slowest first, of the axes padded in front to three.
  std::array<int, 3> axes{0, 1, 2};
  /// For unstructured points: as the host lists them.
  bool as_listed = false;
};

/// The points [first, first + count) of a walk.
struct Points {
  Walk walk;
  Index first;
  Index count;
};

/// One `bind` or `bind_polymer` on one rank: views that share their extents and placement.
class Binding {
 public:
  /// Throws if the arguments contradict each other.
  Binding(std::string name, std::vector<FieldView> views, const Placement& placement,
          std::optional<PolymerForm> polymer);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& group() const { return group_; }
  [[nodiscard]] bool is_polymer() const { return polymer_.has_value(); }
  [[nodiscard]] const std::optional<PolymerForm>& polymer() const { return polymer_; }
  [[nodiscard]] int components() const { return static_cast<int>(views_.size()); }
  /// The name in the reduced vector.
  [[nodiscard]] std::string field_name(int component) const;
  [[nodiscard]] Scalar coarsest_scalar() const;
  [[nodiscard]] Index points() const { return points_; }
  [[nodiscard]] std::size_t axes() const { return extents_.size(); }
  /// For one axis: where a point, counted in the order of the global indices, lies in the view.
  [[nodiscard]] Index place_in_view(Index point) const {
    return order_.empty() ? point : order_[point];
  }
  /// One past the highest global index along each axis; zeros if there is no point.
  [[nodiscard]] std::vector<Index> upper_bounds() const;
  /// Empty if none were given.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  /// Whether `other` differs at most in where its memory lies.
  [[nodiscard]] bool same_place(const Binding& other) const;

  /// The same points in other memory.
  [[nodiscard]] Binding moved_to(std::vector<FieldView> views) const;

  /// Takes over the memory of a binding in the same place.
  void follow(Binding&& other) {
    views_ = std::move(other.views_);
    polymer_ = other.polymer_;
  }

  /// Whether the host gave an offset or indices.
  [[nodiscard]] bool is_placed() const { return placed_; }
  /// From now on the points count as the part of a line that starts at `first`.
  void line_up(Index first) { first_in_line_ = first; }

  /// Adds the points' places in a field of this global shape, which starts at `start`.
  void append_runs(const std::vector<Index>& shape, Index start, Slab& slab) const;

  /// The walk that runs through the host's memory in order.
  [[nodiscard]] Walk fastest_walk() const;

  /// One component as the host holds it, to be counted along `walk`.
  [[nodiscard]] simd::Strided host_array(int component, Index snapshot, const Walk& walk) const;
  /// The first of these points, if the host holds them as they are reduced, in float32 and in a
  /// row.
  [[nodiscard]] float* in_place(Index snapshot, const Points& points) const;
  [[nodiscard]] Index snapshot_stride() const { return views_.front().snapshot_stride; }
  /// Like `host_array`, for a value per point, stored in the order of the global indices.
  [[nodiscard]] simd::Strided ordered_array(const void* values, bool single,
                                            const Walk& walk) const;

  /// The points as reduced values, component c at values[c * stride].
  /// Throws, naming the place, at a value that is not finite or is absurdly large.
  void read(Index snapshot, const Points& points, double* values, Index stride) const;

  /// The reverse. It uses `values` as scratch space.
  void write(Index snapshot, const Points& points, double* values, Index stride,
             double polymer_floor) const;

 private:
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const;
  void complete(FieldView& view) const;
  void sort_indices(const std::vector<Index>& indices);
  void copy_weights(FieldView weights);
  void check_values(Index snapshot, const Points& points, const double* values, Index stride) const;
  [[nodiscard]] std::vector<Index> global_position(Index point, const Walk& walk = {}) const;
  [[nodiscard]] simd::Strided strided(const FieldView& view, Index snapshot,
                                      const Walk& walk) const;

  std::string name_;
  std::string group_;
  std::optional<PolymerForm> polymer_;
  std::vector<FieldView> views_;
  std::vector<Index> extents_;
  Index points_ = 0;
  std::vector<Index> offset_;
  std::vector<Index> sorted_indices_;  // of unstructured points
  std::vector<Index> order_;           // where each of those lies in the view
  std::vector<Index> rank_;            // the reverse
  std::vector<double> weights_;
  bool placed_;
  std::optional<Index> first_in_line_;
};

}  // namespace podleap
