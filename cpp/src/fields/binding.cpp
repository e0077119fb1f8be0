#include "fields/binding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "fields/layout.hpp"
#include "fields/polymer.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

constexpr std::size_t most_axes = 3;
constexpr Index most_points = Index{1} << 40;

/// Padded in front to three axes.
std::array<Index, most_axes> padded(const std::vector<Index>& values, Index filler) {
  std::array<Index, most_axes> result{filler, filler, filler};
  std::ranges::copy_backward(values, result.end());
  return result;
}

/// Permutes the axes, and joins those that continue each other so that rows are long.
simd::Strided along(const Walk& walk, simd::Strided array,
                    const std::array<Index, most_axes>& extents,
                    const std::array<Index, most_axes>& strides) {
  int filled = most_axes;
  for (const int axis : walk.axes | std::views::reverse) {
    if (extents.at(axis) == 1) continue;
    if (filled < 3 && strides.at(axis) == array.strides[filled] * array.extents[filled]) {
      array.extents[filled] *= extents.at(axis);
    } else {
      array.extents[--filled] = extents.at(axis);
      array.strides[filled] = strides.at(axis);
    }
  }
  std::fill_n(array.extents, filled, 1);
  return array;
}

}  // namespace

template <class... Parts>
void Binding::reject(const Parts&... parts) const {
  refuse(polymer_ ? "the polymer" : "field " + in_quotes(name_), ": ", parts...);
}

Binding::Binding(std::string name, std::vector<FieldView> views, const Placement& placement,
                 std::optional<PolymerForm> polymer)
    : name_(std::move(name)),
      group_(placement.group),
      polymer_(polymer),
      views_(std::move(views)),
      extents_(views_.front().extents),
      offset_(placement.offset),
      placed_(!offset_.empty() || placement.indices) {
  if (polymer_) check_form(*polymer_);
  if (group_.empty()) group_ = polymer_ ? "polymer" : "default";
  if (extents_.empty() || extents_.size() > most_axes) {
    reject("it has ", extents_.size(), " axes, but a field has 1 to 3.");
  }
  if (placement.indices && (!offset_.empty() || extents_.size() != 1)) {
    reject("indices go with a view of one axis, and without an offset.");
  }
  if (offset_.empty()) offset_.resize(extents_.size());
  if (offset_.size() != extents_.size()) {
    reject("it has ", extents_.size(), " axes but ", offset_.size(), " offsets.");
  }
  double reach = 1;
  for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
    reach *= static_cast<double>(offset_[axis]) + static_cast<double>(extents_[axis]);
  }
  if (std::ranges::min(extents_) < 0 || std::ranges::min(offset_) < 0 || reach > most_points) {
    reject("extents ", joined(extents_, " x "), " at offset (", joined(offset_, ", "),
           ") are negative, or reach past ", most_points, " points.");
  }
  points_ = product(extents_);
  for (auto& view : views_) complete(view);
  if (placement.indices) sort_indices(*placement.indices);
  if (placement.weights) copy_weights(*placement.weights);
}

Binding Binding::moved_to(std::vector<FieldView> views) const {
  Binding moved = *this;
  moved.views_ = std::move(views);
  for (auto& view : moved.views_) complete(view);
  return moved;
}

void Binding::complete(FieldView& view) const {
  if (view.extents != extents_) {
    reject(
        "arrays of ", joined(extents_, " x "), " and ", joined(view.extents, " x "),
        " values were given, but its components, weights and outputs must have the same extents.");
  }
  if (view.data == nullptr && points_ > 0) reject("its pointer is null.");
  if (view.strides.empty()) {
    view.strides.resize(extents_.size());
    std::exclusive_scan(extents_.rbegin(), extents_.rend(), view.strides.rbegin(), Index{1},
                        std::multiplies());
  }
  if (view.strides.size() != extents_.size()) {
    reject("it has ", extents_.size(), " axes but ", view.strides.size(), " strides.");
  }
}

void Binding::sort_indices(const std::vector<Index>& indices) {
  if (std::ssize(indices) != points_) {
    reject("it has ", points_, " values but ", indices.size(), " indices.");
  }
  order_.resize(points_);
  rank_.resize(points_);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](Index point) { return indices[point]; });
  for (const Index point : order_) {
    const Index index = indices[point];
    if (index < 0 || index >= most_points) reject("index ", index, " is out of range.");
    if (!sorted_indices_.empty() && sorted_indices_.back() == index) {
      reject("index ", index, " is listed twice.");
    }
    rank_[point] = std::ssize(sorted_indices_);
    sorted_indices_.push_back(index);
  }
}

void Binding::copy_weights(FieldView weights) {
  complete(weights);
  weights_.resize(points_);
  simd::field_kernels().gather(strided(weights, 0, {}), 0, points_, weights_.data());
  for (Index point = 0; point < points_; ++point) {
    if (!std::isfinite(weights_[point]) || weights_[point] < 0) {
      reject("the weight at (", joined(global_position(point), ", "), ") is ", weights_[point],
             ", but weights are finite and not negative.");
    }
  }
}

Scalar Binding::coarsest_scalar() const {
  return std::ranges::min(views_ | std::views::transform(&FieldView::scalar));
}

std::string Binding::field_name(int component) const {
  return polymer_ ? std::string("S") + polymer_components.at(component) : name_;
}

