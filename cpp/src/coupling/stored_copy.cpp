#include "coupling/stored_copy.hpp"

#include <algorithm>

#include "parallel/failure.hpp"
#include "state/survey.hpp"
#include "store/manifest.hpp"

namespace podleap {
namespace {

/// Empty on a rank that has bound no polymer.
std::string polymer_held(const StateMap& map) {
  const auto binding = std::ranges::find_if(map.bindings(), &Binding::is_polymer);
  return binding == map.bindings().end()
             ? ""
             : name_of(binding->polymer().value_or(PolymerVariable::root).variable);
}

/// The slab in the order of `stored`, and where each of its runs starts in the map's own slab.
std::pair<Slab, std::vector<Slab::Run>> reorder(const StateMap& map, const Layout& stored) {
  Slab slab;
  std::vector<Slab::Run> places;
  for (const FieldLayout& field : stored.fields) {
    const Index begin = map.layout().find(field.name)->offset, end = begin + product(field.shape);
    for (Index local = 0; const auto& run : map.slab().runs()) {
      const Index from = std::max(run.first, begin), to = std::min(run.first + run.count, end);
      if (from < to) {
        slab.append(field.offset + from - begin, to - from);
        places.push_back({.first = local + from - run.first, .count = to - from});
      }
      local += run.count;
    }
  }
  return {slab, places};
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
  copy.settle();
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
      check_against(map.layout(), stored, text("checkpoint ", folder.path()));
      if (const std::string held = polymer_held(map);
          !held.empty() && described.at("polymer") != held) {
        refuse("the polymer is bound as \"", held, "\", but checkpoint ", folder.path(), " holds ",
               described.at("polymer"), ".");
      }
      if (stored.size() > 0) folder.expect_shape(prefix + part.name, 1, stored.size());
    });
    part.revision = map.revision();
    part.values.resize(map.slab().size());
    if (stored.size() == 0) continue;
    const auto [slab, places] = reorder(map, stored);
    const auto values = folder.read<double>(prefix + part.name, 0, 1, slab);
    for (Index done = 0; const auto& place : places) {
      std::copy_n(&values[done], place.count, &part.values[place.first]);
      done += place.count;
    }
  }
}

}  // namespace podleap
