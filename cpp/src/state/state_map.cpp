#include "state/state_map.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "parallel/failure.hpp"
#include "state/survey.hpp"

namespace podleap {

void StateMap::bind(const std::string& name, std::vector<FieldView> views,
                    const Placement& placement, std::optional<PolymerVariable> polymer) {
  const auto known = std::ranges::find_if(bindings_, [&](const Binding& binding) {
    return binding.name() == name && binding.is_polymer() == polymer.has_value();
  });
  try {
    if (name.empty()) refuse("a field needs a name.");
    Binding binding(name, std::move(views), placement, polymer);
    moved_ = moved_ || known == bindings_.end() || !known->same_place(binding);
    if (known == bindings_.end()) {
      bindings_.push_back(std::move(binding));
    } else {
      *known = std::move(binding);
    }
  } catch (const Error& error) {
    // The host meant to replace the old view, whose memory may be gone.
    if (known != bindings_.end()) bindings_.erase(known);
    moved_ = true;
    fail(error.what());
  }
}

void StateMap::fail(const std::string& message) {
  if (comm_.size() == 1) throw Error(message);
  if (!failure_) failure_ = message;
}

void StateMap::expect(Layout layout, std::string owner) {
  layout_ = std::move(layout);
  owner_ = std::move(owner);
  moved_ = true;
}

void StateMap::settle() {
  if (!comm_.any(moved_ || failure_)) return;
  moved_ = true;
  comm_.agree(std::exchange(failure_, std::nullopt));
  const Layout bound = survey(bindings_, comm_);
  if (owner_.empty()) layout_ = bound;
  check_against(bound, layout_, owner_);
  arrange();
  check_tiling(layout_, slab_, comm_);
  polymer_is_bound_ = bound.has_polymer();
  ++revision_;
  moved_ = false;
}

void StateMap::arrange() {
  slab_ = {};
  blocks_.clear();
  std::vector<std::array<Index, most_components>> starts(bindings_.size());
  for (const auto& field : layout_.fields) {
    for (std::size_t b = 0; b < bindings_.size(); ++b) {
      for (int c = 0; c < bindings_[b].components(); ++c) {
        if (bindings_[b].field_name(c) != field.name || bindings_[b].points() == 0) continue;
        starts[b].at(c) = slab_.size();
        bindings_[b].append_runs(field.shape, field.offset, slab_);
      }
    }
  }
  for (int b = 0; b < std::ssize(bindings_); ++b) {
    const Index points = bindings_[b].points();
    for (Index first = 0; first < points; first += block_points) {
      blocks_.push_back({.binding = b,
                         .components = bindings_[b].components(),
                         .first = first,
                         .count = std::min(block_points, points - first),
                         .in_slab = starts[b]});
      for (Index& start : starts[b]) start += block_points;
    }
  }
}

void StateMap::read(const Block& block, Index snapshot, Buffer& values) const {
  bindings_[block.binding].read(snapshot, block.first, block.count, values.data(), block_points);
}

void StateMap::write(const Block& block, Index snapshot, Buffer& values) const {
  bindings_[block.binding].write(snapshot, block.first, block.count, values.data(), block_points,
                                 layout_.polymer_floor);
}

template <class Real>
void StateMap::read_slab(std::vector<Real>& values) const {
  comm_.together([&] {
    values.resize(slab_.size());
    const auto buffer = std::make_unique_for_overwrite<Buffer>();
    for (const Block& block : blocks_) {
      read(block, 0, *buffer);
      for (int c = 0; c < block.components; ++c) {
        std::copy_n(&(*buffer)[c * block_points], block.count, &values[block.in_slab.at(c)]);
      }
    }
  });
}

template void StateMap::read_slab(std::vector<float>&) const;
template void StateMap::read_slab(std::vector<double>&) const;

std::vector<double> StateMap::weights(double absent) const {
  std::vector<double> values(slab_.size(), absent);
  for (const Block& block : blocks_) {
    const auto& given = bindings_[block.binding].weights();
    for (int c = 0; c < block.components && !given.empty(); ++c) {
      std::copy_n(&given[block.first], block.count, &values[block.in_slab.at(c)]);
    }
  }
  return values;
}

}  // namespace podleap
