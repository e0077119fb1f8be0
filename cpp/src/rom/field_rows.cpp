#include "rom/field_rows.hpp"

#include <algorithm>

namespace podleap {
namespace {

template <class Real>
std::vector<Real> read_row(const Folder& folder, const Layout& stored, const std::string& name,
                           Index row, const StateMap& state) {
  struct Copy {
    Index from, to, count;
  };
  std::vector<Copy> copies;
  Slab wanted;
  Index covered = 0;
  // A checksum is of a whole row, so the ranks also share the columns that no field uses.
  const auto skip_to = [&](Index column) {
    const auto share = Slab::share(column - covered, state.comm().rank(), state.comm().size());
    wanted.append(covered + share.first, share.count);
  };
  for (const FieldLayout& field : stored.fields) {
    const Index begin = state.layout().find(field.name)->offset, size = product(field.shape);
    skip_to(field.offset);
    covered = field.offset + size;
    for (Index local = 0; const auto& run : state.slab().runs()) {
      const Index first = std::max(run.first, begin);
      if (const Index count = std::min(run.first + run.count, begin + size) - first; count > 0) {
        copies.push_back({.from = wanted.size(), .to = local + first - run.first, .count = count});
        wanted.append(field.offset + first - begin, count);
      }
      local += run.count;
    }
  }
  skip_to(folder.array(name).columns);
  auto read = folder.read<Real>(name, row, 1, wanted);
  const auto stays = [](const Copy& copy) { return copy.from == copy.to; };
  if (wanted.size() == state.slab().size() && std::ranges::all_of(copies, stays)) return read;
  std::vector<Real> values(state.slab().size());
  for (const auto& [from, to, count] : copies) std::copy_n(&read[from], count, &values[to]);
  return values;
}

}  // namespace

void FolderRows::read(const std::string& name, Index row, const StateMap& state,
                      std::vector<float>& values) const {
  values = read_row<float>(folder_, stored_, name, row, state);
}

void FolderRows::read(const std::string& name, Index row, const StateMap& state,
                      std::vector<double>& values) const {
  values = read_row<double>(folder_, stored_, name, row, state);
}

}  // namespace podleap