std::vector<Index> Binding::global_position(Index point, const Walk& walk) const {
  if (!order_.empty()) return {sorted_indices_[walk.as_listed ? rank_[point] : point]};
  std::vector<Index> position = offset_;
  for (const int padded_axis : walk.axes | std::views::reverse) {
    const Index axis = padded_axis + std::ssize(extents_) - Index{most_axes};
    if (axis < 0) continue;
    position[axis] += point % extents_[axis];
    point /= extents_[axis];
  }
  return position;
}

std::vector<Index> Binding::upper_bounds() const {
  if (first_in_line_) return {points_ == 0 ? 0 : *first_in_line_ + points_};
  if (points_ == 0) return std::vector<Index>(extents_.size());
  std::vector<Index> bounds = global_position(points_ - 1);
  for (Index& bound : bounds) ++bound;
  return bounds;
}

bool Binding::same_place(const Binding& other) const {
  const auto bound = [](const Binding& of) { return of.polymer_ ? of.polymer_->extensibility : 0; };
  return components() == other.components() && placed_ == other.placed_ &&
         bound(*this) == bound(other) && group_ == other.group_ && extents_ == other.extents_ &&
         offset_ == other.offset_ && sorted_indices_ == other.sorted_indices_ &&
         order_ == other.order_ && weights_ == other.weights_;
}

void Binding::append_runs(const std::vector<Index>& shape, Index start, Slab& slab) const {
  if (first_in_line_) return slab.append(start + *first_in_line_, points_);
  for (const Index index : sorted_indices_) slab.append(start + index, 1);
  if (!order_.empty()) return;
  const auto local = padded(extents_, 1), global = padded(shape, 1), at = padded(offset_, 0);
  for (Index i = at[0]; i < at[0] + local[0]; ++i) {
    for (Index j = at[1]; j < at[1] + local[1]; ++j) {
      slab.append(start + (i * global[1] + j) * global[2] + at[2], local[2]);
    }
  }
}

Walk Binding::fastest_walk() const {
  const auto strides = padded(views_.front().strides, 0);
  Walk walk{.as_listed = true};
  std::ranges::sort(walk.axes, {},
                    [&](int axis) { return std::pair(-std::abs(strides.at(axis)), axis); });
  return walk;
}

simd::Strided Binding::strided(const FieldView& view, Index snapshot, const Walk& walk) const {
  const bool single = view.scalar == Scalar::float32;
  const Index skipped = snapshot * view.snapshot_stride * (single ? 4 : 8);
  const Index* listed = order_.empty() || walk.as_listed ? nullptr : order_.data();
  return along(
      walk, {.data = static_cast<char*>(view.data) + skipped, .single = single, .listed = listed},
      padded(extents_, 1), padded(view.strides, 0));
}

simd::Strided Binding::host_array(int component, Index snapshot, const Walk& walk) const {
  return strided(views_[component], snapshot, walk);
}

float* Binding::in_place(Index snapshot, const Points& points) const {
  const simd::Strided array = host_array(0, snapshot, points.walk);
  const bool in_a_row = array.listed == nullptr && array.strides[2] == 1 &&
                        points.first % array.extents[2] + points.count <= array.extents[2];
  return !polymer_ && array.single && in_a_row
             ? static_cast<float*>(array.data) + array.place(points.first)
             : nullptr;
}

simd::Strided Binding::ordered_array(const void* values, bool single, const Walk& walk) const {
  const auto extents = padded(extents_, 1);
  const Index* listed = order_.empty() || !walk.as_listed ? nullptr : rank_.data();
  return along(walk, {.data = const_cast<void*>(values), .single = single, .listed = listed},
               extents, {extents[1] * extents[2], extents[2], 1});
}

void Binding::check_values(Index snapshot, const Points& points, const double* values,
                           Index stride) const {
  const auto all_within = simd::field_kernels().all_within;
  for (int c = 0; c < components(); ++c, values += stride) {
    if (all_within(values, points.count, largest_value)) continue;
    Index bad = 0;
    while (all_within(values + bad, 1, largest_value)) ++bad;
    reject(polymer_ ? text("component ", polymer_components.at(c)) : "the value", " at (",
           joined(global_position(points.first + bad, points.walk), ", "), ")",
           snapshot > 0 ? text(" of snapshot ", snapshot) : "", " is ",
           std::isnan(values[bad]) ? "NaN" : text(values[bad]), ". Has the solver blown up?");
  }
}

void Binding::read(Index snapshot, const Points& points, double* values, Index stride) const {
  const auto& [walk, first, count] = points;
  for (int c = 0; c < components(); ++c) {
    simd::field_kernels().gather(host_array(c, snapshot, walk), first, count, values + c * stride);
  }
  check_values(snapshot, points, values, stride);
  if (!polymer_) return;
  if (!to_root(*polymer_,
               {.values = values, .stride = stride, .components = components(), .count = count})) {
    reject("tr C exceeds the extensibility L^2 = ", polymer_->extensibility,
           ". Has the solver blown up?");
  }
  check_values(snapshot, points, values, stride);
}

void Binding::write(Index snapshot, const Points& points, double* values, Index stride,
                    double polymer_floor) const {
  const auto& [walk, first, count] = points;
  if (polymer_) {
    from_root(*polymer_, coarsest_scalar(), polymer_floor,
              {.values = values, .stride = stride, .components = components(), .count = count});
  }
  for (int c = 0; c < components(); ++c) {
    simd::field_kernels().scatter(host_array(c, snapshot, walk), first, count, values + c * stride);
  }
}

}  // namespace podleap
