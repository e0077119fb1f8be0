#include "rom/basis.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "rom/in_place.hpp"
#include "rom/modes.hpp"
#include "support/failure.hpp"
#include "support/threads.hpp"

namespace podleap {
namespace {

using Block = StateMap::Block;

constexpr Index block_points = StateMap::block_points;
/// An odd number of cache lines keeps a column's rows out of each other's cache sets.
constexpr Index row_stride = block_points + 16;

/// The diagonal of W on the slab. Throws if the host gave weights that are not the model's.
std::vector<double> load_metric(const ReducedModel& model, const StateMap& state) {
  std::vector<double> metric = model.rows->row<double>("weights", 0, state);
  const std::vector<double> given = state.weights(-1);
  state.comm().together([&] {
    auto field = state.layout().fields.begin();
    for (Index local = 0; const auto& run : state.slab().runs()) {
      for (Index index = run.first; index < run.first + run.count; ++index, ++local) {
        while (index >= field->offset + product(field->shape)) ++field;
        if (given[local] >= 0 && std::abs(given[local] - metric[local]) > 1e-5 * metric[local]) {
          refuse("field ", in_quotes(field->name), ": point ", index - field->offset,
                 " has the weight ", given[local], " but had ", metric[local], " when ", model.name,
                 " was fitted. Is this the same grid?");
        }
        metric[local] *= field->scale * field->scale;
      }
    }
  });
  return metric;
}

/// Products are in the precision of the modes. The mean is removed, and blocks are summed, in
/// double, so neither a large mean nor a long vector costs accuracy. Everything is stored in the
/// order of the host's memory.
template <class Modes>
class BasisOf final : public Basis {
  using Real = Modes::Real;
  static constexpr bool single = std::is_same_v<Real, float>;

 public:
  BasisOf(const ReducedModel& model, const StateMap& state)
      : state_(state), count_(model.forecaster.modes) {
    take(model.rows->row<double>("mean", 0, state), mean_);
    take(load_metric(model, state), metric_);
    take(model.rows->row<float>("anomaly_weights", 0, state), anomaly_weights_);
    std::vector<Index> sizes;
    first_pieces_.resize(state.bindings().size());
    for (const Block& block : state.fast_blocks()) {
      if (block.first == 0) first_pieces_[block.binding] = std::ssize(sizes);
      sizes.insert(sizes.end(), block.components, block.count);
    }
    state.comm().together([&] { modes_.emplace(count_, sizes); });
    for (Index mode = 0; mode < count_; ++mode) {
      for_each_piece(model.rows->row<Real>("modes", mode, state),
                     [&](const Block& block, int c, const double* values) {
                       modes_->store(piece(block, c), mode, values);
                     });
    }
  }

  void project(Index snapshots, double* coefficients) override {
    prepare_workers(snapshots, snapshots * count_);
    prepare_in_place(state_);
    for_each_batch(state_, snapshots,
                   [&](Worker& worker, const Block& block, Index first, Index batch) {
                     double* sums = &worker.sums[first * count_];
                     if constexpr (single) {
                       if (in_place_ &&
                           in_place_->project(part(state_, block, first, batch), sums, worker.work))
                         return;
                     }
                     for (Index s = 0; s < batch; ++s) {
                       if (weigh_in_one_pass(block, first + s, worker.row(s))) continue;
                       state_.read(block, first + s, worker.values);
                       for (int c = 0; c < block.components; ++c)
                         weigh(worker, block, c, worker.row(c * batch + s), false);
                     }
                     for (int c = 0; c < block.components; ++c) {
                       worker.work.upcoming = upcoming(state_, block, c, snapshots, 3);
                       modes_->project(piece(block, c), batch, worker.row(c * batch), row_stride,
                                       sums, worker.work);
                     }
                   });
    collect_sums(coefficients);
  }

  void observe(const double* slab, double* coefficients, simd::Squares& squares) override {
    prepare_workers(1, count_);
    for_each_batch(state_, 1, [&](Worker& worker, const Block& block, Index, Index) {
      read(slab, block, worker);
      for (int c = 0; c < block.components; ++c) {
        weigh(worker, block, c, worker.row(0), true);
        worker.work.upcoming = upcoming(state_, block, c, 1, 4);
        modes_->project(piece(block, c), 1, worker.row(0), row_stride, worker.sums.data(),
                        worker.work);
      }
    });
    collect_sums(coefficients);
    for (const Worker& worker : workers_) {
      squares.energy += worker.squares.energy;
      squares.anomaly += worker.squares.anomaly;
    }
  }

