#include "podleap/recorder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "fields/definite.hpp"
#include "fields/state_map.hpp"
#include "leap/sample_clock.hpp"
#include "store/folder_writer.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"
#include "support/json.hpp"

namespace podleap {

namespace {

std::vector<Index> lengths_of(const std::string& name,
                              const std::vector<std::vector<double>>& axes) {
  std::vector<Index> lengths;
  lengths.reserve(axes.size());
  for (const auto& axis : axes) {
    lengths.push_back(std::ssize(axis));
    if (std::ranges::all_of(axis, [](double value) { return std::isfinite(value); })) continue;
    refuse("field ", in_quotes(name), ": a coordinate is not finite.");
  }
  return lengths;
}

}  // namespace

struct Recorder::Implementation {
  StateMap& state;
  std::filesystem::path path;
  RecorderOptions options;
  SampleClock clock;
  std::map<std::string, std::vector<std::vector<double>>> coordinates{};
  std::optional<FolderWriter> writer{};
  std::optional<Folder> earlier{};
  std::optional<Ownership> ownership{};
  Index snapshots = 0;

  void open_earlier() {
    const Folder& folder = earlier.emplace(path, state.comm());
    folder.expect_kind("recording");
    const double interval = folder.manifest().at("interval");
    if (std::abs(interval - options.interval) > 1e-9 * interval) {
      refuse("recording ", path, " has the interval ", interval, ", not ", options.interval, ".");
    }
    clock = SampleClock(interval, folder.manifest().at("start").get<double>());
    options.scalar =
        folder.array("snapshots").item_bytes == sizeof(float) ? Scalar::float32 : Scalar::float64;
    snapshots = folder.array("snapshots").rows;
    state.expect(Layout::from_manifest(folder.manifest()), text("recording ", path));
  }

  /// What the host repeats bit for bit stays. From the first difference on, it is dropped.
  template <class Real>
  void continue_earlier(const Folder& folder, const std::vector<Real>& values) {
    // The writer's claim comes too late: until then, another could add rows that it would drop.
    state.comm().on_root([&] {
      ownership ? ownership->check() : void(ownership.emplace(path / checksums_name, path));
    });
    const Index stored = folder.array("snapshots").rows;
    if (clock.next() > stored) {
      refuse("recording ", path, " ends at t = ", clock.time_of(stored - 1),
             ", so it cannot go on at ", clock.time_of(clock.next()), ".");
    }
    std::vector<Real> kept;
    // It fails past the end, and where a crash has damaged the row.
    const auto read = [&] { kept = folder.read<Real>("snapshots", clock.next(), 1, state.slab()); };
    if (state.comm().any(failure_of(read) || kept != values)) {
      if (clock.next() == 0 && stored > 0 && !options.overwrite) {
        refuse("recording ", path, " began with another state, so going on would drop all its ",
               stored, " snapshots. Restore the solver's state first, or ask to overwrite it.");
      }
      writer.emplace(folder, state.comm(), "snapshots", clock.next());
    }
    snapshots = clock.next();
  }

  /// The binding, if its coordinates are those of single points.
  [[nodiscard]] const Binding* cloud_of(const std::string& name) const {
    const auto axes = coordinates.find(name);
    const auto binding = std::ranges::find(state.bindings(), name, &Binding::name);
    if (axes == coordinates.end() || binding == state.bindings().end()) return nullptr;
    return binding->axes() == 1 && axes->second.size() > 1 ? &*binding : nullptr;
  }

  /// Rows x, y and z of the slab. They are NaN for fields that have no such coordinates.
  [[nodiscard]] std::vector<double> points() const {
    const Index size = state.slab().size();
    std::vector<double> rows(3 * size, std::numeric_limits<double>::quiet_NaN());
    for (const StateMap::Block& block : state.blocks()) {
      const Binding* cloud = cloud_of(state.bindings()[block.binding].name());
      for (std::size_t axis = 0; cloud != nullptr && axis < 3; ++axis) {
        const auto& axes = coordinates.at(cloud->name());
        for (int c = 0; c < block.components; ++c) {
          double* row = &rows[axis * size + block.in_slab.at(c)];
          for (Index n = 0; n < block.count; ++n)
            row[n] = axis < axes.size() ? axes[axis][cloud->place_in_view(block.first + n)] : 0;
        }
      }
    }
    return rows;
  }

