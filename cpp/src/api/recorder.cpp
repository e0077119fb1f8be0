#include "podleap/recorder.hpp"

#include <algorithm>
#include <cmath>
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

  [[nodiscard]] Layout layout_with_coordinates() const {
    Layout layout = state.layout();
    for (const auto& [name, axes] : coordinates) {
      std::vector<Index> shape;
      shape.reserve(axes.size());
      for (const auto& axis : axes) {
        shape.push_back(std::ssize(axis));
        if (std::ranges::all_of(axis, [](double value) { return std::isfinite(value); })) continue;
        refuse("field ", in_quotes(name), ": a coordinate is not finite.");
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
  } else if (state_map().comm().is_root()) {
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
