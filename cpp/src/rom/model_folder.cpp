// All that the core knows of how a model is stored.

#include "rom/model_folder.hpp"

#include <array>

#include "rom/memory_rows.hpp"
#include "store/table.hpp"

namespace podleap {
namespace {

constexpr std::array single_rows{"mean", "weights", "variance", "residual_variance",
                                 "anomaly_weights"};

bool is_double(const std::string& array) { return array == "mean" || array == "weights"; }

/// Calls `action(array, rows)` for each array of a learnt model that has a column per point.
template <class Action>
void for_each_field_array(const ReducedModel& model, const Action& action) {
  for (const char* name : single_rows) action(name, 1);
  action("modes", model.forecaster.modes);
  action("library", std::ssize(model.stored_coefficients) / model.forecaster.modes);
}

void read_tables(const Folder& folder, const Json& manifest, bool forecasting,
                 ReducedModel& model) {
  Forecaster& forecaster = model.forecaster;
  for (const char* name : {"mean", "weights", "anomaly_weights"})
    folder.expect_shape(name, 1, model.layout.size());
  folder.expect_shape("modes", forecaster.modes, model.layout.size());
  folder.expect_shape("library", -1, model.layout.size());
  folder.expect_shape("library_coefficients", folder.array("library").rows, forecaster.modes);
  model.basis = folder.fingerprint("modes");
  if (!forecasting) return;
  if (forecaster.is_native()) {
    forecaster.parameters = folder.read_whole<float>("parameters");
  } else if (manifest.at("files").contains("forecaster.pt")) {
    forecaster.archive = folder.read_file("forecaster.pt");
  } else {
    refuse(model.name, " was fitted without TorchScript. Use the native engine.");
  }
  std::vector<RecordedSeries::Run> runs;
  for (const Json& span : manifest.at("spans"))
    runs.push_back({.first = span.at(0), .held_out = span.at(1), .end = span.at(2)});
  model.series = RecordedSeries(forecaster.modes, folder.read_whole<double>("coefficients"),
                                folder.read_whole<double>("times"), std::move(runs));
}

void read_stored_coefficients(const Folder& folder, const Communicator& comm, ReducedModel& model) {
  std::vector<double>& values = model.stored_coefficients;
  comm.on_root([&] { values = folder.read_whole<double>("library_coefficients"); });
  values.resize(folder.array("library").rows * model.forecaster.modes);
  comm.broadcast(values.data(), values.size() * sizeof(double));
}

}  // namespace

ReducedModel described_model(const Json& manifest, std::string name) {
  ReducedModel model;
  model.name = std::move(name);
  try {
    model.layout = Layout::from_manifest(manifest);
    model.interval = manifest.at("interval").is_null() ? 0 : manifest.at("interval").get<double>();
    model.obstacle = manifest.value("forecast_only", "");
    model.forecaster = Forecaster(manifest.at("forecaster"));
    model.calibration = manifest.at("calibration");
    model.stored_rows = manifest.value("library_rows", std::vector<Index>());
  } catch (const Json::exception& error) {
    refuse("the manifest of ", model.name, " is incomplete: ", error.what());
  }
  const Calibration& limits = model.calibration;
  for (const Index count :
       {limits.trajectory_snapshots, limits.statistics_snapshots, limits.stretch}) {
    if (count < 0 || count > 10 * longest_calibrated_leap || limits.stretch == 0)
      refuse("the model's calibration is out of range.");
  }
  return model;
}

ReducedModel load_model(const std::filesystem::path& path, const Communicator& comm, Engine engine,
                        bool forecasting) {
  Folder folder(path, comm);
  for (const char* name : {"mean", "weights", "anomaly_weights", "modes", "library"})
    folder.keep_open(name);
  ReducedModel model;
  comm.together([&] {
    folder.expect_kind("model");
    model = described_model(folder.manifest(), text("model ", path));
    if (engine == Engine::native && !model.forecaster.is_native())
      refuse(model.name, " has a forecaster of its own, which only the torchscript engine runs.");
    if (engine == Engine::torchscript) model.forecaster.layers.clear();
    read_tables(folder, folder.manifest(), forecasting, model);
  });
  read_stored_coefficients(folder, comm, model);
  folder.verify();
  model.identity = folder.manifest().at("checksum");
  model.precision = folder.array("modes").item_bytes == 4 ? Scalar::float32 : Scalar::float64;
  model.rows = std::make_shared<FolderRows>(folder, model.layout);
  return model;
}

Json write_learnt_model(const ReducedModel& model, const StateMap& state, FolderWriter& folder) {
  for_each_field_array(model, [&](const std::string& name, Index rows) {
    const auto append = [&](const auto& row) {
      folder.append(name, model.layout.size(), 1, state.slab(), row.data());
    };
    for (Index row = 0; row < rows; ++row)
      is_double(name) ? append(model.rows->row<double>(name, row, state))
                      : append(model.rows->row<float>(name, row, state));
  });
  const auto table = [](const auto& values, Index columns) {
    Matrix rows(std::ssize(values) / std::max<Index>(columns, 1), columns);
    std::ranges::copy(values, rows.values.begin());
    return rows;
  };
  const RecordedSeries& series = model.series;
  const auto& parameters = model.forecaster.parameters;
  write_table(folder, "library_coefficients",
              table(model.stored_coefficients, model.forecaster.modes), state.comm());
  write_table(folder, "coefficients", table(series.at(0, series.rows()), series.modes()),
              state.comm());
  write_table(folder, "times", table(series.times(), 1), state.comm());
  write_table(folder, "energies", table(model.energies, 1), state.comm());
  write_table<float>(folder, "parameters", table(parameters, std::ssize(parameters)), state.comm());
  return Json::parse(model.learnt_manifest);
}

ReducedModel read_learnt_model(const Folder& folder, const Json& manifest, const StateMap& state) {
  ReducedModel model;
  state.comm().together([&] {
    model = described_model(manifest, "the learnt model");
    read_tables(folder, manifest, state.comm().is_root(), model);
    if (state.comm().is_root()) model.energies = folder.read_whole<double>("energies");
  });
  read_stored_coefficients(folder, state.comm(), model);
  auto held = std::make_shared<MemoryRows>();
  for_each_field_array(model, [&](const std::string& name, Index) {
    const auto take = [&]<class Real>(SlabRows<Real> array) {
      array.load(name, state, folder);
      held->add(name, std::move(array.rows), state);
    };
    is_double(name) ? take(SlabRows<double>()) : take(SlabRows<float>());
  });
  model.rows = std::move(held);
  model.identity = model.basis;
  model.learnt_manifest = manifest.dump();
  return model;
}

}  // namespace podleap
