#include "leap/moments.hpp"

#include "support/json.hpp"

namespace podleap {
namespace {

/// Adds a set of snapshots, which makes up `share` of the result. It has no variance if it is one.
void merge(std::span<double> mean, std::span<double> variance, double share,
           std::span<const double> added_mean, std::span<const double> added_variance = {}) {
  for (std::size_t n = 0; n < mean.size(); ++n) {
    const double shift = added_mean[n] - mean[n];
    mean[n] += share * shift;
    variance[n] = (1 - share) * (variance[n] + share * shift * shift);
  }
  for (std::size_t n = 0; n < added_variance.size(); ++n) variance[n] += share * added_variance[n];
}

}  // namespace

void Moments::add(const StateMap& state, std::span<const double> snapshot, bool on_probation) {
  sums.follow(state);
  if (sums.rows.empty()) sums.rows.assign(4, std::vector<double>(snapshot.size()));
  const std::size_t set = on_probation ? 1 : 0;
  const double share = 1 / static_cast<double>(++counts.at(set));
  merge(sums.rows[2 * set], sums.rows[2 * set + 1], share, snapshot);
}

void Moments::end_probation(bool keep) {
  const auto added = static_cast<double>(std::exchange(counts[1], 0));
  if (!keep || added == 0) return;
  counts[0] += static_cast<Index>(added);
  auto& rows = sums.rows;
  merge(rows[0], rows[1], added / static_cast<double>(counts[0]), rows[2], rows[3]);
}

std::optional<StoredMoments> StoredMoments::in(const Folder& checkpoint) {
  const Json& manifest = checkpoint.manifest();
  const Layout carried = Layout::from_manifest(manifest.at("host").at("carried"));
  const bool old = carried.find(text(moments_in_version_1, 0)) != nullptr;
  if (!old && !checkpoint.has("moments")) return {};
  const Json section =
      old ? parse_json(checkpoint.read_file("notes"), checkpoint.path()) : manifest.at("coupler");
  StoredMoments found{.counts = section.at(old ? "counts" : "moment_counts"), .rows = {}};
  for (Index row = 0; row < 4; ++row) {
    Layout stored = Layout::from_manifest(old ? manifest.at("host").at("bound") : section);
    const FieldLayout* holder = carried.find(text(moments_in_version_1, row));
    for (FieldLayout& field : stored.fields) field.offset += holder == nullptr ? 0 : holder->offset;
    found.rows.push_back({.array = old ? "carried" : "moments",
                          .number = old ? 0 : row,
                          .layout = std::move(stored)});
  }
  return found;
}

std::optional<Moments> Moments::read(const Folder& checkpoint, const StateMap& state) {
  const auto stored = StoredMoments::in(checkpoint);
  if (!stored) return {};
  Moments moments{.sums = {}, .counts = stored->counts};
  moments.sums.follow(state);
  for (const auto& [array, number, layout] : stored->rows)
    moments.sums.rows.push_back(FolderRows(checkpoint, layout).row<double>(array, number, state));
  return moments;
}

}  // namespace podleap
