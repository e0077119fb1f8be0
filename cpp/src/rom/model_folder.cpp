// All that the core knows of a model's folder.

#include "rom/reduced_model.hpp"
#include "support/json.hpp"

namespace podleap {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, trajectory_snapshots, statistics_snapshots,
                                   largest_error, largest_norm, largest_residual, stretch,
                                   smallest_activity, largest_change)

namespace {

void read_manifest(const Folder& folder, ReducedModel& model) {
  const Json& manifest = folder.manifest();
  model.identity = manifest.at("checksum");
  model.layout = Layout::from_manifest(manifest);
  model.interval = manifest.at("interval").is_null() ? 0 : manifest.at("interval").get<double>();
  model.obstacle = manifest.value("forecast_only", "");
  model.forecaster = Forecaster(manifest.at("forecaster"));
  const Calibration& limits = model.calibration = manifest.at("calibration");
  for (const Index count :
       {limits.trajectory_snapshots, limits.statistics_snapshots, limits.stretch}) {
    if (count < 0 || count > 10 * longest_calibrated_leap || limits.stretch == 0)
      refuse("the model's calibration is out of range.");
  }
}

void read_forecaster(const Folder& folder, ReducedModel& model) {
  Forecaster& forecaster = model.forecaster;
  if (forecaster.is_native()) {
    forecaster.parameters = folder.read_whole<float>("parameters");
  } else if (folder.manifest().at("files").contains("forecaster.pt")) {
    forecaster.archive = folder.read_file("forecaster.pt");
  } else {
    refuse(model.name, " was fitted without TorchScript. Use the native engine.");
  }
  std::vector<RecordedSeries::Run> runs;
  for (const Json& span : folder.manifest().at("spans")) runs.push_back({span.at(0), span.at(2)});
  model.series = RecordedSeries(forecaster.modes, folder.read_whole<double>("coefficients"),
                                folder.read_whole<double>("times"), std::move(runs));
}

}  // namespace

ReducedModel load_model(const std::filesystem::path& path, const Communicator& comm, Engine engine,
                        bool forecasting) {
  const Folder folder(path, comm);
  ReducedModel model;
  model.name = text("model ", path);
  comm.together([&] {
    folder.expect_kind("model");
    try {
      read_manifest(folder, model);
    } catch (const Json::exception& error) {
      refuse("the manifest of ", folder.path(), " is incomplete: ", error.what());
    }
    for (const char* name : {"mean", "weights", "anomaly_weights"})
      folder.expect_shape(name, 1, model.layout.size());
    folder.expect_shape("modes", model.forecaster.modes, model.layout.size());
    folder.expect_shape("library", -1, model.layout.size());
    folder.expect_shape("library_coefficients", folder.array("library").rows,
                        model.forecaster.modes);
    if (engine == Engine::native && !model.forecaster.is_native())
      refuse(model.name, " has a forecaster of its own, which only the torchscript engine runs.");
    if (engine == Engine::torchscript) model.forecaster.layers.clear();
    if (forecasting) read_forecaster(folder, model);
    model.stored_coefficients = folder.read_whole<double>("library_coefficients");
  });
  folder.verify();
  model.basis = folder.fingerprint("modes");
  model.precision = folder.array("modes").item_bytes == 4 ? Scalar::float32 : Scalar::float64;
  model.rows = std::make_shared<FolderRows>(folder, model.layout);
  return model;
}

}  // namespace podleap
