#include "fields/survey.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

constexpr const char* placement_advice =
    "Bind the interior without halo cells, and check each rank's offset.";

std::string describe(const std::vector<Binding>& bindings) {
  Layout local;
  for (const Binding& binding : bindings) {
    for (int c = 0; c < binding.components(); ++c) {
      const FieldLayout field{
          .name = binding.field_name(c),
          .shape = binding.upper_bounds(),
          .group = binding.group(),
          .polymer = binding.is_polymer() ? polymer_components.at(c) : "",
          .extensibility = binding.polymer().value_or(PolymerVariable::root).extensibility};
      if (local.find(field.name) != nullptr) {
        refuse("field ", in_quotes(field.name), " has the name of a component of the polymer.");
      }
      local.fields.push_back(field);
    }
  }
  return local.to_manifest().at("fields").dump();
}

void merge(Layout& layout, const Json& piece) {
  const FieldLayout field{.name = piece.at("name"),
                          .shape = piece.at("shape"),
                          .group = piece.at("group"),
                          .polymer = piece.at("polymer"),
                          .extensibility = piece.at("extensibility")};
  const auto known = std::ranges::find(layout.fields, field.name, &FieldLayout::name);
  if (known == layout.fields.end()) {
    layout.fields.push_back(field);
  } else if (product(known->shape) == 0) {
    *known = field;
  } else if (product(field.shape) > 0) {
    if (known->shape.size() != field.shape.size() || known->group != field.group ||
        known->polymer != field.polymer || known->extensibility != field.extensibility) {
      refuse("field ", in_quotes(field.name),
             ": the ranks disagree on its axes, group or extensibility.");
    }
    std::ranges::transform(known->shape, field.shape, known->shape.begin(), std::ranges::max);
  }
}

std::uint64_t fingerprint(Index first, Index end) {
  std::uint64_t sum = 0;
  for (Index index = first; index < end; ++index) sum += hash(0, index);
  return sum;
}

}  // namespace

Layout survey(const std::vector<Binding>& bindings, const Communicator& comm) {
  std::string mine;
  comm.together([&] { mine = describe(bindings); });
  Layout layout;
  for (const std::string& description : comm.gather_all(mine)) {
    for (const auto& piece : Json::parse(description)) merge(layout, piece);
  }
  for (Index end = 0; auto& field : layout.fields) {
    if (product(field.shape) == 0)
      refuse("field ", in_quotes(field.name), " is empty on every rank.");
    field.offset = end;
    end += product(field.shape);
  }
  return layout;
}

void check_against(const Layout& bound, const Layout& expected, const std::string& owner) {
  for (const auto& field : bound.fields) {
    const FieldLayout* wanted = expected.find(field.name);
    if (wanted == nullptr) {
      refuse("field ", in_quotes(field.name), " is bound, but ", owner, " has only ",
             expected.names(), ".");
    }
    if (field.shape != wanted->shape) {
      refuse("field ", in_quotes(field.name), ": the ranks cover ", joined(field.shape, " x "),
             " points but ", owner, " expects ", joined(wanted->shape, " x "),
             ". Is it the same grid? ", placement_advice);
    }
    if (!field.polymer.empty() &&
        std::abs(field.extensibility - wanted->extensibility) > 1e-6 * wanted->extensibility) {
      refuse("the polymer has the extensibility ", field.extensibility, " but ", owner, " has ",
             wanted->extensibility, ".");
    }
  }
  for (const auto& field : expected.fields) {
    if (bound.find(field.name) == nullptr) {
      refuse("field ", in_quotes(field.name), " is missing: ", owner, " has ", expected.names(),
             ".", field.polymer.empty() ? "" : " It comes from bind_polymer.");
    }
  }
}

void check_tiling(const Layout& layout, const Slab& slab, const Communicator& comm) {
  for (const auto& field : layout.fields) {
    const Index size = product(field.shape), end = field.offset + size;
    std::array<std::uint64_t, 2> totals{};
    auto& [count, difference] = totals;
    for (const auto& run : slab.runs()) {
      const Index from = std::max(run.first, field.offset),
                  to = std::min(run.first + run.count, end);
      count += std::max<Index>(to - from, 0);
      difference += fingerprint(from, to);
    }
    comm.sum(std::span(totals).first(1));
    if (std::cmp_not_equal(count, size)) {
      refuse("field ", in_quotes(field.name), ": the ranks hold ", count, " values of a field of ",
             joined(field.shape, " x "), " = ", size, " points, so they ",
             std::cmp_less(count, size) ? "leave a gap. " : "overlap. ", placement_advice);
    }
    // The right count can still hide an overlap beside a gap, which hashes of the indices show.
    const auto share = Slab::share(size, comm.rank(), comm.size());
    difference -= fingerprint(field.offset + share.first, field.offset + share.first + share.count);
    comm.sum(std::span(totals).last(1));
    if (difference != 0) {
      refuse("field ", in_quotes(field.name),
             ": the ranks overlap in one place and leave a gap in another. ", placement_advice);
    }
  }
}

}  // namespace podleap
