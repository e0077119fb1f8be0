#pragma once

#include <filesystem>
#include <string>

#include "podleap/model.hpp"
#include "rom/reduced_model.hpp"
#include "store/folder_writer.hpp"
#include "support/json.hpp"

namespace podleap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Calibration, trajectory_snapshots,
                                                statistics_snapshots, largest_error, largest_norm,
                                                largest_residual, stretch, smallest_activity,
                                                largest_change, tolerance, stationary)

/// What a manifest says of a model, checked. The arrays come separately.
ReducedModel described_model(const Json& manifest, std::string name);

/// Collective. Verifies the whole folder. `forecasting` says whether this rank will roll it out.
ReducedModel load_model(const std::filesystem::path& path, const Communicator& comm, Engine engine,
                        bool forecasting);

/// Collective. Writes the arrays into a model's folder or a checkpoint, and returns the manifest.
Json write_learnt_model(const ReducedModel& model, const StateMap& state, FolderWriter& folder);
/// Collective. The reverse, into memory, since the next checkpoint will replace this one.
ReducedModel read_learnt_model(const Folder& folder, const Json& manifest, const StateMap& state);

}  // namespace podleap
