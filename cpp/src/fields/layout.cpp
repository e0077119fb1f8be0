#include "fields/layout.hpp"

#include <algorithm>

#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FieldLayout, name, shape, offset, group, polymer, scale,
                                   extensibility, coordinates)

const FieldLayout* Layout::find(const std::string& name) const {
  const auto found = std::ranges::find(fields, name, &FieldLayout::name);
  return found == fields.end() ? nullptr : &*found;
}

bool Layout::has_polymer() const {
  return std::ranges::any_of(fields, [](const auto& field) { return !field.polymer.empty(); });
}

std::string Layout::names() const {
  std::vector<std::string> quoted;
  quoted.reserve(fields.size());
  for (const auto& field : fields) quoted.push_back(in_quotes(field.name));
  return joined(quoted, ", ");
}

std::vector<Index> Layout::group_numbers() const {
  std::vector<Index> numbers;
  for (Index count = 0; const FieldLayout& field : fields) {
    const std::size_t first =
        std::ranges::find(fields, field.group, &FieldLayout::group) - fields.begin();
    numbers.push_back(first < numbers.size() ? numbers[first] : count++);
  }
  return numbers;
}

Index Layout::group_count() const { return std::ranges::max(group_numbers()) + 1; }

Layout Layout::from_manifest(const Json& manifest) {
  Layout layout{.fields = manifest.at("fields"),
                .polymer_floor = manifest.value("polymer_floor", 0.0)};
  for (Index end = 0; const auto& field : layout.fields) {
    if (field.offset != end || end > Index{1} << 50 || field.shape.empty() ||
        std::ranges::min(field.shape) < 1 ||
        std::accumulate(field.shape.begin(), field.shape.end(), 1.0, std::multiplies()) > 1e15) {
      refuse("the manifest misplaces field ", in_quotes(field.name), ".");
    }
    end += product(field.shape);
  }
  return layout;
}

Json Layout::to_manifest() const { return {{"fields", fields}}; }

}  // namespace podleap