  void project_residual(const double* slab, const double* coefficients, double* sums) override {
    prepare_workers(1, count_ + 1);
    for_each_expanded(coefficients, [&](Worker& worker, const Block& block, int c) {
      if (c == 0) read(slab, block, worker);
      const Index start = block.in_slab.at(c);
      const double* values = &worker.values[c * block_points];
      Real* row = worker.row(0);
      double energy = 0;
#pragma omp simd reduction(+ : energy)
      for (Index n = 0; n < block.count; ++n) {
        const double residual = values[n] - mean_[start + n] - row[n];
        row[n] = static_cast<Real>(metric_[start + n] * residual);
        energy += metric_[start + n] * residual * residual;
      }
      worker.sums[count_] += energy;
      modes_->project(piece(block, c), 1, row, row_stride, worker.sums.data(), worker.work);
    });
    collect_sums(sums);
  }

  std::vector<double> expand(const double* coefficients) override {
    prepare_workers(1, 0);
    std::vector<double> values(mean_.begin(), mean_.end());
    for_each_expanded(coefficients, [&](Worker& worker, const Block& block, int c) {
      double* out = &values[block.in_slab.at(c)];
      std::transform(out, out + block.count, worker.row(0), out, std::plus());
    });
    return values;
  }

  [[nodiscard]] std::vector<double> metric() const override {
    return {metric_.begin(), metric_.end()};
  }

  void reconstruct(const StateMap& target, Index snapshots, const double* coefficients) override {
    prepare_workers(snapshots, 0);
    prepare_in_place(target);
    for_each_batch(
        target, snapshots, [&](Worker& worker, const Block& block, Index first, Index batch) {
          if constexpr (single) {
            if (in_place_ && in_place_->reconstruct(part(target, block, first, batch),
                                                    coefficients + first * count_, worker.work))
              return;
          }
          for (int c = 0; c < block.components; ++c) {
            worker.work.upcoming = upcoming(target, block, c, snapshots, 2);
            modes_->reconstruct(piece(block, c), batch, coefficients + first * count_,
                                worker.row(c * batch), row_stride, worker.work);
          }
          for (Index s = 0; s < batch; ++s) {
            write(worker, target, block, first + s, worker.row(s), batch * row_stride);
          }
        });
  }

 private:
  static constexpr Index snapshots_at_once = single ? 12 : 64;

  struct Worker {
    alignas(64) StateMap::Buffer values{};
    Aligned<Real> rows;
    Workspace work;
    std::vector<double> sums;
    simd::Squares squares;

    Real* row(Index number) { return &rows[number * row_stride]; }
  };

  [[nodiscard]] Index piece(const Block& block, int component) const {
    return first_pieces_[block.binding] + block.first / block_points * block.components + component;
  }

  template <class Value, class Action>
  void for_each_piece(const std::vector<Value>& slab, const Action& action) const {
    std::vector<double> values(block_points);
    for (const Block& block : state_.fast_blocks()) {
      for (int c = 0; c < block.components; ++c) {
        state_.pick(block, c, slab.data(), values.data());
        action(block, c, values.data());
      }
    }
  }

  template <class Value, class Kept>
  void take(const std::vector<Value>& slab, Aligned<Kept>& kept) const {
    kept.resize(slab.size());
    for_each_piece(slab, [&](const Block& block, int c, const double* values) {
      std::copy_n(values, block.count, &kept[block.in_slab.at(c)]);
    });
  }

  void read(const double* slab, const Block& block, Worker& worker) const {
    slab == nullptr ? state_.read(block, 0, worker.values)
                    : state_.pick(block, slab, worker.values);
  }

  void prepare_workers(Index snapshots, Index sums) {
    // Reading a mode takes as long as several products with it.
    workers_.resize(threads_worth_waking(
        threads_, static_cast<double>((snapshots + 4) * count_ * std::ssize(mean_))));
    for (Worker& worker : workers_) {
      worker.sums.assign(sums, 0);
      worker.squares = {};
    }
  }

  template <class Action>
  void for_each_batch(const StateMap& map, Index snapshots, const Action& action) {
    const std::span blocks(map.fast_blocks());
    // Dealt out in turn, since a polymer's blocks cost more than the others.
    const Index threads = std::ssize(workers_);
    crew_.run(threads, [&](Index thread) {
      for (Index b = thread; b < std::ssize(blocks); b += threads) {
        Worker& worker = workers_[thread];
        grow(worker.rows,
             blocks[b].components * std::min(snapshots, snapshots_at_once) * row_stride);
        for (Index first = 0; first < snapshots; first += snapshots_at_once) {
          action(worker, blocks[b], first, std::min(snapshots_at_once, snapshots - first));
        }
      }
    });
  }

  /// Calls `action(worker, block, component)` with M^T coefficients in the worker's first row.
  template <class Action>
  void for_each_expanded(const double* coefficients, const Action& action) {
    for_each_batch(state_, 1, [&](Worker& worker, const Block& block, Index, Index) {
      worker.work.upcoming = {};
      for (int c = 0; c < block.components; ++c) {
        modes_->reconstruct(piece(block, c), 1, coefficients, worker.row(0), row_stride,
                            worker.work);
        action(worker, block, c);
      }
    });
  }

