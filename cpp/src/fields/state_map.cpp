#include "fields/state_map.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "fields/survey.hpp"
#include "support/failure.hpp"
#include "support/hash.hpp"

namespace podleap {

void StateMap::bind(const std::string& name, std::vector<FieldView> views,
                    const Placement& placement, std::optional<PolymerForm> polymer) {
  const auto known = std::ranges::find_if(bindings_, [&](const Binding& binding) {
    return binding.name() == name && binding.is_polymer() == polymer.has_value();
  });
  try {
    if (name.empty()) refuse("a field needs a name.");
    Binding binding(name, std::move(views), placement, polymer);
    if (known != bindings_.end() && known->same_place(binding))
      return known->follow(std::move(binding));
    moved_ = true;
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
  owner_ = std::move(owner);
  reorder(std::exchange(layout_, std::move(layout)));
}

void StateMap::reorder(const Layout& other) {
  for (FieldLayout& field : layout_.fields) {
    if (const FieldLayout* known = other.find(field.name)) field.offset = known->offset;
  }
  std::ranges::sort(layout_.fields, {}, &FieldLayout::offset);
  for (Index end = 0; FieldLayout& field : layout_.fields)
    field.offset = std::exchange(end, end + product(field.shape));
  if (owner_.empty()) owner_ = "the checkpoint";
  moved_ = true;
}

std::vector<Slab::Run> StateMap::field_parts() const {
  std::vector<Slab::Run> parts;
  for (Index first = 0; const FieldLayout& field : layout_.fields) {
    Index count = 0;
    for (const Binding& binding : bindings_) {
      for (int c = 0; c < binding.components(); ++c)
        count += binding.field_name(c) == field.name ? binding.points() : 0;
    }
    parts.push_back({.first = std::exchange(first, first + count), .count = count});
  }
  return parts;
}

void StateMap::prepare() {
  if (!comm_.any(moved_ || failure_)) return;
  comm_.agree(std::exchange(failure_, std::nullopt));
  moved_ = true;
  if (role_ == Role::carried && comm_.size() > 1) line_up_unplaced();
  const Layout bound = survey(bindings_, comm_);
  if (role_ == Role::bound && bound.fields.empty()) refuse("no field is bound. Call bind first.");
  if (owner_.empty()) layout_ = bound;
  check_against(bound, layout_, owner_);
  arrange();
  check_tiling(layout_, slab_, comm_);
  polymer_is_bound_ = bound.has_polymer();
  single_precision_ = comm_.any(std::ranges::any_of(bindings_, [](const Binding& one) {
    return one.points() > 0 && one.coarsest_scalar() == Scalar::float32;
  }));
  ++revision_;
  moved_ = false;
}

/// Gives fields without a place one: rank after rank along a line.
void StateMap::line_up_unplaced() {
  std::string mine;
  for (const Binding& binding : bindings_) {
    if (!binding.is_placed()) mine += binding.name() + '\0';
  }
  std::set<std::string> names;
  for (const std::string& list : comm_.gather_all(mine)) {
    std::istringstream stream(list);
    for (std::string name; std::getline(stream, name, '\0');) names.insert(name);
  }
  partition_ = 0;
  for (const std::string& name : names) {
    const auto binding = std::ranges::find(bindings_, name, &Binding::name);
    const bool here = binding != bindings_.end() && !binding->is_placed();
    const Index first = comm_.sum_below(here ? binding->points() : 0);
    if (here) binding->line_up(first);
    partition_ += hash(hash(hash_bytes(name), comm_.rank()), first);
  }
  comm_.sum(std::span(&partition_, 1));
}

StateMap StateMap::redirected(const std::map<std::string, FieldView>& outputs) const {
  StateMap copy = *this;
  auto unused = outputs;
  for (int b = 0; b < std::ssize(bindings_); ++b) {
    const Binding& binding = bindings_[b];
    std::vector<FieldView> views;
    for (int c = 0; c < binding.components(); ++c) {
      const auto output =
          unused.extract(binding.is_polymer() ? polymer_components.at(c) : binding.name());
      if (output) views.push_back(output.mapped());
    }
    if (views.empty()) {
      std::erase_if(copy.fast_blocks_, [&](const Block& block) { return block.binding == b; });
    } else if (std::ssize(views) == binding.components()) {
      copy.bindings_[b] = binding.moved_to(std::move(views));
    } else {
      refuse("give an output for all ", binding.components(),
             " components of the polymer, or for none.");
    }
  }
  if (!unused.empty()) {
    refuse("output ", in_quotes(unused.begin()->first),
           " is neither a field that this rank has bound, nor a component of its polymer such as "
           "\"xx\".");
  }
  return copy;
}

void StateMap::arrange() {
  slab_ = {};
  blocks_.clear();
  fast_blocks_.clear();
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
    const Walk walk = bindings_[b].fastest_walk();
    for (Index first = 0; first < points; first += block_points) {
      const Points part{
          .walk = {}, .first = first, .count = std::min(block_points, points - first)};
      blocks_.push_back({part, b, bindings_[b].components(), starts[b]});
      fast_blocks_.emplace_back(blocks_.back()).walk = walk;
      for (Index& start : starts[b]) start += block_points;
    }
  }
}

void StateMap::read(const Block& block, Index snapshot, Buffer& values) const {
  bindings_[block.binding].read(snapshot, block, values.data(), block_points);
}

void StateMap::write(const Block& block, Index snapshot, Buffer& values,
                     std::optional<double> floor) const {
  bindings_[block.binding].write(snapshot, block, values.data(), block_points,
                                 floor.value_or(layout_.polymer_floor));
}

template <class Real>
void StateMap::read_own_slab(std::vector<Real>& values, bool fast) const {
  values.resize(slab_.size());
  for (const Block& block : fast ? fast_blocks_ : blocks_) {
    read(block, 0, *buffer_);
    for (int c = 0; c < block.components; ++c)
      std::copy_n(&(*buffer_)[c * block_points], block.count, &values[block.in_slab.at(c)]);
  }
}

template void StateMap::read_own_slab(std::vector<float>&, bool) const;
template void StateMap::read_own_slab(std::vector<double>&, bool) const;

void StateMap::write_slab(const std::vector<double>& values, bool fast,
                          std::optional<double> floor) const {
  for (const Block& block : fast ? fast_blocks_ : blocks_) {
    for (int c = 0; c < block.components; ++c)
      std::copy_n(&values[block.in_slab.at(c)], block.count, &(*buffer_)[c * block_points]);
    write(block, 0, *buffer_, floor);
  }
}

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
