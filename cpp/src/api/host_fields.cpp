#include "podleap/host_fields.hpp"

#include <utility>

#include "fields/host_copy.hpp"
#include "fields/state_map.hpp"

namespace podleap {

HostFields::HostFields(MPI_Comm comm)
    : state_map_(std::make_unique<StateMap>(Communicator(comm), StateMap::Role::bound)),
      carried_(std::make_unique<StateMap>(state_map_->comm(), StateMap::Role::carried)) {}

HostCopy HostFields::empty_copy() const { return {*state_map_, *carried_}; }

HostFields::~HostFields() = default;

void HostFields::bind(const std::string& name, const FieldView& view, const Placement& placement) {
  state_map_->bind(name, {view}, placement, std::nullopt);
}

void HostFields::bind_polymer(const PolymerForm& form, const PolymerViews& views,
                              const Placement& placement) {
  if (views.xz.has_value() != views.yz.has_value() || (views.xz && !views.zz)) {
    fail("the polymer has 3 components (xx, xy, yy), 4 (with zz) or 6 (with zz, xz and yz).");
    return;
  }
  std::vector<FieldView> components{views.xx, views.xy, views.yy};
  for (const auto* view : {&views.zz, &views.xz, &views.yz}) {
    if (view->has_value()) components.push_back(**view);
  }
  state_map_->bind("polymer", std::move(components), placement, form);
}

void HostFields::carry(const std::string& name, const FieldView& view, const Placement& placement) {
  carried_->bind(name, {view}, placement, std::nullopt);
}

void HostFields::fail(const std::string& message) { state_map_->fail(message); }

}  // namespace podleap
