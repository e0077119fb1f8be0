#include "leap/stored_copy.hpp"

#include <algorithm>

#include "fields/survey.hpp"
#include "leap/moments.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

/// Empty on a rank that has bound no polymer.
std::string polymer_held(const StateMap& map) {
  const auto binding = std::ranges::find_if(map.bindings(), &Binding::is_polymer);
  return binding == map.bindings().end()
             ? ""
             : name_of(binding->polymer().value_or(PolymerVariable::root).variable);
}

}  // namespace

Json write_copy(const HostCopy& copy, const std::string& prefix, FolderWriter& folder) {
  Json section;
  for (const auto& [name, map, revision, values] : copy.parts()) {
    if (revision != map->revision())
      refuse("the ", name, " fields were repartitioned during probation.");
    section[name] = map->layout().to_manifest();
    section[name]["partition"] = hexadecimal(map->partition());
    section[name]["polymer"] = std::ranges::max(map->comm().gather_all(polymer_held(*map)));
    if (map->layout().size() == 0) continue;
    const auto needs_double = [](double value) { return static_cast<float>(value) != value; };
    if (map->comm().any(std::ranges::any_of(values, needs_double))) {
      folder.append(prefix + name, map->layout().size(), 1, map->slab(), values.data());
    } else {
      folder.append(prefix + name, map->layout().size(), 1, map->slab(),
                    std::vector<float>(values.begin(), values.end()).data());
    }
  }
  return section;
}

void read_copy(HostCopy& copy, const std::string& prefix, const Json& section,
               const Folder& folder) {
  copy.prepare();
  for (HostCopy::Part& part : copy.parts()) {
    const StateMap& map = *part.map;
    Layout stored;
    map.comm().together([&] {
      const Json& described = section.at(part.name);
      if (described.at("partition") != hexadecimal(map.partition())) {
        refuse("checkpoint ", folder.path(),
               " does not fit the carried fields. Those without an offset ",
               "restart only on the same partition; give them one to restart on any.");
      }
      stored = Layout::from_manifest(described);
      if (stored.size() > 0) folder.expect_shape(prefix + part.name, 1, stored.size());
      std::erase_if(stored.fields,
                    [](const auto& field) { return field.name.starts_with(moments_in_version_1); });
      check_against(map.layout(), stored, text("checkpoint ", folder.path()));
      if (const std::string held = polymer_held(map);
          !held.empty() && described.at("polymer") != held) {
        refuse("the polymer is bound as \"", held, "\", but checkpoint ", folder.path(), " holds ",
               described.at("polymer"), ".");
      }
    });
    part.revision = map.revision();
    part.values.clear();
    if (stored.size() > 0) FolderRows(folder, stored).read(prefix + part.name, 0, map, part.values);
  }
}

}  // namespace podleap