  [[nodiscard]] Layout layout_with_coordinates() const {
    Layout layout = state.layout();
    for (const auto& [name, axes] : coordinates) {
      const Binding* cloud = cloud_of(name);
      if (cloud == nullptr && !state.comm().is_root()) continue;
      const std::vector<Index> shape = lengths_of(name, axes);
      if (cloud != nullptr) {
        if (shape.size() <= 3 && shape == std::vector(shape.size(), cloud->points())) continue;
        refuse("field ", in_quotes(name), " has ", cloud->points(),
               " points on this rank, but its coordinates have the lengths ", joined(shape, ", "),
               ".");
      }
      bool used = false;
      for (auto& field : layout.fields) {
        if (name != (field.polymer.empty() ? field.name : "polymer")) continue;
        if (shape != field.shape) {
          refuse("field ", in_quotes(name), " has ", joined(field.shape, " x "),
                 " points, but coordinates for ", joined(shape, " x "), ".");
        }
        field.coordinates = axes;
        used = true;
      }
      if (!used) refuse("field ", in_quotes(name), " has coordinates but is not bound.");
    }
    return layout;
  }

  /// The recording appears with its first snapshot, so a run that fails sooner replaces nothing.
  template <class Real>
  void begin(const std::vector<Real>& values) {
    Layout layout;
    state.comm().together([&] { layout = layout_with_coordinates(); });
    SmallestEigenvalues eigenvalues;
    eigenvalues.add(state, values);
    std::ignore = eigenvalues.checked_floor(state.comm());
    Json manifest = layout.to_manifest();
    manifest["kind"] = "recording";
    manifest["interval"] = clock.interval();
    manifest["start"] = clock.time_of(clock.next());

    FolderWriter folder(path, state.comm(), options.overwrite);
    folder.append("weights", layout.size(), 1, state.slab(), state.weights(1).data());
    if (state.comm().any(std::ranges::any_of(
            coordinates, [&](const auto& given) { return cloud_of(given.first) != nullptr; })))
      folder.append("points", layout.size(), 3, state.slab(), points().data());
    folder.append("snapshots", layout.size(), 1, state.slab(), values.data());
    folder.publish(std::move(manifest), true);
    writer.emplace(std::move(folder));
    state.expect(layout, text("recording ", path));
  }

  template <class Real>
  void write_snapshot() {
    std::vector<Real> values;
    state.read_slab(values);
    if (earlier && !writer) continue_earlier(*earlier, values);
    if (writer) {
      writer->append("snapshots", state.layout().size(), 1, state.slab(), values.data());
    } else if (!earlier) {
      begin(values);
    }
  }
};

Recorder::Recorder(const std::filesystem::path& path, MPI_Comm comm, const RecorderOptions& options)
    : HostFields(comm) {
  bool found = false;
  state_map().comm().together([&] {
    self_ = std::make_unique<Implementation>(
        Implementation{.state = state_map(),
                       .path = std::filesystem::absolute(path),
                       .options = options,
                       .clock = SampleClock(options.interval, options.start)});
    if (!state_map().comm().is_root()) return;
    found = options.resume && std::filesystem::exists(path / manifest_name);
    if (!found) check_target(path, options.overwrite);
  });
  if (state_map().comm().any(found)) self_->open_earlier();
}

Recorder::~Recorder() = default;

void Recorder::set_coordinates(const std::string& field,
                               const std::vector<std::vector<double>>& axes) {
  if (self_->writer) {
    fail("coordinates must be set before the first snapshot.");
  } else {
    self_->coordinates[field] = axes;
  }
}

void Recorder::check() {
  state_map().prepare();
  state_map().comm().together([&] { std::ignore = self_->layout_with_coordinates(); });
}

double Recorder::limit_step(double time, double dt) { return self_->clock.limit_step(time, dt); }

bool Recorder::due(double time) { return self_->clock.due(time); }

bool Recorder::record(double time) {
  if (!due(time)) return false;
  const FloatingPointGuard quiet;
  state_map().prepare();
  if (self_->options.scalar == Scalar::float32) {
    self_->write_snapshot<float>();
  } else {
    self_->write_snapshot<double>();
  }
  self_->clock.take();
  ++self_->snapshots;
  return true;
}

Index Recorder::snapshots() const { return self_->snapshots; }

}  // namespace podleap
