#include "basis/basis.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "basis/blas.hpp"
#include "basis/large_pages.hpp"
#include "parallel/failure.hpp"

namespace podleap {
namespace {

constexpr Index block_points = StateMap::block_points;
constexpr Index snapshots_at_once = 64;

/// The diagonal of W on the slab. Throws if the host gave weights that are not the model's.
std::vector<double> load_metric(const Folder& model, const StateMap& state) {
  std::vector<double> metric = model.read<double>("weights", 0, 1, state.slab());
  const std::vector<double> given = state.weights(-1);
  state.comm().together([&] {
    auto field = state.layout().fields.begin();
    for (Index local = 0; const auto& run : state.slab().runs()) {
      for (Index index = run.first; index < run.first + run.count; ++index, ++local) {
        while (index >= field->offset + product(field->shape)) ++field;
        if (given[local] >= 0 && std::abs(given[local] - metric[local]) > 1e-5 * metric[local]) {
          refuse("field ", in_quotes(field->name), ": point ", index - field->offset,
                 " has the weight ", given[local], " but had ", metric[local], " when model ",
                 model.path(), " was fitted. Is this the same grid?");
        }
        metric[local] *= field->scale * field->scale;
      }
    }
  });
  return metric;
}

/// Blocks go through BLAS in the precision of the modes. The mean is removed, and blocks are
/// summed, in double, so neither a large mean nor a long vector costs accuracy.
template <class Real>
class BlasBasis final : public Basis {
 public:
  BlasBasis(const Folder& model, const StateMap& state)
      : state_(state),
        count_(model.array("modes").rows),
        mean_(model.read<double>("mean", 0, 1, state.slab())),
        metric_(load_metric(model, state)),
        anomaly_weights_(model.read<float>("anomaly_weights", 0, 1, state.slab())),
        partial_(snapshots_at_once * count_) {
    prepare_blas();
    state.comm().together([&] { modes_.resize(count_ * state.slab().size()); });
    for (Index mode = 0; mode < count_; ++mode) {
      const std::vector<Real> row = model.read<Real>("modes", mode, 1, state.slab());
      for (const auto& block : state.blocks()) {
        for (int c = 0; c < block.components; ++c) {
          std::copy_n(&row[block.in_slab.at(c)], block.count,
                      modes_of(block, c) + mode * block.count);
        }
      }
    }
  }

  simd::Squares project(Index snapshots, double* coefficients) override {
    std::fill_n(coefficients, snapshots * count_, 0);
    simd::Squares squares;
    for_each_batch(state_, snapshots, [&](const StateMap::Block& block, Index first, Index batch) {
      for (Index s = 0; s < batch; ++s) {
        state_.read(block, first + s, values_);
        for (int c = 0; c < block.components; ++c) weigh(block, c, panel(c, batch, s), squares);
      }
      for (int c = 0; c < block.components; ++c) {
        multiply(batch, count_, block.count, panel(c, batch, 0), block_points, modes_of(block, c),
                 block.count, true, partial_.data(), count_);
        for (Index n = 0; n < batch * count_; ++n) coefficients[first * count_ + n] += partial_[n];
      }
    });
    return squares;
  }

  void reconstruct(const StateMap& target, Index snapshots, const double* coefficients,
                   const double* detail) override {
    for_each_batch(target, snapshots, [&](const StateMap::Block& block, Index first, Index batch) {
      std::copy_n(coefficients + first * count_, batch * count_, partial_.begin());
      for (int c = 0; c < block.components; ++c) {
        multiply(batch, block.count, count_, partial_.data(), count_, modes_of(block, c),
                 block.count, false, panel(c, batch, 0), block_points);
      }
      for (Index s = 0; s < batch; ++s) {
        for (int c = 0; c < block.components; ++c) {
          const Index start = block.in_slab.at(c);
          const Real* fluctuation = panel(c, batch, s);
          double* out = &values_[c * block_points];
          for (Index n = 0; n < block.count; ++n) out[n] = mean_[start + n] + fluctuation[n];
          for (Index n = 0; n < block.count && detail != nullptr; ++n) out[n] += detail[start + n];
        }
        target.write(block, first + s, values_);
      }
    });
  }

 private:
  template <class Action>
  void for_each_batch(const StateMap& map, Index snapshots, const Action& action) {
    for (const auto& block : map.blocks()) {
      const std::size_t room =
          block.components * std::min(snapshots, snapshots_at_once) * block_points;
      if (panels_.size() < room) panels_.resize(room);
      for (Index first = 0; first < snapshots; first += snapshots_at_once) {
        action(block, first, std::min(snapshots_at_once, snapshots - first));
      }
    }
  }

  /// (modes, block.count): stored block by block, so that they are read in one stream.
  Real* modes_of(const StateMap::Block& block, int component) {
    return &modes_[block.in_slab.at(component) * count_];
  }

  Real* panel(int component, Index batch, Index snapshot) {
    return &panels_[(component * batch + snapshot) * block_points];
  }

  /// Writes W (x - mean) for one component of the block read, and adds up its squares.
  void weigh(const StateMap::Block& block, int component, Real* weighted, simd::Squares& squares) {
    const Index start = block.in_slab.at(component);
    const simd::Stretch stretch{.count = block.count,
                                .values = &values_[component * block_points],
                                .mean = &mean_[start],
                                .metric = &metric_[start],
                                .anomaly_weights = &anomaly_weights_[start]};
    if constexpr (std::is_same_v<Real, float>) {
      simd::field_kernels().weigh_single(stretch, weighted, squares);
    } else {
      simd::field_kernels().weigh_double(stretch, weighted, squares);
    }
  }

  const StateMap& state_;
  Index count_;
  std::vector<double> mean_, metric_;
  std::vector<float> anomaly_weights_;
  std::vector<Real, LargePages<Real>> modes_;
  std::vector<Real> partial_, panels_;
  StateMap::Buffer values_{};
};

}  // namespace

std::unique_ptr<Basis> Basis::load(const Folder& model, const StateMap& state) {
  if (model.array("modes").item_bytes == sizeof(float)) {
    return std::make_unique<BlasBasis<float>>(model, state);
  }
  return std::make_unique<BlasBasis<double>>(model, state);
}

}  // namespace podleap