  void collect_sums(double* sums) const {
    std::fill_n(sums, workers_.front().sums.size(), 0);
    for (const Worker& worker : workers_)
      std::transform(worker.sums.begin(), worker.sums.end(), sums, sums, std::plus());
  }

  /// The first `count` of the host's values, mean, metric and anomaly weights of this worker's next
  /// block. Several snapshots are bound by arithmetic, and gain nothing.
  [[nodiscard]] simd::Upcoming upcoming(const StateMap& map, const Block& block, int component,
                                        Index snapshots, int count) const {
    const Binding& binding = map.bindings()[block.binding];
    const Index skip = std::ssize(workers_) * block_points, point = block.first + skip;
    if (snapshots > 1 || point >= binding.points()) return {};
    const simd::Strided host = binding.host_array(component, 0, block.walk);
    const Index item = host.single ? 4 : 8;
    const Index start = block.in_slab.at(component) + skip;
    return {.count = count,
            .data = {static_cast<char*>(host.data) + host.place(point) * item, &mean_[start],
                     &metric_[start], &anomaly_weights_[start]},
            .item_bytes = {item * std::clamp<Index>(host.strides[2], 0, 3), sizeof(double),
                           sizeof(Real), sizeof(float)}};
  }

  void prepare_in_place(const StateMap& map) {
    const auto suits = [&](const Block& block) {
      return map.bindings()[block.binding].in_place(0, block) != nullptr;
    };
    if constexpr (single) {
      if (in_place_ || std::ranges::none_of(map.fast_blocks(), suits)) return;
      in_place_.emplace(*modes_, count_, mean_, metric_, state_.fast_blocks(),
                        [&](const Block& block) { return piece(block, 0); });
    }
  }

  [[nodiscard]] InPlace<Modes>::Part part(const StateMap& map, const Block& block, Index first,
                                          Index batch) const {
    return {.binding = map.bindings()[block.binding],
            .block = block,
            .piece = piece(block, 0),
            .first = first,
            .snapshots = batch};
  }

  /// False for what needs `read`: a polymer, or a value that it will refuse by name.
  bool weigh_in_one_pass(const Block& block, Index snapshot, Real* weighted) const {
    const Binding& binding = state_.bindings()[block.binding];
    if constexpr (single) {
      return !binding.is_polymer() &&
             simd::field_kernels().gather_weighted(
                 binding.host_array(0, snapshot, block.walk), block.first, block.count,
                 &mean_[block.in_slab[0]], &metric_[block.in_slab[0]], largest_value, weighted);
    }
    return false;
  }

  /// Writes W (x - mean) for one component of the block read.
  void weigh(Worker& worker, const Block& block, int component, Real* weighted,
             bool measure) const {
    const Index start = block.in_slab.at(component);
    const simd::Segment<Real> segment{
        .count = block.count,
        .values = &worker.values[component * block_points],
        .mean = &mean_[start],
        .metric = &metric_[start],
        .anomaly_weights = measure ? &anomaly_weights_[start] : nullptr};
    if constexpr (single) {
      simd::field_kernels().weigh_single(segment, weighted, worker.squares);
    } else {
      simd::field_kernels().weigh_double(segment, weighted, worker.squares);
    }
  }

  /// The components of `fluctuation` are `stride` apart.
  void write(Worker& worker, const StateMap& target, const Block& block, Index snapshot,
             const Real* fluctuation, Index stride) const {
    const Binding& binding = target.bindings()[block.binding];
    if constexpr (single) {
      if (!binding.is_polymer()) {
        simd::field_kernels().scatter_sum(binding.host_array(0, snapshot, block.walk), block.first,
                                          block.count, &mean_[block.in_slab[0]], fluctuation);
        return;
      }
    }
    for (int c = 0; c < block.components; ++c, fluctuation += stride) {
      const double* mean = &mean_[block.in_slab.at(c)];
      double* out = &worker.values[c * block_points];
      for (Index n = 0; n < block.count; ++n) out[n] = mean[n] + fluctuation[n];
    }
    target.write(block, snapshot, worker.values);
  }

  const StateMap& state_;
  Index count_;
  Aligned<double> mean_;
  Aligned<Real> metric_;
  Aligned<float> anomaly_weights_;
  std::vector<Index> first_pieces_;  // of each binding
  std::optional<Modes> modes_;
  std::optional<InPlace<Modes>> in_place_;  // from the first call that can use it
  std::vector<Worker> workers_;
  Crew crew_;
};

}  // namespace

std::unique_ptr<Basis> Basis::load(const ReducedModel& model, const StateMap& state, bool compact) {
  if (compact) return std::make_unique<BasisOf<PanelModes<std::int16_t>>>(model, state);
  if (model.precision == Scalar::float32) {
    return std::make_unique<BasisOf<PanelModes<float>>>(model, state);
  }
  return std::make_unique<BasisOf<BlasModes>>(model, state);
}

}  // namespace podleap
