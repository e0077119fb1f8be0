#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fields/binding.hpp"
#include "fields/layout.hpp"
#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"

namespace podleap {

/// Maps the host's bound fields to and from this rank's slab of the reduced vector.
class StateMap {
 public:
  static constexpr Index block_points = 2048;
  static constexpr int most_components = 6;

  /// A few points of one binding, which stay in cache from the host's memory to the modes.
  struct Block : Points {
    int binding;
    int components;
    /// Where each component starts in a slab whose bindings are in the order of their walks.
    std::array<Index, most_components> in_slab;
  };
  /// Room for a block's values: component c starts at c * block_points.
  using Buffer = std::array<double, most_components * block_points>;

  /// There may be no carried field at all, and they need no place in a global field.
  enum class Role : std::uint8_t { bound, carried };

  StateMap(Communicator comm, Role role) : comm_(std::move(comm)), role_(role) {}
  /// All points of a layout on one process, with no memory bound.
  explicit StateMap(Layout layout)
      : role_(Role::bound), layout_(std::move(layout)), slab_(0, layout_.size()) {}

  [[nodiscard]] const Communicator& comm() const { return comm_; }

  void bind(const std::string& name, std::vector<FieldView> views, const Placement& placement,
            std::optional<PolymerForm> polymer);

  /// Throws at once on a single process, and otherwise from the next `prepare`.
  void fail(const std::string& message);

  /// From now on the bindings must match `layout`, which `owner` names in errors. Fields
  /// that were prepared before keep their order.
  void expect(Layout layout, std::string owner);

  /// From now on they must stay as they are.
  void keep_layout(std::string owner) { owner_ = std::move(owner); }
  [[nodiscard]] bool has_owner() const { return !owner_.empty(); }
  /// Puts the fields in the order of `other`, which has the same ones.
  void reorder(const Layout& other);

  /// Makes the next `prepare` start a new revision.
  void invalidate() { moved_ = true; }

  /// Collective. Throws any pending failure, and checks bindings that have changed place.
  /// What follows is valid only after it.
  void prepare();

  /// Whether `prepare` has nothing to do as far as this rank knows.
  [[nodiscard]] bool is_prepared() const { return !moved_ && !failure_; }
  /// Changes whenever any rank's slab may have.
  [[nodiscard]] int revision() const { return revision_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Slab& slab() const { return slab_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  /// The same, but each binding walked as its memory lay when it was prepared.
  [[nodiscard]] const std::vector<Block>& fast_blocks() const { return fast_blocks_; }
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }
  /// Stands for how fields without a place are split among the ranks. Zero if there are none.
  [[nodiscard]] std::uint64_t partition() const { return partition_; }
  /// Where each field lies in the slab.
  [[nodiscard]] std::vector<Slab::Run> field_parts() const;
  /// Whether any rank holds a field in float32.
  [[nodiscard]] bool has_single_precision() const { return single_precision_; }
  /// Whether any rank called bind_polymer.
  [[nodiscard]] bool polymer_is_bound() const { return polymer_is_bound_; }

  void read(const Block& block, Index snapshot, Buffer& values) const;
  /// The polymer's floor is the layout's, unless one is given.
  void write(const Block& block, Index snapshot, Buffer& values,
             std::optional<double> floor = {}) const;

  /// One component of a block, from a slab in global order.
  template <class Real>
  void pick(const Block& block, int component, const Real* slab, double* values) const {
    const Real* start = slab + block.in_slab.at(component) - block.first;
    const auto array = bindings_[block.binding].ordered_array(start, sizeof(Real) == 4, block.walk);
    simd::field_kernels().gather(array, block.first, block.count, values);
  }

  /// The same for all components.
  template <class Real>
  void pick(const Block& block, const Real* slab, Buffer& values) const {
    for (int c = 0; c < block.components; ++c) pick(block, c, slab, &values[c * block_points]);
  }

  /// The whole slab, in the order of `blocks` or of `fast_blocks`. A failure is this rank's alone.
  template <class Real>
  void read_own_slab(std::vector<Real>& values, bool fast = false) const;
  /// The same, but collective.
  template <class Real>
  void read_slab(std::vector<Real>& values, bool fast = false) const {
    comm_.together([&] { read_own_slab(values, fast); });
  }
  void write_slab(const std::vector<double>& values, bool fast = false,
                  std::optional<double> floor = {}) const;

  /// A map that writes some of the fields to other memory. The polymer's go by "xx", "xy", ...
  [[nodiscard]] StateMap redirected(const std::map<std::string, FieldView>& outputs) const;

  /// The slab's quadrature weights, with `absent` where none were given.
  [[nodiscard]] std::vector<double> weights(double absent) const;

 private:
  void line_up_unplaced();
  void arrange();

  Communicator comm_;
  Role role_;
  std::uint64_t partition_ = 0;
  std::vector<Binding> bindings_;
  std::optional<std::string> failure_;
  bool moved_ = true;
  int revision_ = 0;
  std::string owner_;
  Layout layout_;
  bool polymer_is_bound_ = false, single_precision_ = false;
  Slab slab_;
  std::vector<Block> blocks_, fast_blocks_;
  std::shared_ptr<Buffer> buffer_ = std::make_shared<Buffer>();  // of the calls on a whole slab
};

}  // namespace podleap
