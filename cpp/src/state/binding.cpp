#include "state/binding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "parallel/failure.hpp"
#include "state/layout.hpp"
#include "state/polymer.hpp"

namespace podleap {
namespace {

constexpr std::size_t most_axes = 3;
constexpr Index most_points = Index{1} << 40;
constexpr double largest_value = 1e30;  // Sums of such values still fit in float32.

/// Padded in front to three axes.
std::array<Index, most_axes> padded(const std::vector<Index>& values, Index filler) {
  std::array<Index, most_axes> result{filler, filler, filler};
  std::ranges::copy_backward(values, result.end());
  return result;
}

/// Has its top bit set if the value is a NaN or too large. Integer arithmetic springs no
/// floating-point trap that the host may have enabled.
std::uint64_t out_of_range(double value) {
  return std::bit_cast<std::uint64_t>(largest_value) -
         (std::bit_cast<std::uint64_t>(value) << 1 >> 1);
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
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](Index point) { return indices[point]; });
  for (const Index point : order_) {
    const Index index = indices[point];
    if (index < 0 || index >= most_points) reject("index ", index, " is out of range.");
    if (!sorted_indices_.empty() && sorted_indices_.back() == index) {
      reject("index ", index, " is listed twice.");
    }
    sorted_indices_.push_back(index);
  }
}

void Binding::copy_weights(FieldView weights) {
  complete(weights);
  weights_.resize(points_);
  visit(weights, 0, 0, points_, [&](auto weight, Index point) { weights_[point] = weight; });
  for (Index point = 0; point < points_; ++point) {
    if (!std::isfinite(weights_[point]) || weights_[point] < 0) {
      reject("the weight at (", joined(global_position(point), ", "), ") is ", weights_[point],
             ", but weights are finite and not negative.");
    }
  }
}

std::string Binding::field_name(int component) const {
  return polymer_ ? std::string("S") + polymer_components.at(component) : name_;
}

std::vector<Index> Binding::global_position(Index point) const {
  if (!order_.empty()) return {sorted_indices_[point]};
  std::vector<Index> position = offset_;
  for (auto axis = std::ssize(extents_) - 1; axis >= 0; --axis) {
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
         weights_ == other.weights_;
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

/// Calls `action(the host's value, its point - first)`.
template <class Visit>
void Binding::visit(const FieldView& view, Index snapshot, Index first, Index count,
                    const Visit& action) const {
  const auto extents = padded(extents_, 1), strides = padded(view.strides, 0);
  const auto run = [&](auto* data) {
    data += snapshot * view.snapshot_stride;
    if (!order_.empty()) {
      for (Index n = 0; n < count; ++n) action(data[order_[first + n] * strides[2]], n);
      return;
    }
    Index k = first % extents[2], j = first / extents[2] % extents[1];
    Index i = first / extents[2] / extents[1];
    for (Index done = 0; done < count; k = 0) {
      auto* row = data + i * strides[0] + j * strides[1] + k * strides[2];
      const Index length = std::min(count - done, extents[2] - k);
      if (strides[2] == 1) {  // Apart, so that it vectorises.
        for (Index n = 0; n < length; ++n) action(row[n], done + n);
      } else {
        for (Index n = 0; n < length; ++n) action(row[n * strides[2]], done + n);
      }
      done += length;
      if (++j == extents[1]) j = 0, ++i;
    }
  };
  if (count == 0) return;
  if (view.scalar == Scalar::float32) {
    run(static_cast<float*>(view.data));
  } else {
    run(static_cast<double*>(view.data));
  }
}

void Binding::check_values(Index snapshot, Index first, Index count, const double* values,
                           Index stride) const {
  for (int c = 0; c < components(); ++c, values += stride) {
    std::uint64_t flags = 0;
    for (Index n = 0; n < count; ++n) flags |= out_of_range(values[n]);
    if (flags >> 63 == 0) continue;
    const double* bad = std::find_if(values, values + count,
                                     [](double value) { return out_of_range(value) >> 63 != 0; });
    reject(polymer_ ? text("component ", polymer_components.at(c)) : "the value", " at (",
           joined(global_position(first + (bad - values)), ", "), ")",
           snapshot > 0 ? text(" of snapshot ", snapshot) : "", " is ",
           std::isnan(*bad) ? "NaN" : text(*bad), ". Has the solver blown up?");
  }
}

void Binding::read_raw(int component, Index snapshot, Index first, Index count,
                       double* values) const {
  visit(views_[component], snapshot, first, count,
        [values](auto value, Index n) { values[n] = value; });
}

void Binding::write_raw(int component, Index snapshot, Index first, Index count,
                        const double* values) const {
  visit(views_[component], snapshot, first, count,
        [values]<class Real>(Real& value, Index n) { value = static_cast<Real>(values[n]); });
}

void Binding::read(Index snapshot, Index first, Index count, double* values, Index stride) const {
  for (int c = 0; c < components(); ++c) read_raw(c, snapshot, first, count, values + c * stride);
  check_values(snapshot, first, count, values, stride);
  if (!polymer_) return;
  if (!to_root(*polymer_,
               {.values = values, .stride = stride, .components = components(), .count = count})) {
    reject("tr C exceeds the extensibility L^2 = ", polymer_->extensibility,
           ". Has the solver blown up?");
  }
  check_values(snapshot, first, count, values, stride);
}

void Binding::write(Index snapshot, Index first, Index count, double* values, Index stride,
                    double polymer_floor) const {
  if (polymer_) {
    const Scalar coarsest = std::ranges::min(views_, {}, &FieldView::scalar).scalar;
    from_root(*polymer_, coarsest, polymer_floor,
              {.values = values, .stride = stride, .components = components(), .count = count});
  }
  for (int c = 0; c < components(); ++c) write_raw(c, snapshot, first, count, values + c * stride);
}

}  // namespace podleap
