#include "learn/streaming_pod.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learn/scaling.hpp"
#include "norms.hpp"
#include "store/table.hpp"
#include "support/blas.hpp"

namespace podleap {
namespace {

/// Of the largest singular value. Below it lies the round-off of float32 snapshots.
constexpr double weakest = 1e-6;

double dot(std::span<const double> one, std::span<const double> other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

/// The rows of a matrix F with F^T F = gram. Its rows are first brought to the same size.
Matrix factor_of(Matrix gram) {
  std::vector<double> sizes(gram.rows);
  for (Index n = 0; n < gram.rows; ++n) sizes[n] = std::sqrt(gram(n, n)) + 1e-150;
  for (Index n = 0; n < std::ssize(gram.values); ++n)
    gram.values[n] /= sizes[n / gram.rows] * sizes[n % gram.rows];
  SymmetricEigen eigen(std::move(gram));
  for (Index row = 0; row < eigen.vectors.rows; ++row) {
    for (Index n = 0; double& value : eigen.vectors[row])
      value *= std::sqrt(std::max(eigen.values[row], 0.0)) * sizes[n++];
  }
  return eigen.vectors;
}

}  // namespace

/// For each group: the weighted products of the rows, and the sums of mean^2 and of `cut_off`.
struct StreamingPod::Products {
  std::vector<Matrix> grams;
  std::vector<double> mean_squares, cut_off;
};

/// The rows of `weights` make the change of the mean, the new modes, and what is cut off.
struct StreamingPod::Mixing {
  struct {
    Index rows, held, forgotten;
    double share_of_cut_off;  // that belongs to the snapshots that stay
  } counts{};
  Matrix weights;
};

void for_each_panel(std::span<const std::vector<float>> rows, Slab::Run columns,
                    const std::function<void(Index, Matrix&)>& action) {
  constexpr Index width = 504;  // A panel stays in cache, and its rows in different sets of it.
  Matrix panel;
  for (Index first = columns.first, end = first + columns.count; first < end; first += width) {
    if (const Index count = std::min(width, end - first); count != panel.columns)
      panel = Matrix(std::ssize(rows), count);
    for (Index row = 0; row < panel.rows; ++row)
      std::copy_n(&rows[row][first], panel.columns, panel[row].begin());
    action(first, panel);
  }
}

void StreamingPod::follow(const StateMap& state) {
  rows_.follow(state);
  sums_.follow(state);
}

void StreamingPod::add(const StateMap& state, std::span<const double> snapshot) {
  follow(state);
  state.comm().together([&] {
    if (sums_.rows.empty())
      sums_.rows = {{snapshot.begin(), snapshot.end()}, std::vector<double>(snapshot.size())};
    std::ranges::transform(
        snapshot, mean(), rows_.rows.emplace_back(snapshot.size()).begin(),
        [](double value, double centre) { return static_cast<float>(value - centre); });
  });
}

StreamingPod::Products StreamingPod::inner_products(const StateMap& state) const {
  const Index count = std::ssize(rows_.rows), groups = state.layout().group_count();
  Products products{.grams = std::vector(groups, Matrix(count, count)),
                    .mean_squares = std::vector<double>(groups),
                    .cut_off = std::vector<double>(groups)};
  auto roots = state.weights(1);
  const auto numbers = state.layout().group_numbers();
  for (Index field = 0; const Slab::Run& part : state.field_parts()) {
    const Index group = numbers[field];
    const double multiplicity = state.layout().fields[field++].multiplicity();
    for (Index n = part.first; n < part.first + part.count; ++n) {
      products.mean_squares[group] += multiplicity * roots[n] * mean()[n] * mean()[n];
      products.cut_off[group] += multiplicity * roots[n] * cut_off()[n];
      roots[n] = std::sqrt(multiplicity * roots[n]);
    }
    for_each_panel(rows_.rows, part, [&](Index first, Matrix& panel) {
      for (Index row = 0; row < count; ++row)
        std::transform(panel[row].begin(), panel[row].end(), &roots[first], panel[row].begin(),
                       std::multiplies());
      add_outer_square(panel, products.grams[group]);
    });
  }
  for (Matrix& gram : products.grams) state.comm().sum(gram.values);
  state.comm().sum(products.mean_squares);
  state.comm().sum(products.cut_off);
  return products;
}

StreamingPod::Mixing StreamingPod::decompose(const Products& products, Index modes,
                                             const Forget& forget) {
  Record& record = record_;
  const Index count = std::ssize(rows_.rows), added = pending();
  // Each snapshot as a combination of the rows.
  Matrix snapshots(merged_ + added, count);
  for (Index row = 0; row < merged_; ++row)
    std::ranges::copy(record.coefficients[row], snapshots[row].begin());
  for (Index n = 0; n < added; ++n) snapshots(merged_ + n, held_ + n) = 1;
  const auto scaled_gram = [&] {
    Matrix gram(count, count);
    for (std::size_t group = 0; group < products.grams.size(); ++group) {
      const double factor =
          record.group_factors.empty() ? 1 : std::pow(record.group_factors[group], 2);
      for (std::size_t n = 0; n < gram.values.size(); ++n)
        gram.values[n] += factor * products.grams[group].values[n];
    }
    return gram;
  };

  // In the metric of the last merge, the held modes are orthonormal.
  Matrix gram = scaled_gram();
  for (Index row = held_; row < count; ++row)
    record.missed_when_new.push_back(
        std::max(gram(row, row) - squared_norm(gram[row].first(std::min(modes, held_))), 0.0));
  record.cut_off.resize(snapshots.rows);
  const Index forgotten = forget(times_transposed(snapshots, factor_of(std::move(gram))));
  snapshots = snapshots.block(forgotten, snapshots.rows - forgotten, 0, count);
  const double earlier_cut_off = std::reduce(record.cut_off.begin(), record.cut_off.end());
  for (auto* values : {&record.cut_off, &record.missed_when_new})
    values->erase(values->begin(), values->begin() + forgotten);
  const double share = forgotten == 0 ? 1
                                      : std::reduce(record.cut_off.begin(), record.cut_off.end()) /
                                            (earlier_cut_off + 1e-300);

  const auto shift = snapshots.centre();
  const Matrix covariance = transposed_times(snapshots, snapshots);
  std::vector<double> variances;
  variances.reserve(products.grams.size());
  for (std::size_t group = 0; group < products.grams.size(); ++group)
    variances.push_back(std::max(dot(covariance.values, products.grams[group].values) +
                                     share * products.cut_off[group],
                                 0.0) /
                        static_cast<double>(snapshots.rows));
  record.group_factors = group_factors(variances, products.mean_squares);
  record.mean_square = record.total_energy = 0;
  for (std::size_t group = 0; const double factor : record.group_factors) {
    record.mean_square += factor * factor * products.mean_squares[group];
    record.total_energy +=
        factor * factor * variances[group++] * static_cast<double>(snapshots.rows);
  }

  const Matrix factor = factor_of(scaled_gram());
  const SymmetricEigen spectrum(times_transposed(factor * covariance, factor));
  const Index rank = std::ranges::count_if(spectrum.values, [&](double square) {
    return square > weakest * weakest * spectrum.values[0] && square > 0;
  });
  const Index held = std::min(rank, modes + spare_modes);
  const Matrix projections = spectrum.vectors.top(rank) * factor,
               coefficients = times_transposed(snapshots, projections);
  record.coefficients = coefficients.block(0, snapshots.rows, 0, held);
  for (Index row = 0; row < snapshots.rows; ++row)
    record.cut_off[row] += squared_norm(coefficients[row].subspan(held));

  Mixing mixing{
      .counts = {.rows = 1 + rank, .held = held, .forgotten = forgotten, .share_of_cut_off = share},
      .weights = Matrix(1 + rank, count)};
  std::ranges::copy(shift, mixing.weights[0].begin());
  const Matrix structures = projections * covariance;
  record.singular_values.clear();
  for (Index k = 0; k < rank; ++k) {
    const double value = std::sqrt(spectrum.values[k]);
    if (k < held) record.singular_values.push_back(value);
    // A mode has the norm 1, and what is cut off keeps its own.
    for (Index n = 0; n < count; ++n)
      mixing.weights(1 + k, n) = structures(k, n) / (k < held ? value * value : value);
  }
  return mixing;
}

void StreamingPod::mix(const Mixing& mixing) {
  auto &mean = sums_.rows[0], &cut_off = sums_.rows[1];
  held_ = mixing.counts.held;
  for (double& sum : cut_off) sum *= mixing.counts.share_of_cut_off;
  for_each_panel(
      rows_.rows, {.first = 0, .count = std::ssize(mean)}, [&](Index first, const Matrix& panel) {
        const Matrix mixed = mixing.weights * panel;
        std::transform(mixed[0].begin(), mixed[0].end(), &mean[first], &mean[first], std::plus());
        for (Index row = 0; row < held_; ++row)
          std::ranges::copy(mixed[1 + row], &rows_.rows[row][first]);
        for (Index row = 1 + held_; row < mixed.rows; ++row) {
          for (Index n = 0; n < mixed.columns; ++n)
            cut_off[first + n] += mixed(row, n) * mixed(row, n);
        }
      });
  rows_.rows.resize(held_);
}

Index StreamingPod::merge(const StateMap& state, Index modes, const Forget& forget) {
  const Communicator& comm = state.comm();
  comm.together([] { blas(); });
  const Products products = inner_products(state);
  Mixing mixing;
  comm.on_root([&] { mixing = decompose(products, modes, forget); });
  comm.broadcast(&mixing.counts, sizeof mixing.counts);
  if (!comm.is_root()) mixing.weights = Matrix(mixing.counts.rows, std::ssize(rows_.rows));
  comm.broadcast(mixing.weights.values.data(), mixing.weights.values.size() * sizeof(double));
  merged_ += pending() - mixing.counts.forgotten;
  mix(mixing);
  return mixing.counts.forgotten;
}

Json StreamingPod::save(const StateMap& state, FolderWriter& folder) const {
  rows_.save("learning_rows", state, folder);
  sums_.save("learning_sums", state, folder);
  write_table(folder, "learning_coefficients", record_.coefficients, state.comm());
  return {{"held", held_}, {"merged", merged_}, {"record", record_}};
}

void StreamingPod::restore(const StateMap& state, const Json& section, const Folder& folder) {
  rows_.load("learning_rows", state, folder);
  sums_.load("learning_sums", state, folder);
  state.comm().together([&] {
    held_ = section.at("held");
    merged_ = section.at("merged");
    record_ = section.at("record");
    record_.coefficients = held_ == 0 ? Matrix(std::ssize(record_.cut_off), 0)
                                      : read_table(folder, "learning_coefficients");
    const Index groups = merged_ == 0 ? 0 : state.layout().group_count();
    if (held_ != record_.coefficients.columns || held_ != std::ssize(record_.singular_values) ||
        pending() < 0 || merged_ != record_.coefficients.rows ||
        merged_ != std::ssize(record_.cut_off) || merged_ != std::ssize(record_.missed_when_new) ||
        std::ssize(record_.group_factors) != groups ||
        sums_.rows.size() != (merged_ + pending() == 0 ? 0 : 2))
      refuse("what the checkpoint has learnt does not fit these fields and groups.");
  });
}

}  // namespace podleap
